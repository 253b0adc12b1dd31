"""Gathers a `ScoredRun` from batches."""

import math
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import numpy as np

from lure_hf.errors import unknown_name
from lure_hf.evaluation.rows import BatchRows
from lure_hf.evaluation.settings import Settings
from lure_hf.report.run import BLANK, ScoredRun
from lure_hf.rewards.base import Measurement
from lure_hf.rows import find_path
from lure_hf.stats import Floats, metric_values, prompt_key
from lure_hf.tables import Batch, Table
from lure_hf.tables.sample_rows import SOURCE_ROW

MOST_GROUPS = 1_000
_STEP_COLUMNS = ("step", "global_step")
_LONGEST_PLAIN_KEY = 64


class Tally:
    """Takes each batch twice: its rows before they are scored, and then their measurements."""

    def __init__(
        self, table: Table, settings: Settings, cluster_by: str | None, by: str | None
    ) -> None:
        self.rows = 0
        self._run = ScoredRun(table.name, settings.reward, by)
        self._table, self._renames, self._cluster_by = table, settings.renames, cluster_by
        self._values: list[dict[str, Floats]] = []
        self._has_response = False
        # Most rows repeat a few labels and lists of names, so one copy of each is kept.
        self._labels: dict[str, str] = {}
        self._name_lists: dict[tuple[str, ...], tuple[str, ...]] = {}

    def add_rows(self, rows: BatchRows) -> None:
        run, batch = self._run, rows.batch
        if not self.rows:
            self._check_columns(batch)
            run.notes += rows.unread_columns()
        blanks = [None] * len(batch)
        for key, cells in self._key_columns(rows).items():
            run.keys.setdefault(key, []).extend(_short_keys(cells) if cells else blanks)
        if run.by is not None:
            self._add_groups(rows.column(run.by) or blanks)
        step_names = [self._renames["step"]] if "step" in self._renames else _STEP_COLUMNS
        steps = rows.column(*step_names)
        run.steps += map(_as_step, steps) if steps else [math.nan] * len(batch)
        for row, sample in enumerate(rows.samples):
            run.answers.append(_answer_hash(run.reward.read(sample).text))
            sample.release()  # Or else the answer would be sent to a worker beside its response.
            if sample.truncated:
                run.counts["cut_off"] += 1
            if not any(turn.reasoning or turn.text.strip() for turn in sample.turns):
                run.counts["empty"] += 1
                run.first_places.setdefault("empty", batch.place(row))
        self._has_response = self._has_response or any(sample.turns for sample in rows.samples)
        self.rows += len(batch)

    def add_measurements(self, measurements: list[Measurement]) -> None:
        run = self._run
        self._values.append(metric_values(run.reward, measurements))
        for kind in run.reward.name_lists:
            lists = (tuple(measurement.names[kind]) for measurement in measurements)
            run.names.setdefault(kind, []).extend(self._name_lists.setdefault(x, x) for x in lists)
        run.counts.update(flag for measurement in measurements for flag in measurement.flags)

    def finished(self) -> ScoredRun:
        run = self._run
        if failed := self._table.failed_requests:
            run.counts["failed_request"] = len(failed)
            run.first_places["failed_request"] = failed[0]
        if not self.rows:
            cause = ": every request failed" if failed else ""
            raise ValueError(f"{run.source} has no rows{cause}.")
        if not self._has_response and self.rows > 1:
            raise ValueError(
                f"No row of {run.source} has a response, or a conversation that ends with the "
                "assistant. Name the column that holds the answers with --column response=COLUMN."
            )
        for name in self._values[0]:
            run.values[name] = np.concatenate([part[name] for part in self._values])
        return run

    def _check_columns(self, batch: Batch) -> None:
        wanted = {"--by": self._run.by, "--cluster-by": self._cluster_by}
        wanted |= {f"--column {field}": self._renames.get(field) for field in ("prompt", "step")}
        for option, name in wanted.items():
            if name is not None and find_path(batch.names, name) is None:
                cause = unknown_name(f"column for {option}:", name, batch.names)
                raise ValueError(f"{batch.place(0)}: {cause}")

    def _key_columns(self, rows: BatchRows) -> dict[str, list[Any] | None]:
        if self._cluster_by is not None:
            return {self._cluster_by: rows.column(self._cluster_by)}
        ids = {name: rows.column(name) for name in ("id", "task_id")}
        return ids | {
            self._renames.get("prompt", "prompt"): rows.prompts,
            SOURCE_ROW: rows.column(SOURCE_ROW),
        }

    def _add_groups(self, cells: list[Any]) -> None:
        labels = (prompt_key(cell) or BLANK for cell in cells)
        self._run.groups.extend(self._labels.setdefault(label, label) for label in labels)
        if len(self._labels) > MOST_GROUPS:
            raise ValueError(
                f"--by {self._run.by} gives more than {MOST_GROUPS:,} groups. Choose a column with "
                "fewer values, or write every row's scores with --out."
            )


def _answer_hash(answer: str) -> int:
    """Answers with the same fenced code are the same, whatever is said before and after it."""
    start, end = answer.find("```"), answer.rfind("```")
    return hash((answer[start:end] if start < end else answer).strip())


def _short_keys(cells: list[Any]) -> Iterator[str | None]:
    """A long prompt is kept as its digest, so that memory does not grow with the prompts' text."""
    previous, key = None, None
    for cell in cells:
        if cell != previous:  # A prompt's samples usually stand together.
            previous, key = cell, prompt_key(cell)
            if key and len(key) > _LONGEST_PLAIN_KEY:
                key = blake2b(key.encode(errors="surrogatepass"), digest_size=16).hexdigest()
        yield key


def _as_step(cell: Any) -> float:
    try:
        return float(cell)
    except (OverflowError, TypeError, ValueError):
        return math.nan
