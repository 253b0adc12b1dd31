import pytest

from lure_hf import create_library_reward, parse_response, split_reasoning

CODE = "```python\nimport numpy as np\nnp.ones(1)\n```"


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (" no tags ", ("", " no tags ")),
        ("a</think>b", ("a", "b")),
        ("<think><think>a</think>b", ("a", "b")),
        ("İİİ<THINK>a</think>b", ("İİİa", "b")),
        ("<think>a</think>b<think>c</think>d", ("a\n\nc", "b\nd")),
        ("<think>a</think>b<think>c", ("a\n\nc", "b")),
        ("Okay. <think>a", ("Okay. a", "")),
        ("<think>a</thought>b</think>c", ("a</thought>b", "c")),
        ("Write `<think>` first.", ("", "Write `<think>` first.")),
        ("<think>End with `</think>` b", ("End with `", "` b")),
    ],
)
def test_split(response, expected):
    assert split_reasoning(response) == expected


@pytest.mark.parametrize("tags", ["<a>", ["<a>"], [("<a>", "")], [("<a>", "</a>", "x")], 3])
def test_malformed_tags_are_refused(tags):
    with pytest.raises(ValueError, match="reasoning_tags must be"):
        split_reasoning("text", tags)


@pytest.mark.parametrize("stop_reason", ["length", "MAX_TOKENS", "max_output_tokens"])
def test_a_cut_off_response_with_no_closer_is_reasoning_where_that_is_required(stop_reason):
    assert parse_response(CODE, stop_reason).external_used == {"numpy"}
    assert parse_response(CODE, stop_reason, require_reasoning=True).answer == ""
    reward = create_library_reward()
    assert reward.measure(reward.sample(CODE, stop_reason)).flags == ("emptied",)


@pytest.mark.parametrize(
    ("lead_in", "expected"), [("<think>\n", 0), ("<think></think>", 1.75), ("", 1.75)]
)
@pytest.mark.parametrize("stop_reason", ["stop", "length"])
def test_a_known_prompt_decides_whether_reasoning_is_open(lead_in, expected, stop_reason):
    reward = create_library_reward()
    assert reward.score(reward.measure(reward.sample(CODE, stop_reason, None, lead_in))) == expected
