"""Finds a reward's row fields among a trainer's columns, and notices those that TRL drops."""

from collections.abc import Mapping
from typing import Any

from lure_hf.rewards.base import Reward
from lure_hf.rows import checked_renames, field_columns


def checked_columns(
    reward: Reward, columns: Mapping[str, str] | None, item_id_column: str
) -> dict[str, str]:
    """The user's names for the reward's row fields."""
    renames = checked_renames(reward, columns)
    for name, column in renames.items():
        if name in ("response", "stop_reason"):
            raise ValueError(f"The trainer supplies the {name}. Leave {name!r} out of columns.")
        if column in ("completion", "completion_ids"):
            raise ValueError(
                f"TRL never passes a column named {column!r} to a reward. "
                f"Rename it first: dataset.rename_column({column!r}, {name!r})."
            )
    if not isinstance(item_id_column, str):
        raise TypeError(f"item_id_column must be a column's name, not {item_id_column!r}.")
    renamed = item_id_column != "id" and any(field.name == "item_id" for field in reward.fields)
    if renamed and renames.setdefault("item_id", item_id_column) != item_id_column:
        raise ValueError("item_id_column and columns['item_id'] differ. Give only one of them.")
    return renames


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
    if not trainer.args.remove_unused_columns:
        return
    trainer._set_signature_columns_if_needed()
    for dataset in trainer_datasets(trainer).values():
        read = field_columns(reward, column_names(dataset), renames).values()
        if dropped := [column for column in read if column not in trainer._signature_columns]:
            raise ValueError(
                f"The {reward.name} reward reads {' and '.join(map(repr, dropped))} from your "
                "dataset, but the trainer drops columns when remove_unused_columns is True. "
                "Set remove_unused_columns=False in the trainer's config."
            )
