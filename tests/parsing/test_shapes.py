"""Answers as people really have them are read, and any other shape is an error that shows it."""

import json
import time
from enum import Enum
from pathlib import Path

import pytest
from openai.types.chat import ChatCompletion, ChatCompletionMessage

from lure_hf import create_library_reward, extract_code_blocks, parse_response, split_reasoning

CASES = Path(__file__).with_name("read_cases.jsonl").read_text("utf-8").splitlines()
CODE = "import numpy as np\nprint(np.ptp(xs))"
USES = f"```python\n{CODE}\n```"
PLAIN = "```python\nprint(max(xs) - min(xs))\n```"
REWARD = create_library_reward()


@pytest.mark.parametrize("case", list(map(json.loads, CASES)), ids=lambda case: case["id"])
def test_model_written_cases(case):
    stop_reason = case["options"].pop("stop_reason", None)
    reward = create_library_reward(**case["options"])
    assert reward(case["response"], stop_reason) == case["reward"], case["why"]


def assistant(content, **rest):
    return {"role": "assistant", "content": content, **rest}


THOUGHT_OUT = assistant(USES, reasoning_content="Plan.")
GEMINI = {"role": "model", "parts": [{"text": "Plan.", "thought": True}, {"text": USES}]}
OUTPUT = [
    {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "Plan."}]},
    {"type": "function_call", "name": "run", "arguments": PLAIN},
    {"type": "function_call_output", "output": PLAIN},
    {"type": "message", **assistant([{"type": "output_text", "text": USES, "annotations": []}])},
]
CLAUDE = [
    {"type": "thinking", "thinking": "Plan.", "signature": "s"},
    {"type": "text", "text": USES},
]
BEDROCK = [{"reasoningContent": {"reasoningText": {"text": "Plan."}}}, {"text": USES}]


def completion(reason, choices=1):
    choice = {"index": 0, "message": THOUGHT_OUT, "finish_reason": reason}
    fields = {"id": "c", "created": 0, "model": "m", "object": "chat.completion"}
    return ChatCompletion.model_validate({**fields, "choices": [choice] * choices})


@pytest.mark.parametrize(
    "response",
    [
        ChatCompletionMessage(**THOUGHT_OUT),
        [{"role": "user", "content": PLAIN}, ChatCompletionMessage(**THOUGHT_OUT)],
        [assistant({"thought": "Plan.", "answer": USES})],
        [GEMINI, {"role": "user", "parts": [{"functionResponse": {"name": "run"}}]}],
        [assistant([{"type": "redacted_thinking", "data": "x"}, *CLAUDE, {"type": "tool_use"}])],
        CLAUDE,
        OUTPUT,
        [
            assistant(
                [{"reasoningContent": {"redactedContent": "x"}}, *BEDROCK, {"toolUse": {"a": 1}}]
            )
        ],
        [{"type": "ai", "content": USES, "additional_kwargs": {"reasoning_content": "Plan."}}],
        [assistant("Plan.", channel="analysis"), assistant(USES, channel="final")],
        [assistant(None, text=USES, thinking="Plan.", parts=None)],
    ],
)
def test_message_shapes(response):
    parsed = parse_response(response)
    assert (parsed.reasoning, parsed.answer) == ("Plan.", USES)


@pytest.mark.parametrize(
    "result",
    [
        lambda cut: [assistant(CLAUDE, stop_reason="max_tokens" if cut else "end_turn")],
        lambda cut: {"content": GEMINI, "finish_reason": "MAX_TOKENS" if cut else "STOP"},
        lambda cut: completion("length" if cut else "stop"),
        lambda cut: {"output": OUTPUT, "status": "incomplete" if cut else "completed"},
        lambda cut: assistant(CLAUDE, type="message", stop_reason="refusal" if cut else "end_turn"),
        lambda cut: {
            "candidates": [{"content": GEMINI, "finishReason": "SAFETY" if cut else "STOP"}]
        },
        lambda cut: {
            "output": {"message": assistant(BEDROCK)},
            "stopReason": "max_tokens" if cut else "end_turn",
        },
        lambda cut: {
            **{"model": "m", "created_at": "now", "response": USES, "thinking": "Plan."},
            **{"done": True, "done_reason": "length" if cut else "stop"},
        },
    ],
)
def test_an_apis_result_carries_its_own_stop_reason(result):
    assert (REWARD(result(False)), REWARD(result(True)), REWARD(result(True), "stop")) == (
        2,
        1.75,
        1.75,
    )


@pytest.mark.parametrize(
    ("response", "shown"),
    [
        ([assistant({"result": USES})], "{'result': text}"),
        ([assistant({"reasoning": "Plan.", "code": USES})], "'code': text"),
        ([{"role": "assistant", "output": USES}], "{'role': 'assistant', 'output': text}"),
        ([assistant([{"type": "code", "code": USES}])], "{'type': 'code', 'code': text}"),
        ({"generation": [USES, USES]}, "{'generation': [text, ...]}"),
        ([{"type": "result", "result": USES}], "Unknown chat role 'result'"),
        (completion("stop", choices=2), "holds 2 choices"),
        ({"output": [], "status": "queued"}, "got no answer"),
    ],
)
def test_a_shape_that_is_not_understood_is_shown(response, shown):
    with pytest.raises((TypeError, ValueError)) as refusal:
        REWARD(response)
    assert shown in str(refusal.value)


@pytest.mark.parametrize(
    "message",
    [assistant(None), assistant("", token_ids=[1]), assistant(None, tool_calls=[{"a": 1}])],
)
def test_an_empty_answer_is_no_error(message):
    assert REWARD([message]) == 0


@pytest.mark.parametrize(
    "reason",
    [
        *("model_length", "model_context_window_exceeded", "reasoning_deadline_exceeded", "abort"),
        *("content_filter", "error", "repetition", "RECITATION", "FinishReason.MAX_TOKENS"),
        {"type": "length", "length": 64},
        Enum("FinishReason", "STOP MAX_TOKENS").MAX_TOKENS,
    ],
)
def test_reasons_that_cut_an_answer_off(reason):
    assert REWARD([THOUGHT_OUT], reason) == 1.75


@pytest.mark.parametrize("reason", ["end_turn", "STOP", "tool_calls", "eos_token", "\n\nUser:"])
def test_reasons_that_do_not(reason):
    assert REWARD([THOUGHT_OUT], reason) == 2


FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"
STYLES = [
    ("[THINK]", "[/THINK]", ""),
    ("<|channel|>analysis<|message|>", FINAL, "<|return|>"),
    ("<|start|>assistant<|channel|>analysis<|message|>", FINAL, "<|return|>"),
    ("analysis", "assistantfinal", ""),
    ("<|channel>thought\n", "<channel|>", ""),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<seed:think>", "</seed:think>", ""),
    ("\u25c1think\u25b7", "\u25c1/think\u25b7", ""),
]  # fmt: skip


@pytest.mark.parametrize(("opener", "closer", "end"), STYLES)
def test_a_draft_in_any_models_reasoning_earns_nothing(opener, closer, end):
    assert REWARD(f"{opener}Maybe:\n{USES}{closer}{PLAIN}{end}") == 0.5
    assert REWARD(f"{opener}Plan.{closer}{CODE}{end}") == 2
    assert REWARD(f"{opener}{closer}{USES}{end}") == 1.75
    assert REWARD(f"{opener}We could try\n{USES}") == 0


@pytest.mark.parametrize(
    "line",
    [
        "state[THINK] = 1",
        "END = '[/THINK]'",
        "A = '<|channel|>final<|message|>'",
        "assistantfinal = 1",
    ],
)
def test_code_may_mention_those_marks(line):
    assert extract_code_blocks(split_reasoning(f"```python\n{line}\n```")[1]) == [line]
    assert parse_response(f"analysisResult = 1\n{CODE}").external_used == {"numpy"}


TEMPLATES = [
    "<|im_start|>system\nHi<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n"
    "<|im_start|>assistant\n{}<|im_end|>\n",
    "<|begin_of_text|><|start_header_id|>user<|end_header_id|>\n\n{}<|eot_id|>"
    "<|start_header_id|>assistant<|end_header_id|>\n\n{}<|eot_id|>",
    "<bos><start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\n{}<end_of_turn>\n",
    "<s>[INST] {} [/INST] {}</s>",
    "<|user|>\n{}<|end|>\n<|assistant|>\n{}<|end|>",
    "<\uff5cbegin\u2581of\u2581sentence\uff5c>Hi<\uff5cUser\uff5c>{}<\uff5cAssistant\uff5c>{}",
    "<|start|>user<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "system\nHi\nuser\n{}\nassistant\n{}\n",
    "\n\nHuman: {}\n\nAssistant: {}",
    "Below is an instruction.\n\n### Instruction:\n{}\n\n### Response:\n{}",
]  # fmt: skip


@pytest.mark.parametrize("template", TEMPLATES)
def test_in_a_rendered_conversation_only_the_assistant_earns(template):
    assert parse_response(template.format(USES, "No.")).answer == "No."
    assert parse_response(template.format(PLAIN, CODE)).answer == CODE


@pytest.mark.parametrize("start", ["", "User: is the name of the class.\n", "[1] See below.\n"])
def test_an_answer_may_quote_a_template(start):
    code = f'{CODE}\nprompt = """\n<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"""'
    assert parse_response(f"{start}```python\n{code}\n```").external_used == {"numpy"}


FUNCTION = 'import numpy as np\n\ndef f(xs):\n    """\n\nIt spreads.\n"""\n    return np.ptp(xs)'


@pytest.mark.parametrize(
    ("answer", "blocks"),
    [
        (f"Here it is.\n\n{FUNCTION}\n\nIt works.", [FUNCTION]),
        (f"Code:\r\n{FUNCTION}\r\nThis works.".replace("\n\n", "\r\n\r\n"), [FUNCTION]),
        (f"## Code\n\n{FUNCTION}\n\n## Notes\nfor small inputs it is fine.", [FUNCTION]),
        (f"Use it.\n\nN = 3\n{CODE}\n\nExample usage:\nf(1)", [f"N = 3\n{CODE}"]),
        (
            "Like so:\n\n    import numpy\n    numpy.ones(1)\n\nDone.",
            ["import numpy\nnumpy.ones(1)"],
        ),
        (f"First:\n```bash\npip install numpy\n```\n{CODE}\n\nDone.", [CODE]),
        (f"Good:\n\n{CODE}\n\nAnd then:\n\ndef f(:\n    pass", [CODE, "def f(:\n    pass"]),
        (f"Here it is.\n\n{CODE}\n\ndef f(:\n    pass\n\nDone.", []),
        (f"Here it is.\n\n{CODE}\nwhat now", []),
        (f"Here it is:\n```python\n\n{CODE}\n\nDone.", []),
        (f"It prints:\n```text\n\n{CODE}\n\n```", []),
        ("In Swift:\n\nimport Foundation\n\nfunc f() {}", []),
        ("Let us say that\n\nx = f(5)\n\nwhich is important to import into the class notes.", []),
    ],
)
def test_code_between_paragraphs(answer, blocks):
    assert extract_code_blocks(answer) == blocks


def test_unfenced_code_that_was_cut_off_earns_nothing():
    assert not parse_response(f"Here it is.\n\n{CODE}", "length").code_blocks
    assert not parse_response(f"Here it is.\n\n{CODE}\n\nresul", "length").code_blocks
    assert parse_response(f"Here it is.\n\n{CODE}\n\nIt works.\nAnd", "length").valid


@pytest.mark.parametrize(
    "unit",
    [
        "import a\n\nSo be it.\n\n",
        'def f():\n"""\n\nSo it\n',
        "\n \n",
        "<|user|><",
        "a, ",
        "# import a\n",
    ],
)
@pytest.mark.parametrize("start", ["So:\n\nimport a\n", "<|user|>", "user\n"])
def test_reading_takes_linear_time(start, unit):
    started = time.process_time()
    REWARD(start + unit * (300_000 // len(unit)))
    assert time.process_time() - started < 3
