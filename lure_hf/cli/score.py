"""`lure-hf score`"""

import shlex
from pathlib import Path
from typing import Any

from click import UsageError, argument, command, get_current_context
from click.core import ParameterSource

from lure_hf.cli import options
from lure_hf.cli.explain import explain
from lure_hf.cli.output import show


@command()
@argument("paths", nargs=-1, metavar="PATH...")
@options.sample
@options.file("--out", help="Write the scored rows, as .jsonl, .json, .csv, .tsv or .parquet.")
@options.runs
def score(
    paths: list[str], sample: bool, out: Path | None, html: Path | None, as_json: bool, **typed: Any
) -> None:
    """Score a table of responses, with 95% intervals.

    PATH is a JSONL, JSON, CSV, TSV or Parquet file (gzipped or not), an API's batch output,
    TRL's output folder, a saved dataset, a Hub dataset's name, or - for standard input. It needs a
    column named response, completion or messages, which holds text or chat messages. A stop_reason
    or finish_reason column tells which were cut off. Several paths are one run.

    \b
    Examples:
      lure-hf score --sample
      lure-hf score run.jsonl --by difficulty --html report.html
      lure-hf score run.csv --column response=output --no-require-reasoning
    """
    if bool(paths) == sample:
        raise UsageError("give a PATH to score, or else --sample.")

    from lure_hf.evaluation.runs import grade_runs
    from lure_hf.evaluation.settings import Settings
    from lure_hf.report.terminal import summary_text
    from lure_hf.report.wording import notes

    settings = Settings(by=typed.pop("by") or None, **typed)
    results = grade_runs([paths or [options.SAMPLE_AFTER]], settings, html, out)
    (run,), (summary,) = results.runs, results.summaries.values()
    remarks = [f"Wrote {path}" for path in (out, html) if path]
    if not as_json and (rewards := run.values["reward"]).min() < run.reward.max_reward:
        explaining = _explain_command(paths, run.numbers[int(rewards.argmin())] + 1)
        remarks.append(f"To see why the lowest row scored {rewards.min():.4g}: {explaining}")
    result = summary.as_json() | {"notes": notes(run)} if as_json else summary_text(summary)
    show(result, notes(run), *remarks)


def _explain_command(paths: list[str], row: int) -> str:
    """The command that explains a row, with each option of this one that it takes too."""
    context, words = get_current_context(), ["lure-hf", "explain", f"--row={row}"]
    for option in explain.params[1:]:  # The first is the paths.
        if context.get_parameter_source(name := str(option.name)) is ParameterSource.COMMANDLINE:
            values = context.params[name] if option.multiple else [context.params[name]]
            words += [option.opts[0] + ("" if x is True else f"={x}") for x in values]
    return shlex.join([*words, "--", *paths] if paths else words)
