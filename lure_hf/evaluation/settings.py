"""Turns what was typed into a reward and a way to read tables, before any data is touched."""

import ast
import codecs
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.rewards.base import Reward
from lure_hf.rewards.by_name import reward_by_name
from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS
from lure_hf.tables import ReadOptions


@dataclass(frozen=True)
class Settings:
    """`renames` gives the column for each field that `--column` named.

    `option_files` are the files that options were read from, which no output may replace.
    """

    reward: Reward
    renames: Mapping[str, str]
    reading: ReadOptions
    every_turn: bool = False
    option_files: tuple[Path, ...] = ()


def read_settings(
    reward_name: str,
    options: list[str] | None,
    no_require_reasoning: bool,
    columns: list[str] | None,
    encoding: str,
    split: str | None,
    subset: str | None,
    every_turn: bool = False,
) -> Settings:
    typed = named_values("--option", options)
    values = {name: _option_value(text) for name, text in typed.items()}
    files = tuple(Path(text[1:]).expanduser() for text in typed.values() if text.startswith("@"))
    if no_require_reasoning:
        values["require_reasoning"] = False
    reward = reward_by_name(reward_name, values)
    renames = named_values("--column", columns)
    known = ["response", "stop_reason", "prompt", "step", *(field.name for field in reward.fields)]
    for name in renames:
        if name not in known:
            raise ValueError(unknown_name("field in --column:", name, known))
    responses = (renames["response"],) if "response" in renames else RESPONSE_COLUMNS
    stops = (renames["stop_reason"],) if "stop_reason" in renames else STOP_COLUMNS
    reading = ReadOptions(responses, _codec(encoding), split, subset, stops)
    return Settings(reward, renames, reading, every_turn, files)


def named_values(option: str, pairs: list[str] | None) -> dict[str, str]:
    found = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or not name.strip():
            raise ValueError(f"{option} takes a name, '=' and a value, not {pair!r}.")
        name = name.strip().replace("-", "_")
        if name in found:
            raise ValueError(f"{option} gives {name} twice. Give it once, as a list if need be.")
        found[name] = value
    return found


def text_or_file(text: str) -> Any:
    """The text itself or, after an @, what that file holds."""
    if not text.startswith("@"):
        return text
    path = Path(text[1:]).expanduser()
    try:
        content = path.read_text("utf-8-sig")
        return json.loads(content) if path.suffix.lower() == ".json" else content
    except ValueError as error:
        raise ValueError(f"{path} cannot be read: {error}.") from None


def _option_value(text: str) -> Any:
    """JSON, or Python's way to write the same, or else text."""
    for parse in json.loads, ast.literal_eval:
        with suppress(SyntaxError, ValueError):
            return parse(text)
    return text_or_file(text)


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
