"""Grades one run or several, and writes the files that were asked for."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

from lure_hf.evaluation.destinations import check_destinations, replacing
from lure_hf.evaluation.rows import fetch_examples
from lure_hf.evaluation.scoring import Scorer
from lure_hf.evaluation.settings import Settings
from lure_hf.report.page_rows import rows_to_show
from lure_hf.report.runs_table import RunsTable
from lure_hf.tables.sources import SUFFIXES, Table, format_suffix


def grade_runs(
    paths_of_runs: Sequence[Sequence[str]],
    settings: Settings,
    html: Path | None,
    out: Path | None = None,
    notes: Sequence[str] = (),
) -> RunsTable:
    """`out` gets the scored rows, and `html` the report. `notes` join those of the first run."""
    tables = [Table(paths, settings.reading) for paths in paths_of_runs]
    inputs = [path for table in tables for path in table.inputs]
    check_destinations([*inputs, *settings.option_files], out, page=html)
    if out and format_suffix(out) not in SUFFIXES:
        raise ValueError(f"--out {out} names no format. End it in one of {', '.join(SUFFIXES)}.")
    firsts = [table.first_batch() for table in tables]
    settings = settings.suited_to(*firsts)
    scorers = [Scorer(table, firsts.pop(0), settings) for table in tables]
    with ExitStack() as stack:
        if settings.reward.summaries.to_install:  # The notes say it once for all.
            from lure_hf.rewards.execution.missing import MissingLibraryWarning

            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore", MissingLibraryWarning)
        if out:
            from lure_hf.evaluation.annotated import AnnotatedRows  # It loads pyarrow.

            spool = stack.enter_context(TemporaryFile(dir=out.parent))
            kept = AnnotatedRows(settings.reward, spool)
        runs = [scorer.score(kept.add if out else None) for scorer in scorers]
        if out:
            kept.write(out)
        runs[0].notes += notes
        results = RunsTable(runs)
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
        examples.append(dict(zip(rows, found, strict=True)))
    with replacing(path) as file:
        file.write(report_page(results, examples).encode(errors="backslashreplace"))
