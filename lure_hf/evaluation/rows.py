"""Reads a batch's samples and prompts. Errors name the file, the line and the option to use."""

from functools import cached_property
from typing import Any

from lure_hf.evaluation.settings import Settings
from lure_hf.parsing.messages import assistant_turns, prompt_of
from lure_hf.rows import MissingColumnError, RowReader, find_column, find_path
from lure_hf.tables import Batch

ID_COLUMNS = ("id", "task_id", "instance_id")


def row_reader(batch: Batch, settings: Settings) -> RowReader:
    try:
        return RowReader(settings.reward, batch.columns, settings.renames, settings.every_turn)
    except MissingColumnError as error:
        cure = f"Name the right one with --column {error.field}=COLUMN, or a path into one."
        raise ValueError(f"{batch.places[0]}: {error.cause} {cure}") from None


class BatchRows:
    """A batch's `responses` and `samples`, read as `annotate` reads them."""

    def __init__(self, batch: Batch, settings: Settings) -> None:
        self.batch, self._settings, reader = batch, settings, row_reader(batch, settings)
        cells = {name: batch.column(name) for name in reader.columns}
        with batch.placing_errors():
            self.responses = reader.responses(cells)
            if any(response is None for response in self.responses):
                self._refuse_mixed_names(reader.response.column)
            self.samples = reader.build(self.responses, reader.stop_reasons(cells), cells)

    @cached_property
    def prompts(self) -> list[Any]:
        """The prompt column, or else the start of each conversation."""
        (name,) = self._settings.columns_for("prompt", "prompt")
        has_column = find_path(self.batch.columns, name)
        return self.batch.find(name) if has_column else list(map(prompt_of, self.responses))

    def _refuse_mixed_names(self, column: str) -> None:
        """A row whose text is under another usual name must not be scored as empty."""
        for other in self.batch.columns:
            if other != column and find_column([other], *self._settings.reading.response_names):
                for row, cell in enumerate(self.batch.column(other)):
                    if self.responses[row] is None and _holds_answer(cell):
                        raise ValueError(
                            f"{self.batch.places[row]}: the row has {other!r} where others have "
                            f"{column!r}. Use one name, or choose with --column response=COLUMN."
                        )


def _holds_answer(cell: Any) -> bool:
    """A `messages` column beside the response often holds only the question."""
    try:
        return any(turn.text for turn in assistant_turns(cell))
    except (TypeError, ValueError):
        return False
