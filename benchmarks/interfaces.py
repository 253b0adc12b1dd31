"""What the evaluate metric and `map` cost on top of the direct call.

The overhead is an interface's CPU time, less the direct call's, less what the same library takes
to run a function that does nothing. It is given as a share of the direct call's time.
Rewards that run code work in other processes, so they are timed by the clock on the wall.
"""

import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import datasets
import evaluate

import lure_hf
from benchmarks.harness import (
    Result,
    best_seconds,
    call_directly,
    read_answers,
    row_fields,
    sandbox_loads,
)

LARGE = 15_000


class Idle(evaluate.Metric):  # type: ignore[misc]
    def _info(self) -> Any:
        features = datasets.Features({"predictions": datasets.Value("string")})
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, predictions: list[str]) -> dict[str, float]:
        return {}


def idle_batch(batch: Any) -> dict[str, list[float]]:
    return {"idle": [0.0] * len(batch["response"])}


def idle_row(row: Any) -> dict[str, float]:
    return {"idle": 0.0}


def run(data: Path) -> list[Result]:
    datasets.disable_progress_bars()
    answers = read_answers(data)
    with TemporaryDirectory() as folder:
        return [
            *compare(answers[::30], folder, rounds=10),
            *compare(answers[::2], folder, rounds=3, row_by_row=True),
            *compare(list(islice(cycle(answers), LARGE)), folder, rounds=2),
            *(compare_in_sandbox(*load, folder) for load in sandbox_loads(data)),
        ]


def compare(
    responses: list[str], folder: str, rounds: int, row_by_row: bool = False
) -> list[Result]:
    reward = lure_hf.create_library_reward()
    reward(responses[0])  # Loads the index.
    ours, idle = evaluate.load("lure", cache_dir=folder), Idle(cache_dir=folder)
    dataset = datasets.Dataset.from_dict({"response": responses})
    pairs = {
        "evaluate": (
            lambda: ours.compute(predictions=responses),
            lambda: idle.compute(predictions=responses),
        ),
        "batched `map`": (
            lambda: dataset.map(lure_hf.annotate, batched=True),
            lambda: dataset.map(idle_batch, batched=True),
        ),
    }
    if row_by_row:
        pairs["`map` row by row"] = (
            lambda: dataset.map(lure_hf.annotate),
            lambda: dataset.map(idle_row),
        )
    direct, *seconds = best_seconds(
        lambda: [reward(response) for response in responses],
        *(job for pair in pairs.values() for job in pair),
        rounds=rounds,
        clock=time.process_time,
    )
    micro = 1e6 / len(responses)
    return [
        Result(
            f"{name}, {len(responses):,} rows",
            f"{(total - library - direct) / direct:+.1%} ({total * micro:.0f} µs a row; direct "
            f"{direct * micro:.0f} µs, idle {library * micro:.0f} µs)",
        )
        for name, total, library in zip(pairs, seconds[::2], seconds[1::2], strict=True)
    ]


def compare_in_sandbox(
    name: str, reward: lure_hf.Reward, rows: list[dict[str, Any]], folder: str
) -> Result:
    dataset = datasets.Dataset.from_list(rows)
    inputs = {field: [row[field] for row in rows] for field in row_fields(reward, rows[0])}
    metric = evaluate.load("lure", reward=reward, cache_dir=folder)
    # The first round starts the sandbox's servers, so the second is the one that counts.
    seconds = best_seconds(
        lambda: call_directly(reward, rows),
        lambda: metric.compute(predictions=[row["response"] for row in rows], **inputs),
        lambda: dataset.map(lure_hf.create_annotator(reward), batched=True),
        rounds=2,
    )
    direct, computed, mapped = (total / len(rows) * 1000 for total in seconds)
    return Result(
        f"The {name} reward, warm, {len(rows):,} rows",
        f"direct {direct:.1f} ms a row; evaluate {computed:.1f}; batched `map` {mapped:.1f}",
    )
