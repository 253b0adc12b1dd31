"""One batch on its way: which rows wait, which are done, and what follows a worker's failure."""

import warnings
from collections import deque
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from lure_hf.parallel.pace import pace_of, sending_seconds
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.batch import thread_count
from lure_hf.sample import Sample

MOST_DEATHS = 3
# How long the caller measures before it looks again at whether workers should take over.
_SLICE_SECONDS = 0.01
# How many times its cost a piece of work must be worth before it is sent.
_MARGIN = 3


class WorkerDiedError(RuntimeError):
    """Workers kept dying, so the batch has no result."""


class Chunk(NamedTuple):
    """Neighbouring rows, and how many workers have died while holding them."""

    start: int
    stop: int
    deaths: int = 0


class Job:
    def __init__(self, reward: Reward, samples: Sequence[Sample]) -> None:
        self.reward = reward
        self.samples = samples
        self.pace = pace_of(reward)
        self._next_row = 0
        self._retries: deque[Chunk] = deque()
        self._done: dict[int, list[Measurement]] = {}

    @property
    def fresh_rows(self) -> int:
        """How many rows nobody has been given yet."""
        return len(self.samples) - self._next_row

    @property
    def has_waiting(self) -> bool:
        return bool(self.fresh_rows or self._retries)

    @property
    def has_rows_to_send(self) -> bool:
        return self.has_waiting and not self.pace.stays_here

    @property
    def seconds_in_all(self) -> float:
        return len(self.samples) * self.pace.row_seconds

    def worth_sending(self, least_seconds: float) -> bool:
        pace, rows = self.pace, self.fresh_rows
        enough = least_seconds + _MARGIN * pace.packing_seconds
        if pace.stays_here or rows < 2 or rows * pace.row_seconds < enough:
            return False
        spread = range(self._next_row, len(self.samples), max(1, rows // 4))
        sending = sum(sending_seconds(self.samples[row]) for row in spread) / len(spread)
        return pace.row_seconds > _MARGIN * sending

    def take(self, least_seconds: float, most_seconds: float, workers: int) -> Chunk:
        """A worker's next rows. Chunks shrink towards the end, so that all finish together."""
        if self._retries:
            return self._retries.popleft()
        share = self.fresh_rows * self.pace.row_seconds / (2 * workers)
        return self.take_fresh(min(most_seconds, max(share, least_seconds)))

    def take_fresh(self, seconds: float) -> Chunk:
        start = self._next_row
        rows = max(self.pace.rows_in(seconds), thread_count(self.reward.works_in_processes))
        self._next_row = min(len(self.samples), start + rows)
        return Chunk(start, self._next_row)

    def rows(self, chunk: Chunk) -> Sequence[Sample]:
        return self.samples[chunk.start : chunk.stop]

    def settle(self, chunk: Chunk, measurements: list[Measurement], seconds: float) -> None:
        self._done[chunk.start] = measurements
        self.pace.record(chunk.stop - chunk.start, seconds)

    def measure_here(self, chunk: Chunk | None = None) -> None:
        """Measure the chunk in this process, or else the next few rows that wait."""
        if chunk is None:
            chunk = self.take_fresh(_SLICE_SECONDS) if self.fresh_rows else self._retries.popleft()
        if chunk.deaths and self.pace.stays_here:
            raise WorkerDiedError(
                f"A worker died while it measured row {chunk.start} of the batch, and no other "
                "could take its place. Free some memory, or use workers=1."
            )
        started = perf_counter()
        measurements = self.reward.measure_batch(self.rows(chunk))
        self.settle(chunk, measurements, perf_counter() - started)

    def put_back(self, chunk: Chunk) -> None:
        self._retries.appendleft(chunk)

    def retry(self, chunk: Chunk, how_it_died: str) -> None:
        """Queue a dead worker's rows one by one, so that a row that kills is found."""
        deaths = chunk.deaths + 1
        if deaths == MOST_DEATHS:
            raise WorkerDiedError(
                f"{deaths} workers in turn died while they measured row {chunk.start} of the batch "
                f"with the {self.reward.name} reward; the last {how_it_died}. If memory ran out, "
                "use fewer workers. To see the fault in this process, use workers=1."
            )
        rows = reversed(range(chunk.start, chunk.stop))
        self._retries.extendleft(Chunk(row, row + 1, deaths) for row in rows)

    def take_back(self, cause: str, chunk: Chunk | None = None) -> None:
        """Workers failed, so keep this reward here from now on.

        Where the fault is the reward's own, measuring the chunk raises it as `workers=1` would.
        """
        if chunk is not None:
            self.measure_here(chunk._replace(deaths=0))
        if not self.pace.stays_here:
            self.pace.stays_here = True
            warnings.warn(
                f"Workers cannot run the {self.reward.name} reward, so it is measured in this "
                "process alone. The scores are the same. A reward must pickle, and workers must "
                f"be able to import the modules that it comes from. The cause: {cause}",
                RuntimeWarning,
                stacklevel=2,
            )

    def measurements(self) -> list[Measurement]:
        in_order: list[Measurement] = []
        for start in sorted(self._done):
            in_order += self._done[start]
        return in_order
