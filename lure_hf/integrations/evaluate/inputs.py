"""Checks the metric's per-row arguments and turns them into lists."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from lure_hf.inputs import arrow_cells, check_columns, plain
from lure_hf.parsing.messages import assistant_turns, is_message

Inputs = dict[str, list[Any]]

# What says which rows share a prompt. The first that is given counts.
PROMPT_KEYWORDS = ("prompts", "prompt", "item_ids", "item_id")
_FOR_ALL_ROWS = " For the same names on every row, give a set, or give local_modules to load."


def as_column(name: str, values: Any) -> list[Any]:
    """A list, from whatever holds one value for each row in order."""
    if hasattr(values, "columns") or hasattr(values, "column_names"):
        raise TypeError(f"{name} must be a list, not a table. Give one of its columns.")
    cells = arrow_cells(values) if hasattr(values, "to_pylist") else plain(values)
    if isinstance(cells, str | bytes | Mapping | Set) or not isinstance(cells, Iterable):
        raise TypeError(
            f"{name} must be a list with one value for each row, not {type(values).__name__}. "
            f"For a single row, write {name}=[...]."
        )
    # A column of a Dataset is many times slower to iterate than to slice.
    return list(values[:] if type(values).__name__ == "Column" else cells)


def as_batch(inputs: Mapping[str, Any]) -> Inputs:
    """The inputs that were given, as lists of one length. The predictions must come first."""
    batch = {name: as_column(name, values) for name, values in inputs.items() if values is not None}
    if "predictions" not in batch:
        raise TypeError(
            f"Got {', '.join(batch) or 'nothing'} but no predictions. Give predictions=[...], "
            "and each row's other values in the same call."
        )
    check_columns(batch, _FOR_ALL_ROWS if "local_modules" in batch else "")
    if any(is_message(x) and not assistant_turns(x) for x in batch["predictions"]):
        raise TypeError(
            "predictions holds the messages of one chat, and each would be scored as a row. "
            "Give a list of chats: predictions=[messages]."
        )
    return batch
