"""`lure-hf tasks check` and `lure-hf tasks write`"""

import sys
from pathlib import Path
from typing import Any

from click import Group, argument, option

from lure_hf.cli import options

tasks = Group("tasks", help="Check reuse tasks, or have a model write them.")


@tasks.command()
@argument("files", nargs=-1, required=True)
@options.file("--out", help="The .jsonl file for the rows that are kept.")
@options.file("--dropped", help="The .jsonl file for the others, with the faults.")
@options.reward_options
@options.reading
def check(files: list[str], out: Path | None, dropped: Path | None, **typed: Any) -> None:
    """Keep the tasks that are sound to train on, and say why each other is not.

    FILES are tables of tasks, a Hub name, train or test. A test that is a bare call gets the value
    that the solution returns. All code runs in a sandbox. The exit status is 1 if no row is kept
    or, without --out, if any is dropped.

    \b
    Example:
      lure-hf tasks check mine.jsonl --out kept.jsonl
    """
    from lure_hf.authoring.checking import judge, reuse_reward
    from lure_hf.evaluation.destinations import check_destinations, write_json_lines
    from lure_hf.evaluation.settings import Settings

    settings = Settings("reuse", **typed)
    check_destinations([*map(Path, files), *settings.option_files], out, dropped)
    if wrong := [path for path in (out, dropped) if path and path.suffix != ".jsonl"]:
        raise ValueError(f"{wrong[0]}: tasks are written as JSON lines. Name a .jsonl file.")
    verdicts = judge(files, reuse_reward(settings.reward), settings.task_reading)
    kept = [x.task for x in verdicts if not x.error]
    if out and kept:
        write_json_lines(out, kept)
    if dropped:
        write_json_lines(dropped, (x.with_fault() for x in verdicts if x.error))
    sys.exit(int(not kept or (not out and len(kept) < len(verdicts))))


@tasks.command()
@argument("library")
@option("--model", required=True, help="A Hub name, a folder, or a name on the server.")
@options.file("--out", required=True, help="The .jsonl file for the tasks.")
@options.number("--count", default=20, help="How many tasks are wanted.")
@options.file("--batch", help="Call no model, and write the requests here.")
@options.file("--results", multiple=True, help="The results of a batch. Repeatable.")
@options.number("--seed", default=0, help="Orders the library's members.")
@options.asking
def write(**typed: Any) -> None:
    """Have a model write tasks from a library's documentation, and keep the sound ones.

    LIBRARY is an import name. Each reply is saved beside --out, and the same command goes on where
    it stopped. The exit status is 1 while there are fewer tasks than --count.

    \b
    Examples:
      lure-hf tasks write shapely --model m --base-url http://127.0.0.1:8000/v1 --out new.jsonl
      lure-hf tasks write ours --model m --batch ask.jsonl --out new.jsonl --option library_paths=.
    """
    from lure_hf.authoring import write_tasks
    from lure_hf.evaluation.settings import Settings

    reward: Any = Settings("reuse", typed.pop("options")).reward
    sys.exit(int(len(write_tasks(reward=reward, **typed)) < typed["count"]))
