"""Checks the reuse tasks, fills in their expected values, or prints their counts of operations."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lure_hf.errors import unknown_name
from lure_hf.tasks.loading import FILES, read_file
from scripts.tasks.check import REWARD, sample_of, set_problems, task_problems
from scripts.tasks.fill import fill


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.tasks", description=__doc__)
    parser.add_argument("command", choices=["check", "fill", "counts"])
    parser.add_argument("files", nargs="*", type=Path, help="by default, all")
    parser.add_argument("--again", action="store_true", help="fill: recompute every value")
    parser.add_argument("--only", nargs="+", metavar="ID", help="check, counts: only these tasks")
    chosen = parser.parse_intermixed_args()
    files = chosen.files or FILES
    if chosen.command == "fill":
        for path in files:
            fill(path, chosen.again)
        return
    rows = [row for path in files for row in read_file(path)]
    ids = [row["id"] for row in rows]
    for name in set(chosen.only or ()).difference(ids):
        parser.error(unknown_name("task", name, ids))
    rows = [row for row in rows if row["id"] in (chosen.only or ids)]
    if chosen.command == "counts":
        for row in rows:
            if row["appropriate_libraries"]:
                solutions = REWARD.row_solutions(sample_of(row))
                print(f"{solutions.operations:3} {solutions.by_hand:4}  {row['id']}")
        return
    with ThreadPoolExecutor(2) as threads:
        found = zip(rows, threads.map(task_problems, rows), strict=True)
        problems = [f"{row['id']}: {problem}" for row, each in found for problem in each]
    problems += set_problems([row for path in FILES for row in read_file(path)])
    print(*problems, f"{len(rows)} tasks checked, {len(problems)} problems.", sep="\n")
    sys.exit(bool(problems))


main()
