"""Gives each sample a row of its own, and leaves out the requests that got no answer."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import Any

from lure_hf.inputs import parsed_cell, plain
from lure_hf.parsing.messages import assistant_turns
from lure_hf.parsing.stop_reasons import deciding_reason, is_interruption
from lure_hf.rows import ColumnPath, find_column, find_path, response_cells, samples_in
from lure_hf.tables.batch import Batch

SOURCE_ROW = "source_row"


class SampleBatch(Batch):
    """The `rows` of another batch, each as often as it is listed, with some columns replaced."""

    def __init__(self, batch: Batch, rows: list[int], replaced: dict[str, list[Any]]) -> None:
        super().__init__(list(dict.fromkeys([*batch.names, *replaced])), "", "", rows)
        self._batch, self._rows, self._replaced = batch, rows, replaced

    def place(self, row: int) -> str:
        own = self._rows[row]
        first, end = bisect_left(self._rows, own), bisect_right(self._rows, own)
        return self._batch.place(own) + (f", sample {row - first + 1}" if end - first > 1 else "")

    def column(self, name: str) -> list[Any]:
        if name in self._replaced:
            return self._replaced[name]
        cells = self._batch.column(name)
        return [cells[row] for row in self._rows]


def _kept_whole(response: Any) -> Any:
    """Wraps text that spells a list in a message, or the next reader would split it again."""
    if isinstance(response, str) and isinstance(parsed_cell(response), list):
        return [{"role": "assistant", "content": response}]
    return response


def _stopped_before_answering(response: Any, stop_reason: Any) -> bool:
    return is_interruption(stop_reason) and not any(x.text for x in assistant_turns(response))


def one_row_per_sample(
    batch: Batch,
    response_names: Sequence[str],
    stop_names: Sequence[str],
    rows_before: int,
    failed: list[str],
) -> Batch:
    """Samples that shared a row share a `source_row`. A failed request's place goes to `failed`."""
    path = find_path(batch.names, *response_names)
    if path is None:
        return batch
    stop_paths = list(filter(None, (find_path(batch.names, name) for name in stop_names)))
    with batch.placing_errors():
        responses = response_cells(path, batch.column(path.column))
        if all(type(response) is str for response in responses):
            return batch
        stops = [x.read(batch.column(x.column)) for x in stop_paths]
    error_column = find_column(batch.names, "error")
    errors = batch.column(error_column) if error_column else [None] * len(batch)
    named_for_many = find_column([path.column], "responses", "completions") is not None
    rows, samples, changed = [], [], False
    for row, response in enumerate(responses):
        stop = deciding_reason(*(column[row] for column in stops))
        try:
            has_failed = response is None and plain(errors[row])
            found = [] if has_failed else samples_in(response, stop, named_for_many)
            answered = [x for x in found or () if not _stopped_before_answering(*x)]
        except (TypeError, ValueError) as error:
            raise ValueError(f"{batch.place(row)}: {error}") from None
        changed = changed or found is not None
        if found is not None:
            failed += [batch.place(row)] * (len(found) - len(answered) if found else 1)
        for sample in [(response, stop)] if found is None else answered:
            rows.append(row)
            samples.append(sample)
    if not changed:
        return batch
    replaced = {str(path): [_kept_whole(response) for response, _ in samples]}
    for stop_path in stop_paths or [ColumnPath("finish_reason")]:
        replaced[str(stop_path)] = [stop for _, stop in samples]
    if len(set(rows)) < len(rows):
        replaced[SOURCE_ROW] = [rows_before + row + 1 for row in rows]
    return SampleBatch(batch, rows, replaced)
