"""Answers tasks with a model, and then grades the file exactly as `score` would."""

import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from lure_hf.errors import unknown_name
from lure_hf.evaluation.destinations import check_destinations
from lure_hf.evaluation.generation.answer_file import first_answer
from lure_hf.evaluation.generation.answering import ModelSettings, answer_tasks
from lure_hf.evaluation.generation.replies import Sampling
from lure_hf.evaluation.generation.urls import checked_url
from lure_hf.evaluation.model_figures import Evaluation, answering_notes
from lure_hf.evaluation.runs import grade_runs
from lure_hf.evaluation.settings import EVAL_REWARD, Settings, read_settings
from lure_hf.rewards.execution.reward import TestReward
from lure_hf.rows import find_column
from lure_hf.sandbox.errors import CannotConfineError
from lure_hf.tables import ReadOptions
from lure_hf.tasks.earlier_release import as_begun
from lure_hf.tasks.sources import Task, TaskSource, read_tasks

_SET_BY_US = ("model", "messages", "stream", "n", "max_tokens", "temperature", "top_p", "seed")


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
    _check_counts(samples=samples, limit=limit, max_tokens=max_tokens, batch_size=batch_size)
    sampling = _checked_sampling(max_tokens, temperature, top_p, seed, request)
    url = None if base_url is None else checked_url("The base URL", base_url.strip())
    answerer = ModelSettings(os.fspath(model), url, sampling, system or None, batch_size)
    path, page = Path(out).expanduser(), Path(html).expanduser() if html else None
    if path.suffix.lower() != ".jsonl":
        raise ValueError(f"{path}: answers are saved a line at a time, so name a .jsonl file.")
    if isinstance(options, Mapping):
        options = [f"{name}={json.dumps(x, default=os.fspath)}" for name, x in options.items()]
    given = tasks if isinstance(tasks, list | tuple) else [tasks]
    named = (Path(x).expanduser() for x in given if isinstance(x, str | os.PathLike))
    settings = read_settings(EVAL_REWARD, list(options), False, None, encoding, split, subset)
    inputs = [*filter(Path.exists, named), *settings.option_files]
    check_destinations({"out": path, "html": page}, inputs)
    reading = replace(settings.reading, response_names=("prompt",))
    rows, version = read_tasks(tasks, settings.reward, reading, project)
    if project in (None, "unstated"):
        rows, version = as_begun(first_answer(path), rows, version)
    groups = _group_columns(rows, by)
    refusal = _why_not_here(settings)  # Any other fault of the sandbox stops the run at once.

    answered = answer_tasks(answerer, rows[:limit], version, samples, path)
    if not answered.rows:
        raise RuntimeError(f"No request was answered. The first, {answered.failures[0]}")
    if refusal:
        command = ["lure-hf", "score", str(path), *(f"--option={x}" for x in options)]
        raise RuntimeError(
            " ".join([refusal, *answering_notes(answered)])
            + f"\nThe answers are in {path}. Grade them on a machine that can confine code with:"
            + f"\n  {shlex.join(command)}"
        )
    settings = replace(settings, reading=ReadOptions())
    results = grade_runs([[str(path)]], settings, groups, page, notes=answering_notes(answered))
    (summary,) = results.summaries.values()
    return Evaluation(summary, answered)


def _why_not_here(settings: Settings) -> str | None:
    try:
        cast(TestReward, settings.reward).sandbox.check()
    except CannotConfineError as error:
        print("Answers will be saved, but this machine cannot grade them.", file=sys.stderr)
        return error.reason
    return None


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int) and count > 0):
            raise ValueError(f"{name} must be 1 or more, not {count!r}.")


def _checked_sampling(
    max_tokens: int | None,
    temperature: float | None,
    top_p: float | None,
    seed: int | None,
    request: Mapping[str, Any] | None,
) -> Sampling:
    if top_p is not None and not 0 < top_p <= 1:
        raise ValueError(f"top_p must be above 0 and at most 1, not {top_p}.")
    if temperature is not None and not 0 <= temperature < float("inf"):
        raise ValueError(f"temperature must be 0 or more, not {temperature}.")
    fields = json.loads(json.dumps(dict(request or {}), allow_nan=False))  # As the file holds them.
    if taken := [name for name in fields if name in _SET_BY_US]:
        raise ValueError(f"The request's {taken[0]} is set by eval, or by an option of its own.")
    return Sampling(max_tokens, temperature, top_p, seed, fields or None)


def _group_columns(tasks: Sequence[Task], by: str | Sequence[str] | None) -> list[str] | None:
    if by is None:
        return None
    columns = dict.fromkeys(name for task in tasks for name in task)
    wanted = [by] if isinstance(by, str) else list(by)
    for name in wanted:
        if find_column(columns, name) is None:
            raise ValueError(unknown_name("column to group by:", name, columns))
    return wanted
