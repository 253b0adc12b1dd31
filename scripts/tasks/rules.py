"""What our own tasks must satisfy beyond being sound: each alone, and as a set."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from lure_hf import create_reuse_reward
from lure_hf.analysis import imported_roots
from lure_hf.authoring.cases import read_cases
from lure_hf.authoring.checking import judge_each
from lure_hf.authoring.repeats import Jobs
from lure_hf.authoring.soundness import sample_of
from lure_hf.libraries import is_stdlib
from lure_hf.parsing.syntax import parse

Row = dict[str, Any]

REWARD = create_reuse_reward()
_FEWEST_BY_HAND = 14
_MOST_WORDS = 110


def task_problems(rows: Sequence[Row]) -> list[str]:
    problems = []
    for row, verdict in zip(rows, judge_each(rows, REWARD), strict=True):
        found = [verdict.error] if verdict.error else _code_problems(row, verdict.task)
        problems += [f"{row['id']}: {problem}" for problem in (*_wording_problems(row), *found)]
    return problems


def _wording_problems(row: Row) -> Iterator[str]:
    prompt = row["prompt"][0]["content"]
    if not row["id"].startswith(row["domain"] + "-"):
        yield "its id does not start with its domain"
    if row["difficulty"] not in ("easy", "medium", "hard"):
        yield "its difficulty is not easy, medium or hard"
    if not prompt.startswith(f"Write a Python function `{row['entry_point']}("):
        yield "the prompt does not start with: Write a Python function `name(...)`"
    if len(prompt.split()) > _MOST_WORDS:
        yield f"the prompt has {len(prompt.split())} words; the most is {_MOST_WORDS}"
    if named := re.search(r"\b(librar(y|ies)|numpy|pandas|scipy)\b", prompt, re.I):
        yield f"the prompt says {named[0]!r}"


def _code_problems(row: Row, filled: Row) -> Iterator[str]:
    if filled["tests"] != row["tests"]:
        yield "some tests have no expected value yet; run fill"
    cases = read_cases(filled["tests"])
    pairs = [(ast.unparse(x.call), ast.unparse(x.expected)) for x in cases if x.call and x.expected]
    if len(dict(pairs)) < max(8, len(pairs)):
        yield "it has fewer than 8 tests, or one twice"
    elif max(Counter(dict(pairs).values()).values()) > 0.6 * len(pairs):
        yield "one constant passes more than 60% of its tests"
    if not (libraries := row["appropriate_libraries"]):
        return
    sample = sample_of(filled, REWARD)
    counts = REWARD.row_solutions(sample)
    if counts.by_hand < max(3 * counts.operations, _FEWEST_BY_HAND):
        yield (
            f"solution has {counts.operations} operations and by_hand {counts.by_hand}; "
            f"by_hand needs three times as many, and at least {_FEWEST_BY_HAND}"
        )
    # A solution may only call the methods of an object that the tests make.
    imported = imported_roots(ast.parse(f"{row['solution']}\n{row['setup']}\n{row['tests']}"))
    if libraries[0] not in imported:
        yield f"solution does not use {libraries[0]}, which is listed first"
    if absent := [x for x in libraries if not (is_stdlib(x) or REWARD.sandbox.is_installed(x))]:
        yield f"these are not installed: {', '.join(absent)}"


def set_problems(rows: Sequence[Row]) -> Iterator[str]:
    """The rules for the whole set. They only read the tasks, so they are quick."""
    library_tasks = [row for row in rows if row["appropriate_libraries"]]
    test = [row for row in rows if row["split"] == "test"]
    listed = Counter(name for row in rows for name in row["appropriate_libraries"])
    first = Counter(row["appropriate_libraries"][0] for row in library_tasks)
    trained = {x for row in rows if row["split"] == "train" for x in row["appropriate_libraries"]}
    held_out = sum(
        trained.isdisjoint(row["appropriate_libraries"])
        for row in library_tasks
        if row["split"] == "test"
    )
    standard = sum(count for name, count in first.items() if is_stdlib(name))
    # Each is a count, what it is a share of, and the least and the most that the share may be.
    shares = {
        "controls": (len(rows) - len(library_tasks), len(rows), 0.15, 0.4),
        "test tasks": (len(test), len(rows), 0.22, 0.36),
        "test tasks whose libraries training never lists": (held_out, len(test), 0.2, 1),
        "standard-library tasks": (standard, len(rows), 0.12, 0.3),
        **{f"tasks that list {name}": (n, len(rows), 0, 0.15) for name, n in listed.items()},
    }
    for what, (count, whole, least, most) in shares.items():
        if not least * whole <= count <= most * whole:
            yield f"There are {count} {what}; there should be {least:.0%} to {most:.0%} of {whole}."
    if sum(not is_stdlib(name) for name in first) < 40:
        yield "Fewer than 40 third-party libraries are listed first."
    for column in ("id", "entry_point"):
        for value, count in Counter(row[column] for row in rows).items():
            if count > 1:
                yield f"{count} tasks have the {column} {value}."
    jobs = Jobs()
    for row in rows:
        if not isinstance(parse(row["solution"] + row["by_hand"]), str) and (
            error := jobs.admit(row)
        ):
            yield f"{row['id']}: {error}"
