"""`lure-hf explain`"""

import sys
from dataclasses import asdict
from typing import Any

from click import IntRange, UsageError, argument, command, option

from lure_hf.cli import options
from lure_hf.cli.output import show


@command()
@argument("paths", nargs=-1, metavar="PATH...")
@options.number("--row", type=IntRange(1), help="The row of a table, counted from 1.")
@options.sample
@option("--stop-reason", help="How a lone response ended: 'length' if it was cut off.")
@options.pairs("--field", help="A lone response's column, such as tests=@tests.py. Repeatable.")
@options.as_json
@options.scoring
def explain(paths: list[str], row: int | None, sample: bool, as_json: bool, **typed: Any) -> None:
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
        raise UsageError("give a PATH or --sample, not both.")
    if not (paths or sample) and sys.stdin.isatty():
        raise UsageError("give a PATH, or pipe a response in.")

    from lure_hf.evaluation.explaining import find_example
    from lure_hf.evaluation.settings import Settings, named_values, text_or_file
    from lure_hf.report.examples import print_example

    stop_reason, pairs = typed.pop("stop_reason"), named_values("--field", typed.pop("field"))
    fields = {name: text_or_file(text) for name, text in pairs.items()}
    if sample:
        paths, row = [options.SAMPLE_AFTER], row or 1
    example = find_example(paths or ["-"], row, stop_reason, fields, Settings(**typed))
    if as_json:
        show({"source": example.place, **asdict(example.explanation)})
    else:
        print_example(example)
