"""Checks the packaged tasks, fills in their values, prints their counts, or adds written ones."""

import argparse
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from lure_hf.authoring.cases import read_cases, replaced
from lure_hf.authoring.soundness import filled_tests, read_task, sample_of
from lure_hf.errors import unknown_name
from lure_hf.tasks.loading import FILES, read_file
from scripts.tasks.rules import REWARD, Row, set_problems, task_problems

_SHORT_FIELDS = ("appropriate_libraries", "entry_point")
_LONG_FIELDS = ("prompt", "solution", "by_hand", "tests")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.tasks", description=__doc__)
    parser.add_argument("command", choices=["check", "fill", "counts", "add"])
    parser.add_argument("files", nargs="*", type=Path, help="by default, all")
    parser.add_argument("--only", nargs="+", metavar="ID", help="only these tasks")
    parser.add_argument("--new", action="store_true", help="only those that differ from git's HEAD")
    parser.add_argument("--again", action="store_true", help="fill: recompute every value")
    chosen = parser.parse_intermixed_args()
    if chosen.command == "add":
        if len(chosen.files) != 2:
            parser.error("add takes the .jsonl file of new tasks, and then a domain's file")
        return _add(*chosen.files)
    files = {path: read_file(path) for path in chosen.files or FILES}
    ids = [row["id"] for rows in files.values() for row in rows]
    for name in set(chosen.only or ()).difference(ids):
        parser.error(unknown_name("task", name, ids))
    for path, rows in files.items():
        wanted = set(chosen.only or ids) & (_changed(path) if chosen.new else set(ids))
        files[path] = [row for row in rows if row["id"] in wanted]
    rows = [row for each in files.values() for row in each]
    if chosen.command == "counts":
        for row in (row for row in rows if row["appropriate_libraries"]):
            counts = REWARD.row_solutions(sample_of(row, REWARD))
            print(f"{counts.operations:3} {counts.by_hand:4}  {row['id']}")
        return None
    if chosen.command == "fill":
        problems = [x for path in files for x in _fill(path, files[path], chosen.again)]
    else:
        problems = task_problems(rows)
        problems += set_problems([row for path in FILES for row in read_file(path)])
    print(*problems, f"{len(rows)} tasks, {len(problems)} problems.", sep="\n")
    sys.exit(bool(problems))


def _changed(path: Path) -> set[str]:
    command = ["git", "show", f"HEAD:./{path.name}"]
    old = tomllib.loads(
        subprocess.run(command, cwd=path.parent, capture_output=True).stdout.decode()
    )
    return {x for x, task in tomllib.loads(path.read_text("utf-8")).items() if task != old.get(x)}


def _add(source: Path, path: Path) -> None:
    """Append what `lure-hf tasks write` kept. Each split and difficulty is then set by hand."""
    text = path.read_text("utf-8")
    for row in map(json.loads, source.read_text("utf-8").splitlines()):
        row["prompt"], row["tests"] = row["prompt"][0]["content"], row["tests"].partition("\n")[2]
        text += f"\n[{path.stem}-{row['entry_point'].replace('_', '-')}]\n"
        text += 'split = "train"\ndifficulty = "medium"\n'
        text += "".join(f"{x} = {json.dumps(row[x])}\n" for x in _SHORT_FIELDS)
        text += "".join(f"{x} = '''\n{row[x]}'''\n" for x in _LONG_FIELDS)
    tomllib.loads(text)  # Leave the file as it is if a task is there already, or breaks the quotes.
    path.write_text(text, "utf-8")


def _fill(path: Path, rows: list[Row], again: bool) -> list[str]:
    """Rewrite these tasks' tests in their file, and return what could not be filled."""
    text, problems = path.read_text("utf-8"), []
    entries = tomllib.loads(text)
    for row in rows:
        entry = entries[row["id"]]
        try:
            task = read_task(row | {"tolerance": entry.get("tolerance")}, "", REWARD)
            cases = read_cases(task["tests"])
            blanks = {x.expected: "..." for x in cases if x.expected and (again or x.is_unfilled)}
            if not blanks:
                continue
            tests = filled_tests(task | {"tests": replaced(task["tests"], blanks)}, REWARD)
        except (TypeError, ValueError) as error:
            problems.append(f"{row['id']}: {error}")
            continue
        # The loader adds the first line, and three quotes in a row would end the file's string.
        tests = tests.partition("\n")[2].replace("'''", "''\\x27")
        start = re.search(rf"^\[{re.escape(row['id'])}\]$", text, re.M)
        at = text.index(entry["tests"], text.index("\ntests = ", start.end() if start else 0))
        text = text[:at] + tests + text[at + len(entry["tests"]) :]
    if text != path.read_text("utf-8"):
        path.write_text(text, "utf-8")
    return problems


main()
