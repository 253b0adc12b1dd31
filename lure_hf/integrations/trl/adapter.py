"""A reward in the form that TRL's trainers call."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

from lure_hf.inputs import check_columns, check_type
from lure_hf.integrations.trl.logs import RunLog, unused_name
from lure_hf.integrations.trl.old_releases import unsupported_trl
from lure_hf.integrations.trl.trainer import find_trainer, reject_dropped_columns, trainer_reader
from lure_hf.parallel import Workers, checked_workers, measure_samples
from lure_hf.rewards.base import Measurement, Reward, checked_reward
from lure_hf.rewards.library import create_library_reward
from lure_hf.rows import RowReader, checked_renames
from lure_hf.tokens import CompletionReader, as_ids, text_tokenizer, tokenizer_stop_ids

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
_NO_IDS = (
    "Cannot tell which completions were cut off without completion_ids. Pass them on, by keyword, "
    "or score texts with the reward itself: reward(text, stop_reason=...)."
)
# For each trainer, what each adapter has worked out about it. It is kept here, so adapters pickle.
_RUNS: WeakKeyDictionary[Any, WeakKeyDictionary["TrlReward", tuple[CompletionReader, RunLog]]]
_RUNS = WeakKeyDictionary()


class TrlReward:
    """A reward function for `GRPOTrainer` or `RLOOTrainer`, which needs no configuration there.

    It pickles, and threads may share it.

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

    def __init__(
        self,
        reward: Reward | None = None,
        eos_token_id: int | Sequence[int] | None = None,
        item_id_column: str = "id",
        *,
        tokenizer: Any = None,
        chat_template_kwargs: Mapping[str, Any] | None = None,
        columns: Mapping[str, str] | None = None,
        name: str | None = None,
        workers: Workers = 1,
    ) -> None:
        self.reward = create_library_reward() if reward is None else checked_reward(reward)
        self.__name__ = self.reward.name if name is None else name
        check_type("name", self.__name__ or None, str, "the text that the logs call this reward")
        check_type("chat_template_kwargs", chat_template_kwargs, Mapping | None, "a dict")
        self.tokenizer, self.chat_template_kwargs = tokenizer, chat_template_kwargs
        self._stop_ids = _checked_stop_ids(eos_token_id, tokenizer)
        self.renames = _checked_renames(self.reward, columns, item_id_column)
        self.workers = checked_workers(workers)

    def __call__(self, *lists: Any, **passed: Any) -> list[float]:
        """Each completion's reward. It takes the arguments of `measure`."""
        return list(map(self.reward.score, self.measure(*lists, **passed)))

    def measure(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] | None = None,
        completion_ids: Sequence[Sequence[int]] | None = None,
        **passed: Any,
    ) -> list[Measurement]:
        """Measure and log a batch. `passed` holds the dataset's columns and TRL's loggers."""
        if completions is None or completion_ids is None:
            raise ValueError(unsupported_trl() or _NO_IDS)
        prompt = {} if prompts is None else {"prompt": prompts}
        check_columns({"completions": completions, "completion_ids": completion_ids, **prompt})
        trainer = find_trainer(passed)
        runs = _RUNS.setdefault(trainer or self, WeakKeyDictionary())
        if self not in runs:
            runs.setdefault(self, self._start_run(trainer, [log for _, log in runs.values()]))
        reader, log = runs[self]
        stops = reader.stop_reasons(completion_ids)
        responses, lead_ins = reader.read(prompts, completions, completion_ids)
        columns = {name: x for name, x in passed.items() if name not in _NOT_COLUMNS} | prompt
        rows = RowReader(self.reward, [*columns, "lead_in"], self.renames, needs_response=False)
        samples = rows.build(responses, stops, columns | {"lead_in": lead_ins})
        if measurements := measure_samples(self.reward, samples, self.workers):
            inputs = rows.field_cells(columns)
            inputs.update(stop_reason=stops, lead_in=lead_ins, response=responses)
            log.write(measurements, inputs, trainer, passed)
        return measurements

    def reader(self, trainer: Any) -> CompletionReader:
        """Reads completions as the trainer makes them, or with none as the user said."""
        if trainer is not None:
            return trainer_reader(trainer, self.reward.reasoning_tags, self._stop_ids)
        return CompletionReader(
            self.tokenizer,
            self.reward.reasoning_tags,
            self._stop_ids,
            template_options=self.chat_template_kwargs,
            # AsyncGRPOTrainer gives its own tokenizer a response template, which ours lacks.
            parsed=self.tokenizer is not None,
        )

    def _start_run(self, trainer: Any, earlier: list[RunLog]) -> tuple[CompletionReader, RunLog]:
        reject_dropped_columns(trainer, self.reward, self.renames)
        reader = self.reader(trainer)
        if not reader.stop_ids:
            raise ValueError(unsupported_trl() or _NO_STOP_IDS)
        is_guessing = trainer is None and self.chat_template_kwargs is None
        if is_guessing and reader.format.opens_unless_told():
            warnings.warn(_ASSUMING_DEFAULTS, stacklevel=4)
        # TRL keys its logs by name. It would average two rewards of one name, and garble its table.
        names = getattr(trainer, "reward_func_names", [])
        for at, function in enumerate(getattr(trainer, "reward_funcs", ())):
            if getattr(function, "adapter", function) is self and names[at] in names[:at]:
                names[at] = unused_name(names[at], names)
        inputs = ["stop_reason", "lead_in", *["response"] * reader.alters_completions]
        sources = {x: x for x in (*inputs, *(field.name for field in self.reward.fields))}
        return reader, RunLog(self.reward, self.__name__, sources | self.renames, earlier)


create_trl_reward = TrlReward


def _checked_stop_ids(eos_token_id: object, tokenizer: Any) -> list[Any]:
    ids = as_ids(eos_token_id)
    are_ids = all(isinstance(x, Integral) and not isinstance(x, bool) for x in ids)
    if eos_token_id is not None and not (ids and are_ids and min(ids) >= 0):
        raise TypeError(
            "eos_token_id must be a token id or a list of them, such as "
            f"tokenizer.eos_token_id, not {eos_token_id!r}."
        )
    if tokenizer is not None and not hasattr(text_tokenizer(tokenizer), "added_tokens_decoder"):
        raise TypeError(
            "tokenizer must be a tokenizer or a processor, such as "
            f"AutoTokenizer.from_pretrained(...) returns, not {tokenizer!r}."
        )
    return ids if tokenizer is None else ids + tokenizer_stop_ids(tokenizer)


def _checked_renames(
    reward: Reward, columns: Mapping[str, str] | None, item_id_column: str
) -> dict[str, str]:
    renames = checked_renames(reward, columns)
    for name, column in renames.items():
        if name in ("response", "stop_reason"):
            raise ValueError(f"The trainer supplies the {name}. Leave {name!r} out of columns.")
        if column in ("completion", "completion_ids"):
            raise ValueError(
                f"TRL never passes a column named {column!r} to a reward. "
                f"Rename it first: dataset.rename_column({column!r}, {name!r})."
            )
    check_type("item_id_column", item_id_column, str, "a column's name")
    renamed = item_id_column != "id" and any(field.name == "item_id" for field in reward.fields)
    if renamed and renames.setdefault("item_id", item_id_column) != item_id_column:
        raise ValueError("item_id_column and columns['item_id'] differ. Give only one of them.")
    return renames
