"""`lure-hf tasks check` and `lure-hf tasks write`"""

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

    from lure_hf.authoring.asking import write_rows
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
        write_rows(out, kept)
    if dropped:
        write_rows(dropped, rows_of((x for x in verdicts if x.error), keep_faulty=True))
    raise Exit(not kept or (not out and len(kept) < len(verdicts)))


@tasks.command()
def write(
    library: Annotated[str, Argument(metavar="LIBRARY", help="An import name, such as shapely.")],
    model: Annotated[
        str, Option(metavar="NAME", help="A Hub name, a folder, or a name on the server.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The .jsonl file for the tasks.")],
    count: Annotated[int, Option(metavar="N", help="How many tasks are wanted.")] = 20,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="A server. Its key is read from OPENAI_API_KEY.")
    ] = None,
    batch: Annotated[
        Path | None, Option(metavar="FILE", help="Call no model, and write the requests here.")
    ] = None,
    results: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The results of a batch. Repeatable.")
    ] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="The longest reply.")] = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="[default: the server's]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Orders the library's members.")] = 0,
    batch_size: Annotated[int, Option(metavar="N", help="Replies asked for at once.")] = 16,
    option: options.RewardOptions = None,
) -> None:
    """Have a model write tasks from a library's documentation, and keep the sound ones.

    Each reply is saved beside --out, and the same command goes on where it stopped. The exit
    status is 1 while there are fewer tasks than --count.

    \b
    Examples:
      lure-hf tasks write shapely --model m --base-url http://127.0.0.1:8000/v1 --out new.jsonl
      lure-hf tasks write ours --model m --batch ask.jsonl --out new.jsonl --option library_paths=.
    """
    from lure_hf.authoring import write_tasks
    from lure_hf.evaluation.settings import read_settings

    settings: Any = read_settings("reuse", option, False, None, "utf-8", None, None)
    kept = write_tasks(
        library,
        model,
        out,
        count=count,
        base_url=base_url,
        batch=batch,
        results=results or (),
        max_tokens=max_tokens,
        temperature=temperature,
        seed=seed,
        batch_size=batch_size,
        reward=settings.reward,
    )
    raise Exit(len(kept) < count)
