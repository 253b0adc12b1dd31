"""Scores a table batch by batch, and keeps only what the figures need."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cache
from hashlib import blake2b
from time import monotonic
from typing import Any

import numpy as np

from lure_hf.errors import unknown_name
from lure_hf.evaluation.eval_records import EvalRecords, task_versions
from lure_hf.evaluation.rows import ID_COLUMNS, BatchRows, row_reader
from lure_hf.evaluation.settings import Settings, is_from_eval
from lure_hf.parallel import checked_workers, join_ray_cluster, measure_samples
from lure_hf.parsing.stop_reasons import is_interruption
from lure_hf.progress import progress_display
from lure_hf.report.run import BLANK, JOB, ScoredRun
from lure_hf.report.text import counted
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.batch import usable_cores
from lure_hf.rows import find_path, misnamed_columns
from lure_hf.sample import Sample
from lure_hf.stats.metrics import metric_values
from lure_hf.stats.prompts import Floats, prompt_key
from lure_hf.tables import Batch, Table
from lure_hf.tables.sample_rows import SOURCE_ROW

_MOST_GROUPS = 1_000
_MOST_WORKERS = 8  # One process reads the table, and cannot keep more than about this many busy.
_QUICK_CALL_SECONDS = 1.0
_LONGEST_PLAIN_KEY = 64
# A tool call as any provider writes it: a key that holds one, a part's type, or a tag in the text.
_TOOL_CALL = re.compile(r"'(tool|function)_?(calls?|use)'(: \[?\{|[,}])|<tool_call>", re.IGNORECASE)


class Scorer:
    """Checks a table's columns when it is made, so that mistakes show before any scoring."""

    def __init__(self, table: Table, settings: Settings) -> None:
        self._table, self._settings = table, settings
        self._run = run = ScoredRun(table.name, settings.reward, versions=task_versions({}))
        run.notes += _check_columns(table.first_batch, settings)
        self._records = EvalRecords(run) if is_from_eval(table) else None
        usual = ("project", "domain") if self._records else ()
        run.groups = {column: [] for column in (usual if settings.by is None else settings.by)}
        workers = settings.workers or min(usable_cores(), _MOST_WORKERS)
        self._workers = checked_workers(workers, "--workers")
        if self._workers == "ray":
            join_ray_cluster()
        self._values: list[dict[str, Floats]] = []
        self._has_response = False
        self._labels: dict[str, set[str]] = {column: set() for column in run.groups}
        # Most rows repeat a few labels and lists of names, so one copy of each is kept.
        self._one_copy: Callable[[Any], Any] = cache(lambda value: value)

    def score(self, keep: Callable[[Batch, list[Measurement]], None] | None = None) -> ScoredRun:
        """`keep` is given each batch with its measurements."""
        read_before, call_size = 0.0, 32
        with progress_display(quiet_seconds=2) as show:
            for batch, read in self._table.sample_batches():
                rows = BatchRows(batch, self._settings)
                self._add_rows(rows)
                measurements: list[Measurement] = []
                while (done := len(measurements)) < len(batch):
                    started, part = monotonic(), rows.samples[done : done + call_size]
                    measurements += measure_samples(self._run.reward, part, self._workers)
                    # A call takes a few seconds at most, so that a slow reward shows progress.
                    if monotonic() - started < _QUICK_CALL_SECONDS and len(part) == call_size:
                        call_size *= 4
                    share = read_before + (read - read_before) * len(measurements) / len(batch)
                    show(f"Scored {len(self._run.flags) + len(measurements):,} rows", share)
                self._add_measurements(rows, measurements)
                if keep:
                    keep(batch, measurements)
                read_before = read
        return self._finished()

    def _add_rows(self, rows: BatchRows) -> None:
        run, steps = self._run, self._settings.columns_for("step", "step", "global_step")
        for key, cells in _key_columns(rows, self._settings).items():
            run.keys.setdefault(key, []).extend(_short_keys(cells))
        for column, seen in self._labels.items():
            labels = [self._one_copy(prompt_key(cell) or BLANK) for cell in rows.batch.find(column)]
            run.groups[column] += labels
            seen.update(labels)
            if len(seen) > _MOST_GROUPS:
                raise ValueError(
                    f"--by {column} gives more than {_MOST_GROUPS:,} groups. Choose a column with "
                    "fewer values, or write every row's scores with --out."
                )
        run.steps += map(_as_step, rows.batch.find(*steps))
        self._has_response = self._has_response or any(sample.turns for sample in rows.samples)

    def _add_measurements(self, rows: BatchRows, measurements: list[Measurement]) -> None:
        run, has_code = self._run, self._run.reward.summaries.has_code
        self._values.append(metric_values(run.reward, measurements))
        for kind in run.reward.name_lists:
            lists = (tuple(measurement.names[kind]) for measurement in measurements)
            run.names.setdefault(kind, []).extend(map(self._one_copy, lists))
        for row, (sample, measurement) in enumerate(zip(rows.samples, measurements, strict=True)):
            run.answers.append(_answer_hash(run.reward.read(sample).text))
            flags = (*_flags_of(sample), *measurement.flags)
            if has_code and not measurement.values[has_code] and "no_code" not in flags:
                flags += ("no_code",)
            if "no_code" in flags and _TOOL_CALL.search(str(rows.responses[row])):
                flags += ("tool_calls",)
            run.flags.append(self._one_copy(flags))
        if self._records:
            self._records.add(rows)

    def _finished(self) -> ScoredRun:
        run, parts, failed = self._run, self._values, self._table.failed_requests
        run.values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        run.numbers = range(len(run))
        if not self._has_response and len(run) > 1:
            raise ValueError(
                f"No row of {run.source} has a response, or a conversation that ends with the "
                "assistant. Name the column that holds the answers with --column response=COLUMN."
            )
        if empty := [row for row, flags in enumerate(run.flags, 1) if "empty" in flags]:
            responses = counted(len(empty), "empty response")
            run.notes.append(f"{responses}, scored as such. See row {empty[0]} of {run.source}.")
        if failed:
            run.left_out["failed_request"] = len(failed)
            requests = counted(len(failed), "failed request")
            run.notes.append(f"{requests}, left out. The first: {failed[0]}.")
        if self._settings.by is None:  # One kind of project, or one domain, is no breakdown.
            run.groups = {x: labels for x, labels in run.groups.items() if len(self._labels[x]) > 1}
        return self._records.finished() if self._records else run


def _check_columns(batch: Batch, settings: Settings) -> Iterator[str]:
    """Raises for a named column that is not there, and notes each that may be misnamed."""
    reader, columns = row_reader(batch, settings), list(batch.columns)
    wanted = [*(("--by", x) for x in settings.by or ()), ("--cluster-by", settings.cluster_by)]
    wanted += [(f"--column {field}", name) for field, name in settings.renames.items()]
    for option, name in wanted:
        if name is not None and find_path(columns, name) is None:
            cause = unknown_name(f"column for {option}:", name, columns)
            raise ValueError(f"{batch.places[0]}: {cause}")
    for name, column in misnamed_columns(settings.reward, columns, reader.fields, reader.columns):
        yield f"The column {column!r} is not read. If it is {name}, pass --column {name}={column}."


def _key_columns(rows: BatchRows, settings: Settings) -> dict[str, list[Any]]:
    """The columns that could tell which rows share a prompt, the preferred one first."""
    batch, prompt = rows.batch, settings.renames.get("prompt", "prompt")
    if settings.cluster_by is not None:
        return {settings.cluster_by: batch.find(settings.cluster_by)}
    # Without a `project` beside it, a column named `job` may be anything, such as a batch job.
    jobs = batch.find(JOB) if find_path(batch.columns, "project") else batch.find()
    ids = {name: batch.find(name) for name in ID_COLUMNS}
    return {JOB: jobs, **ids, prompt: rows.prompts, SOURCE_ROW: batch.find(SOURCE_ROW)}


def _flags_of(sample: Sample) -> Iterator[str]:
    """What is wrong with the response, whatever the reward."""
    if sample.truncated:
        yield "interrupted" if is_interruption(sample.stop_reason) else "cut_off"
    if not any(turn.text.strip() for turn in sample.turns):
        if not any(turn.reasoning for turn in sample.turns):
            yield "empty"
        elif not sample.truncated:
            yield "only_reasoning"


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
        return math.nan if cell is None else float(cell)
    except (OverflowError, TypeError, ValueError):
        return math.nan
