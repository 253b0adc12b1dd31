import pytest

from lure_hf import Sample, create_library_reward
from lure_hf.rows import RowReader, checked_renames

REWARD = create_library_reward()


def samples(batch, reward=REWARD, **renames):
    return RowReader(reward, batch, checked_renames(reward, renames)).samples(batch)


def test_columns_are_found_in_any_case_or_by_another_name():
    (sample,) = samples(
        {" Completion": ["a"], "Finish Reason": ["length"], "own": ["x"]}, local_modules="own"
    )
    assert (sample.turns[0].text, sample.truncated) == ("a", True)
    assert sample.fields == {"local_modules": ("x",)}


def test_a_finish_reason_outranks_the_stop_token_beside_it():
    batch = {
        "response": ["a", "b"],
        "stop_reason": [None, 128009],
        "finish_reason": ["length", "stop"],
    }
    assert [sample.truncated for sample in samples(batch)] == [True, False]


def test_an_id_column_is_read_only_for_lists_by_item():
    batch = {"response": ["a"], "id": [1]}
    assert samples(batch)[0].fields == {}
    assert samples(batch, create_library_reward(local_modules={1: []}))[0].fields == {
        "item_id": "1"
    }


def test_an_empty_lead_in_is_not_an_unknown_one():
    batch = {"response": ["a"] * 3, "lead_in": ["", None, float("nan")]}
    assert [sample.lead_in for sample in samples(batch)] == ["", None, None]


def test_mistakes_name_the_column_or_the_row():
    with pytest.raises(ValueError, match="The columns are: text"):
        samples({"text": ["a"]})
    with pytest.raises(ValueError, match="Did you mean 'response'"):
        samples({"text": ["a"]}, responses="text")
    with pytest.raises(TypeError, match="Row 11: "):
        RowReader(REWARD, ["response"], {}).samples({"response": ["a", 3]}, first_row=10)
    with pytest.raises(ValueError, match="2 responses but 1 values for stop_reason"):
        samples({"response": ["a", "b"], "stop_reason": ["stop"]})


def test_code_is_taken_as_it_stands():
    code = 'import numpy\n"""\n</think>\n```python\n```\n"""\nprint(numpy.pi)'
    reward = create_library_reward(require_reasoning=False)
    assert [block.code for block in reward.read(Sample.from_code(code)).blocks] == [code]
    assert reward.score(reward.measure(Sample.from_code(code))) == 2
    assert not reward.read(Sample.from_code("def f(:")).blocks[0].valid
    assert not reward.read(Sample.from_code("")).blocks
