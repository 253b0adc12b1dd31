import json
import math

import datasets
import pyarrow.parquet as pq
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, Features, IterableDataset, List, Value

from lure_hf import annotate, create_annotator, create_library_reward
from tests.integrations.datasets.cases import (
    IMPORTED,
    PLAIN,
    RESPONSES,
    REWARDS,
    USED,
    Mentions,
    answer,
    chat,
)

NAME_LISTS = ("external_imports", "external_used", "unknown_imports", "unknown_members")
ADDED = Features(
    {"lure_reward": Value("float64")}
    | {f"lure_{name}": Value("bool") for name in create_library_reward().weights}
    | {f"lure_{name}": List(Value("string")) for name in NAME_LISTS}
)
both_ways = pytest.mark.parametrize("batched", [False, True])


def table(**columns):
    return Dataset.from_dict(columns)


def rewards(dataset):
    return [row["lure_reward"] for row in dataset]


def added(dataset):
    return Features({x: kind for x, kind in dataset.features.items() if x.startswith("lure_")})


@pytest.mark.parametrize("options", [{}, {"batched": True}, {"batched": True, "num_proc": 2}])
def test_adds_the_reward_every_component_and_the_names(options):
    scored = table(response=RESPONSES).map(annotate, **options)
    assert scored.column_names == ["response", *ADDED]
    assert len(ADDED) == 16
    assert added(scored) == ADDED
    assert rewards(scored) == REWARDS
    assert scored["lure_external_imports"] == [["pandas"], ["numpy"], [], [], []]
    assert scored["lure_external_used"] == [["pandas"], [], [], [], []]
    assert scored["lure_unknown_imports"] == [[], [], [], ["fastcsvx"], []]
    assert scored["lure_unknown_lib_imported"] == [False, False, False, True, False]


@both_ways
@pytest.mark.parametrize("column", ["response", "completion", "messages", " Response"])
@pytest.mark.parametrize("as_chat", [False, True])
@pytest.mark.parametrize("streaming", [False, True])
def test_one_chat_is_a_list_but_not_a_batch(batched, column, as_chat, streaming):
    dataset = table(**{column: [chat(text) for text in RESPONSES] if as_chat else RESPONSES})
    dataset = dataset.to_iterable_dataset() if streaming else dataset
    assert rewards(dataset.map(annotate, batched=batched, batch_size=2)) == REWARDS


@both_ways
def test_a_stream_of_prompts_completions_and_empty_chats(batched):
    dataset = table(prompt=[chat(USED)[:1]] * 3, completion=[chat(USED)[1:], [], None])
    assert rewards(dataset.to_iterable_dataset().map(annotate, batched=batched)) == [2, 0, 0]


def test_response_comes_before_completion_and_messages():
    row = {"messages": chat(PLAIN), "completion": IMPORTED, "response": USED}
    assert annotate(row)["lure_reward"] == 2
    del row["response"]
    assert annotate(row)["lure_reward"] == 1


@both_ways
def test_reads_the_optional_columns(batched):
    dataset = table(
        response=[USED] * 4,
        finish_reason=[None, "length", "stop", "stop"],
        local_modules=[None, [], ["pandas"], []],
        appropriate_libraries=[None, None, None, ["Pandas"]],
    )
    scored = dataset.map(annotate, batched=batched)
    assert rewards(scored) == [2, 1.75, 0.5, 2]
    assert scored["lure_appropriate_lib_used"] == [False, False, False, True]


@both_ways
def test_keys_that_arrow_fills_in_change_nothing(batched):
    bare = "```python\nimport numpy\n```"
    dataset = table(messages=[chat(bare, reasoning_content="Plan."), chat(bare), chat(USED)])
    assert dataset.data["messages"][1][1].as_py()["content"] == bare
    assert rewards(dataset.map(annotate, batched=batched)) == [1, 0.75, 2]


@pytest.mark.parametrize("options", [{}, {"batched": True}, {"num_proc": 2}])
def test_a_thousand_empty_lists_and_missing_responses_may_come_first(options):
    scored = table(response=[None] * 1001 + [USED]).map(annotate, **options)
    assert added(scored) == ADDED
    assert scored[-1]["lure_external_used"] == ["pandas"]
    assert (scored[0]["lure_reward"], scored[0]["lure_external_used"]) == (0, [])


@both_ways
def test_a_split_without_libraries_has_its_siblings_types(batched):
    splits = DatasetDict(train=table(response=[USED]), test=table(response=[PLAIN]))
    scored = splits.map(annotate, batched=batched)
    assert added(scored["train"]) == added(scored["test"]) == ADDED
    assert rewards(datasets.concatenate_datasets(list(scored.values()))) == [2, 0.5]


@both_ways
def test_whole_numbers_may_come_before_fractions(batched):
    dataset = table(response=["a"] * 3, words=[["a"], ["b"], ["a", "b"]])
    scored = dataset.map(
        create_annotator(Mentions()), batched=batched, batch_size=1, writer_batch_size=1
    )
    assert scored["lure_share"] == [1, 0, 0.5]


@both_ways
@pytest.mark.parametrize("old", [True, 7, "text", None])
def test_an_old_column_of_another_type_is_replaced_not_cast_to(batched, old):
    dataset = table(response=[USED], stop_reason=["length"], lure_reward=[old], label=[0])
    dataset = dataset.cast_column("label", ClassLabel(names=["good"]))
    scored = dataset.map(annotate, batched=batched)
    assert rewards(scored) == [1.75]
    assert added(scored) == ADDED
    assert scored.features["label"] == ClassLabel(names=["good"])


def test_annotating_again_replaces_the_scores():
    scored = table(response=[USED]).map(annotate).map(create_annotator(external_lib_used=3))
    assert scored.column_names == ["response", *ADDED]
    assert rewards(scored) == [4]


@both_ways
def test_a_stream_yields_plain_values(batched):
    dataset = table(response=RESPONSES)
    rows = list(dataset.to_iterable_dataset().map(annotate, batched=batched))
    assert json.loads(json.dumps(rows)) == rows == dataset.map(annotate).to_list()


@both_ways
def test_a_stream_that_starts_without_names_has_the_same_types(batched, tmp_path):
    stream = table(response=[""] * 10 + [USED]).to_iterable_dataset()
    *_, last = stream.map(annotate, batched=batched)
    assert last["lure_external_used"] == ["pandas"]
    stream = annotate.apply(stream, batched=batched)
    assert added(datasets.concatenate_datasets([stream, stream])) == ADDED
    stream.to_parquet(tmp_path / "scored.parquet", batch_size=5)
    written = pq.read_table(tmp_path / "scored.parquet", columns=list(ADDED))
    assert Features.from_arrow_schema(written.schema) == ADDED
    assert written["lure_external_used"].to_pylist() == [[]] * 10 + [["pandas"]]


@both_ways
@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("function", [annotate, lambda rows: annotate(rows)])
def test_remove_columns_is_honoured(batched, streaming, function):
    dataset = table(response=[USED], other=[1])
    dataset = dataset.to_iterable_dataset() if streaming else dataset
    [row] = dataset.map(function, batched=batched, remove_columns=["response"])
    assert list(row) == ["other", *ADDED]


def test_apply_types_an_empty_split_and_a_stream():
    full = table(response=[PLAIN])
    scored = annotate.apply(DatasetDict(train=full, test=full.select([])))
    assert scored["train"].features == scored["test"].features == full.features | ADDED
    stream = annotate.apply(full.to_iterable_dataset(), remove_columns="response")
    assert stream.features == ADDED
    assert rewards(stream) == [0.5]
    untyped = IterableDataset.from_generator(lambda: iter([{"response": USED}]))
    assert rewards(annotate.apply(untyped)) == [2]


def test_other_rewards_columns_and_prefixes():
    dataset = table(output=["a b", "a"], wanted=[["a", "b"]] * 2)
    columns = {"response": "output", "words": "wanted"}
    scored = dataset.map(create_annotator(Mentions(), columns=columns, prefix="base"))
    assert scored.column_names == ["output", "wanted", "base_reward", "base_share"]
    assert scored["base_reward"] == [1, 0.5]


def test_per_item_dicts_go_by_the_id_column():
    annotator = create_annotator(local_modules={"a": ["pandas"], "b": []})
    assert rewards(table(response=[USED] * 2, id=["a", "b"]).map(annotator)) == [0.5, 2]
    with pytest.raises(ValueError, match=r"Row 1: .*'c'"):
        table(response=[USED] * 2, id=["a", "c"]).map(annotator, with_indices=True)


def test_workers_give_the_same_columns():
    batch = {"response": RESPONSES}
    assert create_annotator(workers=2)(batch) == annotate(batch)


def test_bad_model_output_scores_low():
    scored = annotate({"response": [answer("wait " * 1500), answer("\x00"), answer("\ud800(")]})
    assert scored["lure_reward"] == [0.25] * 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"text": USED}, r"No column named 'response'.*are: text.*columns=\{'response'"),
        ({"response": 3}, "must be text or a list of chat messages, not int"),
        ({"response": [{"content": USED}]}, "has no 'role'"),
        ({"response": [USED, USED], "stop_reason": ["stop"]}, "2 responses but 1 values"),
        ({"response": USED, "stop_reason": 2}, "stop reason must be text"),
        (USED, "without input_columns"),
    ],
)
def test_bad_data_names_the_cause(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        annotate(data)


def test_a_list_of_responses_in_one_row_is_refused():
    with pytest.raises(TypeError, match=r"this is \[text, ...\]. If these are samples"):
        table(response=[[USED, PLAIN]]).map(annotate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require_reasonning": False}, "Did you mean 'require_reasoning'"),
        ({"prefx": "a"}, "Did you mean 'prefix'"),
        ({"external_lib_used": math.nan}, "external_lib_used is nan"),
        ({"reward": len}, "must be a Reward"),
        ({"reward": Mentions(), "require_reasoning": False}, "cannot change a reward"),
        ({"columns": {"respons": "output"}}, "Did you mean 'response'"),
        ({"prefix": None}, "prefix must be text"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_bad_options_are_refused_before_any_data(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        create_annotator(**options)


def test_a_renamed_optional_column_must_exist():
    with pytest.raises(ValueError, match="No column named 'own'"):
        create_annotator(columns={"local_modules": "own"})({"response": USED})


def test_results_never_overwrite_an_input():
    with pytest.raises(ValueError, match="overwrite the input column 'reward'"):
        create_annotator(columns={"response": "reward"}, prefix="")({"reward": USED})
