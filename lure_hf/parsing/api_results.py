"""Takes the answers out of what a model's API returns: one for each choice or candidate."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lure_hf.errors import shape_of
from lure_hf.inputs import as_data
from lure_hf.parsing.stop_reasons import deciding_reason, is_interruption

Result = Mapping[str, Any]

_STOP_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_NO_ANSWER = ("failed", "cancelled", "queued", "in_progress")
_FAILED_KINDS = ("error", "errored", "canceled", "expired")


class Choice(NamedTuple):
    """One answer, as text or chat messages, and why it ended."""

    response: Any
    stop_reason: Any = None


def choices_in(value: object) -> list[Choice] | None:
    """The answers in an API's result, none if the request failed. None if it is no such result."""
    result = as_data(value)
    try:
        return _read(result) if isinstance(result, Mapping) else None
    except (AttributeError, KeyError, TypeError):
        problem = f"This is not the result of a chat or completion: {shape_of(result)}."
        raise ValueError(problem) from None


def own_stop_reason(message: Result) -> Any:
    """The stop reason that a message carries, as Anthropic's and LangChain's do."""
    metadata = as_data(message.get("response_metadata", {}))
    status = "incomplete" if message.get("status") == "incomplete" else None
    return deciding_reason(_stop_reason(message), _stop_reason(metadata), status)


def _read(result: Result) -> list[Choice] | None:
    match result:
        case {"role": _} | {"response_metadata": _}:
            return [Choice([result], own_stop_reason(result))]
        case _ if _failed(result):
            return []
        # The batches of OpenAI and of Anthropic.
        case {"status_code": _, "body": inner} | {"type": "succeeded", "message": inner}:
            if (choices := choices_in(inner)) is None:
                raise KeyError
            return choices
        case {"choices": items} | {"outputs": items} if _are_objects(items):  # OpenAI and vLLM
            return [_choice(as_data(item)) for item in items]
        case {"output": items} if _are_objects(items):  # The Responses API
            ending = "incomplete" if result.get("status") == "incomplete" else "stop"
            reason = as_data(result.get("incomplete_details", {})).get("reason", ending)
            return [] if result.get("status") in _NO_ANSWER else [Choice(list(items), reason)]
        case {"candidates": items} if _are_objects(items):
            return [_gemini(as_data(item)) for item in items]
        case {"content": content} if _are_objects([content]) and "parts" in as_data(content):
            return [_gemini(result)]
        case {"done": done, "model": _, "created_at": _}:
            if not done:
                raise ValueError(
                    "This is one piece of a streamed answer. Ask Ollama with stream=False."
                )
            text = {"content": result.get("response"), "thinking": result.get("thinking")}
            return [_choice({"message": text, **result})]
        case {"output": output, "stopReason": _}:  # Bedrock
            return [_choice({**result, **output})]
        case {"message": _} | {"text": _} if result.keys() & _STOP_KEYS:  # One choice, and Cohere
            return [_choice(result)]
    return None


def _stop_reason(result: Result) -> Any:
    return deciding_reason(*map(result.get, _STOP_KEYS))


def _choice(choice: Result) -> Choice:
    if "message" in choice:
        return Choice([{"role": "assistant", **as_data(choice["message"])}], _stop_reason(choice))
    if "text" not in choice and is_interruption(_stop_reason(choice)):
        return Choice(None, _stop_reason(choice))
    return Choice(choice["text"], _stop_reason(choice))


def _gemini(candidate: Result) -> Choice:
    content = as_data(candidate.get("content", {}))
    return Choice([{**content, "role": "model"}], _stop_reason(candidate))


def _are_objects(value: object) -> bool:
    items = as_data(value)
    return isinstance(items, list) and all(isinstance(as_data(x), Mapping) for x in items)


def _failed(result: Result) -> bool:
    blocked = "candidates" not in result and result.keys() & {"promptFeedback", "prompt_feedback"}
    kind = result.get("type", result.get("object"))
    refused = result.get("status_code") in range(400, 600)
    return bool(result.get("error") or blocked or refused) or kind in _FAILED_KINDS
