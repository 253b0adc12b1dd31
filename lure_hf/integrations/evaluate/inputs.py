"""Checks the metric's per-row arguments and turns them into samples."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from lure_hf.errors import RowError, unknown_name
from lure_hf.inputs import arrow_cells, check_columns, plain
from lure_hf.parsing.api_results import Choice
from lure_hf.parsing.messages import assistant_turns, is_message
from lure_hf.rewards.base import Reward
from lure_hf.rows import STOP_COLUMNS, MissingColumnError, RowReader, checked_renames, samples_in
from lure_hf.sample import Sample

Inputs = dict[str, list[Any]]

# evaluate's names for what a table calls by the field's name.
_KEYWORDS = {
    "response": "predictions",
    "stop_reason": "stop_reasons",
    "item_id": "item_ids",
    "ground_truth": "references",
}
# What says which rows share a prompt. The first that is given counts.
PROMPT_KEYWORDS = ("prompts", "prompt", "item_ids", "item_id")
_FOR_ANY_REWARD = ("references", *PROMPT_KEYWORDS)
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


class InputReader:
    """Reads a reward's samples from batches, and refuses an input that it would leave unread."""

    def __init__(self, reward: Reward, columns: Mapping[str, str] | None, every_turn: bool) -> None:
        self._reward, self._every_turn = reward, every_turn
        self._renames = checked_renames(reward, columns)
        fields = [name for field in reward.fields for name in (field.name, *field.aliases)]
        usual = [*_KEYWORDS.values(), *fields, *_FOR_ANY_REWARD, *STOP_COLUMNS, "lead_in"]
        renamed = [path.partition(".")[0] for path in self._renames.values()]
        self._keywords = dict.fromkeys(usual + renamed)
        self._readers: dict[tuple[str, ...], RowReader] = {}

    def check_keywords(self, given: Iterable[str], settings: Sequence[str] = ()) -> None:
        for name in given:
            if name not in self._keywords:
                raise TypeError(
                    f"{unknown_name('argument', name, [*settings, *self._keywords])} "
                    "Options go to load or compute, and a row field needs a reward= that reads it."
                )

    def samples(self, batch: Inputs, first_row: int) -> list[list[Sample]]:
        """Each row's samples. A prediction may be a list of them."""
        if (given := tuple(batch)) not in self._readers:
            self._readers[given] = self._new_reader(given)
        reader = self._readers[given]
        responses = reader.responses(batch, first_row)
        stops = reader.stop_reasons(batch, first_row) or [None] * len(responses)
        if all(type(response) is str for response in responses):  # The usual case, for speed.
            return [[sample] for sample in reader.build(responses, stops, batch, first_row)]
        found = []
        for at, (response, stop) in enumerate(zip(responses, stops, strict=True)):
            try:
                # A failed request holds no samples. It is kept, so that its cause is raised below.
                choices = samples_in(response, stop) or [Choice(response, stop)]
            except (TypeError, ValueError) as error:
                raise RowError(first_row + at, error) from None
            cells = {name: [values[at]] for name, values in batch.items()}
            found.append([reader.build([x], [why], cells, first_row + at)[0] for x, why in choices])
        return found

    def _new_reader(self, given: tuple[str, ...]) -> RowReader:
        usual = {field: keyword for field, keyword in _KEYWORDS.items() if keyword in given}
        if "ground_truth" in given:  # `references` may then be meant for another metric.
            usual.pop("ground_truth", None)
        try:
            reader = RowReader(self._reward, given, usual | self._renames, self._every_turn)
        except MissingColumnError as error:
            keyword = self._renames.get(error.field) or _KEYWORDS.get(error.field, error.field)
            raise ValueError(
                f"The {self._reward.name} reward needs each row's {error.field}. "
                f"Give {keyword}=[...], with one for each prediction."
            ) from None
        if unread := [name for name in given if name not in (*reader.columns, *_FOR_ANY_REWARD)]:
            raise TypeError(
                f"{unread[0]} would go unread: it repeats another input or is not this reward's. "
                f"Leave it out. Read now: {', '.join(reader.columns)}."
            )
        return reader
