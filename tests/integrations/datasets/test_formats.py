import json

import pandas as pd
import pyarrow as pa
import pytest
from datasets import Dataset

from lure_hf import annotate
from tests.integrations.datasets.cases import PLAIN, RESPONSES, REWARDS, USED, chat

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")


def source(responses):
    gaps = [None] * (len(responses) - 1)
    return pa.table(
        {
            "response": responses,
            "stop_reason": ["stop", *gaps],
            "local_modules": [["app"], *gaps],
            "logprob": [0.1] * len(responses),
        }
    )


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("form", ["numpy", "pandas", "arrow"])
@pytest.mark.parametrize("responses", [RESPONSES[::-1], [chat(text) for text in RESPONSES[::-1]]])
def test_a_format_keeps_the_columns_and_changes_no_result(batched, form, responses):
    dataset = Dataset(source(responses))
    if form == "pandas" and not batched:  # datasets cannot store a list column's gaps from there.
        dataset = dataset.remove_columns("local_modules")
    expected = dataset.map(annotate)
    options = {"batched": batched, "batch_size": 2, "writer_batch_size": 2}
    scored = dataset.with_format(form).map(annotate, **options).with_format(None)
    assert scored.to_list() == expected.to_list()
    assert all(scored.data.schema.field(field.name) == field for field in annotate.schema)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("form", ["numpy", "pandas", "arrow"])
def test_a_formatted_stream(batched, form):
    stream = Dataset(source(RESPONSES)).to_iterable_dataset().with_format(form)
    rows = stream.map(annotate, batched=batched, batch_size=2).with_format(None)
    assert [row["lure_reward"] for row in rows] == REWARDS


@pytest.mark.parametrize("form", ["numpy", "pandas", "arrow"])
def test_a_format_never_casts_a_reward_to_an_old_bool_column(form):
    dataset = Dataset.from_dict({"response": [PLAIN], "lure_reward": [True]}).with_format(form)
    if form == "numpy":
        with pytest.raises(ValueError, match=r"already holds bool.*Remove it"):
            dataset.map(annotate)
    else:
        assert dataset.map(annotate).with_format(None)["lure_reward"] == [0.5]


def test_nor_does_a_transform():
    dataset = Dataset.from_dict({"response": [PLAIN], "lure_reward": [True]}).with_transform(dict)
    with pytest.raises(ValueError, match="already holds bool"):
        dataset.map(annotate)


def test_a_dict_gets_only_the_new_columns_and_is_left_alone():
    row = {"response": USED, "id": 1}
    assert list(annotate(row)) == annotate.schema.names
    assert row == {"response": USED, "id": 1}


@pytest.mark.parametrize("streaming", [False, True])
def test_a_dict_gets_the_same_reply_inside_a_mapped_function(streaming):
    dataset = Dataset.from_dict({"response": [USED, PLAIN]})
    dataset = dataset.to_iterable_dataset() if streaming else dataset

    def reply(row):
        return {"reply": json.dumps(annotate({"response": row["response"], "id": 1}))}

    assert [row["reply"] for row in dataset.map(reply)] == [reply(x)["reply"] for x in dataset]


def test_a_frame_keeps_its_index_and_is_left_alone(tmp_path):
    frame = pd.DataFrame({"response": [PLAIN, None, USED]}, index=[9, 9, 2])
    annotate(frame).to_parquet(tmp_path / "scored.parquet")
    scored = pd.read_parquet(tmp_path / "scored.parquet")
    assert list(scored["lure_reward"].items()) == [(9, 0.5), (9, 0), (2, 2)]
    assert list(frame.columns) == ["response"]


@pytest.mark.parametrize(
    "responses",
    [RESPONSES, [PLAIN], [chat(USED), chat(PLAIN)], [chat(USED)[1], chat(PLAIN)[1]]],
    ids=["texts", "no names", "chats", "lone messages"],
)
def test_ray_data_builds_blocks_of_the_declared_types(responses):
    """Ray's own conversions on each side of the call, which need no cluster."""
    accessor = pytest.importorskip("ray.data.block").BlockAccessor
    block = source(responses)
    batch = annotate(accessor.for_block(block).to_batch_format("pyarrow"))
    scored = accessor.for_block(accessor.batch_to_block(batch)).to_arrow()
    assert scored.to_pylist() == annotate(block).to_pylist()
    assert scored.select(annotate.schema.names).schema.types == annotate.schema.types


def test_a_batch_without_rows():
    assert annotate(source([USED]).slice(0, 0)).column_names[4:] == annotate.schema.names
