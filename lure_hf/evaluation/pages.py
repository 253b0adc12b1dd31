"""Writes the HTML report, reading the tables again for the rows that it shows."""

from collections.abc import Sequence
from pathlib import Path

from lure_hf.evaluation.destinations import replacing
from lure_hf.evaluation.rows import fetch_examples
from lure_hf.evaluation.settings import Settings
from lure_hf.report.comparison import Comparison
from lure_hf.report.examples import Example
from lure_hf.report.page import comparison_page, summary_page
from lure_hf.report.picking import changed_prompts, rows_of_names, typical_rows
from lure_hf.report.run import ScoredRun
from lure_hf.report.summary import Summary
from lure_hf.tables import Table


def write_summary_page(summary: Summary, table: Table, settings: Settings, path: Path) -> None:
    typical = typical_rows(summary.run)
    named = rows_of_names(summary.run, summary.names)
    examples = _examples(table, settings, summary.run, summary.key, [*typical, *named])
    _write(path, summary_page(summary, typical, examples))


def write_comparison_page(
    comparison: Comparison, tables: Sequence[Table], settings: Settings, path: Path
) -> None:
    changed = changed_prompts(comparison)
    prompts = [prompt for group in changed.values() for prompt in group.shown]
    sides = {
        "before": (comparison.before, [x.before_row for x in prompts], "lost"),
        "after": (comparison.after, [x.after_row for x in prompts], "gained"),
    }
    examples = {}
    for table, (side, (run, rows, way)) in zip(tables, sides.items(), strict=True):
        names = {kind: getattr(changes, way) for kind, changes in comparison.names.items()}
        wanted = [*rows, *rows_of_names(run, names, len(sides))]
        examples[side] = _examples(table, settings, run, comparison.key, wanted)
    _write(path, comparison_page(comparison, changed, examples))


def _examples(
    table: Table, settings: Settings, run: ScoredRun, key: str | None, rows: list[int]
) -> dict[int, Example]:
    # Each row is tagged with its id. Where the key is the prompt, that is shown already.
    own_id = [key] if key and key != settings.renames.get("prompt", "prompt") else []
    return fetch_examples(table, settings, rows, [*own_id, "id", "task_id"], run.by)


def _write(path: Path, page: str) -> None:
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))
