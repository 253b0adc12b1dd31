"""The TRL adapter under a real trainer: beside lure 0.1.0's, and with the reuse reward."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lure
import trl
from datasets import Dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from benchmarks.harness import (
    Result,
    best_seconds,
    read_answers,
    read_rows,
    row_fields,
    task_answers,
)
from lure_hf import create_reuse_reward, create_trl_reward
from lure_hf.parallel import stop_workers

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMPLETIONS, BATCH, GROUP = 512, 64, 8
# The chat template, whether the tags are special tokens, and the opener that the model writes.
SETUPS = {
    "tags in the text": ("qwen3", False, "<think>"),
    "the template opens reasoning": ("qwen3_5_think", False, ""),
    "tags as special tokens": ("qwen3", True, "<think>"),
}


def run(data: Path) -> list[Result]:
    traces = [row["reasoning"] for row in read_rows(data, "reasoning_traces")]
    answers = read_answers(data, "library_tasks", "chat_answers")
    spread = answers[:: max(1, len(answers) // COMPLETIONS)][:COMPLETIONS]
    texts = [f"{trace}</think>\n\n{answer}" for trace, answer in zip(cycle(traces), spread)]
    return [*(_compare(name, texts, *setup) for name, setup in SETUPS.items()), _reuse()]


def _reuse(completions: int = COMPLETIONS) -> Result:
    """Each timing has a process of its own, held to that many cores before anything starts."""
    cores, spawn = sorted(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")
    seconds = []
    for count in (1, 2):
        with ProcessPoolExecutor(1, spawn, os.sched_setaffinity, (0, cores[:count])) as process:
            seconds.append(process.submit(_reuse_seconds, completions).result())
    one, two = seconds
    return Result(
        f"TRL adapter with the reuse reward and no option set, warm, {completions} completions",
        f"{one / two:.2f}x: {two:.1f} s on two cores against {one:.1f} s on one",
    )


def _reuse_seconds(completions: int) -> float:
    """A group holds one task's two solutions. A comment makes each completion new to any cache."""
    tokenizer, reward = AutoTokenizer.from_pretrained(TOKENIZER), create_reuse_reward()
    rows = [row for row in task_answers(completions // GROUP) for _ in range(GROUP // 2)]
    columns = {name: [row[name] for row in rows] for name in row_fields(reward, rows[0])}
    adapter = create_trl_reward(reward)
    trainer = _trainer(adapter, tokenizer)
    calls = []
    for start in range(0, 3 * completions, completions):
        texts = [
            row["response"].removesuffix("```") + f"# {number}\n```{tokenizer.eos_token}"
            for number, row in enumerate(rows, start)
        ]
        calls.append(_call(trainer, tokenizer, tokenizer(texts)["input_ids"]))

    def score() -> None:
        if min(adapter(**calls.pop(), **columns)) < 0.5:
            raise RuntimeError("A task's own solution failed its tests.")

    (seconds,) = best_seconds(score, rounds=len(calls))
    stop_workers()
    return seconds


def _compare(name: str, texts: list[str], template: str, special: bool, opener: str) -> Result:
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZER, model_max_length=10**6)
    tokenizer.add_tokens(["<think>", "</think>"], special_tokens=special)
    templates = Path(trl.__file__).parent / "chat_templates"
    tokenizer.chat_template = (templates / f"{template}.jinja").read_text(encoding="utf-8")
    ids = tokenizer([opener + text + tokenizer.eos_token for text in texts])["input_ids"]
    ours, theirs = create_trl_reward(), lure.create_trl_reward(eos_token_id=tokenizer.eos_token_id)
    trainer = _trainer(ours, tokenizer)
    calls = [
        _call(trainer, tokenizer, ids[start : start + BATCH]) for start in range(0, len(ids), BATCH)
    ]

    def score(adapter: Callable[..., list[float]]) -> None:
        for call in calls:
            adapter(**call)

    def score_and_log_with_theirs() -> None:
        score(theirs)
        for call in calls:
            for completion in call["completions"]:
                their_reward.components(completion[0]["content"])

    their_reward = lure.create_library_reward()
    jobs = partial(score, ours), partial(score, theirs), score_and_log_with_theirs
    our_time, bare, logged = (seconds / len(ids) * 1e6 for seconds in best_seconds(*jobs))
    tokens = sum(map(len, ids)) / len(ids)
    return Result(
        f"TRL adapter with logging, {tokens:,.0f} tokens a completion, {name}",
        f"{logged / our_time:.1f}x: {our_time:,.0f} µs against {logged:,.0f} "
        f"({bare:,.0f} for its adapter alone)",
    )


def _trainer(reward: Any, tokenizer: Any) -> Any:
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes))
    with TemporaryDirectory() as folder:
        return trl.GRPOTrainer(
            model,
            reward_funcs=reward,
            args=trl.GRPOConfig(folder, use_cpu=True, bf16=False, report_to="none"),
            train_dataset=Dataset.from_dict({"prompt": [_prompt(0)]}),
            processing_class=tokenizer,
        )


def _call(trainer: Any, tokenizer: Any, ids: list[list[int]]) -> dict[str, Any]:
    """The arguments that the trainer passes to a reward for this batch."""
    texts = tokenizer.batch_decode(ids, skip_special_tokens=True)
    return {
        "prompts": [_prompt(row // GROUP) for row in range(len(ids))],
        "completions": [[{"role": "assistant", "content": text}] for text in texts],
        "completion_ids": ids,
        "trainer_state": trainer.state,
        "log_metric": trainer._log_metric,
        "log_extra": trainer._log_completion_extra,
    }


def _prompt(task: int) -> list[dict[str, str]]:
    return [{"role": "user", "content": f"Write Python code for task {task}."}]
