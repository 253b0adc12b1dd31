"""Finds and explains the rows that a page shows, or the one response that `explain` was given."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

from lure_hf.evaluation.rows import ID_COLUMNS, BatchRows
from lure_hf.evaluation.settings import Settings
from lure_hf.parsing.messages import is_message, text_of
from lure_hf.progress import progress_display
from lure_hf.report.examples import Example
from lure_hf.rewards.batch import measure_each, thread_count
from lure_hf.rewards.explanation import Explanation
from lure_hf.rows import find_path
from lure_hf.sample import Sample
from lure_hf.stats.prompts import prompt_key
from lure_hf.tables.api_output import as_response_row
from lure_hf.tables.json_rows import rows_in
from lure_hf.tables.sources import Table, format_suffix


def find_example(
    paths: Sequence[str],
    row: int | None,
    stop_reason: str | None,
    fields: Mapping[str, Any],
    settings: Settings,
) -> Example:
    table = Table(paths, settings.reading)
    response = None if row else _lone_response(table, settings.reading.response_names)
    if response is not None:
        sample = settings.reward.sample(response, stop_reason, fields, None, settings.every_turn)
        return Example(table.name, sample, settings.reward.explain_sample(sample))
    if stop_reason or fields:
        raise ValueError("--stop-reason and --field are for a lone response, and not for a row.")
    if row is None and (len(table.first_batch) > 1 or len(table.parts) > 1):
        cure = "Choose one with --row N; `lure-hf score` names the lowest."
        raise ValueError(f"{table.name} holds several rows. {cure}")
    return fetch_examples(table, settings.suited_to(table), [(row or 1) - 1])[0]


def _lone_response(table: Table, names: Sequence[str]) -> Any:
    """The input's chat messages or its text, which may be a model's JSON. None if it holds rows."""
    text, value, rest = table.text(), None, ""
    stripped = (text or "").strip()
    with suppress(RecursionError, ValueError):
        value, end = json.JSONDecoder().raw_decode(stripped)
        rest = stripped[end:]
    items: list[Any] = value if isinstance(value, list) else [value]
    if not (items and all(isinstance(item, dict) for item in items)):
        return text
    if is_message(items[0]) and not rest:
        return value
    first = as_response_row((rows_in(items[0], names) or items)[0], names)
    return None if find_path(first, *names) or format_suffix(table.name) == ".json" else text


def fetch_examples(table: Table, settings: Settings, rows: Collection[int]) -> list[Example]:
    """Read the table as far as these rows, which ascend and count from 0, and explain them."""
    found: list[Example] = []
    reward, start, done = settings.reward, 0, count()

    def explain(sample: Sample) -> Explanation:
        show_progress("Explaining rows", next(done) / len(rows))
        return reward.explain_sample(sample)

    with progress_display(quiet_seconds=2) as show_progress:
        for batch, _ in table.sample_batches():
            if here := [row - start for row in rows if start <= row < start + len(batch)]:
                read = BatchRows(batch, settings)
                samples, ids = [read.samples[row] for row in here], batch.find(*ID_COLUMNS)
                explained = measure_each(explain, samples, thread_count(reward.works_in_processes))
                for row, sample, explanation in zip(here, samples, explained, strict=True):
                    about = _texts(read.prompts[row]), prompt_key(ids[row])
                    found.append(Example(batch.places[row], sample, explanation, *about))
            if len(found) == len(rows):
                return found
            start += len(batch)
    raise ValueError(f"There is no row {max(rows) + 1:,}: {table.name} has {start:,}.")


def _texts(prompt: Any) -> list[str]:
    """The text of each of a prompt's messages."""
    if isinstance(prompt, list) and all(map(is_message, prompt)):
        with suppress(TypeError, ValueError):
            return list(map(text_of, prompt))
    return [] if prompt is None else [str(prompt)]
