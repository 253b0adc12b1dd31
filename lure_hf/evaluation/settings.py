"""Turns what was typed into a reward and a way to read tables, before any data is touched."""

import ast
import codecs
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.rewards.base import Reward
from lure_hf.rewards.by_name import reward_by_name
from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS
from lure_hf.tables import ReadOptions, Table

EVAL_REWARD = "reuse"


@dataclass(frozen=True)
class Settings:
    """The options that the commands share, as they were typed.

    Where `by` is None, the answers that `eval` saved are broken down by project and domain.
    """

    reward_name: str | None = None
    options: Sequence[str] = ()
    no_require_reasoning: bool = False
    columns: Sequence[str] = ()
    every_turn: bool = False
    split: str | None = None
    subset: str | None = None
    encoding: str = "utf-8"
    by: Sequence[str] | None = None
    cluster_by: str | None = None
    workers: str | None = None

    @cached_property
    def renames(self) -> dict[str, str]:
        """The column for each field that `--column` named."""
        return named_values("--column", self.columns)

    @cached_property
    def reward(self) -> Reward:
        options = typed_values("--option", self.options)
        if self.no_require_reasoning:
            options["require_reasoning"] = False
        reward = reward_by_name(self.reward_name or "library", options)
        known = ["response", "stop_reason", "prompt", "step", *(x.name for x in reward.fields)]
        if unknown := [name for name in self.renames if name not in known]:
            raise ValueError(unknown_name("field in --column:", unknown[0], known))
        return reward

    @cached_property
    def reading(self) -> ReadOptions:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"Unknown encoding {self.encoding!r}. Try utf-16 or cp1252.") from None
        encoding = "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        responses = self.columns_for("response", *RESPONSE_COLUMNS)
        stops = self.columns_for("stop_reason", *STOP_COLUMNS)
        return ReadOptions(responses, encoding, self.split, self.subset, stops)

    @property
    def task_reading(self) -> ReadOptions:
        return replace(self.reading, response_names=("prompt",))

    @property
    def option_files(self) -> list[Path]:
        """The files that options are read from, which no output may replace."""
        values = named_values("--option", self.options).values()
        return [Path(text[1:]).expanduser() for text in values if text.startswith("@")]

    def columns_for(self, field: str, *usual: str) -> tuple[str, ...]:
        return (self.renames[field],) if field in self.renames else usual

    def suited_to(self, *tables: Table) -> "Settings":
        """Unless a reward was named, tables that `eval` saved get the reward that it uses."""
        if self.reward_name is None and any(map(is_from_eval, tables)):
            return replace(self, reward_name=EVAL_REWARD)
        return self


def is_from_eval(table: Table) -> bool:
    return table.first_batch.columns.keys() >= {"tasks_version", "tests"}


def typed_values(option: str, pairs: Sequence[str]) -> dict[str, Any]:
    return {name: _option_value(text) for name, text in named_values(option, pairs).items()}


def named_values(option: str, pairs: Sequence[str]) -> dict[str, str]:
    found = {}
    for pair in pairs:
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
