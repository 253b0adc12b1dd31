"""What is kept of a scored table: a few numbers and names for each row, and none of its text."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from lure_hf.rewards.base import Reward
from lure_hf.stats import Floats, Prompts

Rows = NDArray[np.intp]
BLANK = "(blank)"


@dataclass
class ScoredRun:
    """Scored rows.

    Attributes:
        values: Each row's `"reward"` and components, with NaN where one does not apply.
        names: Each row's names, for each of the reward's `name_lists`.
        keys: Each row's key, for each column that could tell its prompt, the preferred one first.
        groups: Each row's label in the column `by`.
        steps: Each row's training step, or NaN.
        counts: The rows with each of the measurements' flags, and those "cut_off" or "empty".
        first_places: Where the first "empty" row and the first "failed_request" stand.
        notes: What else the user should know about how it was read.
        answers: A hash of each row's answer, or 0 if it has none.
    """

    source: str
    reward: Reward
    by: str | None
    values: dict[str, Floats] = field(default_factory=dict)
    names: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    keys: dict[str, list[str | None]] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    first_places: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    answers: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.values["reward"])

    @property
    def all_rows(self) -> Rows:
        return np.arange(len(self))

    @property
    def rows_with_code(self) -> Rows | None:
        """None if the reward does not say."""
        component = self.reward.summaries.has_code
        return None if component is None else np.flatnonzero(self.values[component] > 0)

    @property
    def count_without_code(self) -> int:
        return 0 if self.rows_with_code is None else len(self) - len(self.rows_with_code)

    def rows_that_apply(self, component: str) -> int:
        return int(np.count_nonzero(~np.isnan(self.values[component])))

    def values_of(self, rows: Rows) -> dict[str, Floats]:
        return {name: values[rows] for name, values in self.values.items()}

    def prompts(self, key: str | None, rows: Rows) -> Prompts:
        if key is None:
            return Prompts([None] * len(rows))
        return Prompts(map(self.keys[key].__getitem__, rows.tolist()))

    def rows_by_group(self) -> dict[str, Rows]:
        found: dict[str, list[int]] = {}
        for row, label in enumerate(self.groups):
            found.setdefault(label, []).append(row)
        return {label: np.array(rows) for label, rows in found.items()}


def choose_key(*runs: ScoredRun) -> str | None:
    """The column that tells the prompts apart, in all of these runs.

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


def ranked(rewards: Mapping[str, float]) -> list[str]:
    """Groups from the highest reward down. Numbers, such as training steps, keep their order."""
    try:
        return sorted(rewards, key=lambda label: np.inf if label == BLANK else float(label))
    except ValueError:
        return sorted(rewards, key=lambda label: (-round(rewards[label], 9), label.casefold()))
