"""Grades one run or several, and writes the files that were asked for."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from lure_hf.evaluation.destinations import check_destinations, replacing
from lure_hf.evaluation.explaining import fetch_examples
from lure_hf.evaluation.scoring import Scorer
from lure_hf.evaluation.settings import Settings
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
    settings = settings.suited_to(*tables)
    scorers = [Scorer(table, settings) for table in tables]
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
            from lure_hf.report.page import report_page  # It loads jinja2.

            # The tables are read again, since a scored run keeps none of its text.
            page = report_page(results, [partial(fetch_examples, x, settings) for x in tables])
            with replacing(html) as file:
                file.write(page.encode(errors="backslashreplace"))
    return results
