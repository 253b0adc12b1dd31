"""Any reward as a one-step environment, for trainers in the style of NeMo-RL."""

import json
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from lure_hf.errors import RowError
from lure_hf.inputs import check_columns, check_type, plain
from lure_hf.parallel import Workers, checked_workers, measure_samples, stop_workers
from lure_hf.parsing.messages import assistant_turns
from lure_hf.rewards.base import Reward, checked_reward
from lure_hf.rows import MissingColumnError, RowReader, checked_renames
from lure_hf.sample import Sample
from lure_hf.tokens import opener_ending

MessageLog = Sequence[Mapping[str, Any]]
_Batch = TypeVar("_Batch", bound=Mapping[str, Any])


class EnvironmentReturn(NamedTuple):
    """What `step` returns, with one entry for each row.

    `rewards` and `terminateds` are float32 CPU tensors, or numpy arrays if torch is not installed.
    """

    observations: list[dict[str, str]]
    metadata: Sequence[Any]
    next_stop_strings: list[list[str] | None]
    rewards: Any
    terminateds: Any
    answers: list[str | None] | None


class Rollouts(BaseModel):
    """What the metrics read of a batch."""

    rewards: list[float]
    is_end: list[float]
    generation_lengths: list[float]
    prompt_lengths: list[float]
    text: list[Any]


class RewardEnvironment:
    """Scores the last assistant message of each log, and ends the episode.

    `ray.remote(RewardEnvironment).remote(reward)` makes it a Ray actor.

    Args:
        reward: Any reward. Its row fields, and any `stop_reason`, are read from the metadata.
        workers: The most processes to score with, or "ray".
        stop_strings: What `step` returns as each row's `next_stop_strings`.
        columns: The metadata's key for a row field, where it has another name.
    """

    def __init__(
        self,
        reward: Reward,
        *,
        workers: Workers = 1,
        stop_strings: Sequence[str] | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self.reward = checked_reward(reward)
        self.workers = checked_workers(workers)
        self.stop_strings = None if stop_strings is None else list(stop_strings)
        if isinstance(stop_strings, str) or not all(isinstance(x, str) for x in stop_strings or ()):
            raise TypeError(f"stop_strings must be a list of texts or None, not {stop_strings!r}.")
        self._renames = checked_renames(reward, columns)
        self._is_shut_down = False

    def step(
        self, message_log_batch: Sequence[MessageLog], metadata: Sequence[Mapping[str, Any] | None]
    ) -> EnvironmentReturn:
        """Score one log and one dict of metadata for each row."""
        if self._is_shut_down:
            raise RuntimeError("This environment has been shut down. Create a new one.")
        check_columns({"message_log_batch": message_log_batch, "metadata": metadata})
        samples = self._samples(message_log_batch, metadata)
        measurements = measure_samples(self.reward, samples, self.workers)
        scores = list(map(self.reward.score, measurements))
        return EnvironmentReturn(
            observations=[
                {"role": "environment", "content": f"Reward: {score:.3f}\n{each.feedback}".rstrip()}
                for score, each in zip(scores, measurements, strict=True)
            ],
            metadata=metadata,
            next_stop_strings=[self.stop_strings and self.stop_strings.copy() for _ in scores],
            rewards=_float32(scores),
            terminateds=_float32([1.0] * len(scores)),
            answers=None,
        )

    def global_post_process_and_metrics(
        self, batch: _Batch
    ) -> tuple[_Batch, dict[str, float | int]]:
        """The batch as it came, and its metrics under the reward's name.

        A rollout that did not end properly counts as a reward of 0. An empty batch gives zeros.
        """
        rows = Rollouts(**{x: plain(batch[x]) for x in Rollouts.model_fields if x in batch})
        check_columns(vars(rows))
        rewards = [reward * end for reward, end in zip(rows.rewards, rows.is_end, strict=True)]
        # Equal prompts must match, whether they are text, token ids or chat messages.
        as_text = json.JSONEncoder(sort_keys=True, default=lambda part: repr(plain(part))).encode
        prompts = list(map(as_text, rows.text))
        passed = {prompt for prompt, reward in zip(prompts, rewards, strict=True) if reward > 0}
        metrics = {
            "mean_reward": _mean(rewards),
            "max_reward": max(rewards, default=0.0),
            "pass_at_samples_per_prompt": _mean([prompt in passed for prompt in set(prompts)]),
            "fraction_properly_ended": _mean(rows.is_end),
            "num_problems_in_batch": len(rewards),
            "generation_lengths": _mean(rows.generation_lengths),
            "prompt_lengths": _mean(rows.prompt_lengths),
        }
        return batch, {f"{self.reward.name}/{name}": value for name, value in metrics.items()}

    def shutdown(self) -> None:
        """End the worker processes. Calling it again does nothing."""
        if not self._is_shut_down and self.workers not in (1, "ray"):
            stop_workers()
        self._is_shut_down = True

    def _samples(self, logs: Sequence[MessageLog], metadata: Sequence[Any]) -> list[Sample]:
        messages, rows = [], []
        for row, (log, given) in enumerate(zip(logs, metadata, strict=True)):
            try:
                check_type("Its metadata", given, Mapping | None, "a dict")
                message, prompt = _last_exchange(log)
            except (TypeError, ValueError) as error:
                raise RowError(row, error) from None
            # These trainers log the rendered prompt, whose template may have opened the reasoning.
            lead_in = opener_ending(prompt, self.reward.reasoning_tags)
            messages.append(message)
            rows.append({**(given or {}), "lead_in": lead_in})
        samples: list[Sample] = []
        # Rows from several datasets may have different names for one field.
        for keys, alike in groupby(rows, key=tuple):
            start, run = len(samples), list(alike)
            try:
                reader = RowReader(self.reward, keys, self._renames, needs_response=False)
            except MissingColumnError as error:
                raise RowError(start, error) from None
            cells = {key: [each[key] for each in run] for key in reader.columns}
            stops = reader.stop_reasons(cells, start)
            samples += reader.build(messages[start : start + len(run)], stops, cells, start)
        return samples


def _last_exchange(log: MessageLog) -> tuple[Mapping[str, Any] | None, str]:
    """The last assistant message, and the text of the message before it."""
    messages = plain(log)
    check_type("A log", messages, list | tuple, "a list of chat messages")
    for position in reversed(range(len(messages))):
        if assistant_turns([messages[position]]):
            before = messages[position - 1] if position else None
            content = before.get("content") if isinstance(before, Mapping) else None
            return messages[position], content if isinstance(content, str) else ""
    return None, ""


def _float32(values: list[float]) -> Any:
    if find_spec("torch") is None:
        return import_module("numpy").array(values, dtype="float32")
    torch = import_module("torch")
    return torch.tensor(values, dtype=torch.float32, device="cpu")


def _mean(values: Collection[float]) -> float:
    return fmean(values) if values else 0.0
