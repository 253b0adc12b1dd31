"""What is kept of a scored table: a few numbers and names for each row, and none of its text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lure_hf.rewards.base import Reward
from lure_hf.stats.metrics import metric_bounds
from lure_hf.stats.prompts import Floats, Prompts

BLANK = "(blank)"
JOB = "job"  # The column that tells which tasks ask for the same thing in different projects.
# What `eval` records in each row about how the model was asked.
SETTING_COLUMNS = (
    *("model", "weights_version", "base_url", "tasks_version", "system"),
    *("max_tokens", "temperature", "top_p", "seed", "request"),
)
NOT_SET = "not set"
# A rate that stands beside the reward's components for LibReuseBench's tasks.
LIBRARY_USE = "external_lib_used"


@dataclass
class ScoredRun:
    """Scored rows.

    Attributes:
        values: Each row's `"reward"` and components, with NaN where one does not apply.
        names: Each row's names, for each of the reward's `name_lists`.
        keys: Each row's key, for each column that could tell its prompt, the preferred one first.
        groups: Each row's label in each of the columns that the figures are broken down by.
        steps: Each row's training step, or NaN.
        flags: Each row's flags: its measurement's, and such as "cut_off" or "empty".
        answers: A hash of each row's answer, or 0 if it has none.
        numbers: Each row's position in the table, from 0.
        left_out: How many rows or requests are in no figure, for each reason.
        notes: What else the user should know about how it was read.
        settings: For answers that `eval` saved, the values of each setting and recorded version.
        versions: What the scores rest on, such as {"numpy": "2.1.0"}.
    """

    source: str
    reward: Reward
    values: dict[str, Floats] = field(default_factory=dict)
    names: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    keys: dict[str, list[str | None]] = field(default_factory=dict)
    groups: dict[str, list[str]] = field(default_factory=dict)
    steps: list[float] = field(default_factory=list)
    flags: list[tuple[str, ...]] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)
    numbers: Sequence[int] = ()
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, dict[str, None]] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.values["reward"])

    def only(self, rows: list[int]) -> "ScoredRun":
        """The same run with only these rows."""

        def kept(cells: Any) -> Any:
            if isinstance(cells, dict):
                return {name: kept(column) for name, column in cells.items()}
            return cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows]

        by_row = ("values", "names", "keys", "groups", "steps", "flags", "answers", "numbers")
        return replace(self, **{name: kept(getattr(self, name)) for name in by_row})

    def where(self, is_kept: ArrayLike) -> "ScoredRun":
        return self.only(np.flatnonzero(is_kept).tolist())

    def by_group(self, column: str) -> dict[str, "ScoredRun"]:
        found: dict[str, list[int]] = {}
        for row, label in enumerate(self.groups[column]):
            found.setdefault(label, []).append(row)
        return {label: self.only(rows) for label, rows in found.items()}

    @cached_property
    def counts(self) -> Counter[str]:
        """The rows with each flag, and those that were left out."""
        return Counter(chain.from_iterable(self.flags)) + self.left_out

    @cached_property
    def covers(self) -> dict[str, int]:
        """How many rows each metric applies to."""
        return {name: int((~np.isnan(values)).sum()) for name, values in self.values.items()}

    def is_highest(self, metric: str) -> NDArray[np.bool_]:
        """For each row, whether it has the highest value that the metric can take."""
        return self.values[metric] >= metric_bounds(self.reward, metric)[1] - 1e-9

    def prompts(self, key: str | None) -> Prompts:
        return Prompts(self.keys[key] if key else [None] * len(self))


def is_yes_or_no(reward: Reward, metric: str) -> bool:
    return metric in reward.yes_or_no or metric == LIBRARY_USE


def choose_key(*runs: ScoredRun) -> str | None:
    """The column that tells the prompts, or their jobs, apart in all of these runs.

    A column whose values the runs do not share cannot pair them, so it is passed over. So is an id
    that never repeats beside prompts that do: it only numbers the rows, and the intervals would be
    too narrow.
    """
    usable = [key for key in runs[0].keys if all(any(run.keys.get(key, ())) for run in runs)]
    distinct = {key: [set(filter(None, run.keys[key])) for run in runs] for key in usable}
    usable = [key for key in usable if set.intersection(*distinct[key])] or usable

    def repeats(key: str) -> bool:
        filled = (sum(map(bool, run.keys[key])) for run in runs)
        sizes = zip(map(len, distinct[key]), filled, strict=True)
        # A prompt that is the same in every row is a shared instruction, and tells none apart.
        return any(kinds < rows and (kinds > 1 or key == usable[0]) for kinds, rows in sizes)

    return next(filter(repeats, usable), usable[0] if usable else None)
