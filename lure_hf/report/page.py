"""The HTML report: one file with nothing to fetch. Its one script only filters the rows."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from lure_hf.report import charts, page_rows, text, wording
from lure_hf.report.runs_table import RunsTable
from lure_hf.rewards.explanation import printable
from lure_hf.stats.metrics import metric_bounds


def report_page(table: RunsTable, fetchers: Sequence[page_rows.Fetch]) -> str:
    reward = table.runs[0].reward
    script = (Path(__file__).with_name("templates") / "filter.js").read_text("utf-8")
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    curves = {name: charts.training_curve(summary) for name, summary in table.summaries.items()}
    environment.globals.update(
        charts=charts,
        curves={name: points for name, points in curves.items() if points},
        estimate=partial(wording.estimate, reward),
        # Each choice of a filter gets a number, so that the script never handles users' text.
        filters=defaultdict(count().__next__),
        notes=wording.notes(*table.runs),
        number=partial(wording.number, reward),
        outcome=partial(page_rows.outcome, reward),
        page_rows=page_rows,
        printable=printable,
        reward=reward,
        rows=page_rows.page_rows(table, fetchers),
        scale_of=lambda metric: charts.Scale(*metric_bounds(reward, metric)),
        script=script,
        # The browser runs the script with this digest, and no other.
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        table=table,
        text=text,
        wording=wording,
    )
    template = "comparison.html" if table.comparisons else "summary.html"
    return environment.get_template(template).render()
