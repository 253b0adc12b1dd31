"""`lure-hf explain`"""

from typing import Annotated

from typer import Argument, BadParameter, Option

from lure_hf.cli import options


@options.refusals_name_the_flag()
def explain(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="PATH", help="A response, a table, or - for standard input."),
    ] = None,
    row: Annotated[
        int | None, Option(min=1, metavar="N", help="The row of a table, counted from 1.")
    ] = None,
    sample: Annotated[
        bool, Option("--sample", help="Take the row from the example that comes with the package.")
    ] = False,
    stop_reason: Annotated[
        str | None,
        Option(metavar="REASON", help="How a lone response ended: 'length' if it was cut off."),
    ] = None,
    field: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="For a lone response, what a column would give, such as local_modules=app or "
            "tests=@tests.py. Repeatable.",
        ),
    ] = None,
    as_json: options.AsJson = False,
    reward: options.RewardName = None,
    option: options.RewardOptions = None,
    no_require_reasoning: options.NoRequireReasoning = False,
    column: options.Columns = None,
    every_turn: options.EveryTurn = False,
    split: options.Split = None,
    subset: options.Subset = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Show why one response scored as it did, line by line.

    With --row, PATH is anything that `score` reads. Without it, PATH or standard input holds one
    response: its text, its chat messages, or one JSON row.

    \b
    Examples:
      lure-hf explain run.jsonl --row 17
      lure-hf explain answer.md
      sed -n 17p run.jsonl | lure-hf explain
    """
    if paths and sample:
        raise BadParameter("give a PATH or --sample, not both.")

    import sys

    if not (paths or sample) and sys.stdin.isatty():
        raise BadParameter("give a PATH, or pipe a response in.")

    from lure_hf.cli import output
    from lure_hf.evaluation.one_response import find_example
    from lure_hf.evaluation.settings import named_values, read_settings, text_or_file
    from lure_hf.report.explained import example_json, print_example

    settings = read_settings(
        reward, option, no_require_reasoning, column, encoding, split, subset, every_turn
    )
    fields = {name: text_or_file(text) for name, text in named_values("--field", field).items()}
    if sample:
        paths, row = [options.SAMPLE_AFTER], row or 1
    example = find_example(paths or ["-"], row, stop_reason, fields, settings)
    if as_json:
        output.print_json(example_json(example))
    else:
        print_example(example)
