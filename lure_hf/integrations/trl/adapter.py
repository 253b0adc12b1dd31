"""A reward in the form that TRL's trainers call."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from lure_hf.integrations.trl.columns import checked_columns, reject_dropped_columns
from lure_hf.integrations.trl.logs import MeasuredBatch, batch_metrics, number_if_repeated, run_log
from lure_hf.integrations.trl.reader import TokenOptions, completion_reader
from lure_hf.integrations.trl.trainer import (
    find_trainer,
    metric_logger,
    needs_every_key,
    unsupported_trl,
)
from lure_hf.parallel import Workers, checked_workers, measure_samples
from lure_hf.rewards.base import Reward, checked_reward
from lure_hf.rewards.library import create_library_reward
from lure_hf.rows import build_samples, field_columns
from lure_hf.tokens import CompletionReader

_NOT_COLUMNS = ("trainer_state", "log_metric", "log_extra", "environments")
_NO_STOP_IDS = (
    "Cannot tell which completions were cut off, as no trainer came with the call. "
    "Pass tokenizer=tokenizer (or eos_token_id=...) to create_trl_reward, or, if you wrapped the "
    "reward in a function of your own, pass all of its **kwargs on."
)
_ASSUMING_DEFAULTS = (
    "This chat template opens reasoning unless it is told not to, and no trainer came with the "
    "call to say what it was told. Completions are read as starting inside reasoning. Give "
    "create_trl_reward the chat_template_kwargs of your trainer's config, or {} if it has none."
)


def create_trl_reward(
    reward: Reward | None = None,
    eos_token_id: int | Sequence[int] | None = None,
    item_id_column: str = "id",
    *,
    tokenizer: Any = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    name: str | None = None,
    workers: Workers = 1,
) -> "TrlReward":
    """A reward function for `GRPOTrainer` or `RLOOTrainer`, which needs no configuration there.

    Args:
        reward: Any reward; the library reward with its defaults if left out.
        eos_token_id: One or more ids that end a completion, in addition to the trainer's.
        item_id_column: The column that indexes a reward's per-item dicts.
        tokenizer: Stands in for the trainer's where a call comes without one, as in
            `AsyncGRPOTrainer`. Its ids for ending a completion add to the trainer's.
        chat_template_kwargs: What prompts are rendered with, for those same calls.
        columns: The dataset's names for the reward's row fields, such as `{"tests": "test_list"}`.
        name: What the logs call it; the reward's own name if left out.
        workers: The number of processes that measure each batch, or "ray".
    """
    reward = create_library_reward() if reward is None else checked_reward(reward)
    if name is not None and not (isinstance(name, str) and name.strip()):
        raise TypeError(f"name must be the text that the logs call this reward, not {name!r}.")
    return TrlReward(
        reward,
        name or reward.name,
        TokenOptions.checked(eos_token_id, tokenizer, chat_template_kwargs),
        checked_columns(reward, columns, item_id_column),
        checked_workers(workers),
    )


class TrlReward:
    """What `create_trl_reward` returns. It pickles, and threads may share it."""

    def __init__(
        self,
        reward: Reward,
        name: str,
        tokens: TokenOptions,
        renames: dict[str, str],
        workers: Workers,
    ) -> None:
        self.__name__ = name
        self.reward = reward
        self.tokens = tokens
        self.renames = renames
        self.workers = workers
        self._readers: WeakKeyDictionary[Any, CompletionReader] = WeakKeyDictionary()

    def __call__(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        **passed: Any,
    ) -> list[float]:
        """Each completion's reward. `passed` holds the dataset's columns and TRL's loggers."""
        batch = self.measure(prompts, completions, completion_ids, passed)
        return list(map(self.reward.score, batch.measurements))

    def measure(
        self,
        prompts: Sequence[Any] | None,
        completions: Sequence[Any] | None,
        completion_ids: Sequence[Sequence[int]] | None,
        passed: Mapping[str, Any],
    ) -> MeasuredBatch:
        """Measure and log one call's completions."""
        completions, completion_ids = _checked_call(prompts, completions, completion_ids)
        trainer = find_trainer(passed)
        reader = self._reader(trainer)
        stop_reasons = reader.stop_reasons(completion_ids)
        responses, lead_ins = reader.read(prompts, completions, completion_ids)
        columns = {name: values for name, values in passed.items() if name not in _NOT_COLUMNS}
        if prompts is not None:
            columns["prompt"] = prompts
        found = field_columns(self.reward, columns, self.renames)
        fields = {name: columns[column] for name, column in found.items()}
        samples = build_samples(self.reward, responses, stop_reasons, fields, lead_ins)
        measurements = measure_samples(self.reward, samples, self.workers)
        logged = responses if reader.alters_completions else None
        batch = MeasuredBatch(measurements, stop_reasons, lead_ins, fields, logged)
        if measurements:
            self._log(batch, trainer, passed)
        return batch

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reward, self.__name__, self.tokens, self.renames, self.workers)

    def __repr__(self) -> str:
        return f"TrlReward({self.__name__!r}, {self.reward!r})"

    def _reader(self, trainer: Any) -> CompletionReader:
        key = self if trainer is None else trainer
        if key not in self._readers:
            if trainer is not None:
                reject_dropped_columns(trainer, self.reward, self.renames)
            reader = completion_reader(trainer, self.tokens, self.reward.reasoning_tags)
            if not reader.stop_ids:
                raise ValueError(unsupported_trl() or _NO_STOP_IDS)
            guessing = trainer is None and self.tokens.chat_template_kwargs is None
            if guessing and reader.format.opens_unless_told():
                warnings.warn(_ASSUMING_DEFAULTS, stacklevel=4)
            self._readers[key] = reader
        return self._readers[key]

    def _log(self, batch: MeasuredBatch, trainer: Any, passed: Mapping[str, Any]) -> None:
        log = run_log(trainer)
        label = log.label(self, self._name_in(trainer))
        if log_metric := passed.get("log_metric") or metric_logger(trainer):
            metrics = batch_metrics(self.reward, batch)
            if "log_metric" in passed and needs_every_key(trainer):
                metrics = dict.fromkeys(self.reward.weights, math.nan) | metrics  # TRL skips NaN.
            for key, value in metrics.items():
                log_metric(f"{label}/{key}", value)
        if log_extra := passed.get("log_extra"):
            for column, values in log.table(self, label, self.reward, batch, self.renames).items():
                log_extra(column, values)

    def _name_in(self, trainer: Any) -> str:
        """The trainer's name for this function, which is numbered if an earlier one shares it."""
        name = self.__name__
        for position, function in enumerate(getattr(trainer, "reward_funcs", ())):
            if function is self:
                name = number_if_repeated(trainer.reward_func_names, position)
            elif getattr(function, "adapter", None) is self:  # One of its components.
                number_if_repeated(trainer.reward_func_names, position)
        return name


def _checked_call(
    prompts: Sequence[Any] | None,
    completions: Sequence[Any] | None,
    completion_ids: Sequence[Sequence[int]] | None,
) -> tuple[Sequence[Any], Sequence[Sequence[int]]]:
    if completions is None or isinstance(completions, str | Mapping):
        raise TypeError(
            "A TRL reward takes lists by keyword: completions=[...], completion_ids=[...]. "
            "To score one text, call the reward itself: create_library_reward()(text)."
        )
    if completion_ids is None:
        raise ValueError(
            unsupported_trl()
            or "Cannot tell which completions were cut off without completion_ids. Pass them on, "
            "or score texts with the reward itself: reward(text, stop_reason=...)."
        )
    for name, values in (("completion_ids", completion_ids), ("prompts", prompts)):
        if values is not None and len(values) != len(completions):
            raise ValueError(
                f"Got {len(completions)} completions but {len(values)} {name}. Give one for each."
            )
    return completions, completion_ids
