"""The index of real libraries: what it costs to ship and load, and how often it is right."""

import csv
import json
import subprocess
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Result, best_seconds
from lure_hf.libraries import is_real_library, is_stdlib
from lure_hf.libraries.tables import DATA

NAMES = Path(__file__).parents[1] / "tests" / "libraries" / "names"
KINDS = {
    "real": "real libraries accepted",
    "invented": "invented names rejected",
    "generic": "generic module names rejected",
    "words": "ordinary words rejected",
}

# Reads every table. Tracing memory slows the load, so a run measures one or the other.
_LOAD = """
import sys, time, tracemalloc
from lure_hf.libraries import always_importable, library_list
if sys.argv[1] == "bytes":
    tracemalloc.start()
started = time.perf_counter()
library_list(("sklearn", "pillow")), always_importable("json")
print(tracemalloc.get_traced_memory()[1] or time.perf_counter() - started)
"""


def _load_cost(unit: str) -> float:
    cost: float = json.loads(subprocess.check_output([sys.executable, "-c", _LOAD, unit]))
    return cost


def _costs() -> Iterator[Result]:
    zipped = sum(len(zlib.compress(path.read_bytes())) for path in DATA.glob("*.tsv"))
    yield Result("Index: size in the wheel", f"{zipped / 1e6:.1f} MB")
    seconds = min(_load_cost("seconds") for _ in range(5))
    yield Result("Index: time to load", f"{seconds * 1e3:.1f} ms")
    yield Result("Index: memory to load", f"{_load_cost('bytes') / 1e6:.1f} MB")
    # More names than the cache of verdicts holds, so that each one is searched for.
    names = [f"{chr(97 + number % 26)}lib{number}" for number in range(50_000)]
    (seconds,) = best_seconds(lambda: [is_real_library(name, "published") for name in names])
    yield Result("Index: looking up a new name", f"{seconds / len(names) * 1e6:.1f} µs")


def _accuracy(work: str, names: list[str], real: bool) -> Result:
    names = [name for name in names if not is_stdlib(name)]
    right = sum(is_real_library(name, "published") == real for name in names)
    return Result(f"Index: {work}", f"{right} of {len(names)}, {right / len(names):.1%}")


def run(data: Path) -> list[Result]:
    results = list(_costs())
    with (data / "import_names.tsv").open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    for real, work in ((True, "libraries accepted"), (False, "other names rejected")):
        names = [row["name"] for row in rows if (row["label"] == "library") == real]
        results.append(_accuracy(f"{work}, of imports in model answers", names, real))
    for folder, label in (("held_out", "held out"), ("tuning", "tuned on")):
        for path in sorted((NAMES / folder).glob("*.txt")):
            work = KINDS[path.stem]
            names = path.read_text(encoding="ascii").split()
            results.append(_accuracy(f"{work}, {label}", names, path.stem == "real"))
    files = NAMES.glob("*/invented.txt")
    invented = [name for path in files for name in path.read_text(encoding="ascii").split()]
    results.append(_accuracy("invented names rejected, both lists", invented, False))
    return results
