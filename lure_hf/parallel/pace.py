"""What a reward costs, learnt from the rows that it has measured."""

import weakref
from dataclasses import dataclass

from lure_hf.rewards.base import Reward
from lure_hf.sample import Sample

_ROWS_REMEMBERED = 512
# A reward's first row also pays for imports and tables.
_WARM_UP_SECONDS = 0.1
_SHARE_FOR_NEW_TRIES = 0.05
# To send a row and get its measurement back, counting both ends.
_SENDING_SECONDS = 8e-6
_SENDING_SECONDS_PER_CHARACTER = 2e-9


@dataclass(slots=True)
class Pace:
    """One reward's costs.

    Attributes:
        row_seconds: The mean time for one of the latest `rows`.
        packing_seconds: What it took to get the reward ready to send, which a batch pays once.
        false_starts: How many workers in a row have died before they got any of its rows.
        stays_here: Whether workers have proved unable to run it.
    """

    row_seconds: float = 0.0
    rows: int = 0
    packing_seconds: float = 0.0
    false_starts: int = 0
    stays_here: bool = False

    def record(self, rows: int, seconds: float) -> None:
        if not self.rows:
            seconds = max(0.0, seconds - _WARM_UP_SECONDS)
        self.row_seconds = (self.row_seconds * self.rows + seconds) / (self.rows + rows)
        # It fades, or one slow packing would keep the reward from workers for good.
        self.packing_seconds = max(0.0, self.packing_seconds - seconds * _SHARE_FOR_NEW_TRIES)
        self.rows = min(self.rows + rows, _ROWS_REMEMBERED)

    def rows_in(self, seconds: float) -> int:
        """How many rows take about that long. Never more than the estimate rests on."""
        return max(1, min(self.rows, int(seconds / (self.row_seconds or 1e-9))))


_PACES: dict[int, Pace] = {}  # By id, as a reward need not be hashable.


def pace_of(reward: Reward) -> Pace:
    key = id(reward)
    if key not in _PACES:
        _PACES[key] = Pace()
        weakref.finalize(reward, _PACES.pop, key, None)
    return _PACES[key]


def sending_seconds(sample: Sample) -> float:
    texts = [*(text for turn in sample.turns for text in turn), *sample.fields.values()]
    characters = sum(len(text) for text in texts if isinstance(text, str))
    return _SENDING_SECONDS + characters * _SENDING_SECONDS_PER_CHARACTER
