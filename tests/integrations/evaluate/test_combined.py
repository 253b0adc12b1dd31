import evaluate
import pytest
from datasets import Features, Value

from lure_hf import create_jaccard_reward, load_metric
from tests.integrations.datasets.cases import PLAIN, USED


class Same(evaluate.Metric):
    """An ordinary metric, with an input and an option of its own."""

    def _info(self):
        names = ("predictions", "references", "sources")
        return evaluate.MetricInfo("", "", Features(dict.fromkeys(names, Value("string"))))

    def _compute(self, predictions, references, sources, scale=1):
        return {"same": scale * sum(map(str.__eq__, predictions, references))}


def test_combine_takes_the_name_and_needs_no_references():
    assert evaluate.combine(["lure"]).compute([USED, PLAIN])["reward"] == 1.25


def test_rows_may_be_added_to_each_metric_with_its_own_inputs():
    combined = evaluate.combine([Same(), load_metric(per_row=True)])
    same, lure = combined.evaluation_modules
    same.add_batch(predictions=[USED] * 2, references=[USED, ""], sources=["", ""])
    lure.add_batch(predictions=[USED] * 2, stop_reasons=["length", "stop"])
    result = combined.compute()
    assert (result["same"], result["rows"]["reward"]) == (1, [1.75, 2])


def test_adding_through_combine_is_refused_as_it_would_drop_inputs():
    combined = evaluate.combine(["lure"])
    with pytest.raises(TypeError, match="Give the rows to its compute"):
        combined.add(USED, stop_reasons="length")
    with pytest.raises(TypeError, match="Give the rows to its compute"):
        combined.add_batch([USED], stop_reasons=["length"])
    assert combined.compute([USED], stop_reasons=["length"])["reward"] == 1.75


def test_two_rewards_with_settings_from_load():
    combined = evaluate.combine(
        {
            "library": evaluate.load("lure", correct_format=0, local_modules=[["pandas"]]),
            "overlap": load_metric(reward=create_jaccard_reward()),
        }
    )
    result = combined.compute([USED], ["nothing alike"])
    assert (result["library_reward"], result["overlap_reward"]) == (0.25, 0)


def test_a_misspelt_input_is_refused():
    with pytest.raises(TypeError, match="Did you mean 'stop_reasons'"):
        evaluate.combine(["lure"]).compute([USED], stop_resons=["length"])
