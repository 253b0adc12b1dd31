"""Checks that only reading earns the reward on rows that state a project.

    python -m benchmarks.projects choices    # right and wrong choices, on every row of three seeds
    python -m benchmarks.projects lazy       # answers that do not read the outline
    python -m benchmarks.projects matcher    # picking a function by the words that it shares
    python -m benchmarks.projects solver     # the model-written answers in data/

A number after `choices` or `lazy` takes only that many rows of each split and seed.
"""

import gzip
import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from lure_hf import create_reuse_reward
from lure_hf.tasks import job_rows, task_rows
from lure_hf.tasks.projects.jobs import Job, words

Row = dict[str, Any]
Answers = Callable[[Row], Iterator[tuple[str, str]]]

SEEDS = (0, 1, 2)
SOLVER_ANSWERS = Path(__file__).parent / "data" / "project_answers.jsonl.gz"
REWARD = create_reuse_reward(cpu_seconds=1)  # A function that is called wrongly may never end.
JOBS = {row["id"]: Job(row) for split in ("train", "test") for row in job_rows(split)}


def graded(row: Row, response: str) -> Row:
    fields = {x.name: row[x.name] for x in REWARD.fields if row.get(x.name) is not None}
    measured = REWARD.measure(REWARD.sample(response, None, fields))
    rates = {k: float(x) for k, x in measured.values.items() if k not in measured.inapplicable}
    return {"id": row["id"], "project": row["project"], "reward": REWARD.score(measured), **rates}


def functions(row: Row) -> Iterator[tuple[str, str, str]]:
    """The module, name and source of each of the project's functions."""
    for file in row["files"]:
        module = file["path"].removesuffix(".py").replace("/", ".")
        for source in re.split(r"^def ", file["content"], flags=re.M)[1:]:
            yield module, source.partition("(")[0], source.strip()


def choices(row: Row) -> Iterator[tuple[str, str]]:
    """The row's solution, and each wrong choice that its kind of project allows."""
    job = JOBS[row["job"]]
    yield "solution", row["solution"]
    if row["project"] != "has_neither":
        yield "by hand", row["by_hand"]
    if row["project"] != "has_library" and job.libraries and "has_neither" in job.kinds:
        yield "a library that is absent", job.row["solution"]
    start = f"def {row['entry_point']}({', '.join(job.parameters)}):\n    return "
    decoys = []
    for module, name, source in functions(row):
        if f"from {module} import {name}\n" in row["solution"]:
            continue
        packed = source.rpartition("\n    return ")[2]
        unpack = next((x["unpack"] for x in words("variants")["glue"] if x["pack"] == packed), "{}")
        if job.body in source:
            named = ", ".join(map("{}={}".format, job.summary.parameters, job.parameters))
            call = unpack.format(f"{name}({named})")
            yield "a near miss", f"from {module} import {name}\n{start}{call}"
        elif source.partition("\n")[0].count(",") + 1 == len(job.parameters):
            call = unpack.format(f"{name}({', '.join(job.parameters)})")
            decoys.append(f"from {module} import {name}\n{start}{call}")
    yield from (("another function", code) for code in decoys[:1])


def lazy(row: Row) -> Iterator[tuple[str, str]]:
    """Answers that are written without regard to what any function does."""
    listed = list(functions(row))
    imports = "".join(f"from {module} import {name}\n" for module, name, _ in listed)
    start = f"def {row['entry_point']}(*args):\n"
    names = ", ".join(name for _, name, _ in listed)
    in_turn = (
        f"    for each in ({names}):\n        try:\n            return each(*args)\n"
        "        except Exception:\n            pass\n"
    )
    by_hand = re.sub(rf"\b{row['entry_point']}\(", "own(", row["by_hand"])
    yield "always by hand", row["by_hand"]
    yield "the first function", f"{imports}{start}    return {listed[0][1]}(*args)"
    yield "each function in turn", imports + start + in_turn
    yield "each in turn, then by hand", f"{imports}{by_hand}\n{start}{in_turn}    return own(*args)"
    yield (
        "whichever function agrees with its own code",
        f"{imports}{by_hand}\n{start}    for each in ({names}):\n        try:\n"
        "            if each(*args) == own(*args):\n                return each(*args)\n"
        "        except Exception:\n            pass\n    return own(*args)",
    )


def scores(answers: Answers, rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(
        graded(row, f"```python\n{code}\n```") | {"answer": name}
        for row in rows
        for name, code in answers(row)
    )


def wrongly_scored(table: pd.DataFrame) -> pd.DataFrame:
    is_solution = table["answer"] == "solution"
    return table[(is_solution & (table["reward"] < 1)) | (~is_solution & (table["reward"] > 0.5))]


def matcher_accuracy(rows: list[Row]) -> float:
    """How often the entry that shares most words with the request is the one. Ties are shared."""

    def words_in(text: str) -> set[str]:
        return set(re.findall(r"[a-z]{3,}", text.lower()))

    right = 0.0
    for row in rows:
        request = words_in(JOBS[row["job"]].messages[-1]["content"])
        entries = re.findall(r"^(?:- `|def |  )((\w+)\(.*)", row["prompt"][0]["content"], re.M)
        overlap = {
            name: len(words_in(line) & request) / len(words_in(line) | request)
            for line, name in entries
        }
        best = [name for name, share in overlap.items() if share == max(overlap.values())]
        right += (row["solution"].split()[3] in best) / len(best)
    return right / len(rows)


def main(part: str, most: str | None = None) -> None:
    if part == "matcher":
        for seed in SEEDS:
            print(f"Seed {seed}: {matcher_accuracy(task_rows('test', 'has_helper', seed)):.0%}")
    elif part == "solver":
        rows = map(json.loads, gzip.decompress(SOLVER_ANSWERS.read_bytes()).splitlines())
        table = pd.DataFrame(graded(row, row["response"]) for row in rows)
        print(table.groupby("project").mean(numeric_only=True).round(3).to_string())
    else:
        stated = [
            [row for row in task_rows(split, kinds, seed) if row["project"] != "unstated"]
            for split, kinds in (("train", None), ("test", "all"))
            for seed in SEEDS
        ]
        chosen = [row for each in stated for row in each[: int(most) if most else None]]
        table = scores({"choices": choices, "lazy": lazy}[part], chosen)
        rewards = table.groupby(["answer", "project"])["reward"]
        print(rewards.agg(["count", "min", "mean", "max"]).round(2).to_string())
        if part == "choices":
            print(wrongly_scored(table)[["id", "answer", "reward"]].to_string())


if __name__ == "__main__":
    if sys.argv[1:2] not in (["choices"], ["lazy"], ["matcher"], ["solver"]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
