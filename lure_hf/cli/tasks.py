"""`lure-hf tasks check` and `lure-hf tasks write`"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from lure_hf.cli import options

tasks = Typer(help="Check reuse tasks, or have a model write them.", no_args_is_help=True)


@tasks.command()
def check(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Tables of tasks, a Hub name, train or test.")
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The .jsonl file for the rows that are kept.")
    ] = None,
    dropped: Annotated[
        Path | None, Option(metavar="FILE", help="The .jsonl file for the others, with the faults.")
    ] = None,
    option: options.RewardOptions = None,
    split: options.Split = None,
    subset: options.Subset = None,
    encoding: options.Encoding = "utf-8",
) -> None:
    """Keep the tasks that are sound to train on, and say why each other is not.

    A test that is a bare call gets the value that the solution returns. All code runs in a
    sandbox. The exit status is 1 if no row is kept or, without --out, if any is dropped.

    \b
    Example:
      lure-hf tasks check mine.jsonl --out kept.jsonl
    """
    from dataclasses import replace

    from lure_hf.authoring.checking import judge, print_verdicts, rows_of
    from lure_hf.evaluation.destinations import check_destinations
    from lure_hf.evaluation.settings import read_settings
    from lure_hf.tasks.sources import placed_rows

    settings: Any = read_settings("reuse", option, False, None, encoding, split, subset)
    outputs = {"--out": out, "--dropped": dropped}
    check_destinations(outputs, [*filter(Path.exists, map(Path, files)), *settings.option_files])
    for name, path in outputs.items():
        if path and path.suffix != ".jsonl":
            raise ValueError(f"{name} {path}: tasks are written as JSON lines. Name a .jsonl file.")
    reading = replace(settings.reading, response_names=("prompt",))
    verdicts = judge([row for _, row in placed_rows(files, reading)], settings.reward)
    print_verdicts(verdicts)
    kept = rows_of(verdicts, keep_faulty=False)
    if out and kept:
        _write_rows(out, kept)
    if dropped:
        _write_rows(dropped, rows_of((x for x in verdicts if x.error), keep_faulty=True))
    raise Exit(not kept or (not out and len(kept) < len(verdicts)))


def _write_rows(path: Path, rows: list[dict[str, Any]]) -> None:
    from lure_hf.evaluation.destinations import replacing

    with replacing(path) as file:
        file.writelines(json.dumps(row, default=str).encode() + b"\n" for row in rows)
