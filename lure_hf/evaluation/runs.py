"""Grades one run or several, and writes the files that were asked for."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from lure_hf.evaluation.destinations import check_destinations, replacing
from lure_hf.evaluation.rows import fetch_examples
from lure_hf.evaluation.scoring import Scorer, check_first_rows, score_table
from lure_hf.evaluation.settings import Settings
from lure_hf.report.page_rows import rows_to_show
from lure_hf.report.runs_table import RunsTable, tabulate_runs
from lure_hf.tables import Table, open_table


def grade_runs(
    paths_of_runs: Sequence[Sequence[str]],
    settings: Settings,
    by: Sequence[str] | None,
    html: Path | None,
    *,
    out: Path | None = None,
    cluster_by: str | None = None,
    workers: str | None = None,
    notes: Sequence[str] = (),
) -> RunsTable:
    """`out` gets the scored rows, and `html` the report. `notes` join those of the first run."""
    with ExitStack() as opened:
        tables = [opened.enter_context(open_table(x, settings.reading)) for x in paths_of_runs]
        inputs = [path for table in tables for path in table.inputs]
        check_destinations({"out": out, "html": html}, [*inputs, *settings.option_files])
        settings = settings.suited_to(*(table.first_columns() for table in tables))
        if settings.reward.summaries.to_install:  # The notes say it once for all.
            from lure_hf.rewards.execution.missing import MissingLibraryWarning

            category = MissingLibraryWarning
            opened.enter_context(warnings.catch_warnings(action="ignore", category=category))
        scorer, keep = Scorer(settings.reward, workers), None
        for table in tables[1:]:  # Fail before the first run is scored.
            check_first_rows(table, settings, cluster_by, by)
        with ExitStack() as writing:
            if out:
                from lure_hf.evaluation.annotated import annotated_file  # It loads pyarrow.

                keep = writing.enter_context(annotated_file(out, settings.reward))
            runs = [score_table(x, settings, scorer, cluster_by, by, keep) for x in tables]
        runs[0].notes += notes
        results = tabulate_runs(runs)
        if html:
            _write_page(results, tables, settings, html)
    return results


def _write_page(results: RunsTable, tables: list[Table], settings: Settings, path: Path) -> None:
    """Reads the tables again, since a scored run keeps none of its text."""
    from lure_hf.report.page import report_page  # It loads jinja2.

    examples = []
    for run, table in zip(results.runs, tables, strict=True):
        rows = rows_to_show(run)
        found = fetch_examples(table, settings, [run.numbers[row] for row in rows])
        examples.append({row: found[run.numbers[row]] for row in rows})
    with replacing(path) as file:
        file.write(report_page(results, examples).encode(errors="backslashreplace"))
