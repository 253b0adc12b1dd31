"""Finds a batch's samples and prompts, and words any mistake for someone at a terminal."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from lure_hf.cli.settings import Settings
from lure_hf.parsing.messages import assistant_turns
from lure_hf.report.examples import Example
from lure_hf.rewards.base import Reward
from lure_hf.rows import MissingColumnError, RowReader, find_column
from lure_hf.sample import Sample
from lure_hf.tables import Batch, Table


class BatchRows:
    """A batch's `samples`, read as `annotate` reads them."""

    def __init__(self, batch: Batch, settings: Settings) -> None:
        self.batch, self._reward, self._renames = batch, settings.reward, settings.renames
        try:
            reader = RowReader(settings.reward, batch.names, settings.renames)
        except MissingColumnError as error:
            cure = f"Name the right one with --column {error.field}=COLUMN."
            raise ValueError(f"{batch.place(0)}: {error.cause} {cure}") from None
        cells = {name: batch.column(name) for name in reader.columns}
        self._responses = cells[reader.response_column]
        if None in self._responses:
            self._refuse_misplaced(reader.response_column, settings.reading.response_names)
        try:
            self.samples = reader.samples(cells)
        except (TypeError, ValueError) as error:
            if not (mistake := re.fullmatch(r"Row (\d+): (.*)", str(error), re.DOTALL)):
                raise
            raise ValueError(f"{batch.place(int(mistake[1]))}: {mistake[2]}") from None

    def column(self, *names: str) -> list[Any] | None:
        column = find_column(self.batch.names, *names)
        return None if column is None else self.batch.column(column)

    def prompts(self) -> list[Any] | None:
        """The prompt column, or else the start of each conversation."""
        prompts = self.column(self._renames.get("prompt", "prompt"))
        if prompts is None and list in map(type, self._responses):
            return [_up_to_last_question(response) for response in self._responses]
        return prompts

    def example(self, row: int) -> Example:
        prompt = _prompt_text(prompts[row]) if (prompts := self.prompts()) else ""
        return example_of(self._reward, self.samples[row], self.batch.place(row), prompt)

    def _refuse_misplaced(self, column: str, usual: Collection[str]) -> None:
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
    wanted, start = set(rows), 0
    for batch, _ in table.batches() if wanted else ():
        if here := [row for row in wanted if start <= row < start + len(batch)]:
            read = BatchRows(batch, settings)
            found |= {row: read.example(row - start) for row in here}
        if len(found) == len(wanted):
            return found
        start += len(batch)
    if wanted:
        raise ValueError(f"There is no row {max(wanted) + 1:,}: {table.name} has {start:,}.")
    return found


def example_of(reward: Reward, sample: Sample, place: str, prompt: str = "") -> Example:
    turns = (
        f"[reasoning: {x.reasoning}]\n{x.text}" if x.reasoning else x.text for x in sample.turns
    )
    response = "\n\n".join(turns)
    return Example(place, prompt, response, sample.stop_reason, reward.explain_sample(sample))


def _holds_answer(cell: Any) -> bool:
    """A `messages` column beside the response often holds only the question."""
    try:
        return any(turn.text for turn in assistant_turns(cell))
    except (TypeError, ValueError):
        return False


def _up_to_last_question(response: Any) -> list[Any] | None:
    if isinstance(response, list):
        for end in range(len(response), 0, -1):
            if response[end - 1]["role"].lower() in ("user", "human"):
                return response[:end]
    return None


def _prompt_text(prompt: Any) -> str:
    """Of chat messages, the last one is the task."""
    if isinstance(prompt, list) and prompt and isinstance(prompt[-1], Mapping):
        prompt = prompt[-1].get("content") or prompt[-1].get("text")
        return _prompt_text(prompt)
    return "" if prompt is None else str(prompt)
