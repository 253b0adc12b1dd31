import ast
import pickle

import pytest

from lure_hf import (
    Measurement,
    Reward,
    RowField,
    combine_rewards,
    create_jaccard_reward,
    create_library_reward,
    create_quality_reward,
    create_syntax_reward,
)

NUMPY = "import numpy as np\ndef mean(xs):\n    return np.mean(xs)"
BY_HAND = "def mean(xs):\n    return sum(xs) / len(xs)"


class LastBlockPasses(Reward):
    """Takes its verdict from the row, so that gating is seen apart from any sandbox."""

    name = "verdict"
    fields = (RowField("share", required=True),)

    def __init__(self):
        super().__init__({"passed": 1.0, "fast": 0.0})

    def measure(self, sample):
        blocks = self.read(sample).blocks
        values = {"passed": sample.fields["share"] if blocks else 0.0, "fast": 0.25}
        return Measurement(values, block=len(blocks) - 1 if blocks else None)


def fenced(*blocks):
    return "\n\n".join(f"```python\n{block}\n```" for block in blocks)


def gated(by="run", **library_options):
    library = create_library_reward(require_reasoning=False, **library_options)
    parts = {"library": library, "run": LastBlockPasses()}
    return combine_rewards(parts, weights={"library": 1, "run": 0}, gate={"library": by})


def static(**options):
    parts = {"syntax": create_syntax_reward(), "quality": create_quality_reward()}
    return combine_rewards(parts, **options)


def test_it_is_the_weighted_sum_of_its_parts():
    reward = static(weights={"syntax": 2, "quality": 3})
    assert reward(f"import os\n{BY_HAND}", keywords=["sum"]) == 2 * 0.75 + 3 * 0.75
    assert reward.max_reward == 5


def test_without_weights_parts_count_equally_whatever_their_scale():
    library = create_library_reward(require_reasoning=False)
    parts = {"library": library, "syntax": create_syntax_reward(), "q": create_quality_reward()}
    reward = combine_rewards(parts)
    assert reward.max_reward == reward(NUMPY) == 1
    assert reward(BY_HAND) == pytest.approx((0.25 + 1 + 1) / 3)


def test_each_part_and_its_components_are_reported():
    reward = gated()
    found = reward.measure(reward.sample(NUMPY, None, {"share": 0.5}))
    assert list(found.values) == list(reward.weights)
    assert (found.values["library"], found.values["run"]) == (0.5, 0.5)
    assert found.values["library_external_lib_used"] is True
    assert found.names["library_external_used"] == ("numpy",)
    assert "library_external_lib_used" in reward.yes_or_no


def test_the_parts_share_one_parse(monkeypatch):
    parsed, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda code, *rest: parsed.append(code) or parse(code, *rest))
    parts = {"library": create_library_reward(), "syntax": create_syntax_reward()}
    parts |= {"quality": create_quality_reward(), "run": LastBlockPasses()}
    combine_rewards(parts, gate={"library": "run"})(fenced(BY_HAND, NUMPY), share=1)
    assert sorted(parsed) == [BY_HAND, NUMPY]


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_a_gate_scales_credit(share):
    assert gated()(NUMPY, share=share) == 2 * share


def test_a_gate_can_be_one_component():
    assert gated("run_fast")(NUMPY, share=1) == 0.5


def test_gated_credit_comes_from_the_block_that_ran():
    assert gated()(fenced(NUMPY, BY_HAND), share=1) == gated()(fenced(BY_HAND), share=1) == 0.5
    assert gated()(fenced(BY_HAND, NUMPY), share=1) == 2


def test_failing_the_gate_does_not_escape_a_penalty():
    reward = gated(unknown_lib_imported=-1)
    invented = "import not_a_real_library_xq"
    assert reward(invented, share=0) == -1
    assert reward(fenced(invented, NUMPY), share=1) == 1


def test_evidence_points_at_blocks_of_the_whole_answer():
    explanation = gated().explain(fenced(BY_HAND, NUMPY), share=0.5)
    used = explanation.components["library_external_lib_used"].evidence
    assert [item.block for item in used] == [1]
    assert "50%" in explanation.sentences("library")[0]


def test_combinations_nest_and_pickle():
    inner = gated(unknown_lib_imported=-1)
    outer = combine_rewards({"inner": inner, "static": static()}, weights={"inner": 2, "static": 1})
    outer = pickle.loads(pickle.dumps(outer))
    for response in (NUMPY, "import not_a_real_library_xq", ""):
        expected = 2 * inner(response, share=0.5) + static()(response)
        assert outer(response, share=0.5) == pytest.approx(expected)


def test_a_negative_weight_is_a_penalty():
    reward = static(weights={"syntax": 1, "quality": -0.5})
    assert (reward(BY_HAND), reward.max_reward) == (0.5, 1)


def test_a_parts_own_checks_run_before_any_scoring():
    library = create_library_reward(local_modules={"a": ["helpers"]})
    with pytest.raises(ValueError, match="'b'"):
        combine_rewards({"library": library}).sample(NUMPY, None, {"item_id": "b"})
    with pytest.raises(ValueError, match="ground_truth"):
        combine_rewards({"words": create_jaccard_reward()})("text")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"syntax": 1}}, "no entry for 'quality'"),
        ({"weights": {"syntax": 1, "qualty": 1}}, "Did you mean 'quality'"),
        ({"weights": {"syntax": 1, "quality": float("nan")}}, "finite"),
        ({"weights": [1, 2]}, "must be a dict"),
        ({"gate": {"quality": "sintax"}}, "Did you mean 'syntax'"),
        ({"gate": {"quality": "quality"}}, "cannot gate"),
        ({"gate": "syntax"}, "must be a dict"),
    ],
)
def test_mistakes_in_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        static(**options)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({}, "dict of named rewards"),
        ([create_syntax_reward()], "dict of named rewards"),
        ({"a": create_syntax_reward}, "must be a Reward"),
        ({"a": create_syntax_reward(), "a_clean": create_syntax_reward()}, "logged as 'a_clean'"),
        (
            {
                "a": create_syntax_reward(),
                "b": create_syntax_reward(reasoning_tags=[("<r>", "</r>")]),
            },
            "same reasoning_tags",
        ),
    ],
)
def test_mistakes_in_parts_are_named(parts, message):
    with pytest.raises((TypeError, ValueError), match=message):
        combine_rewards(parts)
