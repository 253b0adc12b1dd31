"""What only a file from `eval` records: the settings, the versions and the reference solutions."""

import platform
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

from lure_hf.analysis import imported_roots
from lure_hf.errors import some_of
from lure_hf.evaluation.rows import BatchRows
from lure_hf.inputs import text_list
from lure_hf.libraries import is_stdlib, pip_package
from lure_hf.parsing.syntax import parse
from lure_hf.report.run import LIBRARY_USE, NOT_SET, SETTING_COLUMNS, ScoredRun
from lure_hf.report.text import counted, label
from lure_hf.rewards.batch import measure_each, thread_count
from lure_hf.rewards.library import create_library_reward
from lure_hf.sample import Sample
from lure_hf.stats.prompts import prompt_key
from lure_hf.tasks.libreusebench import BENCHMARK
from lure_hf.version import __version__

_MOST_NAMED = 10


class EvalRecords:
    """Takes each batch, and adds what it finds to the run."""

    def __init__(self, run: ScoredRun) -> None:
        self._run, self._wanted = run, 0
        self._library_reward = create_library_reward(require_reasoning=False)
        self._uses_library: list[float] = []
        # Why each task's own solution fails here, or "" if it passes: by its fields, and by row.
        self._known_faults: dict[int, str] = {}
        self._faults: list[str] = []

    def add(self, rows: BatchRows) -> None:
        settings = self._run.settings
        for name in SETTING_COLUMNS:
            for cell in rows.batch.find(name):
                settings.setdefault(name, {})[prompt_key(cell) or NOT_SET] = None
        for cell in filter(None, rows.batch.find("versions")):
            for name, _, version in (x.partition("==") for x in text_list(cell, "versions")):
                settings.setdefault(name, {})[version] = None
        counts = filter(None, map(prompt_key, rows.batch.find("answers_wanted")))
        self._wanted = max([self._wanted, *(int(x) for x in counts if x.isdecimal())])
        self._uses_library += map(self._benchmark_use, rows.samples, rows.batch.find("benchmark"))
        keys = [hash(repr(sample.fields)) for sample in rows.samples]
        new = {x: y for x, y in zip(keys, rows.samples, strict=True) if x not in self._known_faults}
        faults = measure_each(self._fault_of_solution, new.values(), thread_count(True))
        self._known_faults |= zip(new, faults, strict=True)
        self._faults += map(self._known_faults.__getitem__, keys)
        for sample in new.values():
            self._run.versions |= task_versions(sample.fields)

    def finished(self) -> ScoredRun:
        run = self._run
        if not np.isnan(self._uses_library).all():
            run.values.setdefault(LIBRARY_USE, np.array(self._uses_library))
        if moved := [
            f"{name} {label(' or '.join(run.settings[name]))} (now {version})"
            for name, version in run.versions.items()
            if [*run.settings.get(name, [version])] != [version]
        ]:
            changes = some_of(moved, _MOST_NAMED)
            run.notes.append(f"{run.source} was written with {changes}, so its scores may differ.")
        if self._wanted > len(run):
            run.left_out["unanswered"] = self._wanted - len(run)
            run.notes.append(
                f"{run.source} holds only {len(run):,} of the {self._wanted:,} answers that were "
                "asked for. The others are left out of the figures."
            )
        return self._without_unsound_tasks(run)

    def _without_unsound_tasks(self, run: ScoredRun) -> ScoredRun:
        """Every answer to such a task goes, since dropping only the failures would flatter."""
        unsound = [row for row, fault in enumerate(self._faults) if fault]
        if not unsound:
            return run
        ids = run.keys.get("id") or [None] * len(run)
        tasks = list(dict.fromkeys(label(ids[row] or f"row {row + 1}", 80) for row in unsound))
        cause = (
            f"The reference solution fails on this machine for {counted(len(tasks), 'task')} of "
            f"{run.source}: {some_of(tasks, _MOST_NAMED)}. A library may be missing or too old. "
            f"The first: {label(self._faults[unsound[0]], 400)}"
        )
        if len(unsound) == len(run):
            raise ValueError(f"No answer can be graded. {cause}")
        run.left_out["solution_fails"] = len(unsound)
        run.notes.append(
            f"The figures leave out {counted(len(unsound), 'row')}, through no fault of the model. "
            + cause
        )
        return run.where([not fault for fault in self._faults])

    def _benchmark_use(self, sample: Sample, benchmark: object) -> float:
        """LibReuseBench's published figure, which is over its library tasks and runs no code."""
        if benchmark != BENCHMARK or sample.fields.get("appropriate_libraries") == ():
            return np.nan
        return float(self._library_reward.measure(sample).values[LIBRARY_USE])

    def _fault_of_solution(self, sample: Sample) -> str:
        from lure_hf.rewards.execution.reward import TestReward  # It loads the sandbox.

        if "solution" not in sample.fields or not isinstance(self._run.reward, TestReward):
            return ""
        report = self._run.reward.run_code(sample.fields["solution"], sample).report
        return "" if report.all_passed else report.feedback(details=True)


def task_versions(task: Mapping[str, Any]) -> dict[str, str]:
    """Of Python, this package, and the installed libraries that the task names or imports."""
    names = {*text_list(task.get("appropriate_libraries") or (), "appropriate_libraries")}
    if not isinstance(tree := parse(task.get("solution") or ""), str):
        names |= imported_roots(tree)
    libraries = sorted(filter(None, map(_installed, names)))
    return {"python": platform.python_version(), "lure-hf": __version__} | dict(libraries)


@cache
def _installed(name: str) -> tuple[str, str] | None:
    if is_stdlib(name.partition(".")[0]):
        return None
    try:
        project = metadata.distribution(pip_package(name))
    except (metadata.PackageNotFoundError, ValueError):
        return None
    return project.name.lower(), project.version
