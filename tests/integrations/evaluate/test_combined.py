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


def test_each_metric_gets_its_own_arguments():
    combined = evaluate.combine([Same(), "lure"])
    combined.add(USED, USED, sources="", stop_reasons="length")
    combined.add(predictions=USED, references="", sources="")
    combined.add_batch([USED], [USED], sources=[""], local_modules=[["pandas"]])
    result = combined.compute(
        [USED], [USED], sources=[""], stop_reasons=["length"], scale=10, per_row=True
    )
    assert result["rows"]["reward"] == [1.75, 2, 0.5, 1.75]
    assert next(iter(result.items())) == ("same", 30)


def test_two_rewards_with_settings_from_load():
    combined = evaluate.combine(
        {
            "library": evaluate.load("lure", correct_format=0),
            "overlap": load_metric(reward=create_jaccard_reward()),
        }
    )
    result = combined.compute([USED], ["nothing alike"], local_modules=[["pandas"]])
    assert (result["library_reward"], result["overlap_reward"]) == (0.25, 0)


@pytest.mark.parametrize("method", ["add_batch", "compute"])
def test_a_misspelt_input_is_refused_before_any_metric_takes_the_rows(method):
    other = Same()
    call = getattr(evaluate.combine([other, "lure"]), method)
    with pytest.raises(TypeError, match="Did you mean 'stop_reasons'"):
        call([USED], [USED], sources=[""], stop_resons=["length"])
    assert len(other) == 0


def test_a_combination_without_ours_behaves_as_before():
    load_metric()
    combined = evaluate.combine([Same()])
    combined.add_batch(["a"], ["a"], sources=[""], undeclared=["dropped"])
    assert combined.compute() == {"same": 1}
