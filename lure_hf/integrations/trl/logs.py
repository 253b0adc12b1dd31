"""Shows a run through TRL's own loggers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from lure_hf.inputs import plain
from lure_hf.rewards.base import Measurement, Reward, applicable_means


@dataclass
class MeasuredBatch:
    """One call's completions, measured."""

    measurements: list[Measurement]
    stop_reasons: list[str]
    lead_ins: list[str | None]
    fields: Mapping[str, Sequence[Any]]
    responses: Sequence[Any] | None  # Only in a run where they can differ from TRL's completions.


def batch_metrics(reward: Reward, batch: MeasuredBatch) -> dict[str, float]:
    """The mean of each component that applies, the share cut off, and any signs of collapse."""
    metrics = applicable_means(reward, batch.measurements)
    metrics.setdefault("truncated", batch.stop_reasons.count("length") / len(batch.measurements))
    for name_list, key in reward.summaries.collapse.items():
        metrics[key] = _top_share([measured.names[name_list] for measured in batch.measurements])
    return metrics


def _top_share(used: Sequence[Sequence[str]]) -> float:
    """Of the completions that have a name, the share that have the commonest one."""
    counts = Counter(library for libraries in used for library in libraries)
    return max(counts.values()) / sum(map(bool, used)) if counts else 0.0


class RunLog:
    """Keeps apart the logs of the rewards that share a trainer."""

    def __init__(self) -> None:
        self._labels: dict[object, str] = {}
        # For each shared column, the reward that logs it and the dataset column that it read.
        self._loggers: dict[str, tuple[object, object]] = {}

    def label(self, owner: object, name: str) -> str:
        """The prefix of `owner`'s keys: its name, numbered if another reward has taken that."""
        if owner not in self._labels:
            self._labels[owner] = _unused(name, list(self._labels.values()))
        return self._labels[owner]

    def table(
        self,
        owner: object,
        label: str,
        reward: Reward,
        batch: MeasuredBatch,
        renames: Mapping[str, str],
    ) -> dict[str, list[Any]]:
        """`owner`'s columns for the completions table, which let the table be scored again."""
        table: dict[str, list[Any]] = {
            f"{label}/{name}": [list(measured.names[name]) for measured in batch.measurements]
            for name in reward.name_lists
        }
        shared: dict[str, Sequence[Any]] = {
            "stop_reason": batch.stop_reasons,
            "lead_in": batch.lead_ins,
        }
        if batch.responses is not None:
            shared["response"] = batch.responses
        for field in reward.fields:
            # A field that this batch lacks is logged as None, or later rows would be misaligned.
            given = batch.fields.get(field.name, [None] * len(batch.measurements))
            shared[field.name] = list(map(plain, given))
        # TRL's own column for a reward named "tests" is overwritten by the field of that name.
        if label in shared:
            table[f"{label}/reward"] = list(map(reward.score, batch.measurements))
        for column, values in shared.items():
            source = renames.get(column)
            logger, logged_source = self._loggers.setdefault(column, (owner, source))
            if logger is owner:
                table[column] = list(values)
            elif logged_source != source:
                table[f"{label}/{column}"] = list(values)
        return table


_RUN_LOGS: WeakKeyDictionary[Any, RunLog] = WeakKeyDictionary()


def run_log(trainer: Any) -> RunLog:
    """The trainer's `RunLog`, or a new one for a call that came without a trainer."""
    return RunLog() if trainer is None else _RUN_LOGS.setdefault(trainer, RunLog())


def number_if_repeated(names: list[str], position: int) -> str:
    """Give one of our own functions a name of its own in the trainer's list, and return it.

    TRL keys its logs by name. It would average two rewards of one name, and garble its table.
    """
    if names[position] in names[:position]:
        names[position] = _unused(names[position], names)
    return names[position]


def _unused(name: str, taken: Sequence[str]) -> str:
    candidates = [name, *(f"{name}_{number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)
