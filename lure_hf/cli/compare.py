"""`lure-hf compare`"""

from typing import Annotated

from typer import Argument, BadParameter, Option

from lure_hf.cli import options


def compare(
    before: Annotated[str | None, Argument(metavar="BEFORE", help="The earlier run.")] = None,
    after: Annotated[str | None, Argument(metavar="AFTER", help="The later run.")] = None,
    sample: Annotated[
        bool, Option("--sample", help="Compare the two examples that come with the package.")
    ] = False,
    by: options.By = None,
    html: options.Html = None,
    as_json: options.AsJson = False,
    reward: options.RewardName = "library",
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
    """Tell whether a model improved from one run to another.

    Each run is anything that `score` reads. Rows are paired by their prompt, in any order and with
    any number of samples each. A change is AFTER minus BEFORE, and it is called higher or lower
    only where its 95% interval leaves out zero.

    \b
    Examples:
      lure-hf compare --sample
      lure-hf compare base.jsonl trained.jsonl --html report.html
    """
    if (sample and before) or not (sample or after):
        raise BadParameter("give two runs, BEFORE and AFTER, or else --sample.")
    if before == after == "-":
        raise BadParameter("only one of the runs can come from standard input.")

    from lure_hf.cli import output
    from lure_hf.evaluation.destinations import check_destinations
    from lure_hf.evaluation.scoring import Scorer, check_first_rows, score_table
    from lure_hf.evaluation.settings import read_settings
    from lure_hf.report.comparison import compare_runs
    from lure_hf.report.terminal import comparison_text
    from lure_hf.report.text import text_width
    from lure_hf.report.wording import notes
    from lure_hf.tables import open_table

    settings = read_settings(
        reward, option, no_require_reasoning, column, encoding, split, subset, every_turn
    )
    scorer = Scorer(settings.reward, workers)
    with (
        open_table([before or options.SAMPLE_BEFORE], settings.reading) as old,
        open_table([after or options.SAMPLE_AFTER], settings.reading) as new,
    ):
        check_destinations({"--html": html}, [*old.inputs, *new.inputs, *settings.option_files])
        check_first_rows(new, settings, cluster_by, by)  # Fail before the first run is scored.
        runs = [score_table(table, settings, scorer, cluster_by, by) for table in (old, new)]
        comparison = compare_runs(*runs)
        if html:
            from lure_hf.evaluation.pages import write_comparison_page

            write_comparison_page(comparison, (old, new), settings, html)
    if as_json:
        output.print_json(comparison.as_json())
    else:
        print(comparison_text(comparison, text_width()))
    output.print_remarks(notes(*runs), *([f"Wrote {html}"] if html else []))
