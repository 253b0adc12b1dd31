"""Reads a batch's samples and prompts. Errors name the file, the line and the option to use."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from lure_hf.evaluation.settings import Settings
from lure_hf.parsing.messages import assistant_turns, is_message, prompt_of, text_of
from lure_hf.progress import progress_display
from lure_hf.report.examples import Example
from lure_hf.rewards.base import Reward
from lure_hf.rewards.batch import measure_each, thread_count
from lure_hf.rows import MissingColumnError, RowReader, find_column, find_path, misnamed_columns
from lure_hf.sample import Sample
from lure_hf.stats import prompt_key
from lure_hf.tables import Batch, Table

ID_COLUMNS = ("id", "task_id", "instance_id")
_ROWS_BETWEEN_UPDATES = 32
# A tool call as any provider writes it: a key that holds one, a part's type, or a tag in the text.
_TOOL_CALL = re.compile(r"'(tool|function)_?(calls?|use)'(: \[?\{|[,}])|<tool_call>", re.IGNORECASE)


class BatchRows:
    """A batch's `samples`, read as `annotate` reads them."""

    def __init__(self, batch: Batch, settings: Settings) -> None:
        self.batch, self._reward, self._renames = batch, settings.reward, settings.renames
        try:
            reader = RowReader(settings.reward, batch.names, settings.renames, settings.every_turn)
        except MissingColumnError as error:
            cure = f"Name the right one with --column {error.field}=COLUMN, or a path into one."
            raise ValueError(f"{batch.place(0)}: {error.cause} {cure}") from None
        self._reader = reader
        cells = {name: batch.column(name) for name in reader.columns}
        with self.batch.placing_errors():
            self._responses = reader.responses(cells)
            if any(response is None for response in self._responses):
                self._refuse_mixed_names(reader.response.column, settings.reading.response_names)
            self.samples = reader.build(self._responses, reader.stop_reasons(cells), cells)

    def column(self, *names: str) -> list[Any] | None:
        if (path := find_path(self.batch.names, *names)) is None:
            return None
        with self.batch.placing_errors():
            return list(path.read(self.batch.column(path.column)))

    def unread_columns(self) -> list[str]:
        """A note for each column that the user probably meant the reward to read."""
        reader = self._reader
        found = misnamed_columns(self._reward, self.batch.names, reader.fields, reader.columns)
        return [
            f"The column {column!r} is not read. If it holds {name}, pass --column {name}={column}."
            for name, column in found
        ]

    @cached_property
    def prompts(self) -> list[Any] | None:
        """The prompt column, or else the start of each conversation."""
        prompts = self.column(self._renames.get("prompt", "prompt"))
        if prompts is None and any(found := list(map(prompt_of, self._responses))):
            return found
        return prompts

    def examples(self, rows: Sequence[int]) -> list[Example]:
        reward, ids = self._reward, self.column(*ID_COLUMNS)
        samples = [self.samples[row] for row in rows]
        threads = thread_count(reward.works_in_processes)
        explained = measure_each(lambda x: example_of(reward, x, ""), samples, threads)
        found = []
        for row, example in zip(rows, explained, strict=True):
            messages = _prompt_texts(self.prompts[row]) if self.prompts else []
            found.append(
                replace(
                    example,
                    place=self.batch.place(row),
                    prompt=messages[-1] if messages else "",
                    whole_prompt="\n\n".join(messages),
                    id=(prompt_key(ids[row]) if ids else None) or "",
                )
            )
        return found

    def calls_tools(self, row: int) -> bool:
        return bool(_TOOL_CALL.search(str(self._responses[row])))

    def _refuse_mixed_names(self, column: str, usual: Collection[str]) -> None:
        """A row whose text is under another usual name must not be scored as empty."""
        for other in self.batch.names:
            if other != column and find_column([other], *usual):
                for row, cell in enumerate(self.batch.column(other)):
                    if self._responses[row] is None and _holds_answer(cell):
                        raise ValueError(
                            f"{self.batch.place(row)}: the row has {other!r} where others have "
                            f"{column!r}. Use one name, or choose with --column response=COLUMN."
                        )


def fetch_examples(table: Table, settings: Settings, rows: Collection[int]) -> dict[int, Example]:
    """Read the table as far as these rows, which count from 0, and explain them."""
    found: dict[int, Example] = {}
    start = 0
    with progress_display(quiet_seconds=2) as show_progress:
        for batch, _ in table.sample_batches():
            if here := [row for row in rows if start <= row < start + len(batch)]:
                read = BatchRows(batch, settings)
                for at in range(0, len(here), _ROWS_BETWEEN_UPDATES):
                    part = here[at : at + _ROWS_BETWEEN_UPDATES]
                    found |= zip(part, read.examples([row - start for row in part]), strict=True)
                    show_progress(f"Explained {len(found):,} rows", len(found) / len(rows))
            if len(found) == len(rows):
                return found
            start += len(batch)
    raise ValueError(f"There is no row {max(rows) + 1:,}: {table.name} has {start:,}.")


def example_of(reward: Reward, sample: Sample, place: str) -> Example:
    turns = (
        f"[reasoning: {x.reasoning}]\n{x.text}" if x.reasoning else x.text for x in sample.turns
    )
    response = "\n\n".join(turns)
    explanation, solution = reward.explain_sample(sample), str(sample.fields.get("solution", ""))
    return Example(place, "", response, sample.stop_reason, explanation, solution=solution)


def _holds_answer(cell: Any) -> bool:
    """A `messages` column beside the response often holds only the question."""
    try:
        return any(turn.text for turn in assistant_turns(cell))
    except (TypeError, ValueError):
        return False


def _prompt_texts(prompt: Any) -> list[str]:
    """The text of each of its messages."""
    if isinstance(prompt, list) and all(map(is_message, prompt)):
        with suppress(TypeError, ValueError):
            return list(map(text_of, prompt))
    return [] if prompt is None else [str(prompt)]
