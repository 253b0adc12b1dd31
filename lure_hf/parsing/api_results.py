"""Takes the answers out of what a model's API returns: one for each choice or candidate."""

from collections.abc import Callable, Mapping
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
    if not isinstance(result, Mapping):
        return None
    for is_one, read in _RESULTS:
        if is_one(result):
            try:
                return read(result)
            except (AttributeError, KeyError, TypeError):
                raise ValueError(
                    f"This is not the result of a chat or completion: {shape_of(result)}."
                ) from None
    return None


def _stop_reason(result: Result) -> Any:
    return deciding_reason(*map(result.get, _STOP_KEYS))


def _inner(result: Any) -> list[Choice]:
    choices = choices_in(result)
    if choices is None:
        raise KeyError
    return choices


def _each(results: list[Any]) -> list[Choice]:
    return [_choice(as_data(result)) for result in results]


def _choice(choice: Result) -> Choice:
    if "message" in choice:
        return Choice([{"role": "assistant", **as_data(choice["message"])}], _stop_reason(choice))
    if "text" not in choice and is_interruption(_stop_reason(choice)):
        return Choice(None, _stop_reason(choice))
    return Choice(choice["text"], _stop_reason(choice))


def _responses_api(result: Result) -> list[Choice]:
    if result.get("status") in _NO_ANSWER:
        return []
    details = as_data(result.get("incomplete_details", {}))
    ending = "incomplete" if result.get("status") == "incomplete" else "stop"
    return [Choice(list(result["output"]), details.get("reason", ending))]


def _gemini(candidate: Result) -> Choice:
    content = as_data(candidate.get("content", {}))
    return Choice([{**content, "role": "model"}], _stop_reason(candidate))


def _is_gemini_candidate(result: Result) -> bool:
    content = as_data(result.get("content"))
    return isinstance(content, Mapping) and "parts" in content


def _ollama(result: Result) -> list[Choice]:
    if not result["done"]:
        raise ValueError("This is one piece of a streamed answer. Ask Ollama with stream=False.")
    text = {"content": result.get("response"), "thinking": result.get("thinking")}
    return [Choice([result.get("message", {"role": "assistant", **text})], _stop_reason(result))]


def own_stop_reason(message: Result) -> Any:
    """The stop reason that a message carries, as Anthropic's and LangChain's do."""
    metadata = as_data(message.get("response_metadata", {}))
    status = "incomplete" if message.get("status") == "incomplete" else None
    return deciding_reason(_stop_reason(message), _stop_reason(metadata), status)


def _has(*keys: str) -> Callable[[Result], bool]:
    return lambda result: all(key in result for key in keys)


def _has_list(key: str) -> Callable[[Result], bool]:
    def holds_objects(result: Result) -> bool:
        items = as_data(result.get(key))
        return isinstance(items, list) and all(isinstance(as_data(x), Mapping) for x in items)

    return holds_objects


def _failed(result: Result) -> bool:
    blocked = "candidates" not in result and result.keys() & {"promptFeedback", "prompt_feedback"}
    kind = result.get("type", result.get("object"))
    refused = result.get("status_code") in range(400, 600)
    return bool(result.get("error") or blocked or refused) or kind in _FAILED_KINDS


# How each kind of result is recognised and read. The first that fits is taken.
_RESULTS: tuple[tuple[Callable[[Result], bool], Callable[[Result], list[Choice]]], ...] = (
    (
        lambda x: "role" in x or "response_metadata" in x,
        lambda x: [Choice([x], own_stop_reason(x))],
    ),
    (_failed, lambda _: []),
    (_has("status_code", "body"), lambda x: _inner(x["body"])),  # OpenAI's batches
    (lambda x: x.get("type") == "succeeded", lambda x: _inner(x["message"])),  # Anthropic's
    (_has_list("choices"), lambda x: _each(x["choices"])),  # OpenAI, Mistral, vLLM's server
    (_has_list("outputs"), lambda x: _each(x["outputs"])),  # vLLM in Python
    (_has_list("output"), _responses_api),
    (_has_list("candidates"), lambda x: [_gemini(as_data(each)) for each in x["candidates"]]),
    (_is_gemini_candidate, lambda x: [_gemini(x)]),
    (_has("done", "model", "created_at"), _ollama),
    (_has("output", "stopReason"), lambda x: [_choice({**x, **x["output"]})]),  # Bedrock
    (  # One choice on its own, and Cohere.
        lambda x: bool(x.keys() & {"message", "text"} and x.keys() & _STOP_KEYS),
        lambda x: [_choice(x)],
    ),
)
