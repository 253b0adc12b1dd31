import json
import math
from concurrent.futures import ThreadPoolExecutor

import evaluate
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from datasets import Dataset

from lure_hf import combine_rewards, create_jaccard_reward, create_library_reward, load_metric
from lure_hf.stats import mean_interval
from tests.integrations.datasets.cases import (
    IMPORTED,
    INVENTED,
    PLAIN,
    RESPONSES,
    REWARDS,
    USED,
    Mentions,
    answer,
    chat,
)


@pytest.fixture
def metric():
    return evaluate.load("lure")


def rewards(metric, **arguments):
    return metric.compute(per_row=True, **arguments)["rows"]["reward"]


def test_the_result_has_the_mean_the_rates_and_the_unknown_imports(metric):
    result = metric.compute(predictions=RESPONSES)
    assert result.pop("with_code").items() >= {"reward": 1, "passes_syntax_check": 1}.items()
    assert result == {
        "reward": 0.8,
        "correct_format": 0.8,
        "passes_syntax_check": 0.8,
        "external_lib_imported": 0.4,
        "external_lib_used": 0.2,
        "unknown_lib_imported": 0.25,  # Of the four rows with code.
        "main_block_uses_lib": 0.2,
        "unknown_member_used": 0.0,
        "has_code": 0.8,
        "unknown_imports": {"fastcsvx": 1},
        "unknown_members": {},
    }


def test_per_row_values_are_plain_data(metric):
    result = metric.compute(predictions=[USED, INVENTED], per_row=True, intervals=True)
    assert json.loads(json.dumps(result)) == result
    assert result["rows"]["external_lib_used"] == [True, False]
    assert result["rows"]["external_used"] == [["pandas"], []]
    assert result["rows"]["unknown_imports"] == [[], ["fastcsvx"]]


@pytest.mark.parametrize(
    "holder",
    [
        tuple,
        iter,
        np.array,
        pd.Series,
        lambda values: pa.chunked_array([values]),
        lambda values: Dataset.from_dict({"x": values})["x"],
    ],
)
def test_any_kind_of_column(metric, holder):
    stops, local = holder(["length"] + ["stop"] * 4), holder(["", "numpy", "", "", ""])
    scored = rewards(metric, predictions=holder(RESPONSES), stop_reasons=stops, local_modules=local)
    assert scored == [1.75, 0.5, *REWARDS[2:]]


def test_rows_after_the_first_are_not_turned_into_text_or_letters(metric):
    scored = rewards(
        metric,
        predictions=[PLAIN, chat(USED), IMPORTED, None, chat(USED)[1]],
        local_modules=[["app"], None, "numpy", [], ()],
    )
    assert scored == [0.5, 2, 0.5, 0, 2]


def test_bad_model_output_scores_low(metric):
    metric.add(prediction=answer("\ud800("))
    assert rewards(metric, predictions=[answer("wait " * 1500), USED + "\n\ud800"]) == [
        0.25,
        0.25,
        2,
    ]


def test_add_add_batch_and_compute_may_each_bring_other_inputs(metric):
    metric.add(prediction=USED, stop_reason="length")
    metric.add(predictions=USED, references="unused", local_modules=["pandas", "app"])
    metric.add_batch(predictions=[USED, USED], stop_reasons=[None, "length"])
    metric.add_batch(predictions=[])
    assert len(metric) == 4
    assert rewards(metric, predictions=[chat(USED)]) == [1.75, 0.5, 2, 1.75, 2]
    assert len(metric) == 0


def test_a_row_is_scored_as_it_was_when_added(metric):
    messages, local = chat(USED), []
    metric.add(prediction=messages, local_modules=local)
    messages[1]["content"] = PLAIN
    local.append("pandas")
    assert rewards(metric) == [2]


def test_an_error_loses_no_added_row_and_keeps_no_refused_one(metric):
    metric.add(prediction=USED)
    with pytest.raises(TypeError, match="Row 2"):
        metric.add_batch(predictions=[PLAIN, 3])
    with pytest.raises(ValueError, match="Row 0"):
        metric.compute(predictions=[PLAIN], local_modules={"a": []})
    assert rewards(metric) == [2]


def test_live_instances_share_no_file_and_so_no_lock(metric, tmp_path):
    other = load_metric()
    metric.add(prediction=USED)
    other.add(prediction=PLAIN)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    assert (rewards(other), rewards(metric)) == ([0.5], [2])


def test_options_at_compute_go_on_top_of_those_at_load_for_one_call():
    metric = evaluate.load("lure", external_lib_used=2, correct_format=0, per_row=True)
    assert metric.compute(predictions=[USED], external_lib_used=3)["rows"]["reward"] == [3.75]
    assert rewards(metric, predictions=[USED], reward=create_library_reward()) == [2]
    assert rewards(metric, predictions=[USED]) == [2.75]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("pandas", [0.5, 1, 0.5]),
        ({"pandas", "numpy", "app"}, [0.5, 0.5, 0.5]),
        ([["pandas"], [], None], [0.5, 1, 2]),
    ],
)
def test_a_list_of_names_for_every_row_or_one_for_each(metric, names, expected):
    predictions = [USED, IMPORTED, USED]
    assert rewards(metric, predictions=predictions, local_modules=names) == expected
    assert rewards(load_metric(local_modules=names), predictions=predictions) == expected


@pytest.mark.parametrize("names", [["pandas", "app", "db"], ["pandas", "app", "app"]])
def test_a_list_of_names_is_an_option_at_load_and_a_column_at_compute(metric, names):
    assert rewards(load_metric(local_modules=names), predictions=[USED] * 3) == [0.5] * 3
    assert rewards(metric, predictions=[USED] * 3, local_modules=names) == [0.5, 2, 2]


def test_a_row_may_hold_several_samples_which_share_a_prompt(metric):
    result = metric.compute(
        predictions=[[USED, USED, chat(PLAIN)], [USED], PLAIN],
        stop_reasons=[["stop", "length", None], "stop", "stop"],
        local_modules=[[], ["pandas"], []],
        per_row=True,
        intervals=True,
    )
    assert result["rows"]["reward"] == [2, 1.75, 0.5, 0.5, 0.5]
    clustered = mean_interval([1, 1, 0, 0, 0], [0, 0, 0, 1, 2])
    assert result["intervals"]["external_lib_used"] == clustered._asdict()
    with pytest.raises(ValueError, match="Row 1: The row has 2 samples but 1 stop reasons"):
        metric.compute(predictions=[[USED], [USED, USED]], stop_reasons=[["stop"], ["stop"]])
    with pytest.raises(ValueError, match=r"Row 1: .*no 'role'"):
        metric.compute(predictions=[[USED, USED], [USED, [{"a": "b"}]]])


def test_every_turn(metric):
    thanked = [*chat(USED), *chat("You're welcome!")]
    assert rewards(metric, predictions=[thanked]) == [0]
    assert rewards(metric, predictions=[thanked], every_turn=True) == [2]


def test_item_ids_pick_from_per_item_dicts():
    metric = load_metric(appropriate_lib_used=1, appropriate_libraries={1: ["pandas"], 2: []})
    assert rewards(metric, predictions=[USED, USED], item_ids=np.array([1, 2])) == [3, 2]
    with pytest.raises(ValueError, match=r"Row 1: .*3"):
        metric.compute(predictions=[USED, USED], item_ids=[1, 3])


def test_references_are_the_ground_truth(metric):
    jaccard, predictions, truths = create_jaccard_reward(), ["a b", "a"], ["a b", "a c"]
    assert rewards(metric, predictions=predictions, references=truths, reward=jaccard) == [1, 0.5]
    loaded = load_metric(reward=jaccard)
    loaded.add(prediction="a", reference="a b")
    assert rewards(loaded, predictions=["a"], references=["b"], ground_truth=["a"]) == [0.5, 1]
    with pytest.raises(ValueError, match=r"needs each row's ground_truth. Give references="):
        loaded.compute(predictions=predictions)


def test_any_reward_with_its_row_fields(metric):
    words = [["a"], ["a", "b"]]
    result = metric.compute(predictions=["a", "a"], words=words, reward=Mentions())
    assert result == {"reward": 0.75, "share": 0.75}
    renamed = load_metric(reward=Mentions(), columns={"words": "references"})
    assert renamed.compute(predictions=["a", "a"], references=words) == result


def test_row_fields_at_load_cover_all_the_rows():
    metric = load_metric(reward=Mentions(), words=[["a"], ["a", "b"]])
    metric.add(prediction="a")
    with pytest.raises(ValueError, match="1 predictions but 2 values for words"):
        metric.compute()
    with pytest.raises(ValueError, match="3 predictions but 2 values for words"):
        metric.add_batch(predictions=["a", "a"])
    assert rewards(metric, predictions=["a"]) == [1, 0.5]


def test_a_combined_reward_shows_its_parts_unknown_imports(metric):
    reward = combine_rewards({"library": create_library_reward(), "mentions": Mentions()})
    result = metric.compute(predictions=[INVENTED], words=[["read"]], reward=reward)
    assert result["reward"] == reward(INVENTED, words=["read"])
    assert result["library_unknown_imports"] == {"fastcsvx": 1}


@pytest.mark.parametrize("keyword", ["item_ids", "prompts"])
def test_intervals_count_prompts_not_rows(metric, keyword):
    once = metric.compute(predictions=RESPONSES, intervals=True)["intervals"]
    assert once["external_lib_used"] == mean_interval([1, 0, 0, 0, 0])._asdict()
    assert once["reward"]["low"] < once["reward"]["mean"] == 0.8 < once["reward"]["high"]
    assert list(once) == [
        x
        for x in metric.compute(predictions=RESPONSES)
        if not x.endswith(("_imports", "_members", "with_code"))
    ]
    tenfold = metric.compute(
        predictions=RESPONSES * 10, intervals=True, **{keyword: [*"abcde"] * 10}
    )
    assert tenfold["intervals"]["reward"] == pytest.approx(once["reward"])


def test_workers_give_the_same_result(metric):
    assert rewards(metric, predictions=RESPONSES, workers=2) == REWARDS


def test_process_zero_gets_every_process_rows(metric):
    predictions, ids = [USED + "\n\ud800", chat(INVENTED), PLAIN], ["a", "b", "a"]
    options = {"per_row": True, "intervals": True}

    def run(rank):
        rows = [slice(0, 1), slice(0, 0), slice(1, 3)][rank]
        own = evaluate.load("lure", num_process=3, process_id=rank, timeout=60, **options)
        return own.compute(predictions=predictions[rows], item_ids=ids[rows])

    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(run, range(3)))
    assert results == [metric.compute(predictions=predictions, item_ids=ids, **options), None, None]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predictions": "abc"}, r"not str. For a single row, write predictions=\[...\]"),
        ({"predictions": {USED}}, "not set"),
        ({"predictions": pd.DataFrame({"response": [USED]})}, "Give one of its columns"),
        ({"predictions": Dataset.from_dict({"response": [USED]})}, "Give one of its columns"),
        ({"predictions": chat(USED)}, r"predictions=\[messages\]"),
        ({"predictions": [USED, [1, 2]]}, "Row 1: .*must hold chat messages.*int"),
        ({"predictions": [USED, b"x"]}, "Row 1: .*not bytes"),
        ({"references": ["a"]}, "but no predictions"),
        ({"predictions": [USED] * 4, "stop_reasons": "stop"}, "stop_reasons must be a list"),
        (
            {"predictions": [USED], "stop_reasons": []},
            "1 predictions but 0 values for stop_reasons",
        ),
        ({"predictions": [USED], "references": ["a", "b"]}, "but 2 values for references"),
        ({"predictions": [USED], "local_modules": [[], []]}, "but 2 values for local_modules"),
        ({"predictions": [USED], "stop_resons": ["length"]}, "Did you mean 'stop_reasons'"),
        ({"predictions": [USED], "tests": ["assert 1"]}, "needs a reward= that reads it"),
        ({"predictions": [USED], "stop_reason": [""], "stop_reasons": [""]}, "would go unread"),
    ],
)
@pytest.mark.parametrize("method", ["compute", "add_batch"])
def test_bad_inputs_name_the_cause_and_the_cure(metric, method, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(metric, method)(**arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require_reasonning": False}, "Did you mean 'require_reasoning'"),
        ({"per_rows": True}, "Did you mean 'per_row'"),
        ({"per_row": "no"}, "per_row must be True or False"),
        ({"external_lib_used": math.nan}, "external_lib_used is nan"),
        ({"reward": "jaccard"}, "must be a Reward"),
        ({"reward": Mentions(), "correct_format": 0}, "cannot change a reward"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_options_are_refused_at_load_and_at_compute(metric, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate.load("lure", **options)
    with pytest.raises((TypeError, ValueError), match=message):
        metric.compute(predictions=[USED], **options)


def test_what_could_be_misread_is_refused(metric):
    with pytest.raises(ValueError, match="give a set, or give local_modules to load"):
        metric.compute(predictions=[USED] * 3, local_modules=["app", "pandas"])
    with pytest.raises(TypeError, match="Options go to load or compute"):
        metric.add_batch(predictions=[USED], require_reasoning=False)
    with pytest.raises(TypeError, match="both prediction and predictions"):
        metric.add(prediction=USED, predictions=PLAIN)
    with pytest.raises(TypeError, match="both reference and references"):
        metric.add(prediction=USED, reference="a", references="b")
    with pytest.raises(ValueError, match="nothing to score"):
        metric.compute(predictions=[])
    with pytest.raises(ValueError, match="no configuration 'jaccard'"):
        evaluate.load("lure", "jaccard")
