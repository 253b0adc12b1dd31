"""Writes the HTML report, reading the tables again for the rows that it shows."""

from collections.abc import Sequence
from pathlib import Path

from lure_hf.evaluation.destinations import replacing
from lure_hf.evaluation.rows import fetch_examples
from lure_hf.evaluation.settings import Settings
from lure_hf.report.page import report_page
from lure_hf.report.page_rows import rows_to_show
from lure_hf.report.runs_table import RunsTable
from lure_hf.tables import Table


def write_page(results: RunsTable, tables: Sequence[Table], settings: Settings, path: Path) -> None:
    examples = []
    for run, table in zip(results.runs, tables, strict=True):
        rows = rows_to_show(run)
        found = fetch_examples(table, settings, [run.numbers[row] for row in rows])
        examples.append({row: found[run.numbers[row]] for row in rows})
    with replacing(path) as file:
        file.write(report_page(results, examples).encode(errors="backslashreplace"))
