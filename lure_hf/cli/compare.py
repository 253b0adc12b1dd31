"""`lure-hf compare`"""

from typing import Annotated

from typer import Argument, BadParameter, Option

from lure_hf.cli import options


@options.refusals_name_the_flag()
def compare(
    runs: Annotated[
        list[str] | None, Argument(metavar="RUN", help="The runs. Changes are from the first.")
    ] = None,
    sample: Annotated[
        bool, Option("--sample", help="Compare the two examples that come with the package.")
    ] = False,
    by: options.By = None,
    html: options.Html = None,
    as_json: options.AsJson = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the table as Markdown.")] = False,
    latex: Annotated[bool, Option("--latex", help="Print the table as LaTeX.")] = False,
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
    if bool(runs) == sample:
        raise BadParameter("give the runs to compare, or else --sample.")
    if runs and runs.count("-") > 1:
        raise BadParameter("only one of the runs can come from standard input.")
    if as_json + markdown + latex > 1:
        raise BadParameter("choose one of --json, --markdown and --latex.")

    from lure_hf.cli import output
    from lure_hf.evaluation.runs import grade_runs
    from lure_hf.evaluation.settings import read_settings
    from lure_hf.report.terminal import runs_text
    from lure_hf.report.text import text_width
    from lure_hf.report.wording import notes

    settings = read_settings(
        reward, option, no_require_reasoning, column, encoding, split, subset, every_turn
    )
    paths = [[path] for path in runs or (options.SAMPLE_BEFORE, options.SAMPLE_AFTER)]
    results = grade_runs(paths, settings, by or [], html, cluster_by=cluster_by, workers=workers)
    remarks = notes(*results.runs)
    if as_json:
        output.print_json(results.as_json() | {"notes": remarks})
    elif markdown or latex:
        print(results.markdown() if markdown else results.latex())
        remarks = results.warnings + remarks
    else:
        print(runs_text(results, text_width()))
    output.print_remarks(remarks, *([f"Wrote {html}"] if html else []))
