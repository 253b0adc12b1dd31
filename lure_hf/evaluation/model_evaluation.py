"""Answers tasks with a model, and then grades the file exactly as `score` would."""

import os
import shlex
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from lure_hf.errors import unknown_name
from lure_hf.evaluation.destinations import check_destinations
from lure_hf.evaluation.generation.answering import Answered, ModelSettings, answer_tasks
from lure_hf.evaluation.generation.replies import Sampling
from lure_hf.evaluation.generation.urls import checked_url
from lure_hf.evaluation.scoring import Scorer, score_table
from lure_hf.evaluation.settings import Settings, read_settings
from lure_hf.libraries import pip_package
from lure_hf.report import wording
from lure_hf.report.summary import Figures, Summary, summarise
from lure_hf.report.terminal import summary_text
from lure_hf.report.text import counted, label, text_width
from lure_hf.rewards.execution.reward import MissingLibraryWarning, TestReward
from lure_hf.rows import find_column
from lure_hf.stats import Interval
from lure_hf.stats.pass_at_k import pass_at_k
from lure_hf.tables import ReadOptions, open_table
from lure_hf.tasks.sources import Task, TaskSource, read_tasks

_REWARD = "reuse"
_SAMPLING_TEMPERATURE = 0.8
_MANY_CUT_OFF = 0.1
_USUAL_K = (1, 5, 10, 100)


def evaluate_model(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    base_url: str | None = None,
    tasks: TaskSource = "test",
    samples: int = 1,
    limit: int | None = None,
    max_tokens: int = 2048,
    temperature: float | None = None,
    top_p: float | None = None,
    seed: int | None = None,
    system: str | None = None,
    batch_size: int = 16,
    by: str | None = None,
    html: str | os.PathLike[str] | None = None,
    options: Sequence[str] = (),
    split: str | None = None,
    subset: str | None = None,
    encoding: str = "utf-8",
) -> "Evaluation":
    """`lure-hf eval`, with the same arguments. Print the result, or take its `as_json()`.

    Args:
        model: A Hub name or a folder or, with `base_url`, a name on that server.
        out: The .jsonl file of answers, to start or to go on with.
        tasks: "test", "train", a file or several, a Hub dataset's name, or the rows themselves.
        options: The reuse reward's, as `--option` takes them: ["cpu_seconds=10"].
    """
    if not isinstance(model, str | os.PathLike):
        raise TypeError("model must be a name or a folder. Save a loaded model and its tokenizer.")
    _check_counts(samples=samples, limit=limit, max_tokens=max_tokens, batch_size=batch_size)
    sampling = _sampling(max_tokens, temperature, top_p, seed, samples)
    url = None if base_url is None else checked_url("--base-url", base_url.strip())
    answerer = ModelSettings(os.fspath(model), url, sampling, system or None, batch_size)
    path, page = Path(out).expanduser(), Path(html).expanduser() if html else None
    if path.suffix.lower() != ".jsonl":
        raise ValueError(
            f"--out {path}: answers are saved a line at a time, so name a .jsonl file."
        )
    given = tasks if isinstance(tasks, list | tuple) else [tasks]
    named = (Path(x).expanduser() for x in given if isinstance(x, str | os.PathLike))
    inputs = list(filter(Path.exists, named))
    settings = read_settings(_REWARD, list(options), False, None, encoding, split, subset)
    check_destinations({"--out": path, "--html": page}, [*inputs, *settings.option_files])
    reading = replace(settings.reading, response_names=("prompt",))
    rows, version = read_tasks(tasks, settings.reward, reading)
    by = _group_column(rows, by)
    cast(TestReward, settings.reward).sandbox.check()  # Fail before any answer is paid for.

    answered = answer_tasks(answerer, rows[:limit], version, samples, path)
    if not answered.rows:
        raise RuntimeError(f"No request was answered. The first, {answered.failures[0]}")
    summary = _grade(path, replace(settings, reading=ReadOptions()), by, page)
    return Evaluation(summary, answered, tuple(options))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's figures. `options` are those that the reward was given."""

    summary: Summary
    answered: Answered
    options: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        """What `score --json` gives, with pass@k, the settings and what is lacking."""
        passes = {
            metric: {str(k): interval._asdict() for k, interval in found.items()}
            for metric, found in self._passes().items()
        }
        return self.summary.as_json() | {
            "pass_at_k": passes,
            "settings": self.answered.settings,
            "unanswered": self.answered.unanswered,
            "failures": self.answered.failures,
        }

    def text(self, width: int) -> str:
        settings = self.answered.settings
        named = [f"{x} {value}" for x, value in settings.items() if value is not None]
        shown = ("reward", *self.summary.run.reward.summaries.headline)
        groups = {name: _only(shown, figures) for name, figures in self.summary.groups.items()}
        passes = [
            "  {:<8}  {:<6}  {:>6} ({})".format(
                f"pass@{k}", metric, *wording.estimate(self.summary.run.reward, metric, interval)
            )
            for metric, found in self._passes().items()
            for k, interval in found.items()
        ]
        return "\n\n".join(
            [
                ", ".join(label(x, width) for x in named),
                summary_text(replace(self.summary, groups=groups), width),
                "\n".join(["In at least one of k answers (95% interval)", *passes]),
            ]
        )

    def notes(self) -> list[str]:
        """What the user should know before trusting the figures."""
        run, answered = self.summary.run, self.answered
        found = wording.notes(run)
        if run.counts["cut_off"] >= _MANY_CUT_OFF * len(run):
            found.append(
                "With so many cut off, these figures are too low, unless the model was repeating "
                f"itself: run it with --max-tokens {4 * answered.settings['max_tokens']} and "
                "another --out."
            )
        if _samples_are_copies(answered):
            found.append("Each task's samples are all the same. The server may not be sampling.")
        if len(run) > answered.wanted - answered.unanswered:
            found.append("The file holds more answers than this run asked for, and all are graded.")
        if answered.unanswered:
            found.append(
                f"{answered.unanswered:,} of {counted(answered.wanted, 'request')} got no answer, "
                "and are left out of the figures. Run the same command to ask for them again. "
                f"The first, {answered.failures[0]}"
            )
        return found

    def commands(self) -> list[str]:
        """How to grade the answers that lack a library. These lines must not be wrapped."""
        run = self.summary.run
        lists = [kind for flag, kind in run.reward.summaries.to_install.items() if run.counts[flag]]
        missing = [name for kind in lists for name in self.summary.names[kind]]
        if not missing:
            return []
        score = ["lure-hf", "score", run.source, "--reward", _REWARD]
        score += [word for option in self.options for word in ("--option", option)]
        return [
            "If you trust these projects, install them and score the same answers again:",
            f"  {shlex.join(['pip', 'install', *sorted(set(map(pip_package, missing)))])}",
            f"  {shlex.join(score)}",
        ]

    def __repr__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes()]
        return "\n".join([self.text(text_width()), "", *notes, *self.commands()]).rstrip()

    def _passes(self) -> dict[str, dict[int, Interval]]:
        run = self.summary.run
        tasks = run.prompts("id", run.all_rows)
        samples = int(tasks.sizes.min())
        sizes = [*(k for k in _USUAL_K if k < samples), samples]
        return {
            metric: {k: x for k in sizes if (x := pass_at_k(run.values[metric], tasks, k))}
            for metric in run.reward.summaries.pass_at_k
        }


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int) and count > 0):
            raise ValueError(f"--{name.replace('_', '-')} must be 1 or more, not {count!r}.")


def _sampling(
    max_tokens: int, temperature: float | None, top_p: float | None, seed: int | None, samples: int
) -> Sampling:
    if top_p is not None and not 0 < top_p <= 1:
        raise ValueError(f"--top-p must be above 0 and at most 1, not {top_p}.")
    if temperature is None:
        usual = _SAMPLING_TEMPERATURE if samples > 1 else 0.0
        return Sampling(max_tokens, usual, top_p, seed, temperature_is_default=True)
    if not 0 <= temperature < float("inf"):
        raise ValueError(f"--temperature must be 0 or more, not {temperature}.")
    if samples > 1 and not temperature:
        raise ValueError("At --temperature 0 every sample is the same. Raise it, or ask for one.")
    return Sampling(max_tokens, float(temperature), top_p, seed)


def _group_column(tasks: Sequence[Task], by: str | None) -> str | None:
    columns = dict.fromkeys(name for task in tasks for name in task)
    if by is None:
        return find_column(tasks[0], "domain")
    if find_column(columns, by) is None:
        raise ValueError(unknown_name("column for --by:", by, columns))
    return by


def _grade(path: Path, settings: Settings, by: str | None, page: Path | None) -> Summary:
    with open_table([str(path)], settings.reading) as table, warnings.catch_warnings():
        warnings.simplefilter("ignore", MissingLibraryWarning)  # The notes say it once for all.
        run = score_table(table, settings, Scorer(settings.reward, None), None, by)
        summary = summarise(run)
        if page:
            from lure_hf.evaluation.pages import write_summary_page

            write_summary_page(summary, table, settings, page)
    return summary


def _only(metrics: Sequence[str], figures: Figures) -> Figures:
    return figures._replace(metrics={x: y for x, y in figures.metrics.items() if x in metrics})


def _samples_are_copies(answered: Answered) -> bool:
    texts = defaultdict(set)
    for row in answered.rows:
        texts[row["id"]].add(row["response"])
    return len(answered.rows) > len(texts) and all(len(each) == 1 for each in texts.values())
