"""Tells from a server's stop reason whether the model finished."""

from collections.abc import Mapping
from enum import Enum

from lure_hf.inputs import is_blank, plain

# Any other reason counts as finished, because vLLM reports the stop string itself as the reason.
# With these, the model did not finish: it reached a limit, or wrote something that cannot be used.
_UNFINISHED = {
    "OpenAI": "length max_output_tokens max_messages steered reasoning_deadline_exceeded "
    "incomplete",
    "Anthropic": "max_tokens model_context_window_exceeded pause_turn schema_enforcement_failed",
    "Gemini": "continuation malformed_function_call malformed_response unexpected_tool_call "
    "too_many_tool_calls",
    "Bedrock": "malformed_model_output malformed_tool_use",
    "Mistral and Cohere": "model_length error_limit",
    "vLLM and other servers": "repetition repetition_detected limit max_length max_new_tokens "
    "token_limit",
}
# With these, a filter or a failure of the server stopped it, which says nothing about its skill.
_INTERRUPTED = {
    "OpenAI": "content_filter cancelled failed",
    "Anthropic": "refusal server_timeout",
    "Gemini": "safety recitation language other blocklist prohibited_content spii "
    "missing_thought_signature model_armor escalation pup_limited_disabled image_safety "
    "image_prohibited_content image_recitation image_other",
    "Bedrock": "guardrail_intervened content_filtered",
    "Mistral and Cohere": "error timeout error_toxic",
    "vLLM and other servers": "abort aborted canceled insufficient_system_resource "
    "server_interrupted",
}


def _folded(reason: str) -> str:
    """`FinishReason.MAX_TOKENS`, `maxTokens` and `max_tokens: a detail` are one reason."""
    return reason.partition(":")[0].strip().lower().removeprefix("finishreason.").replace("_", "")


_INTERRUPTIONS = frozenset(map(_folded, " ".join(_INTERRUPTED.values()).split()))
_CUT_OFF_REASONS = _INTERRUPTIONS.union(map(_folded, " ".join(_UNFINISHED.values()).split()))


def checked_stop_reason(value: object) -> str | None:
    if type(value) is str:
        return value if value.strip() else None
    reason = plain(value)
    if isinstance(reason, Enum):
        reason = reason.name
    elif isinstance(reason, Mapping) and "type" in reason:  # SGLang
        reason = reason["type"]
    if is_blank(reason):
        return None
    if not isinstance(reason, str):
        raise TypeError(
            f"A stop reason must be text such as 'stop' or 'length', not {reason!r}. "
            "With vLLM, pass its finish_reason."
        )
    return reason


def is_truncation(stop_reason: str | None) -> bool:
    return stop_reason is not None and _folded(stop_reason) in _CUT_OFF_REASONS


def is_interruption(stop_reason: object) -> bool:
    """Whether a filter or the server's own failure ended the answer."""
    return isinstance(stop_reason, str) and _folded(stop_reason) in _INTERRUPTIONS


def deciding_reason(*reasons: object) -> object:
    """Of several for one response, one that says it was cut off, or else the first that is given.

    vLLM writes two, and its `stop_reason` may be only the id of the token that was hit.
    """
    given = [reason for reason in map(plain, reasons) if not is_blank(reason)]
    cut_off = (reason for reason in given if isinstance(reason, str) and is_truncation(reason))
    return next(cut_off, given[0] if given else None)
