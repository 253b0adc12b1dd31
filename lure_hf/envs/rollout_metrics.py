"""Summarises a trainer's batch of finished rollouts."""

import json
from collections.abc import Mapping
from math import fsum
from numbers import Real
from typing import Any

from lure_hf.inputs import plain

_NUMBERS = ("rewards", "is_end", "generation_lengths", "prompt_lengths")
_KEYS = (*_NUMBERS, "text")


def rollout_metrics(batch: Mapping[str, Any]) -> dict[str, float | int]:
    """A rollout that did not end properly counts as a reward of 0. An empty batch gives zeros."""
    columns = _columns(batch)
    ended = columns["is_end"]
    rewards = [reward * end for reward, end in zip(columns["rewards"], ended, strict=True)]
    passed: dict[str, bool] = {}
    for prompt, reward in zip(map(_as_text, columns["text"]), rewards, strict=True):
        passed[prompt] = passed.get(prompt, False) or reward > 0
    return {
        "mean_reward": _mean(rewards),
        "max_reward": float(max(rewards, default=0)),
        "pass_at_samples_per_prompt": _mean(list(passed.values())),
        "fraction_properly_ended": _mean(ended),
        "num_problems_in_batch": len(rewards),
        "generation_lengths": _mean(columns["generation_lengths"]),
        "prompt_lengths": _mean(columns["prompt_lengths"]),
    }


def _columns(batch: Mapping[str, Any]) -> dict[str, Any]:
    if missing := [key for key in _KEYS if key not in batch]:
        raise ValueError(
            f"The batch has no {', '.join(map(repr, missing))}. It needs {', '.join(_KEYS)}."
        )
    columns: dict[str, Any] = {}
    for key in _KEYS:
        values = columns[key] = plain(batch[key])
        if not isinstance(values, list | tuple):
            raise TypeError(
                f"batch[{key!r}] must have an entry for each row, not be {values!r:.80}."
            )
        if len(values) != (rows := len(columns["rewards"])):
            raise ValueError(
                f"Row {min(rows, len(values))} is incomplete: the batch has {rows} 'rewards' but "
                f"{len(values)} {key!r}."
            )
        if key in _NUMBERS:
            columns[key] = [_number(key, row, value) for row, value in enumerate(values)]
    return columns


def _number(key: str, row: int, value: object) -> float:
    number = plain(value)
    if not isinstance(number, Real):
        raise TypeError(f"Row {row}: {key!r} must be one number, not {value!r:.80}.")
    return float(number)


def _as_text(prompt: object) -> str:
    """A key by which equal prompts match, whether they are text, token ids or chat messages."""
    return json.dumps(prompt, sort_keys=True, default=lambda part: repr(plain(part)))


def _mean(values: list[float]) -> float:
    return fsum(values) / len(values) if values else 0.0
