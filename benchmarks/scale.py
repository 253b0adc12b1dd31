"""Two workers beside one and beside lure 0.1.0, rows a second per core, and word-set Jaccard."""

import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path

import lure

from benchmarks.harness import Result, best_seconds, read_answers
from lure_hf import Reward, create_jaccard_reward, create_library_reward
from lure_hf.envs.jaccard import CodeJaccardVerifyWorker
from lure_hf.parallel import measure_samples, stop_workers

ROWS = 20_000


def run(data: Path) -> list[Result]:
    answers = read_answers(data)
    try:
        return [*_large_batch(answers), *_small_batches(answers), *_jaccard(answers)]
    finally:
        stop_workers()


def _score(reward: Reward, answers: Sequence[str], workers: int) -> list[float]:
    measurements = measure_samples(reward, list(map(reward.sample, answers)), workers)
    return list(map(reward.score, measurements))


def _large_batch(answers: list[str]) -> list[Result]:
    # Each repeat differs, as no figure may rest on text that has been seen.
    many = [f"{answer}\n# {row}" for row, answer in enumerate(islice(cycle(answers), ROWS))]
    scores: dict[int, list[float]] = {}

    def from_cold(workers: int) -> Callable[[], None]:
        def job() -> None:
            scores[workers] = _score(create_library_reward(), many, workers)
            stop_workers()

        return job

    peer, once = lure.create_library_reward(), many[: len(answers)]
    one, two, peer_once = best_seconds(
        from_cold(1), from_cold(2), lambda: list(map(peer, once)), rounds=3
    )
    if scores[1] != scores[2]:
        raise RuntimeError("Two workers gave other scores than one.")
    peer_seconds = peer_once * ROWS / len(once)
    work = f"Library reward, {ROWS:,} answers"
    return [
        Result(f"{work}, one core", f"{ROWS / one:,.0f} rows/s"),
        Result(f"{work}, two workers with their start and stop", f"{one / two:.2f}x one"),
        Result("The same, beside lure 0.1.0 on one core", f"{peer_seconds / two:.2f}x"),
    ]


def _small_batches(answers: list[str]) -> list[Result]:
    reward, results = create_library_reward(), []
    for size in (16, 256):
        batches = [answers[start : start + size] for start in range(0, len(answers), size)]

        def in_turn(workers: int, batches: list[list[str]] = batches) -> Callable[[], object]:
            return lambda: [_score(reward, batch, workers) for batch in batches]

        one, two = best_seconds(in_turn(1), in_turn(2), rounds=5)
        work = f"Library reward, a run of batches of {size}, two workers"
        results.append(Result(work, f"{one / two:.2f}x one"))
    return results


def _jaccard(answers: list[str]) -> list[Result]:
    truths = [*answers[1:], answers[0]]
    pairs = list(zip(answers, truths, strict=True))
    words = create_jaccard_reward()
    tokens = create_jaccard_reward(code_only=True, python_tokens=True)

    def two_sets(answer: str, truth: str) -> float:
        a, b = set(answer.split()), set(truth.split())
        return len(a & b) / len(a | b) if a or b else 0.0

    grouped = [(answer, truths[row // 8]) for row, answer in enumerate(answers)]
    plain, verify, reward, code, plain_grouped, reward_grouped = best_seconds(
        lambda: [two_sets(answer, truth) for answer, truth in pairs],
        lambda: CodeJaccardVerifyWorker().verify(answers, truths),
        lambda: [words(answer, ground_truth=truth) for answer, truth in pairs],
        lambda: [tokens(answer, ground_truth=truth) for answer, truth in pairs],
        lambda: [two_sets(answer, truth) for answer, truth in grouped],
        lambda: [words(answer, ground_truth=truth) for answer, truth in grouped],
        clock=time.process_time,
    )
    return [
        Result("Jaccard `verify`, beside the two-set expression", f"{plain / verify:.2f}x"),
        Result("Jaccard reward's call, beside the same", f"{plain / reward:.2f}x"),
        Result("The same, 8 answers to a ground truth", f"{plain_grouped / reward_grouped:.2f}x"),
        Result("Jaccard reward on words, one core", f"{len(pairs) / reward:,.0f} rows/s"),
        Result("Jaccard reward on code's tokens, one core", f"{len(pairs) / code:,.0f} rows/s"),
    ]
