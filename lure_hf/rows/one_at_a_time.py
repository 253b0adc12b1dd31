"""Measures one row a call, for harnesses that score each response on a thread of its own."""

from collections.abc import Mapping, Sequence
from threading import Semaphore
from typing import Any

from lure_hf.rewards.base import Measurement, Reward, checked_reward
from lure_hf.rewards.batch import thread_count
from lure_hf.rewards.by_name import reward_by_name
from lure_hf.rows.fields import checked_renames, field_paths


class RowMeasurer:
    """A reward, given as an object or by name with its `options`, and where its fields are."""

    def __init__(
        self,
        reward: Reward | str,
        options: Mapping[str, Any] | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        if isinstance(reward, str):
            reward = reward_by_name(reward, plain_settings(options or {}))
        elif options:
            raise ValueError("options are for a reward that is named. Set them where it is made.")
        self.reward = checked_reward(reward)
        self._renames = checked_renames(self.reward, columns)
        # A harness may use more threads than there are cores, or than the reward is safe on.
        self._free_threads = Semaphore(thread_count(self.reward.works_in_processes))

    def measure(
        self,
        response: Any,
        stop_reason: str | None,
        row: Mapping[str, Any],
        lead_in: str | None = None,
    ) -> Measurement:
        paths = field_paths(self.reward, list(row), self._renames)
        fields = {name: path.read([row[path.column]])[0] for name, path in paths.items()}
        sample = self.reward.sample(response, stop_reason, fields, lead_in)
        with self._free_threads:
            return self.reward.measure(sample)


def plain_settings(value: Any) -> Any:
    """Settings as plain dicts and lists, which Hydra's containers are not."""
    if isinstance(value, Mapping):
        return {key: plain_settings(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | tuple):
        return list(map(plain_settings, value))
    return value
