"""The TRL adapter, logging to a real trainer, beside lure 0.1.0's, on long completions."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lure
import trl
from datasets import Dataset
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from benchmarks.harness import Result, best_seconds, read_answers, read_rows
from lure_hf import create_trl_reward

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
    return [_compare(name, texts, *setup) for name, setup in SETUPS.items()]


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
        "3.5x lure's adapter plus `components`",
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
