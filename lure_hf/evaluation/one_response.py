"""Finds the one response that `explain` was asked about."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from lure_hf.evaluation.rows import BatchRows, example_of, fetch_examples
from lure_hf.evaluation.settings import Settings
from lure_hf.parsing.messages import is_message
from lure_hf.report.examples import Example
from lure_hf.rows import find_path
from lure_hf.tables import open_table
from lure_hf.tables.api_output import as_response_rows
from lure_hf.tables.batch import MAX_ROW_CHARACTERS, Batch, TextBatch, TextRow, too_large
from lure_hf.tables.packed_json import unpacked
from lure_hf.tables.sample_rows import one_row_per_sample
from lure_hf.tables.sources import (
    STANDARD_INPUT,
    SUFFIXES,
    format_suffix,
    shown_name,
    undecodable,
)

_NEEDS_ROW = "holds several rows. Choose one with --row N; `lure-hf score` names the lowest."


def find_example(
    paths: Sequence[str],
    row: int | None,
    stop_reason: str | None,
    fields: Mapping[str, Any],
    settings: Settings,
) -> Example:
    path = paths[0]
    source = shown_name(path)
    is_table = format_suffix(path) in SUFFIXES and format_suffix(path) != ".json"
    if row is None and len(paths) == 1 and not is_table and not Path(path).is_dir():
        response = _decoded(_read_text(path, source, settings.reading.encoding), source, settings)
        if not isinstance(response, Batch):
            sample = settings.reward.sample(
                response, stop_reason, fields, None, settings.every_turn
            )
            return example_of(settings.reward, sample, source)
        _refuse_extras(stop_reason, fields)
        return BatchRows(response, settings.suited_to(response.names)).examples([0])[0]
    _refuse_extras(stop_reason, fields)
    with open_table(paths, settings.reading) as table:
        if row is None and sum(len(batch) for batch, _ in islice(table.sample_batches(), 2)) > 1:
            raise ValueError(f"{table.name} {_NEEDS_ROW}")
        (example,) = fetch_examples(
            table, settings.suited_to(table.first_columns()), [(row or 1) - 1]
        ).values()
    if row and not example.place.endswith(f" {row:,}"):
        return replace(example, place=f"{example.place} (row {row:,})")
    return example


def _refuse_extras(stop_reason: str | None, fields: Mapping[str, Any]) -> None:
    if stop_reason or fields:
        raise ValueError(
            "--stop-reason and --field are for a lone response. A row has its columns."
        )


def _read_text(path: str, source: str, encoding: str) -> str:
    if path != STANDARD_INPUT and not Path(path).exists():
        raise FileNotFoundError(f"There is no file {path}. For a dataset, give --row N as well.")
    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else Path(path).open("rb") as file:
        data = file.read(MAX_ROW_CHARACTERS + 1)
    if len(data) > MAX_ROW_CHARACTERS:
        raise too_large(source)
    try:
        return data.decode(encoding)
    except UnicodeError:
        raise undecodable(source, encoding) from None


def _decoded(text: str, source: str, settings: Settings) -> Any:
    """A row, chat messages or the text itself, which may be JSON that a model wrote."""
    value, rest = None, ""
    with suppress(RecursionError, ValueError):
        value, end = json.JSONDecoder().raw_decode(text.strip())
        rest = text.strip()[end:]
    items: list[Any] = value if isinstance(value, list) else [value]
    if items and all(isinstance(item, dict) for item in items):
        if is_message(items[0]) and not rest:
            return value
        names = settings.reading.response_names
        objects = unpacked((TextRow(1, 0, item) for item in items), names)
        records = list(as_response_rows(objects, names))
        is_row = records and find_path(records[0].cells, *names)
        if is_row or format_suffix(source) == ".json":
            stops = settings.reading.stop_names
            batch = one_row_per_sample(TextBatch(records, source), names, stops, 0, [])
            if rest or len(batch) > 1:
                raise ValueError(f"{source} {_NEEDS_ROW}")
            if not len(batch):
                raise ValueError(f"{source} holds a request that failed, and no response.")
            return batch
    return text
