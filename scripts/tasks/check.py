"""What every reuse task, and the set as a whole, must satisfy."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from lure_hf import create_reuse_reward
from lure_hf.libraries import is_stdlib
from lure_hf.sample import Sample
from lure_hf.sandbox import Limits, Sandbox, read_suite
from scripts.tasks.mutants import mutants

Row = dict[str, Any]

REWARD = create_reuse_reward()
_MUTANTS = 12
_SURVIVORS_ALLOWED = 2  # Some changes make no difference to any result.
_FEWEST_BY_HAND = 14
_MOST_WORDS = 110
# Many mutants never finish, and the tasks' own tests take far less than this.
_IMPATIENT = Sandbox(Limits(cpu_seconds=0.25))


def sample_of(row: Row, code: str = "") -> Sample:
    fields = {field.name: row[field.name] for field in REWARD.fields if field.name in row}
    return REWARD.sample(f"```python\n{code}\n```", None, fields)


def task_problems(row: Row) -> list[str]:
    try:
        return [*_wording_problems(row), *_code_problems(row)]
    except (ValueError, TypeError, SyntaxError) as error:
        return [str(error)]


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
    # Many modules are named by an ordinary word, such as `calendar`, which a prompt may need.
    listed = "|".join(row["appropriate_libraries"]) or "numpy"
    if named := re.search(rf"`({listed})[`.]|\b(librar(y|ies)|numpy|pandas|scipy)\b", prompt, re.I):
        yield f"the prompt says {named[0]!r}"


def _code_problems(row: Row) -> Iterator[str]:
    header, *tests = row["tests"].strip().split("\n")
    calls: list[Any] = [ast.parse(test).body[0] for test in tests]
    if not all(isinstance(call, ast.Assert) for call in calls):
        yield "some tests have no expected value yet"
        return
    if len({ast.unparse(call.test.args[0]) for call in calls}) < max(8, len(calls)):
        yield "it has fewer than 8 tests, or one twice"
    if max(Counter(ast.unparse(call.test.args[1]) for call in calls).values()) > 0.6 * len(calls):
        yield "one constant passes most of its tests"
    libraries = row["appropriate_libraries"]
    rewards = {"solution": 1.0, "by_hand": 0.5} if libraries else {"solution": 1.0}
    for name, right in rewards.items():
        measured = REWARD.measure(sample_of(row, row[name]))
        if REWARD.score(measured) != right:
            yield f"{name} scores {REWARD.score(measured):g}, not {right:g}. {measured.feedback}"
            return
    if libraries:
        solutions = REWARD.row_solutions(sample_of(row))
        if solutions.by_hand < max(3 * solutions.operations, _FEWEST_BY_HAND):
            yield (
                f"solution has {solutions.operations} operations and by_hand {solutions.by_hand}; "
                f"by_hand needs three times as many, and at least {_FEWEST_BY_HAND}"
            )
        if not any(
            name.startswith(libraries[0] + ".") for name in solutions.used
        ) and not re.search(rf"^\s*(import|from) {libraries[0]}\b", row["solution"], re.M):
            yield f"solution does not use {libraries[0]}, which is listed first"
        if absent := [x for x in libraries if not (is_stdlib(x) or _IMPATIENT.is_installed(x))]:
            yield f"these are not installed: {', '.join(absent)}"
    # As one test, so that a mutant stops at its first failure.
    joined = " and ".join(test.removeprefix("assert ") for test in tests)
    suite = read_suite(f"{header}\nassert {joined}", row["entry_point"], row["setup"])
    if not _IMPATIENT.run(row["by_hand"], suite).all_passed:
        yield "by_hand is too slow on its tests"
    changed = list(mutants(row["by_hand"], _MUTANTS))
    survivors = [change for code, change in changed if _IMPATIENT.run(code, suite).all_passed]
    if len(survivors) > min(_SURVIVORS_ALLOWED, len(changed) // 4):
        yield "these changes pass its tests:\n    " + "\n    ".join(survivors)


def set_problems(rows: Sequence[Row]) -> Iterator[str]:
    """The rules for the whole set."""
    library_tasks = [row for row in rows if row["appropriate_libraries"]]
    test = [row for row in rows if row["split"] == "test"]
    listed = Counter(name for row in rows for name in row["appropriate_libraries"])
    first = Counter(row["appropriate_libraries"][0] for row in library_tasks)
    trained = {x for row in rows if row["split"] == "train" for x in row["appropriate_libraries"]}
    held_out = [
        row
        for row in test
        if row["appropriate_libraries"] and trained.isdisjoint(row["appropriate_libraries"])
    ]
    standard = sum(count for name, count in first.items() if is_stdlib(name))
    shares = {
        "library tasks": (len(library_tasks), 320, len(rows)),
        "controls": (len(rows) - len(library_tasks), 80, len(rows)),
        "test tasks": (len(test), 110, 130),
        "test tasks whose libraries training never lists": (
            len(held_out),
            len(test) / 4,
            len(test),
        ),
        "third-party libraries": (sum(not is_stdlib(name) for name in first), 40, len(first)),
        "standard-library tasks": (standard, 0.15 * len(rows), 0.25 * len(rows)),
        **{f"tasks that list {name}": (n, 0, 0.15 * len(rows)) for name, n in listed.items()},
    }
    for what, (count, least, most) in shares.items():
        if not least <= count <= most:
            yield f"There are {count} {what}; there should be {least:g} to {most:g}."
    for column in ("id", "entry_point"):
        for value, count in Counter(row[column] for row in rows).items():
            if count > 1:
                yield f"{count} tasks have the {column} {value}."
    jobs: dict[frozenset[object], list[Row]] = {}
    for row in library_tasks:
        nodes = ast.walk(ast.parse(row["solution"]))
        operators = {type(node) for node in nodes if isinstance(node, ast.operator)}
        jobs.setdefault(REWARD.row_solutions(sample_of(row)).used | operators, []).append(row)
    for same in jobs.values():
        if len({row["split"] for row in same}) > 1:
            yield f"These make the same calls in both splits: {', '.join(x['id'] for x in same)}."
