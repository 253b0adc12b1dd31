"""Turns what was typed into a reward and a way to read tables, before any data is touched."""

import ast
import codecs
import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import lure_hf
from lure_hf.mistakes import unknown_name
from lure_hf.rewards.base import Reward
from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS
from lure_hf.tables import ReadOptions

_FACTORIES = {
    "library": "create_library_reward",
    "jaccard": "create_jaccard_reward",
    "syntax": "create_syntax_reward",
    "quality": "create_quality_reward",
    "tests": "create_test_reward",
    "reuse": "create_reuse_reward",
    "rewrites": "create_rewrite_reward",
}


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
    reward = _create_reward(reward_name, values)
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


def _create_reward(name: str, options: dict[str, Any]) -> Reward:
    if name in _FACTORIES:
        found = getattr(lure_hf, _FACTORIES[name])
    elif "." in name or ":" in name:
        found = _imported(name)
    else:
        raise ValueError(f"{unknown_name('reward', name, _FACTORIES)} Or give a dotted path.")
    if isinstance(found, Reward):
        if options:
            raise ValueError(
                f"{name} is a finished reward, so {', '.join(options)} cannot be set here. "
                "Set it where the reward is created, or name a function that creates it."
            )
        return found
    reward = _with_options(name, found, options)() if callable(found) else found
    if not isinstance(reward, Reward):
        raise TypeError(f"{name} gives {type(reward).__name__}, and not a lure_hf.Reward.")
    return reward


def _imported(path: str) -> Any:
    # As with `python -m`. It goes last, so that a file here cannot stand in for a package.
    sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(path)
    except Exception as error:  # The user's module may raise anything.
        raise ValueError(
            f"--reward {path} could not be imported ({type(error).__name__}: {error}). "
            "Give module.name, for a module in this folder or an installed one."
        ) from None


def _with_options(name: str, create: Callable[..., Any], options: dict[str, Any]) -> partial[Any]:
    accepted = signature(create)
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in accepted.parameters.values()):
        for option in options:
            if option not in accepted.parameters:
                kind = f"option of the {name} reward:"
                raise ValueError(unknown_name(kind, option, accepted.parameters))
    try:
        accepted.bind(**options)
    except TypeError as error:
        raise TypeError(
            f"{name} is not a lure_hf.Reward, and calling it to create one failed: {error}."
        ) from None
    return partial(create, **options)


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
