"""Summarises a trainer's batch of finished rollouts."""

import json
from collections.abc import Collection, Mapping
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from lure_hf.inputs import check_columns, plain


class Rollouts(BaseModel):
    """What the metrics read of a batch."""

    rewards: list[float]
    is_end: list[float]
    generation_lengths: list[float]
    prompt_lengths: list[float]
    text: list[Any]


def rollout_metrics(batch: Mapping[str, Any]) -> dict[str, float | int]:
    """A rollout that did not end properly counts as a reward of 0. An empty batch gives zeros."""
    rows = Rollouts(**{key: plain(batch[key]) for key in Rollouts.model_fields if key in batch})
    check_columns(vars(rows))
    rewards = [reward * end for reward, end in zip(rows.rewards, rows.is_end, strict=True)]
    # Equal prompts must match, whether they are text, token ids or chat messages.
    prompts = [json.dumps(x, sort_keys=True, default=lambda y: repr(plain(y))) for x in rows.text]
    passed = {prompt for prompt, reward in zip(prompts, rewards, strict=True) if reward > 0}
    return {
        "mean_reward": _mean(rewards),
        "max_reward": max(rewards, default=0.0),
        "pass_at_samples_per_prompt": _mean([prompt in passed for prompt in set(prompts)]),
        "fraction_properly_ended": _mean(rows.is_end),
        "num_problems_in_batch": len(rewards),
        "generation_lengths": _mean(rows.generation_lengths),
        "prompt_lengths": _mean(rows.prompt_lengths),
    }


def _mean(values: Collection[float]) -> float:
    return fmean(values) if values else 0.0
