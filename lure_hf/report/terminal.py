"""A summary or a comparison as plain text, which reads the same in a terminal and in a log."""

import re
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from rich.cells import cell_len, set_cell_size

from lure_hf.errors import some_of
from lure_hf.report import wording
from lure_hf.report.figures import Comparison, Figures, Summary
from lure_hf.report.run import ScoredRun
from lure_hf.report.runs_table import RunsTable
from lure_hf.report.text import distinct_labels, label
from lure_hf.report.wording import estimate
from lure_hf.rewards.explanation import printable

_MOST_NAMES = 10
_GAP = "  "


def summary_text(summary: Summary) -> str:
    run, reward = summary.run, summary.run.reward
    weights = {name: f"{weight:.4g}" for name, weight in reward.weights.items()}
    weights["reward"] = f"max {reward.max_reward:.4g}"
    table = [["", "mean", "95% interval", "weight"]]
    for name, interval in summary.metrics.items():
        table.append([name, *estimate(reward, name, interval), weights.get(name, "0")])
    parts = [f"{_heading(run)}\n{fill(wording.summary_basis(summary))}"]
    parts += _figures(summary, table)
    for kind, title in wording.list_titles(reward).items():
        counts = {name: f"{count:,}" for name, count in summary.names(kind).items()}
        parts.append(_names(f"{title} (rows)", counts))
    return _paragraphs(parts, summary.warnings)


def runs_text(table: RunsTable) -> str:
    """Two runs also get the change in every component and name."""
    parts = ["\n".join(map(_heading, table.runs))]
    if len(table.runs) == 2:
        parts += [_table(table.cells()[:3]), *_comparison(table.comparisons[0])]
    else:
        later = zip([*table.summaries][1:], table.comparisons, strict=True)
        bases = [fill(f"{name}: {wording.comparison_basis(change)}") for name, change in later]
        parts += [_table(table.cells()), "\n".join(bases), _scope(table.runs)]
    return _paragraphs(parts, table.warnings)


def fill(text: str, indent: str = "") -> str:
    """The text wrapped to the terminal, with no path or option broken."""
    wrapper = textwrap.TextWrapper(
        _width(), indent, indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.fill(text)


def _width() -> int:
    return shutil.get_terminal_size((100, 24)).columns


def _paragraphs(parts: list[str], warnings: list[str]) -> str:
    return "\n\n".join([*filter(None, parts), *(fill(f"Warning: {x}") for x in warnings)])


def _heading(run: ScoredRun) -> str:
    return f"{printable(run.source)}\n{fill('; '.join(wording.asked_with(run)), _GAP)}".rstrip()


def _scope(runs: Sequence[ScoredRun]) -> str:
    return "\n".join(map(fill, wording.scope_notes(*runs)))


def _comparison(comparison: Comparison) -> Iterator[str]:
    reward = comparison.run.reward
    table = [["", "before", "after", "change", "95% interval", ""]]
    for name, change in comparison.metrics.items():
        sides = (wording.number(reward, name, x) for x in (change.before, change.after))
        table.append([name, *sides, *estimate(reward, name, change), wording.direction(change)])
    yield fill(wording.comparison_basis(comparison))
    yield from _figures(comparison, table)
    if labels := distinct_labels(comparison.lone_groups).values():
        yield _names("On one side only", dict.fromkeys(labels, ""))
    for kind, title in wording.list_titles(reward).items():
        for way, names in comparison.names(kind).items():
            shares = {name: "{before:.1%} to {after:.1%}".format(**x) for name, x in names.items()}
            yield _names(f"{title}, {way} (share of rows)", shares)
    mean, interval = estimate(reward, "reward", comparison.metrics["reward"])
    yield f"{wording.verdict(comparison.metrics['reward'])}: {mean} (95% interval {interval})."


def _figures(figures: Figures, table: list[list[str]]) -> Iterator[str]:
    """The table of metrics, with a column for the rows with Python, and then each breakdown."""
    reward = figures.run.reward
    if figures.with_code:
        among = {x: estimate(reward, x, y)[0] for x, y in figures.with_code.metrics.items()}
        among |= {"": "with Python", str(reward.summaries.has_code): ""}
        table = [[*row, among.get(row[0], "")] for row in table]
    yield _table(table)
    yield _scope(figures.runs)
    for column, groups in figures.breakdowns.items():
        lines = {shown: groups[name] for name, shown in distinct_labels(groups).items()}
        metrics = wording.main_metrics(reward, lines.values())
        metrics += [x for x in wording.varied_metrics(reward, lines.values()) if x not in metrics]
        yield _table(wording.cells(label(column), lines, metrics)) if lines else ""


def _table(cells: Sequence[Sequence[str]]) -> str:
    """Columns that do not fit go on in another table, which starts with the rows' names again."""
    first, *columns = zip(*cells, strict=True)
    longest = max(map(cell_len, first))
    names = [set_cell_size(name, longest) for name in first]
    tables = [names]
    for at, column in enumerate(map(_aligned, columns)):
        size = len(_GAP) + max(map(len, column))
        if at > 1 and cell_len(tables[-1][0]) + size > _width():
            tables.append(names)
        tables[-1] = [line + x.rjust(size) for line, x in zip(tables[-1], column, strict=True)]
    return "\n\n".join("\n".join(map(str.rstrip, lines)) for lines in tables)


def _aligned(column: Sequence[str]) -> list[str]:
    """Pads the intervals in a column, so that the figures before them stand under one another."""
    widest = max(len(cell.partition("(")[2]) for cell in column) + 1
    return [re.sub(r"\(.*", lambda interval: interval[0].rjust(widest), cell) for cell in column]


def _names(title: str, names: Mapping[str, str]) -> str:
    # Lines break only between items, so their own spaces are hidden while the text is wrapped.
    items = [f"{label(name)} {x}".strip().replace(" ", "\0") for name, x in names.items()]
    return f"{title}\n" + fill(some_of(items, _MOST_NAMES) or "none", _GAP).replace("\0", " ")
