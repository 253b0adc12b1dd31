"""Gathers a `ScoredRun` from batches."""

import math
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any, TypeVar

import numpy as np

from lure_hf.errors import unknown_name
from lure_hf.evaluation.eval_records import EvalRecords
from lure_hf.evaluation.rows import ID_COLUMNS, BatchRows
from lure_hf.evaluation.settings import Settings, is_from_eval
from lure_hf.evaluation.versions import as_mapping, task_versions
from lure_hf.parsing.stop_reasons import is_interruption
from lure_hf.report.run import BLANK, JOB, ScoredRun
from lure_hf.report.text import counted
from lure_hf.rewards.base import Measurement
from lure_hf.rows import find_path
from lure_hf.sample import Sample
from lure_hf.stats import Floats, metric_values, prompt_key
from lure_hf.tables import Table
from lure_hf.tables.sample_rows import SOURCE_ROW

MOST_GROUPS = 1_000
_USUAL_GROUPS = ("project", "domain")
_STEP_COLUMNS = ("step", "global_step")
_LONGEST_PLAIN_KEY = 64
_Value = TypeVar("_Value")


class Tally:
    """Takes each batch twice: its rows before they are scored, and then their measurements."""

    def __init__(
        self, table: Table, settings: Settings, cluster_by: str | None, by: Sequence[str] | None
    ) -> None:
        """With no `by`, the answers that `eval` saved are broken down by project and domain."""
        self.rows = 0
        self._run = ScoredRun(table.name, settings.reward)
        self._table, self._renames = table, settings.renames
        self._cluster_by, self._by = cluster_by, by
        self._values: list[dict[str, Floats]] = []
        self._has_response = False
        self._first_empty: str | None = None
        self._records: EvalRecords | None = None
        self._labels: dict[str, set[str]] = {}
        # Most rows repeat a few labels and lists of names, so one copy of each is kept.
        self._copies: dict[Any, Any] = {}

    def add_rows(self, rows: BatchRows) -> None:
        run, batch = self._run, rows.batch
        if not self.rows:
            self._begin(rows)
        blanks = [None] * len(batch)
        for key, cells in self._key_columns(rows).items():
            run.keys.setdefault(key, []).extend(_short_keys(cells) if cells else blanks)
        for column in run.groups:
            self._add_groups(column, rows.column(column) or blanks)
        step_names = [self._renames["step"]] if "step" in self._renames else _STEP_COLUMNS
        steps = rows.column(*step_names)
        run.steps += map(_as_step, steps) if steps else [math.nan] * len(batch)
        for row, sample in enumerate(rows.samples):
            run.answers.append(_answer_hash(run.reward.read(sample).text))
            run.flags.append(flags := _flags_of(sample))
            sample.release()  # Or else the answer would be sent to a worker beside its response.
            if "empty" in flags:
                self._first_empty = self._first_empty or batch.place(row)
        self._has_response = self._has_response or any(sample.turns for sample in rows.samples)
        self.rows += len(batch)

    def add_measurements(self, rows: BatchRows, measurements: list[Measurement]) -> None:
        run, has_code = self._run, self._run.reward.summaries.has_code
        self._values.append(metric_values(run.reward, measurements))
        for kind in run.reward.name_lists:
            lists = (tuple(measurement.names[kind]) for measurement in measurements)
            run.names.setdefault(kind, []).extend(map(self._one_copy, lists))
        start = self.rows - len(measurements)
        for row, measurement in enumerate(measurements):
            flags = (*run.flags[start + row], *measurement.flags)
            if has_code and not measurement.values[has_code] and "no_code" not in flags:
                flags += ("no_code",)
            if "no_code" in flags and rows.calls_tools(row):
                flags += ("tool_calls",)
            run.flags[start + row] = self._one_copy(flags)
        if self._records:
            self._records.add(rows)

    def finished(self) -> ScoredRun:
        run, failed = self._run, self._table.failed_requests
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
        run.numbers, run.versions = range(self.rows), as_mapping(task_versions({}))
        if self._first_empty:
            empty = counted(sum("empty" in flags for flags in run.flags), "empty response")
            run.notes.append(f"{empty}, scored as such. The first: {self._first_empty}.")
        if failed:
            run.left_out["failed_request"] = len(failed)
            run.notes.append(
                f"{counted(len(failed), 'failed request')}, left out. The first: {failed[0]}."
            )
        if self._by is None:  # One kind of project, or one domain, is no breakdown.
            run.groups = {x: labels for x, labels in run.groups.items() if len(set(labels)) > 1}
        return self._records.applied_to(run) if self._records else run

    def _begin(self, rows: BatchRows) -> None:
        run, batch, by = self._run, rows.batch, self._by or ()
        wanted = [*(("--by", name) for name in by), ("--cluster-by", self._cluster_by)]
        wanted += [(f"--column {field}", self._renames.get(field)) for field in ("prompt", "step")]
        for option, name in wanted:
            if name is not None and find_path(batch.names, name) is None:
                cause = unknown_name(f"column for {option}:", name, batch.names)
                raise ValueError(f"{batch.place(0)}: {cause}")
        run.notes += rows.unread_columns()
        if is_from_eval(batch.names):
            self._records = EvalRecords(run.reward)
            by = _USUAL_GROUPS if self._by is None else by
        run.groups = {column: [] for column in by}

    def _key_columns(self, rows: BatchRows) -> dict[str, list[Any] | None]:
        ids = {name: rows.column(name) for name in ID_COLUMNS}
        if self._cluster_by is not None:
            return {self._cluster_by: rows.column(self._cluster_by)}
        # Without a `project` beside it, a column named `job` may be anything, such as a batch job.
        jobs = rows.column(JOB) if rows.column("project") else None
        return {JOB: jobs, **ids} | {
            self._renames.get("prompt", "prompt"): rows.prompts,
            SOURCE_ROW: rows.column(SOURCE_ROW),
        }

    def _add_groups(self, column: str, cells: list[Any]) -> None:
        labels = [self._one_copy(prompt_key(cell) or BLANK) for cell in cells]
        self._run.groups[column] += labels
        self._labels.setdefault(column, set()).update(labels)
        if len(self._labels[column]) > MOST_GROUPS:
            raise ValueError(
                f"--by {column} gives more than {MOST_GROUPS:,} groups. Choose a column with "
                "fewer values, or write every row's scores with --out."
            )

    def _one_copy(self, value: _Value) -> _Value:
        copy: _Value = self._copies.setdefault(value, value)
        return copy


def _flags_of(sample: Sample) -> tuple[str, ...]:
    """What is wrong with the response, whatever the reward."""
    flags = []
    if sample.truncated:
        flags.append("interrupted" if is_interruption(sample.stop_reason) else "cut_off")
    if not any(turn.text.strip() for turn in sample.turns):
        if not any(turn.reasoning for turn in sample.turns):
            flags.append("empty")
        elif not sample.truncated:
            flags.append("only_reasoning")
    return tuple(flags)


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
