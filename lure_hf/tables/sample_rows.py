"""Gives each sample a row of its own, and leaves out the requests that got no answer."""

from functools import partial
from typing import Any

from lure_hf.inputs import parsed_cell, plain
from lure_hf.parsing.messages import assistant_turns
from lure_hf.parsing.stop_reasons import deciding_reason, is_interruption
from lure_hf.rows import find_column, find_path, response_cells, samples_in
from lure_hf.tables.batch import Batch, ReadOptions

SOURCE_ROW = "source_row"


def _kept_whole(response: Any) -> Any:
    """Wraps text that spells a list in a message, or the next reader would split it again."""
    if isinstance(response, str) and isinstance(parsed_cell(response), list):
        return [{"role": "assistant", "content": response}]
    return response


def _stopped_before_answering(response: Any, stop_reason: Any) -> bool:
    return is_interruption(stop_reason) and not any(x.text for x in assistant_turns(response))


def one_row_per_sample(
    batch: Batch, options: ReadOptions, rows_before: int, failed: list[str]
) -> Batch:
    """Samples that shared a row share a `source_row`. A failed request's place goes to `failed`."""
    path = find_path(batch.columns, *options.response_names)
    if path is None:
        return batch
    with batch.placing_errors():
        responses = response_cells(path, batch.column(path.column))
    if all(type(response) is str for response in responses):
        return batch
    stop_names = [str(x) for name in options.stop_names if (x := find_path(batch.columns, name))]
    stops, errors = list(map(batch.find, stop_names)), batch.find("error")
    named_for_many = find_column([path.column], "responses", "completions") is not None
    rows, places, samples, changed = [], [], [], False
    for row, (response, place) in enumerate(zip(responses, batch.places, strict=True)):
        stop = deciding_reason(*(column[row] for column in stops))
        try:
            has_failed = response is None and plain(errors[row])
            found = [] if has_failed else samples_in(response, stop, named_for_many)
            answered = [x for x in found or () if not _stopped_before_answering(*x)]
        except (TypeError, ValueError) as error:
            raise ValueError(f"{place}: {error}") from None
        if found is not None:
            changed = True
            failed += [place] * (len(found) - len(answered) if found else 1)
        for number, sample in enumerate([(response, stop)] if found is None else answered, 1):
            rows.append(row)
            places.append(f"{place}, sample {number}" if len(answered) > 1 else place)
            samples.append(sample)
    if not changed:
        return batch
    columns: dict[str, Any] = {name: partial(batch.column, name, rows) for name in batch.columns}
    columns[str(path)] = [_kept_whole(response) for response, _ in samples]
    columns |= {name: [stop for _, stop in samples] for name in stop_names or ["finish_reason"]}
    if len(set(rows)) < len(rows):
        columns[SOURCE_ROW] = [rows_before + row + 1 for row in rows]
    return Batch(columns, places)
