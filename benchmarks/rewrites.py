"""The rewrite reward: its speed, and which chat models rewrite what."""

import tempfile
import time
from collections import Counter, defaultdict
from difflib import unified_diff
from pathlib import Path

import networkx
import psutil

from benchmarks.harness import ANSWER_FILES, Result, read_answers, read_rows
from lure_hf import create_rewrite_reward


def run(data: Path) -> list[Result]:
    reward = create_rewrite_reward()

    def defines_function(response: str) -> bool:
        return any("def " in block.code for block in reward.read(reward.sample(response)).blocks)

    answers = list(filter(defines_function, read_answers(data, *ANSWER_FILES)))
    for first_line in ("", "import numpy; numpy"):  # Starts the sandbox's servers.
        reward(f"def f(x):\n    {first_line}\n    while x: x -= 1")
    cpu, wall = _cpu_seconds(), time.perf_counter()
    hits = sum(reward(answer) < 0 for answer in answers)
    cpu, wall = _cpu_seconds() - cpu, time.perf_counter() - wall
    each = f"{1000 * wall / len(answers):.1f} ms ({1000 * cpu / len(answers):.1f} ms of CPU)"
    results = [
        Result(f"Finding rewrites, each of {len(answers):,} answers with a function", each),
        Result("Of those, answers with a rewrite", str(hits)),
    ]
    by_model = defaultdict(list)
    for row in read_rows(data, "chat_answers"):
        if defines_function(row["response"]):
            measured = reward.measure(reward.sample(row["response"]))
            by_model[row["model"]].append(measured.names["rewritten"])
    for model, rows in by_model.items():
        counts = Counter(name for names in rows for name in names)
        names = ", ".join(f"{name} {count}" for name, count in counts.most_common())
        results.append(Result(model, f"{sum(map(bool, rows))} of {len(rows)}: {names}"))
    return results + _patch_times()


def _patch_times() -> list[Result]:
    """The project is 50,000 lines of networkx. A patch adds three functions to each file."""
    text = (Path(__file__).with_name("data") / "docstring_answers.txt").read_text("utf-8")
    functions = [each.partition("\n")[2] for each in text.split("=== ")[1:]]
    sources: dict[str, list[str]] = {}
    results = []
    for path in sorted(Path(networkx.__file__).parent.rglob("[a-z]*.py")):
        if "tests" not in path.parts and sum(map(len, sources.values())) < 50_000:
            sources[f"m{len(sources)}.py"] = path.read_text("utf-8").splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as folder:
        for name, lines in sources.items():
            Path(folder, name).write_text("".join(lines), "utf-8")
        for count in (2, 20):
            patch = ""
            for at, (name, lines) in enumerate(list(sources.items())[:count]):
                added = "".join(functions[3 * at : 3 * at + 3]).splitlines(keepends=True)
                patch += "".join(unified_diff(lines, lines + added, f"a/{name}", f"b/{name}"))
            cpu, wall = _cpu_seconds(), time.perf_counter()
            create_rewrite_reward(repository=folder)(patch)
            cpu, wall = _cpu_seconds() - cpu, time.perf_counter() - wall
            title = f"A patch of {patch.count(chr(10))} lines in {count} files, with its repository"
            results.append(Result(title, f"{wall:.2f} s ({cpu:.2f} s of CPU)"))
    return results


def _cpu_seconds() -> float:
    """Of this process and the sandbox's, with those that have ended."""
    ours = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (ours, *ours.children(recursive=True)))
