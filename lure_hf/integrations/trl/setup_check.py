"""Finds what would spoil a training run, before it starts."""

from collections.abc import Iterator, Mapping
from copy import copy
from itertools import islice
from typing import Any

from lure_hf.errors import RowError
from lure_hf.integrations.trl.adapter import TrlReward
from lure_hf.integrations.trl.components import TrlComponent
from lure_hf.integrations.trl.old_releases import unsupported_trl
from lure_hf.integrations.trl.trainer import (
    column_names,
    is_trainer,
    reject_dropped_columns,
    trainer_datasets,
)
from lure_hf.parsing.reasoning import splitter
from lure_hf.rewards.base import Reward
from lure_hf.rows import field_paths, misnamed_columns
from lure_hf.tokens import CompletionReader

_STREAMED_ROWS = 10_000
_PROMPTS_READ = 200
_TOKENS_TO_REASON = 512
_TOKENS_FOR_CODE = 48  # A fence, an import and a short function.


def check_setup(
    reward: Any = None,
    tokenizer: Any = None,
    dataset: Any = None,
    *,
    trainer: Any = None,
    max_completion_length: int | None = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
) -> list[str]:
    """Print and return what would spoil a run. It generates nothing.

    Call it as `check_setup(trainer)`, or before loading a model as
    `check_setup(reward, tokenizer, dataset)`.

    Args:
        reward: A reward, or what `create_trl_reward` or `create_trl_components` returned.
        tokenizer: The model's tokenizer or processor.
        dataset: The prompts and their columns; a `DatasetDict` is checked split by split.
        trainer: Stands in for all the other arguments.
        max_completion_length: As in the trainer's config.
        chat_template_kwargs: As in the trainer's config.
    """
    if is_trainer(reward):
        trainer, reward = reward, None
    if is_trainer(trainer) and all(given is None for given in (reward, tokenizer, dataset)):
        datasets = trainer_datasets(trainer)
        functions = list(zip(trainer.reward_funcs, trainer.reward_weights.tolist(), strict=True))
        max_completion_length = max_completion_length or trainer.max_completion_length
    elif trainer is None and tokenizer is not None and dataset is not None:
        datasets = _splits(dataset)
        if not isinstance(reward, list | tuple):
            reward = [reward if isinstance(reward, TrlReward | TrlComponent) else TrlReward(reward)]
        functions = [(function, 1.0) for function in reward]
    else:
        raise TypeError(
            "Call check_setup(trainer) with a GRPOTrainer or RLOOTrainer, "
            "or check_setup(reward, tokenizer, dataset)."
        )
    if too_old := unsupported_trl():
        return _printed([too_old])
    found = _unfit_alone(functions)
    for adapter, weighted in _rewards_in(functions).items():
        try:
            reject_dropped_columns(trainer, weighted, adapter.renames)
        except ValueError as error:
            found.append(str(error))
        for name, split in datasets.items():
            where = f"In the {name} set: " if len(datasets) > 1 else ""
            found += [where + text for text in _row_problems(weighted, adapter.renames, split)]
        options = {**(adapter.chat_template_kwargs or {}), **(chat_template_kwargs or {})}
        as_given = TrlReward(weighted, tokenizer=tokenizer, chat_template_kwargs=options)
        reader = as_given.reader(trainer)
        found += _reasoning_problems(weighted, reader, datasets, max_completion_length)
    return _printed(list(dict.fromkeys(found)))


def _printed(problems: list[str]) -> list[str]:
    heading = f"{len(problems)} set-up problem{'s' * (len(problems) > 1)}:"
    print(heading if problems else "No set-up problems found.", *problems, sep="\n- ")
    return problems


def _splits(dataset: Any) -> dict[str, Any]:
    splits = dict(dataset) if isinstance(dataset, Mapping) else {"train": dataset}
    if not all(hasattr(split, "select_columns") for split in splits.values()):
        raise TypeError(
            f"dataset must be a Dataset, as the trainer takes, not {type(dataset).__name__}. "
            "Build one with datasets.Dataset.from_list(rows) or from_dict(columns)."
        )
    return splits


def _unfit_alone(functions: list[tuple[Any, float]]) -> list[str]:
    """The rewards' own warnings, if every function with a weight is unfit to train on alone."""
    adapters = [getattr(function, "adapter", function) for function, weight in functions if weight]
    warnings = [isinstance(x, TrlReward) and x.reward.summaries.unfit_alone for x in adapters]
    return list(map(str, warnings)) if all(warnings) else []


def _rewards_in(functions: list[tuple[Any, float]]) -> dict[TrlReward, Reward]:
    """Each adapter, and its reward with the weights that the run will really use."""
    rewards: dict[TrlReward, Reward] = {}
    for function, weight in functions:
        if isinstance(function, TrlReward):
            rewards[function] = function.reward
        elif isinstance(function, TrlComponent):
            adapter = function.adapter
            if adapter not in rewards:
                rewards[adapter] = copy(adapter.reward)
                rewards[adapter].weights = dict.fromkeys(adapter.reward.weights, 0.0)
            rewards[adapter].weights[function.component] = weight
    if not rewards:
        raise ValueError(
            "None of the reward functions comes from create_trl_reward. If you wrapped yours, "
            "call check_setup(reward, tokenizer, dataset)."
        )
    return rewards


def _reasoning_problems(
    reward: Reward, reader: CompletionReader, datasets: dict[str, Any], most_tokens: int | None
) -> Iterator[str]:
    """Whether the model will reason if it must, and has room for that and for its code."""
    prompts = [
        row["prompt"]
        for dataset in datasets.values()
        if "prompt" in column_names(dataset)
        for row in islice(dataset.select_columns(["prompt"]), _PROMPTS_READ)
    ]
    why_not = _why_no_reasoning(reader, reward, prompts)
    component = reward.summaries.needs_reasoning
    if why_not and reward.require_reasoning and (not component or reward.weights[component]):
        yield (
            f"The reward requires reasoning, but {why_not}, so {component or 'credit for it'} "
            "will not be earned. Pass require_reasoning=False to the reward."
        )
    needed = _TOKENS_FOR_CODE if why_not else _TOKENS_TO_REASON
    if most_tokens is not None and most_tokens < needed:
        yield (
            f"max_completion_length={most_tokens} is too short to "
            f"{'finish' if why_not else 'reason and then finish'} a code block. Completions "
            f"that are all cut off score alike and teach nothing. Allow at least {needed}."
        )


def _why_no_reasoning(reader: CompletionReader, reward: Reward, prompts: list[Any]) -> str | None:
    pairs = reward.reasoning_tags + reader.dialect.pairs
    lead_ins = [lead_in or "" for lead_in in reader.format.lead_ins(prompts)]
    splits = [splitter(pairs).split(lead_in) for lead_in in lead_ins]
    if any(split.still_open for split in splits):
        return None
    if splits and all(split.closed for split in splits):
        return "the chat template closes the reasoning before the model writes"
    mentions = f"{reader.format.source} {prompts}".lower()
    if reader.dialect.pairs or any(opener.lower() in mentions for opener, _ in pairs):
        return None
    return "neither the chat template nor the prompts have a reasoning tag"


def _row_problems(reward: Reward, renames: Mapping[str, str], dataset: Any) -> Iterator[str]:
    columns = column_names(dataset)
    if not {"prompt", "environment"} & set(columns):
        yield f"TRL needs a column named 'prompt'. The columns are: {', '.join(columns) or 'none'}."
    try:
        paths = field_paths(reward, columns, renames)
    except ValueError as error:
        yield str(error)
        return
    read = list(dict.fromkeys(path.column for path in paths.values()))
    for name, column in misnamed_columns(reward, columns, paths, read):
        yield (
            f"The column {column!r} is not read. If it holds {name}, rename it or pass "
            f"columns={{{name!r}: {column!r}}} to create_trl_reward."
        )
    samples, failures = [], []
    # Only the fields' columns are loaded, and only the start of a stream.
    rows: Any = dataset.select_columns(read) if read else [{}]
    for row, cells in enumerate(rows if hasattr(rows, "__len__") else rows.take(_STREAMED_ROWS)):
        try:
            fields = {name: path.read([cells[path.column]])[0] for name, path in paths.items()}
            samples.append(reward.sample("", None, fields))
        except (TypeError, ValueError) as error:
            failures.append(str(RowError(row, error)))
    if failures:
        more = f" {len(failures) - 1:,} more of the rows would raise too." * (len(failures) > 1)
        yield failures[0] + more
    if samples:
        yield from reward.setup_problems(samples)
