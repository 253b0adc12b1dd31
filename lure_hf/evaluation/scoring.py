"""Scores a table batch by batch, and keeps only what the figures need."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from time import monotonic

from lure_hf.evaluation.rows import BatchRows
from lure_hf.evaluation.settings import Settings
from lure_hf.evaluation.tally import Tally
from lure_hf.parallel import checked_workers, join_ray_cluster, measure_samples
from lure_hf.progress import progress_display
from lure_hf.report.run import ScoredRun
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.batch import usable_cores
from lure_hf.sample import Sample
from lure_hf.tables import Batch, Table

# One process reads the table, and cannot keep more than about this many busy.
_MOST_WORKERS = 8
_QUICK_CALL_SECONDS = 1.0


class Scorer:
    """Measures samples in calls of a few seconds at most, so that a slow reward shows progress."""

    def __init__(self, reward: Reward, workers: str | None) -> None:
        self._reward = reward
        self._workers = checked_workers(workers or min(usable_cores(), _MOST_WORKERS), "--workers")
        if self._workers == "ray":
            join_ray_cluster()
        self._call_size = 32

    def measure(self, samples: Sequence[Sample]) -> Iterator[list[Measurement]]:
        done = 0
        while done < len(samples):
            started = monotonic()
            part = samples[done : done + self._call_size]
            measurements = measure_samples(self._reward, part, self._workers)
            if monotonic() - started < _QUICK_CALL_SECONDS and len(part) == self._call_size:
                self._call_size *= 4
            done += len(part)
            yield measurements


def score_table(
    table: Table,
    settings: Settings,
    scorer: Scorer,
    cluster_by: str | None,
    by: Sequence[str] | None,
    keep: Callable[[Batch, list[Measurement]], None] | None = None,
) -> ScoredRun:
    """`keep` is given each batch with its measurements, for `--out`."""
    tally = Tally(table, settings, cluster_by, by)
    read_before = 0.0
    with progress_display(quiet_seconds=2) as show_progress, _fewer_collections():
        for batch, read in table.sample_batches():
            rows = BatchRows(batch, settings)
            tally.add_rows(rows)
            scored = tally.rows - len(batch)
            measurements: list[Measurement] = []
            for part in scorer.measure(rows.samples):
                measurements += part
                share = read_before + (read - read_before) * len(measurements) / len(batch)
                show_progress(f"Scored {scored + len(measurements):,} rows", share)
            tally.add_measurements(rows, measurements)
            if keep:
                keep(batch, measurements)
            read_before = read
    return tally.finished()


def check_first_rows(
    table: Table, settings: Settings, cluster_by: str | None, by: Sequence[str] | None
) -> None:
    """Raise now what scoring this table would raise at its start."""
    for batch, _ in islice(table.sample_batches(), 1):
        Tally(table, settings, cluster_by, by).add_rows(BatchRows(batch, settings))


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Collect garbage less often. Each syntax tree would start a walk over the whole batch."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
