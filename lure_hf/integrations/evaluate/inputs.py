"""Checks the metric's per-row arguments and turns them into samples."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from lure_hf.errors import RowError, in_row, unknown_name
from lure_hf.inputs import arrow_cells, plain
from lure_hf.parsing.api_results import Choice
from lure_hf.parsing.messages import assistant_turns, is_message
from lure_hf.rewards.base import Reward
from lure_hf.rows import STOP_COLUMNS, MissingColumnError, RowReader, checked_renames, samples_in
from lure_hf.sample import Sample

Inputs = dict[str, list[Any]]

# evaluate's names for what a table calls by the field's name.
KEYWORDS = {
    "response": "predictions",
    "stop_reason": "stop_reasons",
    "item_id": "item_ids",
    "ground_truth": "references",
}
# What says which rows share a prompt. The first that is given counts.
PROMPT_KEYWORDS = ("prompts", "prompt", "item_ids", "item_id")
# Options of the library reward that are row fields too.
OPTION_OR_COLUMN = ("local_modules", "appropriate_libraries")
_FOR_ANY_REWARD = ("references", *PROMPT_KEYWORDS)


def as_column(name: str, values: Any) -> list[Any]:
    """A list, from whatever holds one value for each row in order."""
    cells = arrow_cells(values) if hasattr(values, "to_pylist") else plain(values)
    is_table = hasattr(cells, "columns") or hasattr(cells, "column_names")
    if (
        is_table
        or isinstance(cells, str | bytes | Mapping | Set)
        or not isinstance(cells, Iterable)
    ):
        cure = "Give one of its columns." if is_table else f"For a single row, write {name}=[...]."
        raise TypeError(
            f"{name} must be a list with one value for each row, not {type(values).__name__}. "
            + cure
        )
    # A column of a Dataset is many times slower to iterate than to slice.
    return list(values[:] if type(values).__name__ == "Column" else cells)


def as_batch(inputs: Mapping[str, Any]) -> Inputs:
    """The inputs that were given, as lists of one length."""
    batch = {name: as_column(name, values) for name, values in inputs.items() if values is not None}
    if "predictions" not in batch:
        raise TypeError(
            f"Got {', '.join(batch) or 'nothing'} but no predictions. Give predictions=[...], "
            "and each row's other values in the same call."
        )
    for name, values in batch.items():
        check_length(name, values, len(batch["predictions"]))
    if any(is_message(x) and not assistant_turns(x) for x in batch["predictions"]):
        raise TypeError(
            "predictions holds the messages of one chat, and each would be scored as a row. "
            "Give a list of chats: predictions=[messages]."
        )
    return batch


def check_length(name: str, values: Sequence[Any], count: int) -> None:
    if len(values) != count:
        for_all = f" For the same names on every row, give a set, or give {name} to load."
        raise ValueError(
            f"Got {count} predictions but {len(values)} values for {name}. "
            "Give one for each prediction, with None where there is none."
            + (for_all if name in OPTION_OR_COLUMN else "")
        )


def prompt_keys(batch: Inputs) -> list[Any]:
    given = (batch[name] for name in PROMPT_KEYWORDS if name in batch)
    return next(given, [None] * len(batch["predictions"]))


class InputReader:
    """Reads a reward's samples from batches, and refuses an input that it would leave unread.

    Attributes:
        keywords: The per-row arguments that go with this reward.
    """

    def __init__(self, reward: Reward, columns: Mapping[str, str] | None, every_turn: bool) -> None:
        self.reward, self._every_turn = reward, every_turn
        self._renames = checked_renames(reward, columns)
        fields = [name for field in reward.fields for name in (field.name, *field.aliases)]
        usual = [*KEYWORDS.values(), *fields, *_FOR_ANY_REWARD, *STOP_COLUMNS, "lead_in"]
        self.keywords = tuple(
            dict.fromkeys([*usual, *(x.partition(".")[0] for x in self._renames.values())])
        )
        self._readers: dict[tuple[str, ...], RowReader] = {}

    def samples(self, batch: Inputs, first_row: int) -> tuple[list[Sample], list[int]]:
        """The samples, and for each its row in the batch. A row may hold a list of them."""
        reader = self._reader(batch)
        responses = reader.responses(batch, first_row)
        if all(type(response) is str for response in responses):
            return reader.samples(batch, first_row), list(range(len(responses)))
        stops = reader.stop_reasons(batch, first_row) or [None] * len(responses)
        rows, choices = [], []
        for row, (response, stop) in enumerate(zip(responses, stops, strict=True)):
            try:
                found = samples_in(response, stop)
            except (TypeError, ValueError) as error:
                raise in_row(first_row + row, error) from None
            # A failed request is kept, so that building its sample raises with its row number.
            for choice in found or [Choice(response, stop)]:
                rows.append(row)
                choices.append(choice)
        try:
            repeated = {name: [cells[row] for row in rows] for name, cells in batch.items()}
            texts, reasons = zip(*choices, strict=True)
            return reader.build(texts, reasons, repeated), rows
        except RowError as error:
            raise type(error)(first_row + rows[error.row], error.cause) from None

    def _reader(self, batch: Inputs) -> RowReader:
        given = tuple(batch)
        if given not in self._readers:
            self._readers[given] = self._row_reader(given)
        return self._readers[given]

    def check_keywords(self, given: Iterable[str], settings: Sequence[str] = ()) -> None:
        for name in given:
            if name not in self.keywords:
                kind = "input or option" if settings else "input"
                raise TypeError(
                    f"{unknown_name(kind, name, [*settings, *self.keywords])} "
                    "Options go to load or compute, and a row field needs a reward= that reads it."
                )

    def _row_reader(self, given: tuple[str, ...]) -> RowReader:
        usual = {field: keyword for field, keyword in KEYWORDS.items() if keyword in given}
        if "ground_truth" in given:  # `references` may then be meant for another metric.
            usual.pop("ground_truth", None)
        try:
            reader = RowReader(self.reward, given, usual | self._renames, self._every_turn)
        except MissingColumnError as error:
            keyword = self._renames.get(error.field) or KEYWORDS.get(error.field, error.field)
            raise ValueError(
                f"The {self.reward.name} reward needs each row's {error.field}. "
                f"Give {keyword}=[...], with one for each prediction."
            ) from None
        for name in given:
            if name not in reader.columns and name not in _FOR_ANY_REWARD:
                raise TypeError(
                    f"{name} would go unread: it repeats another input or is not this reward's. "
                    f"Leave it out. Read now: {', '.join(reader.columns)}."
                )
        return reader
