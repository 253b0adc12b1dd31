"""`lure-hf compare`"""

from pathlib import Path
from typing import Any

from click import UsageError, argument, command

from lure_hf.cli import options
from lure_hf.cli.output import show


@command()
@argument("runs", nargs=-1, metavar="RUN...")
@options.sample
@options.flag("--markdown", help="Print the table as Markdown.")
@options.flag("--latex", help="Print the table as LaTeX.")
@options.runs
def compare(runs: list[str], sample: bool, html: Path | None, **typed: Any) -> None:
    """Put runs side by side, and tell whether each differs from the first.

    Each run is anything that `score` reads. Rows are paired by their prompt, in any order and with
    any number of samples each. A change is called higher or lower only where its 95% interval
    leaves out zero.

    \b
    Examples:
      lure-hf compare --sample
      lure-hf compare base.jsonl trained.jsonl --html report.html
      lure-hf compare small.jsonl medium.jsonl large.jsonl --latex
    """
    as_json, markdown, latex = map(typed.pop, ("as_json", "markdown", "latex"))
    if bool(runs) == sample:
        raise UsageError("give the runs to compare, or else --sample.")
    if runs.count("-") > 1:
        raise UsageError("only one of the runs can come from standard input.")
    if as_json + markdown + latex > 1:
        raise UsageError("choose one of --json, --markdown and --latex.")

    from lure_hf.evaluation.runs import grade_runs
    from lure_hf.evaluation.settings import Settings
    from lure_hf.report.terminal import runs_text
    from lure_hf.report.wording import notes

    paths = [[path] for path in runs or (options.SAMPLE_BEFORE, options.SAMPLE_AFTER)]
    results = grade_runs(paths, Settings(**typed), html)
    remarks, wrote = notes(*results.runs), f"Wrote {html}" if html else None
    if markdown or latex:
        show(results.markdown() if markdown else results.latex(), results.warnings + remarks, wrote)
    else:
        result = results.as_json() | {"notes": remarks} if as_json else runs_text(results)
        show(result, remarks, wrote)
