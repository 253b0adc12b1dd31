"""Turns what was typed into a reward and a way to read tables, before any data is touched."""

import ast
import codecs
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.rewards.base import Reward
from lure_hf.rewards.by_name import reward_by_name
from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS
from lure_hf.tables import ReadOptions

EVAL_REWARD = "reuse"


@dataclass(frozen=True)
class Settings:
    """`renames` gives the column for each field that `--column` named.

    `option_files` are the files that options were read from, which no output may replace.
    """

    reward_name: str | None
    options: dict[str, Any]
    renames: Mapping[str, str]
    reading: ReadOptions
    every_turn: bool = False
    option_files: tuple[Path, ...] = ()

    @cached_property
    def reward(self) -> Reward:
        reward = reward_by_name(self.reward_name or "library", self.options)
        known = ["response", "stop_reason", "prompt", "step", *(x.name for x in reward.fields)]
        for name in self.renames:
            if name not in known:
                raise ValueError(unknown_name("field in --column:", name, known))
        return reward

    def suited_to(self, *tables_columns: Collection[str]) -> "Settings":
        """Unless a reward was named, tables that `eval` saved get the reward that it uses."""
        if self.reward_name is None and any(map(is_from_eval, tables_columns)):
            return replace(self, reward_name=EVAL_REWARD)
        return self


def is_from_eval(columns: Collection[str]) -> bool:
    return "tasks_version" in columns and "tests" in columns


def read_settings(
    reward_name: str | None,
    options: list[str] | None,
    no_require_reasoning: bool,
    columns: list[str] | None,
    encoding: str,
    split: str | None,
    subset: str | None,
    every_turn: bool = False,
) -> Settings:
    values, typed = typed_values("--option", options), named_values("--option", options)
    files = tuple(Path(text[1:]).expanduser() for text in typed.values() if text.startswith("@"))
    if no_require_reasoning:
        values["require_reasoning"] = False
    renames = named_values("--column", columns)
    responses = (renames["response"],) if "response" in renames else RESPONSE_COLUMNS
    stops = (renames["stop_reason"],) if "stop_reason" in renames else STOP_COLUMNS
    reading = ReadOptions(responses, _codec(encoding), split, subset, stops)
    return Settings(reward_name, values, renames, reading, every_turn, files)


def typed_values(option: str, pairs: list[str] | None) -> dict[str, Any]:
    return {name: _option_value(text) for name, text in named_values(option, pairs).items()}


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
