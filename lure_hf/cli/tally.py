"""Gathers a `Run` from batches."""

import math
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import chain
from typing import Any

import numpy as np

from lure_hf.cli.rows import BatchRows
from lure_hf.cli.settings import Settings
from lure_hf.errors import unknown_name
from lure_hf.report.run import BLANK, Run
from lure_hf.rewards.base import Measurement
from lure_hf.rows import find_path
from lure_hf.stats import Floats, metric_values, prompt_key
from lure_hf.tables import Batch, Table
from lure_hf.tables.sample_rows import SOURCE_ROW

MOST_GROUPS = 1_000
_STEP_COLUMNS = ("step", "global_step")
_LONGEST_PLAIN_KEY = 64


class Tally:
    def __init__(self, settings: Settings, cluster_by: str | None, by: str | None) -> None:
        self.rows = 0
        self._reward, self._renames = settings.reward, settings.renames
        self._cluster_by, self._by = cluster_by, by
        self._values: list[dict[str, Floats]] = []
        self._names: dict[str, list[tuple[str, ...]]] = {x: [] for x in self._reward.name_lists}
        self._keys: dict[str, list[str | None]] = {}
        self._groups: list[str] = []
        self._steps: list[float] = []
        self._counts: Counter[str] = Counter()
        self._notes: list[str] = []
        self._answered = False
        self._answers: list[int] = []
        self._first_places: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        self._name_lists: dict[tuple[str, ...], tuple[str, ...]] = {}

    def add_rows(self, rows: BatchRows) -> None:
        batch = rows.batch
        if not self.rows:
            self._check_columns(batch)
            self._notes += rows.unread_columns()
        blanks = [None] * len(batch)
        for key, cells in self._key_columns(rows).items():
            self._keys.setdefault(key, []).extend(_short_keys(cells) if cells else blanks)
        if self._by is not None:
            self._add_groups(rows.column(self._by) or blanks)
        steps = rows.column(
            *([self._renames["step"]] if "step" in self._renames else _STEP_COLUMNS)
        )
        self._steps.extend(map(_as_step, steps) if steps else [math.nan] * len(batch))
        for row, sample in enumerate(rows.samples):
            self._answers.append(_answer_hash(self._reward.read(sample).text))
            sample.release()  # Or else the answer would be sent to a worker beside its response.
            if sample.truncated:
                self._counts["cut_off"] += 1
            if not any(
                turn.reasoning or (turn.text and not turn.text.isspace()) for turn in sample.turns
            ):
                self._counts["empty"] += 1
                self._first_places.setdefault("empty", batch.place(row))
        self._answered = self._answered or any(sample.turns for sample in rows.samples)
        self.rows += len(batch)

    def add_measurements(self, measurements: list[Measurement]) -> None:
        self._values.append(metric_values(self._reward, measurements))
        shared = self._name_lists.setdefault  # Most rows hold the same few lists.
        for kind, lists in self._names.items():
            lists.extend([shared(names := tuple(x.names[kind]), names) for x in measurements])
        self._counts.update(chain.from_iterable([x.flags for x in measurements]))

    def finished(self, table: Table) -> Run:
        if failed := table.failed_requests:
            self._counts["failed_request"] = len(failed)
            self._first_places["failed_request"] = failed[0]
        if not self.rows:
            raise ValueError(
                f"{table.name} has no rows{': every request failed' if failed else ''}."
            )
        if not self._answered and self.rows > 1:
            raise ValueError(
                f"No row of {table.name} has a response, or a conversation that ends with the "
                "assistant. Name the column that holds the answers with --column response=COLUMN."
            )
        values = {x: np.concatenate([part[x] for part in self._values]) for x in self._values[0]}
        return Run(
            table.name,
            self._reward,
            values,
            self._names,
            self._keys,
            self._by,
            self._groups,
            np.array(self._steps),
            self._counts,
            self._first_places,
            self._notes,
            self._answers,
        )

    def _check_columns(self, batch: Batch) -> None:
        wanted = {"--by": self._by, "--cluster-by": self._cluster_by}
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
        self._groups.extend(self._labels.setdefault(label, label) for label in labels)
        if len(self._labels) > MOST_GROUPS:
            raise ValueError(
                f"--by {self._by} gives more than {MOST_GROUPS:,} groups. Choose a column with "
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
