"""`lure-hf score`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from lure_hf.cli import options


@options.refusals_name_the_flag()
def score(
    context: Context,
    paths: Annotated[
        list[str] | None, Argument(metavar="PATH", help="What to score. Several are one run.")
    ] = None,
    sample: Annotated[
        bool, Option("--sample", help="Score the small example that comes with the package.")
    ] = False,
    by: options.By = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Write the rows with their scores, as .jsonl, .json, .csv, .tsv or .parquet.",
        ),
    ] = None,
    html: options.Html = None,
    as_json: options.AsJson = False,
    reward: options.RewardName = None,
    option: options.RewardOptions = None,
    no_require_reasoning: options.NoRequireReasoning = False,
    column: options.Columns = None,
    every_turn: options.EveryTurn = False,
    cluster_by: options.ClusterBy = None,
    workers: options.Workers = None,
    split: options.Split = None,
    subset: options.Subset = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Score a table of responses, with 95% intervals.

    PATH is a JSONL, JSON, CSV, TSV or Parquet file (gzipped or not), an API's batch output,
    TRL's output folder, a saved dataset, a Hub dataset's name, or - for standard input. It needs a
    column named response, completion or messages, which holds text or chat messages. A stop_reason
    or finish_reason column tells which were cut off.

    \b
    Examples:
      lure-hf score --sample
      lure-hf score run.jsonl --by difficulty --html report.html
      lure-hf score run.csv --column response=output --no-require-reasoning
    """
    if bool(paths) == sample:
        raise BadParameter("give a PATH to score, or else --sample.")

    from lure_hf.cli import output
    from lure_hf.evaluation.runs import grade_runs
    from lure_hf.evaluation.settings import read_settings
    from lure_hf.report.terminal import summary_text
    from lure_hf.report.text import text_width
    from lure_hf.report.wording import notes

    settings = read_settings(
        reward, option, no_require_reasoning, column, encoding, split, subset, every_turn
    )
    runs = [paths or [options.SAMPLE_AFTER]]
    results = grade_runs(
        runs, settings, by or None, html, out=out, cluster_by=cluster_by, workers=workers
    )
    (run,), (summary,) = results.runs, results.summaries.values()
    remarks = [f"Wrote {path}" for path in (out, html) if path]
    if as_json:
        output.print_json(summary.as_json() | {"notes": notes(run)})
    else:
        print(summary_text(summary, text_width()))
        if (rewards := run.values["reward"]).min() < run.reward.max_reward:
            command = _explain_command(context, run.numbers[int(rewards.argmin())] + 1)
            remarks.append(f"To see why the lowest row scored {rewards.min():.4g}: {command}")
    output.print_remarks(notes(run), *remarks)


def _explain_command(context: Context, row: int) -> str:
    """The command that explains a row as this one scored it."""
    given = context.params
    words = ["lure-hf", "explain", *(given["paths"] or ["--sample"]), "--row", str(row)]
    defaults = {parameter.name: parameter.default for parameter in context.command.params}
    for name in ("reward", "split", "subset", "encoding"):
        if given[name] != defaults[name]:
            words += [f"--{name}", given[name]]
    for name in ("option", "column"):
        words += [word for value in given[name] or () for word in (f"--{name}", value)]
    for name in ("no_require_reasoning", "every_turn"):
        words += [f"--{name.replace('_', '-')}"] if given[name] else []
    return shlex.join(words)
