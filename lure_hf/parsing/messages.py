"""Finds the assistant's words in a response, whether it is text or chat messages.

A shape that is not understood is an error that shows the shape, and never an empty answer.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lure_hf.errors import shape_of, unknown_name
from lure_hf.inputs import as_data
from lure_hf.parsing.api_results import choices_in, own_stop_reason
from lure_hf.parsing.rendered_chats import rendered_messages
from lure_hf.parsing.stop_reasons import checked_stop_reason, deciding_reason

Response = str | Sequence[Mapping[str, Any]] | Mapping[str, Any] | None
Message = Mapping[str, Any]

_ROLE_KEYS = ("role", "from")
_ROLES = {
    **dict.fromkeys(("assistant", "model", "gpt", "chatgpt", "bot", "chatbot", "ai"), "assistant"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("system", "developer", "tool", "function", "function_call"), "other"),
    **dict.fromkeys(("ipython", "environment", "observation"), "other"),
}
# Where a message, or a part of one, keeps its answer and its reasoning.
_TEXT_KEYS = ("content", "parts", "value", "text", "answer", "refusal", "citationsContent")
_REASONING_KEYS = (
    *("reasoning_content", "reasoning", "thinking", "thought", "summary"),
    *("reasoningContent", "reasoningText"),
)
# The `type` of a part, or of an item in the Responses API's output.
_TEXT_TYPES = ("text", "output_text", "input_text", "refusal", "message")
_REASONING_TYPES = ("thinking", "reasoning", "reasoning_text", "summary_text")
# The types of what is neither: tools, media, hidden reasoning and bookkeeping.
_SILENT_TYPES = (
    r"(?:\w+_)?(?:tool|mcp|image|audio|video|file|document|resource|reference)(?:_\w+)?"
    r"|\w+_(?:call|call_output|result)|program(?:_output)?|compaction|fallback|additional_tools"
    r"|redacted_thinking|container_upload|reasoning_deadline|current_time_reminder"
    r"|configuration_update|transcription_segment"
)
# The same for keys, in lower case and without underscores.
_SILENT_KEYS = (
    r"role|from|type|id|name|status|phase|channel|model|annotations|usage|container|diagnostics"
    r"|(?:tool|function)(?:calls?|use|result|response|name|plan|addition|removal)|images?|audio"
    r"|video|document|(?:inline|file)data|executablecode|codeexecutionresult|searchresult"
    r"|(?:redacted|encrypted|guard)content|cachepoint|invalidtoolcalls|reasoningdetails"
    r"|providerspecificfields|\w*(?:signature|metadata)|(?:stop|finish)\w+"
)
_TOOL_RESULT_KEYS = {"toolResult", "functionResponse", "function_response"}
_EXAMPLE = "{'role': 'assistant', 'content': ...}"
_PATH_CURE = "In a table, a path such as response=out.texts.0 picks the text out of any shape."
_CURES = f"Give messages such as {_EXAMPLE}. {_PATH_CURE}"


class Turn(NamedTuple):
    """One assistant turn: its text, and any reasoning that came in a field of its own."""

    text: str
    reasoning: str = ""


def read_response(
    response: Response, stop_reason: object = None, every_turn: bool = False
) -> tuple[tuple[Turn, ...], str | None]:
    """The assistant's turns, and the stop reason, which an API's result carries within it."""
    if not isinstance(response, str | list) and (choices := choices_in(response)) is not None:
        if len(choices) != 1:
            raise ValueError(
                f"The response holds {len(choices)} choices. Give each a row of its own."
                if choices
                else "The response is a request that got no answer. Leave the row out."
            )
        response, stop_reason = choices[0].response, deciding_reason(stop_reason, choices[0][1])
    elif isinstance(response, list) and response:
        last = as_data(response[-1])
        if isinstance(last, Mapping) and len(last) > 2:  # More than a role and content.
            stop_reason = deciding_reason(stop_reason, own_stop_reason(last))
    reason = None if stop_reason is None else checked_stop_reason(stop_reason)
    return assistant_turns(response, every_turn), reason


def assistant_turns(response: Response, every_turn: bool = False) -> tuple[Turn, ...]:
    """The assistant's turns after the last user message, or all. A missing response has none."""
    if isinstance(response, str):
        rendered = rendered_messages(response)
        return (Turn(response),) if rendered is None else assistant_turns(rendered, every_turn)
    turns: list[Turn] = []
    messages = as_data(response)
    if not isinstance(messages, Mapping | list | tuple | None):
        raise TypeError(
            f"A response must be text or a list of chat messages, not {type(messages).__name__}."
        )
    for message in map(as_data, [messages] if isinstance(messages, Mapping) else messages or ()):
        if not isinstance(message, Mapping):
            raise TypeError(
                f"A response that is a list must hold chat messages such as {_EXAMPLE}, but this "
                f"is {shape_of(messages)}. If these are samples, give each a row. {_PATH_CURE}"
            )
        role = role_of(message)
        if role == "assistant":
            turns.append(_read_turn(message))
        elif role == "user" and not every_turn:
            turns.clear()
    return tuple(turns)


def prompt_of(response: Any) -> list[Any] | None:
    """A conversation up to its last user message, if it has one."""
    messages = rendered_messages(response) if isinstance(response, str) else response
    if isinstance(messages, list):
        for end in range(len(messages), 0, -1):
            if role_of(as_data(messages[end - 1])) == "user":
                return messages[:end]
    return None


def text_of(message: Message) -> str:
    return _read_turn(message).text


def is_message(value: object) -> bool:
    """Whether it says who speaks, or is an item of the Responses API's output."""
    if not isinstance(value, Mapping):
        return False
    return any(key in value for key in _ROLE_KEYS) or value.get("type") in ("message", "reasoning")


def role_of(message: Message) -> str:
    """Who speaks: "assistant", "user" or "other"."""
    name = message.get("role") or message.get("from")
    kind = message.get("type")
    if name is None and isinstance(kind, str):
        if kind in (*_TEXT_TYPES, *_REASONING_TYPES):
            return "assistant"  # The Responses API's output, or a message's content on its own.
        if kind not in _ROLES and re.fullmatch(_SILENT_TYPES, kind):
            return "other"
        name = kind  # LangChain
    if not isinstance(name, str):
        raise ValueError(f"A chat message has no 'role': {shape_of(message)}. {_CURES}")
    role = _ROLES.get(name.lower())
    if role is None:
        raise ValueError(unknown_name("chat role", name, _ROLES))
    return "other" if role == "user" and _holds_only_tool_results(message) else role


def _holds_only_tool_results(message: Message) -> bool:
    """Some APIs send a tool's result back as a user message."""
    parts = as_data(message.get("content", message.get("parts")))
    is_result = [
        isinstance(x, Mapping) and (x.get("type") == "tool_result" or x.keys() & _TOOL_RESULT_KEYS)
        for x in map(as_data, parts if isinstance(parts, list) else ())
    ]
    return bool(is_result) and all(is_result)


def _read_turn(message: Message) -> Turn:
    if len(message) == 2 and type(message.get("content")) is str and "role" in message:
        return Turn(message["content"])
    extras = as_data(message.get("additional_kwargs", {}))  # LangChain
    text, reasoning = _read_fields({**extras, **as_data(message)})
    return Turn(text, reasoning.strip())


def _read_fields(fields: Message) -> Turn:
    """The text and the reasoning in a message or in one part of it."""
    said = [_read_content(fields[key]) for key in _TEXT_KEYS if key in fields]
    apart = [
        "".join(_read_content(fields[key]))
        for key in _REASONING_KEYS
        if key in fields and not isinstance(fields[key], bool)
    ]
    if not said and _has_unread_text(fields):
        raise _not_understood(fields)
    # Servers often repeat the same words under two keys.
    text = next((turn.text for turn in said if turn.text), "")
    thoughts = [*apart, *(turn.reasoning for turn in said)]
    if (
        fields.get("type") in _REASONING_TYPES
        or fields.get("thought") is True
        or fields.get("phase") == "commentary"
        or fields.get("channel") in ("analysis", "commentary")
    ):
        text, thoughts = "", [*thoughts, text]
    distinct = {thought.strip(): thought for thought in thoughts if thought.strip()}
    return Turn(text, "\n\n".join(distinct.values()))


def _read_content(content: object) -> Turn:
    parts = as_data(content)
    if parts is None or isinstance(parts, str):
        return Turn(parts or "")
    if isinstance(parts, list | tuple):
        turns = list(map(_read_content, parts))
        return Turn(_join_parts([x.text for x in turns]), "".join(x.reasoning for x in turns))
    if not isinstance(parts, Mapping):
        raise TypeError(
            f"A message's content must be text or a list of parts, not {type(parts).__name__}."
        )
    kind = parts.get("type", "text")
    if kind in _TEXT_TYPES or kind in _REASONING_TYPES:
        return _read_fields(parts)
    if isinstance(kind, str) and re.fullmatch(_SILENT_TYPES, kind):
        return Turn("")
    raise _not_understood(parts)


def _has_unread_text(fields: Message) -> bool:
    return any(
        isinstance(value, str | Mapping | list)
        and value
        and key not in _REASONING_KEYS
        and not re.fullmatch(_SILENT_KEYS, str(key).lower().replace("_", ""))
        for key, value in fields.items()
    )


def _not_understood(fields: Message) -> ValueError:
    return ValueError(f"Cannot find the assistant's words in {shape_of(fields)}. {_CURES}")


def _join_parts(parts: list[str]) -> str:
    """Parts are pieces of one text, but a fence at the edge of a part keeps a line to itself."""
    pieces: list[str] = []
    for part in filter(None, parts):
        if pieces and not pieces[-1].endswith("\n") and not part.startswith(("\n", "\r\n")):
            ends_block = pieces[-1].endswith(("\n```", "\n~~~"))
            if ends_block or part.startswith(("```", "~~~")):
                pieces.append("\n")
        pieces.append(part)
    return "".join(pieces)
