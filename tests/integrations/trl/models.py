"""Tokenizers that behave as real models' do, and the texts that the tests have them say."""

import pytest
from trl.chat_template_utils import add_response_schema

from tests.tiny_trainer import CHATML, shipped_template, tiny_tokenizer

LIBRARY = "```python\nimport numpy as np\nprint(np.eye(2))\n```"
PLAIN = "```python\nprint(1 + 1)\n```"
THOUGHT = "<think>Reuse.</think>"
THINK_TOKENS = ("<think>", "</think>")
HARMONY_TOKENS = ("<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|call|>", "<|return|>")
OPENS_THINK = CHATML.replace("assistant\n", "assistant\n<think>\n")


def template(name):
    try:
        return shipped_template(name)
    except FileNotFoundError:
        pytest.skip(f"this TRL does not ship the {name} template")


def parsing(tokenizer):
    """The tokenizer, with the response template that TRL has for its chat template."""
    return add_response_schema(tokenizer)


def qwen3():
    return tiny_tokenizer(template("qwen3"), ordinary=THINK_TOKENS)


def nemotron():
    """Its prompt opens reasoning, and its parser finds reasoning only once that is closed."""
    return tiny_tokenizer(template("nemotron_3_nano"), ordinary=THINK_TOKENS)


def magistral():
    return tiny_tokenizer(special=("[THINK]", "[/THINK]"))


def gemma():
    turn_tokens = ("<start_of_turn>", "<end_of_turn>")
    return tiny_tokenizer(template("gemma3"), special=turn_tokens, eos="<eos>")


def gemma4():
    special = ("<|turn>", "<turn|>", "<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>")
    return tiny_tokenizer(template("gemma4"), special=special, eos="<turn|>")


def gpt_oss():
    return tiny_tokenizer(template("gptoss"), special=HARMONY_TOKENS, eos="<|return|>")


def channels(analysis, final=None):
    """A gpt-oss turn, which is cut off in its analysis unless `final` is given."""
    turn = f"<|channel|>analysis<|message|>{analysis}"
    if final is None:
        return turn
    return f"{turn}<|end|><|start|>assistant<|channel|>final<|message|>{final}<|return|>"


def lookup(topic: str) -> str:
    """Find an example.

    Args:
        topic: What it is about.
    """
    return LIBRARY


CALL_LOOKUP = '<tool_call>\n{"name": "lookup", "arguments": {"topic": "matrix"}}\n</tool_call>'
