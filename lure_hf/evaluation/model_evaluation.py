"""Answers tasks with a model, and then grades the file exactly as `score` would."""

import json
import os
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from lure_hf.errors import some_of, unknown_name
from lure_hf.evaluation.destinations import check_destinations
from lure_hf.evaluation.generation.answer_file import answer_tasks, open_answers
from lure_hf.evaluation.generation.asking import Model, Row, check_counts
from lure_hf.evaluation.runs import grade_runs
from lure_hf.evaluation.settings import EVAL_REWARD, Settings
from lure_hf.report import wording
from lure_hf.report.figures import Summary
from lure_hf.report.run import SETTING_COLUMNS
from lure_hf.report.terminal import summary_text
from lure_hf.report.text import counted
from lure_hf.rewards.execution.reward import TestReward
from lure_hf.rows import find_column
from lure_hf.sandbox.errors import CannotConfineError
from lure_hf.stats.metrics import pass_at_k
from lure_hf.tasks.earlier_release import as_begun
from lure_hf.tasks.sources import TaskSource, read_tasks

_USUAL_K = (1, 5, 10, 100)
_MOST_CAUSES = 3


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's figures. `asking` has its "settings", and what is "unanswered" and why."""

    summary: Summary
    asking: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        """What `score --json` gives, with pass@k, the settings and what is lacking."""
        passes: dict[str, Any] = {x: {} for x in self.summary.run.reward.summaries.pass_at_k}
        for metric, k, interval in self._passes():
            passes[metric][str(k)] = interval._asdict()
        return self.summary.as_json() | {"pass_at_k": passes, **self.asking, "notes": self.notes()}

    def text(self) -> str:
        lines = [summary_text(self.summary), "", "In at least one of k answers (95% interval)"]
        for metric, k, interval in self._passes():
            mean, span = wording.estimate(self.summary.run.reward, metric, interval)
            lines.append(f"  pass@{k:<3}  {metric:<6}  {mean:>6} ({span})")
        return "\n".join(lines)

    def notes(self) -> list[str]:
        """What the user should know before trusting the figures."""
        return wording.notes(self.summary.run)

    def __repr__(self) -> str:
        return "\n".join([self.text(), "", *(f"Note: {note}" for note in self.notes())]).rstrip()

    def _passes(self) -> Iterator[tuple[str, int, Any]]:
        run, tasks = self.summary.run, self.summary.run.prompts("id")
        samples = int(tasks.sizes.min())
        for metric in run.reward.summaries.pass_at_k:
            for k in *(k for k in _USUAL_K if k < samples), samples:
                if interval := pass_at_k(run.values[metric], tasks, k, self.summary.prompts):
                    yield metric, k, interval


def evaluate_model(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    base_url: str | None = None,
    tasks: TaskSource = "test",
    project: str | None = None,
    samples: int = 1,
    limit: int | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    system: str | None = None,
    request: Mapping[str, Any] | None = None,
    batch_size: int = 16,
    by: str | Sequence[str] | None = None,
    html: str | os.PathLike[str] | None = None,
    options: Mapping[str, Any] | Sequence[str] = (),
    split: str | None = None,
    subset: str | None = None,
    encoding: str = "utf-8",
) -> Evaluation:
    """`lure-hf eval`, with the same arguments. Print the result, or take its `as_json()`.

    Args:
        model: A Hub name or a folder or, with `base_url`, a name on that server.
        out: The .jsonl file of answers, to start or to go on with.
        tasks: "test", "train", a file or several, a Hub dataset's name, or the rows themselves.
        project: Only this kind of the packaged tasks, as for `reuse_tasks`.
        request: Other fields of a request, such as {"reasoning_effort": "low"}.
        options: The reuse reward's, as {"cpu_seconds": 10} or ["cpu_seconds=10"].
    """
    if not isinstance(model, str | os.PathLike):
        raise TypeError("model must be a name or a folder. Save a loaded model and its tokenizer.")
    check_counts(samples=samples, limit=limit)
    fields = json.loads(json.dumps(dict(request or {}), allow_nan=False))  # As the file holds them.
    sampling = max_tokens, temperature, top_p, seed, fields or None
    answerer = Model(os.fspath(model), base_url, *sampling, system or None, batch_size)
    path, page = Path(out).expanduser(), Path(html).expanduser() if html else None
    if path.suffix.lower() != ".jsonl":
        raise ValueError(f"{path}: answers are saved a line at a time, so name a .jsonl file.")
    if isinstance(options, Mapping):
        options = [f"{name}={json.dumps(x, default=os.fspath)}" for name, x in options.items()]
    by = [by] if isinstance(by, str) else by
    settings = Settings(EVAL_REWARD, options, split=split, subset=subset, encoding=encoding, by=by)
    given = tasks if isinstance(tasks, list | tuple) else [tasks]
    named = [Path(x).expanduser() for x in given if isinstance(x, str | os.PathLike)]
    check_destinations([*named, *settings.option_files], path, page=page)
    rows, version = read_tasks(tasks, settings.reward, settings.task_reading, project)
    with open_answers(path) as (_, saved):
        if saved and saved[0]["tasks_version"] != version and project in (None, "unstated"):
            rows, version = as_begun(saved[0], rows, version)
    columns = dict.fromkeys(name for row in rows for name in row)
    if unknown := [name for name in by or () if find_column(columns, name) is None]:
        raise ValueError(unknown_name("column to group by:", unknown[0], columns))
    refusal = None
    try:  # Any other fault of the sandbox stops the run at once.
        cast(TestReward, settings.reward).sandbox.check()
    except CannotConfineError as error:
        print("Answers will be saved, but this machine cannot grade them.", file=sys.stderr)
        refusal = error.reason

    answers, unanswered, failures = answer_tasks(answerer, rows[:limit], version, samples, path)
    if not answers:
        raise RuntimeError(f"No request was answered. The first, {failures[0]}")
    notes = list(_answering_notes(answers, len(rows[:limit]) * samples, unanswered, failures))
    if refusal:
        command = shlex.join(["lure-hf", "score", str(path), *(f"--option={x}" for x in options)])
        raise RuntimeError(
            f"{' '.join([refusal, *notes])}\nThe answers are in {path}. "
            f"Grade them on a machine that can confine code with:\n  {command}"
        )
    results = grade_runs([[str(path)]], Settings(EVAL_REWARD, options, by=by), page, notes=notes)
    (summary,) = results.summaries.values()
    used = {name: answers[0].get(name) for name in SETTING_COLUMNS}
    return Evaluation(summary, {"settings": used, "unanswered": unanswered, "failures": failures})


def _answering_notes(rows: list[Row], wanted: int, lacking: int, why: list[str]) -> Iterator[str]:
    tasks = {row["id"] for row in rows}
    if len(rows) > len(tasks) == len({(row["id"], row["response"]) for row in rows}):
        yield "Each task's samples are all the same. The server may not be sampling."
    if len(rows) > wanted - lacking:
        yield "The file holds more answers than this run asked for, and all are graded."
    if lacking:
        causes = Counter(failure.partition(" failed: ")[2] for failure in why)
        listed = [f"For {count:,}, {cause}" for cause, count in causes.most_common()]
        yield (
            f"{lacking:,} of {counted(wanted, 'request')} got no answer. "
            "Run the same command to ask for them again. " + some_of(listed, _MOST_CAUSES, " ")
        )
