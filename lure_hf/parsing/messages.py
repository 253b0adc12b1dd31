"""Finds the assistant's words in a response, whether it is text or chat messages."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from lure_hf.cells import plain
from lure_hf.mistakes import unknown_name

Response = str | Sequence[Mapping[str, Any]] | Mapping[str, Any] | None

_ASSISTANT_ROLES = ("assistant", "model")
_USER_ROLES = ("user", "human")
_OTHER_ROLES = ("system", "developer", "tool", "function", "ipython", "environment", "observation")
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking")
_TEXT_PARTS = ("text", "output_text", None)
_REASONING_PARTS = ("thinking", "reasoning", "reasoning_text", "summary_text")


class Turn(NamedTuple):
    """One assistant turn: its text, and any reasoning that came in a field of its own."""

    text: str
    reasoning: str = ""


def assistant_turns(response: Response) -> tuple[Turn, ...]:
    """The assistant's turns after the last user message. A missing response has none."""
    if isinstance(response, str):
        return (Turn(response),)
    messages = plain(response)
    if messages is None:
        return ()
    if isinstance(messages, Mapping):
        messages = [messages]
    if not isinstance(messages, list | tuple):
        raise TypeError(
            f"A response must be text or a list of chat messages, not {type(messages).__name__}."
        )
    turns: list[Turn] = []
    for message in messages:
        role = _role(message)
        if role in _ASSISTANT_ROLES:
            turns.append(_read_turn(message))
        elif role in _USER_ROLES and not _holds_only_tool_results(message):
            turns.clear()
    return tuple(turns)


def _role(message: object) -> str:
    if not isinstance(message, Mapping):
        raise TypeError(
            f"A response that is a list must hold chat messages, not {type(message).__name__}. "
            "Give one text, or messages such as {'role': 'assistant', 'content': ...}."
        )
    role = message.get("role")
    if not isinstance(role, str):
        raise ValueError(
            f"A chat message has no 'role' (its keys: {', '.join(map(str, message))}). "
            "Give messages such as {'role': 'assistant', 'content': ...}."
        )
    known = _ASSISTANT_ROLES + _USER_ROLES + _OTHER_ROLES
    if role.lower() not in known:
        raise ValueError(unknown_name("chat role", role, known))
    return role.lower()


def _holds_only_tool_results(message: Mapping[str, Any]) -> bool:
    """Some APIs send a tool's result back as a user message."""
    parts = plain(message.get("content"))
    return (
        isinstance(parts, list)
        and bool(parts)
        and all(isinstance(part, Mapping) and part.get("type") == "tool_result" for part in parts)
    )


def _read_turn(message: Mapping[str, Any]) -> Turn:
    text, thinking = _read_parts(message.get("content"))
    thoughts = ["".join(_read_parts(message.get(key))) for key in _REASONING_KEYS]
    # Servers often repeat the same reasoning under two keys.
    distinct = dict.fromkeys(thought.strip() for thought in (*thoughts, thinking))
    return Turn(text, "\n\n".join(filter(None, distinct)))


def _read_parts(content: object) -> tuple[str, str]:
    """The text and the reasoning in a message's content. Images and tool calls are neither."""
    parts = plain(content)
    if parts is None or isinstance(parts, str):
        return parts or "", ""
    text: list[str] = []
    reasoning: list[str] = []
    for part in parts if isinstance(parts, list | tuple) else [parts]:
        if isinstance(part, str):
            text.append(part)
        elif not isinstance(part, Mapping):
            raise TypeError(
                f"A message's content must be text or a list of parts, not {type(part).__name__}."
            )
        elif part.get("type") in _REASONING_PARTS or part.get("thought") is True:
            for key in ("thinking", "reasoning", "text", "summary", "content"):
                reasoning.extend(_read_parts(part.get(key)))
        elif part.get("type") in _TEXT_PARTS:
            text.append(_read_parts(part.get("text"))[0])
    return _join_parts(text), "".join(reasoning)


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
