import pytest

from lure_hf import create_library_reward, parse_response

CODE = "```python\nimport numpy as np\nnp.ones(1)\n```"


def say(role, content=None, **rest):
    return {"role": role, "content": content, **rest}


@pytest.mark.parametrize(
    "messages",
    [
        [say("assistant", f"<think>Plan.</think>{CODE}")],
        [say("assistant", CODE, reasoning_content="Plan.")],
        [say("assistant", CODE, reasoning="Plan.", reasoning_content="Plan.")],
        [
            say(
                "assistant",
                [{"type": "thinking", "thinking": "Plan."}, {"type": "text", "text": CODE}],
            )
        ],
        [say("assistant", thinking="Plan."), say("tool", "42"), say("assistant", CODE)],
        [
            say("user", "Hi"),
            say("assistant", CODE, thinking="Plan."),
            say("tool", "ok"),
            {"role": "assistant"},
        ],
    ],
)
def test_reasoning_and_answer_are_found(messages):
    parsed = parse_response(messages)
    assert (parsed.reasoning, parsed.answer) == ("Plan.", CODE)
    assert create_library_reward()(messages) == 2.0


@pytest.mark.parametrize(
    "messages",
    [
        [say("user", CODE), say("assistant", "No.")],
        [
            say("user", "Example"),
            say("assistant", CODE),
            say("user", "Now"),
            say("assistant", "No."),
        ],
        [say("assistant", "Looking."), say("tool", CODE)],
        [say("assistant", "No.", reasoning_content=CODE)],
        [],
        None,
    ],
)
def test_only_the_last_answer_counts(messages):
    assert parse_response(messages).code_blocks == ()


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (7, "not int"),
        (b"text", "not bytes"),
        (["one", "two"], "must hold chat messages"),
        ([{"speaker": "gpt", "value": CODE}], "no 'role'"),
        ([say("asistant", CODE)], "Did you mean 'assistant'"),
    ],
)
def test_a_response_of_the_wrong_shape_is_the_users_mistake(response, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        parse_response(response)


@pytest.mark.parametrize("later", ["<think>More", "<think>More</think>"])
def test_after_reasoning_in_a_field_or_an_earlier_turn_an_opener_is_a_later_one(later):
    reward = create_library_reward()
    assert reward([say("assistant", CODE + "\n" + later, reasoning_content="Plan.")]) == 2
    assert (
        reward([say("assistant", "<think>Plan.</think>"), say("assistant", f"{CODE}\n{later}")])
        == 2
    )


def test_empty_tags_in_a_field_are_no_reasoning():
    assert parse_response([say("assistant", CODE, reasoning="<think> </think>")]).reasoning == ""
