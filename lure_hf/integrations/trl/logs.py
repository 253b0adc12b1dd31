"""Shows a run through TRL's own loggers."""

import math
from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import Any

from lure_hf.inputs import plain
from lure_hf.integrations.trl import old_releases
from lure_hf.rewards.base import Measurement, Reward, applicable_means


class RunLog:
    """One reward's part in a trainer's logs. Its keys differ from those of the `earlier` rewards.

    `sources` gives the dataset column of each input. One that an earlier reward logs is left out.
    """

    def __init__(
        self, reward: Reward, name: str, sources: dict[str, str], earlier: Sequence["RunLog"]
    ) -> None:
        self.reward, self.sources = reward, sources
        self.label: str = unused_name(name, [log.label for log in earlier])
        logged = ChainMap(*(log.sources for log in earlier))
        self.headings = {
            column: f"{self.label}/{column}" if column in logged else column
            for column, source in sources.items()
            if logged.get(column) != source
        }

    def write(
        self,
        measurements: Sequence[Measurement],
        inputs: Mapping[str, Sequence[Any]],
        trainer: Any,
        passed: Mapping[str, Any],
    ) -> None:
        """Log a batch. `inputs` are the columns from which it could be scored again."""
        if log_metric := passed.get("log_metric") or old_releases.metric_logger(trainer):
            metrics = self._metrics(measurements, inputs["stop_reason"])
            if "log_metric" in passed and old_releases.needs_every_key(trainer):
                metrics = dict.fromkeys(self.reward.weights, math.nan) | metrics  # TRL skips NaN.
            for key, value in metrics.items():
                log_metric(f"{self.label}/{key}", value)
        if log_extra := passed.get("log_extra"):
            for name in self.reward.name_lists:
                log_extra(f"{self.label}/{name}", [list(x.names[name]) for x in measurements])
            # TRL's own column for a reward named "tests" is overwritten by the field of that name.
            if any(field.name == self.label for field in self.reward.fields):
                log_extra(f"{self.label}/reward", list(map(self.reward.score, measurements)))
            for name, heading in self.headings.items():
                # A field that this batch lacks is logged as None, to keep later rows aligned.
                log_extra(heading, list(map(plain, inputs.get(name, [None] * len(measurements)))))

    def _metrics(
        self, measurements: Sequence[Measurement], stops: Sequence[str]
    ) -> dict[str, float]:
        """The mean of each component that applies, the share cut off, and any signs of collapse."""
        metrics = applicable_means(self.reward, measurements)
        metrics.setdefault("truncated", stops.count("length") / len(stops))
        for name_list, key in self.reward.summaries.collapse.items():
            # Of the completions that have a name, the share that have the commonest one.
            used = [x.names[name_list] for x in measurements if x.names[name_list]]
            counts = Counter(name for names in used for name in names)
            metrics[key] = max(counts.values()) / len(used) if used else 0.0
        return metrics


def unused_name(name: str, taken: Sequence[str]) -> str:
    candidates = [name, *(f"{name}_{number}" for number in range(2, len(taken) + 2))]
    return next(candidate for candidate in candidates if candidate not in taken)
