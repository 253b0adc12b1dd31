"""Finds the trainer behind a call, and reads its tokenizer and its datasets."""

from collections.abc import Mapping
from typing import Any

from lure_hf.integrations.trl import old_releases
from lure_hf.parsing.reasoning import TagPairs
from lure_hf.rewards.base import Reward
from lure_hf.rows import field_paths
from lure_hf.tokens import CompletionReader, text_tokenizer


def is_trainer(value: object) -> bool:
    return hasattr(value, "processing_class") and hasattr(value, "reward_funcs")


def find_trainer(passed: Mapping[str, Any]) -> Any:
    """The trainer that passed these arguments, or None. TRL never passes the trainer itself."""
    for logger in ("log_metric", "log_extra"):
        if is_trainer(owner := getattr(passed.get(logger), "__self__", None)):
            return owner
    return old_releases.calling_trainer(passed.get("trainer_state"))


def trainer_reader(trainer: Any, tags: TagPairs, more_stop_ids: list[Any]) -> CompletionReader:
    """Reads completions as this trainer makes them."""
    tokenizer = text_tokenizer(trainer.processing_class)
    stop_ids = getattr(trainer, "eos_token_ids", None) or old_releases.stop_ids(trainer)
    parsers = [getattr(tokenizer, name, None) for name in ("response_template", "response_schema")]
    return CompletionReader(
        trainer.processing_class,
        tags,
        [*stop_ids, tokenizer.pad_token_id, *more_stop_ids],
        template=getattr(trainer, "chat_template", None),
        template_options=getattr(trainer, "chat_template_kwargs", None),
        # RLOO has no tools, and decodes plainly even where the tokenizer could parse.
        parsed=hasattr(trainer, "tools") and any(parser is not None for parser in parsers),
        custom_rollout=getattr(trainer, "rollout_func", None) is not None,
    )


def trainer_datasets(trainer: Any) -> dict[str, Any]:
    """The training set and each evaluation set, by name."""
    evaluation = trainer.eval_dataset
    named = evaluation if isinstance(evaluation, Mapping) else {"eval": evaluation}
    datasets = {**named, "train": trainer.train_dataset}
    return {name: dataset for name, dataset in datasets.items() if dataset is not None}


def column_names(dataset: Any) -> list[str]:
    """A stream may not know its columns until its first row is read."""
    return list(getattr(dataset, "column_names", None) or next(iter(dataset), {}))


def reject_dropped_columns(trainer: Any, reward: Reward, renames: Mapping[str, str]) -> None:
    """Raise if the reward reads a column that the user supplied and the trainer will not pass."""
    if trainer is None or not trainer.args.remove_unused_columns:
        return
    trainer._set_signature_columns_if_needed()
    for dataset in trainer_datasets(trainer).values():
        read = field_paths(reward, column_names(dataset), renames).values()
        if dropped := [x.column for x in read if x.column not in trainer._signature_columns]:
            raise ValueError(
                f"The {reward.name} reward reads {' and '.join(map(repr, dropped))} from your "
                "dataset, but the trainer drops columns when remove_unused_columns is True. "
                "Set remove_unused_columns=False in the trainer's config."
            )
