"""Finds what would spoil a training run, before it starts."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from lure_hf.errors import in_row
from lure_hf.integrations.trl.adapter import TrlReward, create_trl_reward
from lure_hf.integrations.trl.columns import column_names, reject_dropped_columns, trainer_datasets
from lure_hf.integrations.trl.components import TrlComponent
from lure_hf.integrations.trl.reader import TokenOptions, completion_reader
from lure_hf.integrations.trl.trainer import is_trainer, unsupported_trl
from lure_hf.parsing.reasoning import splitter
from lure_hf.rewards.base import Reward
from lure_hf.rows import field_columns, misnamed_columns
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
        trainer: Supplies whatever is not given.
        max_completion_length: As in the trainer's config.
        chat_template_kwargs: As in the trainer's config.
    """
    given = [reward, tokenizer, dataset]
    trainer = next((value for value in (trainer, *given) if is_trainer(value)), trainer)
    reward, tokenizer, dataset = (None if value is trainer else value for value in given)
    if not is_trainer(trainer) and (trainer is not None or tokenizer is None or dataset is None):
        raise TypeError(
            "Call check_setup(trainer) with a GRPOTrainer or RLOOTrainer, "
            "or check_setup(reward, tokenizer, dataset)."
        )
    if too_old := unsupported_trl():
        return _printed([too_old])
    if max_completion_length is None:
        max_completion_length = getattr(trainer, "max_completion_length", None)
    tokens = TokenOptions.checked(None, tokenizer, chat_template_kwargs)
    datasets = trainer_datasets(trainer) if dataset is None else _splits(dataset)
    setup = _Setup(trainer, tokens, datasets, max_completion_length)
    functions = _weighted_functions(reward, trainer)
    rewards = _rewards_in(functions)
    found = [text for adapter in rewards for text in setup.problems(adapter, rewards[adapter])]
    return _printed(list(dict.fromkeys([*_unfit_alone(functions, trainer), *found])))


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


def _weighted_functions(given: Any, trainer: Any) -> list[tuple[Any, float]]:
    """The reward functions to check, each with its weight in the run."""
    if given is None and trainer is not None:
        return list(zip(trainer.reward_funcs, trainer.reward_weights.tolist(), strict=True))
    if isinstance(given, list | tuple):
        return [(function, 1.0) for function in given]
    is_adapted = isinstance(given, TrlReward | TrlComponent)
    return [(given if is_adapted else create_trl_reward(given), 1.0)]


def _unfit_alone(functions: list[tuple[Any, float]], trainer: Any) -> list[str]:
    """The rewards' own warnings, if every function that counts is unfit to train on alone."""
    counted = [getattr(function, "adapter", function) for function, weight in functions if weight]
    if trainer is not None and sum(map(bool, trainer.reward_weights.tolist())) > len(counted):
        return []  # The trainer has more rewards than those that were named.
    warnings = [x.reward.summaries.unfit_alone for x in counted if isinstance(x, TrlReward)]
    given = [warning for warning in warnings if warning]
    return given if len(given) == len(counted) else []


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
            "name it: check_setup(reward, trainer=trainer)."
        )
    return rewards


@dataclass
class _Setup:
    trainer: Any
    tokens: TokenOptions
    datasets: dict[str, Any]
    max_completion_length: int | None

    def problems(self, adapter: TrlReward, reward: Reward) -> Iterator[str]:
        if self.trainer is not None:
            try:
                reject_dropped_columns(self.trainer, reward, adapter.renames)
            except ValueError as error:
                yield str(error)
        for name, dataset in self.datasets.items():
            where = f"In the {name} set: " if len(self.datasets) > 1 else ""
            yield from (where + text for text in _row_problems(reward, adapter.renames, dataset))
        tokens = self.tokens
        if tokens.chat_template_kwargs is None:
            tokens = replace(tokens, chat_template_kwargs=adapter.tokens.chat_template_kwargs)
        reader = completion_reader(self.trainer, tokens, reward.reasoning_tags)
        why_not = _why_no_reasoning(reader, reward, self._prompts())
        component = reward.summaries.needs_reasoning
        if why_not and reward.require_reasoning and (not component or reward.weights[component]):
            yield (
                f"The reward requires reasoning, but {why_not}, so {component or 'credit for it'} "
                "will not be earned. Pass require_reasoning=False to the reward."
            )
        needed = _TOKENS_FOR_CODE if why_not else _TOKENS_TO_REASON
        if self.max_completion_length is not None and self.max_completion_length < needed:
            yield (
                f"max_completion_length={self.max_completion_length} is too short to "
                f"{'finish' if why_not else 'reason and then finish'} a code block. Completions "
                f"that are all cut off score alike and teach nothing. Allow at least {needed}."
            )

    def _prompts(self) -> list[Any]:
        return [
            row["prompt"]
            for dataset in self.datasets.values()
            if "prompt" in column_names(dataset)
            for row in islice(dataset.select_columns(["prompt"]), _PROMPTS_READ)
        ]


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
        found = field_columns(reward, columns, renames)
    except ValueError as error:
        yield str(error)
        return
    for name, column in misnamed_columns(reward, columns, found, found.values()):
        yield (
            f"The column {column!r} is not read. If it holds {name}, rename it or pass "
            f"columns={{{name!r}: {column!r}}} to create_trl_reward."
        )
    samples, failures = [], []
    for row, fields in enumerate(_field_values(dataset, found)):
        try:
            samples.append(reward.sample("", None, fields))
        except (TypeError, ValueError) as error:
            failures.append(str(in_row(row, error)))
    if failures:
        more = f" {len(failures) - 1:,} more of the rows would raise too." * (len(failures) > 1)
        yield failures[0] + more
    if samples:
        yield from reward.setup_problems(samples)


def _field_values(dataset: Any, found: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    """Each row's fields. Only their columns are loaded, and only the start of a stream."""
    if not found:
        yield {}
        return
    rows = dataset.select_columns(list(dict.fromkeys(found.values())))
    if not hasattr(rows, "__len__"):
        rows = rows.take(_STREAMED_ROWS)
    for batch in rows.iter(batch_size=1000):
        for values in zip(*(batch[column] for column in found.values()), strict=True):
            yield dict(zip(found, values, strict=True))
