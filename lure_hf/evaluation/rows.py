"""Reads a batch's samples and prompts. Errors name the file, the line and the option to use."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from itertools import count
from typing import Any

from lure_hf.evaluation.settings import Settings
from lure_hf.parsing.messages import assistant_turns, is_message, prompt_of, text_of
from lure_hf.progress import progress_display
from lure_hf.report.examples import Example
from lure_hf.rewards.batch import measure_each, thread_count
from lure_hf.rewards.explanation import Explanation
from lure_hf.rows import MissingColumnError, RowReader, find_column, find_path
from lure_hf.sample import Sample
from lure_hf.stats import prompt_key
from lure_hf.tables import Batch, Table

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

    def column(self, *names: str) -> list[Any]:
        """The first of these columns or paths that there is, or else None for each row."""
        if (path := find_path(self.batch.columns, *names)) is None:
            return [None] * len(self.batch)
        with self.batch.placing_errors():
            return list(path.read(self.batch.column(path.column)))

    @cached_property
    def prompts(self) -> list[Any]:
        """The prompt column, or else the start of each conversation."""
        (name,) = self._settings.columns_for("prompt", "prompt")
        has_column = find_path(self.batch.columns, name)
        return self.column(name) if has_column else list(map(prompt_of, self.responses))

    def examples(self, rows: Collection[int]) -> list[Example]:
        reward, ids, done = self._settings.reward, self.column(*ID_COLUMNS), count()

        def explain(sample: Sample) -> Explanation:
            show_progress("Explaining rows", next(done) / len(rows))
            return reward.explain_sample(sample)

        samples = [self.samples[row] for row in rows]
        with progress_display(quiet_seconds=2) as show_progress:
            found = measure_each(explain, samples, thread_count(reward.works_in_processes))
        return [
            Example(self.batch.places[row], x, y, _texts(self.prompts[row]), prompt_key(ids[row]))
            for row, x, y in zip(rows, samples, found, strict=True)
        ]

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


def fetch_examples(table: Table, settings: Settings, rows: Collection[int]) -> list[Example]:
    """Read the table as far as these rows, which ascend and count from 0, and explain them."""
    found: list[Example] = []
    start = 0
    for batch, _ in table.sample_batches():
        if here := [row - start for row in rows if start <= row < start + len(batch)]:
            found += BatchRows(batch, settings).examples(here)
        if len(found) == len(rows):
            return found
        start += len(batch)
    raise ValueError(f"There is no row {max(rows) + 1:,}: {table.name} has {start:,}.")


def _holds_answer(cell: Any) -> bool:
    """A `messages` column beside the response often holds only the question."""
    try:
        return any(turn.text for turn in assistant_turns(cell))
    except (TypeError, ValueError):
        return False


def _texts(prompt: Any) -> list[str]:
    """The text of each of a prompt's messages."""
    if isinstance(prompt, list) and all(map(is_message, prompt)):
        with suppress(TypeError, ValueError):
            return list(map(text_of, prompt))
    return [] if prompt is None else [str(prompt)]
