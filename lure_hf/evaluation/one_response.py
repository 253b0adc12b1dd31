"""Finds the one response that `explain` was asked about."""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from lure_hf.evaluation.rows import BatchRows, fetch_examples
from lure_hf.evaluation.settings import Settings
from lure_hf.parsing.messages import is_message
from lure_hf.report.examples import Example
from lure_hf.rows import find_path
from lure_hf.tables import Batch, ReadOptions, Table, sources
from lure_hf.tables.api_output import as_response_rows
from lure_hf.tables.batch import MAX_ROW_CHARACTERS, TextRow, text_batch, too_large
from lure_hf.tables.json_rows import unpacked
from lure_hf.tables.sample_rows import one_row_per_sample

_NEEDS_ROW = "holds several rows. Choose one with --row N; `lure-hf score` names the lowest."


def find_example(
    paths: Sequence[str],
    row: int | None,
    stop_reason: str | None,
    fields: Mapping[str, Any],
    settings: Settings,
) -> Example:
    path, source, batch = paths[0], sources.shown_name(paths[0]), None
    is_table = sources.format_suffix(path) in {*sources.SUFFIXES} - {".json"} or Path(path).is_dir()
    if row is None and len(paths) == 1 and not is_table:
        found = _decoded(_read_text(path, settings.reading.encoding), source, settings.reading)
        if not isinstance(found, Batch):
            sample = settings.reward.sample(found, stop_reason, fields, None, settings.every_turn)
            return Example(source, sample, settings.reward.explain_sample(sample))
        batch = found
    if stop_reason or fields:
        raise ValueError("--stop-reason and --field are for a lone response, and not for a row.")
    if batch:
        return BatchRows(batch, settings.suited_to(batch)).examples([0])[0]
    table = Table(paths, settings.reading)
    first = table.first_batch()
    if row is None and (len(first) > 1 or len(table.parts) > 1):
        raise ValueError(f"{table.name} {_NEEDS_ROW}")
    return fetch_examples(table, settings.suited_to(first), [(row or 1) - 1])[0]


def _read_text(path: str, encoding: str) -> str:
    is_piped = path == sources.STANDARD_INPUT
    if not is_piped and not Path(path).exists():
        raise FileNotFoundError(f"There is no file {path}. For a dataset, give --row N as well.")
    with nullcontext(sys.stdin.buffer) if is_piped else Path(path).open("rb") as file:
        data = file.read(MAX_ROW_CHARACTERS + 1)
    if len(data) > MAX_ROW_CHARACTERS:
        raise too_large(sources.shown_name(path))
    try:
        return data.decode(encoding)
    except UnicodeError:
        raise sources.undecodable(sources.shown_name(path), encoding) from None


def _decoded(text: str, source: str, reading: ReadOptions) -> Any:
    """A batch of one row, chat messages or the text itself, which may be a model's JSON."""
    value, rest, names = None, "", reading.response_names
    with suppress(RecursionError, ValueError):
        value, end = json.JSONDecoder().raw_decode(text.strip())
        rest = text.strip()[end:]
    items: list[Any] = value if isinstance(value, list) else [value]
    if not (items and all(isinstance(item, dict) for item in items)):
        return text
    if is_message(items[0]) and not rest:
        return value
    records = list(as_response_rows(unpacked((TextRow(1, 0, x) for x in items), names), names))
    if not find_path(records[0].cells, *names) and sources.format_suffix(source) != ".json":
        return text
    batch = one_row_per_sample(text_batch(records, source), reading, 0, [])
    if rest or len(batch) > 1:
        raise ValueError(f"{source} {_NEEDS_ROW}")
    if not batch:
        raise ValueError(f"{source} holds a request that failed, and no response.")
    return batch
