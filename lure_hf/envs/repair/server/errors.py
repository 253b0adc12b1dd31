"""Says what is wrong with a request, without echoing its body."""

from collections.abc import Mapping, Sequence
from typing import Any

from lure_hf.rewards.explanation import printable

_FAULTS_NAMED = 5


def describe_invalid(faults: Sequence[Mapping[str, Any]]) -> str:
    return printable(" ".join(map(_sentence, faults[:_FAULTS_NAMED])))


def _sentence(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    if isinstance(fault.get("input"), bytes):
        return "Send the body as JSON, with 'Content-Type: application/json'."
    place = ".".join(str(part)[:50] for part in fault["loc"]) or "body"
    return f"{place}: {fault['msg']}."
