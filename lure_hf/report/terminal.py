"""A summary or a comparison as plain text, which reads the same in a terminal and in a log."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill

from rich.cells import cell_len

from lure_hf.errors import some_of
from lure_hf.report import wording
from lure_hf.report.comparison import Change, Comparison, Shares
from lure_hf.report.run import ScoredRun
from lure_hf.report.runs_table import RunsTable
from lure_hf.report.summary import Figures, Summary
from lure_hf.report.text import distinct_labels, label
from lure_hf.report.wording import estimate
from lure_hf.rewards.base import Reward
from lure_hf.rewards.explanation import printable

_MOST_NAMES = 10
_GAP = "  "


def summary_text(summary: Summary, width: int) -> str:
    run, reward = summary.run, summary.run.reward
    rows = [
        [name, *estimate(reward, name, interval), _weight(reward, name)]
        for name, interval in summary.overall.metrics.items()
    ]
    header = ["", "mean", "95% interval", "weight"]
    parts = [
        f"{_heading(run, width)}\n{fill(wording.summary_basis(summary), width)}",
        _with_scope(_main_table(reward, header, rows, summary.with_code, width), width, run),
        *_breakdowns(reward, summary.breakdowns, width),
    ]
    for kind, title in wording.list_titles(reward).items():
        counts = {name: f"{count:,}" for name, count in summary.names[kind].items()}
        parts.append(_names(f"{title} (rows)", counts, width))
    return "\n\n".join([*parts, *_warnings(summary.warnings, width)])


def runs_text(table: RunsTable, width: int) -> str:
    """Two runs also get the change in every component and name."""
    parts = ["\n".join(_heading(run, width) for run in table.runs)]
    cells = table.cells()
    if len(table.runs) == 2:
        parts += [*_fitted(cells[:3], width), *_comparison(table.comparisons[0], width)]
    else:
        parts += _fitted(cells, width)
        parts += [
            "\n".join(
                fill(f"{name}: {wording.comparison_basis(comparison)}", width)
                for name, comparison in zip([*table.summaries][1:], table.comparisons, strict=True)
            )
            + _with_scope("", width, *table.runs)
        ]
    return "\n\n".join([*parts, *_warnings(table.warnings, width)])


def _heading(run: ScoredRun, width: int) -> str:
    settings = fill(
        "; ".join(wording.asked_with(run)), width, initial_indent=_GAP, subsequent_indent=_GAP
    )
    return f"{printable(run.source)}\n{settings}".rstrip()


def _comparison(comparison: Comparison, width: int) -> list[str]:
    reward, sides = comparison.after.reward, (comparison.before, comparison.after)
    rows = [
        [
            name,
            *(wording.number(reward, name, x) for x in (change.before, change.after)),
            *estimate(reward, name, change),
            wording.direction(change),
        ]
        for name, change in comparison.overall.metrics.items()
    ]
    header = ["", "before", "after", "change", "95% interval", ""]
    parts = [
        fill(wording.comparison_basis(comparison), width),
        _with_scope(_main_table(reward, header, rows, comparison.with_code, width), width, *sides),
        *_breakdowns(reward, comparison.breakdowns, width),
    ]
    if comparison.lone_groups:
        labels = distinct_labels(comparison.lone_groups).values()
        parts.append(_names("On one side only", dict.fromkeys(labels, ""), width))
    for kind, title in wording.list_titles(reward).items():
        for way, names in comparison.names[kind]._asdict().items():
            shares = {name: _from_to(shares) for name, shares in names.items()}
            parts.append(_names(f"{title}, {way} (share of rows)", shares, width))
    change = comparison.overall.metrics["reward"]
    mean, interval = estimate(reward, "reward", change)
    return [*parts, f"{wording.verdict(change)}: {mean} (95% interval {interval})."]


def _main_table(
    reward: Reward,
    header: list[str],
    rows: list[list[str]],
    with_code: Figures | Change | None,
    width: int,
) -> str:
    """The figures among the rows with Python are a last column or, for lack of room, a table."""
    if with_code is None:
        return _table(header, rows)
    among = {
        name: estimate(reward, name, found)[0]
        for name, found in with_code.metrics.items()
        if name != reward.summaries.has_code
    }
    wide = _table([*header, "with Python"], [[*row, among.get(row[0], "")] for row in rows])
    if cell_len(wide.partition("\n")[0]) <= width:
        return wide
    return f"{_table(header, rows)}\n\n{_table(['', 'with Python'], list(among.items()))}"


def _with_scope(table: str, width: int, *runs: ScoredRun) -> str:
    sentences = [fill(sentence, width) for sentence in wording.scope_notes(*runs)]
    return "\n".join([table, *([""] if sentences else []), *sentences])


def _warnings(sentences: list[str], width: int) -> list[str]:
    return [fill(f"Warning: {sentence}", width) for sentence in sentences]


def _breakdowns(
    reward: Reward, breakdowns: Mapping[str, Mapping[str, Figures | Change]], width: int
) -> Iterator[str]:
    for column, groups in breakdowns.items():
        if not groups:
            continue
        shown = wording.varied_metrics(reward, groups.values())
        rows = [
            [name, wording.size(group), *(wording.cell(reward, x, group) for x in shown)]
            for name, group in zip(distinct_labels(groups).values(), groups.values(), strict=True)
        ]
        yield from _fitted([[label(column), "rows", *shown], *rows], width)
        listed = reward.summaries.headline or reward.weights
        if same := [
            x for x in next(iter(groups.values())).metrics if x in listed and x not in shown
        ]:
            yield fill(f"The same in every group: {', '.join(same)}.", width)


def _fitted(cells: Sequence[Sequence[str]], width: int) -> list[str]:
    """As many tables as it takes to fit the columns in. Each starts with the rows' names."""
    names, sizes, first, *others = zip(*cells, strict=True)
    tables = [[names, sizes, _aligned(first)]]
    for column in map(_aligned, others):
        needed = sum(max(map(cell_len, each)) + len(_GAP) for each in [*tables[-1], column])
        if needed > width + len(_GAP):
            tables.append([names])
        tables[-1].append(column)
    return [_table(rows[0], rows[1:]) for rows in (list(zip(*x, strict=True)) for x in tables)]


def _aligned(column: Sequence[str]) -> tuple[str, ...]:
    """Pads the intervals in a column, so that the figures before them stand under one another."""
    parts = [cell.partition(" ") for cell in column[1:]]
    widest = max(len(interval) for _, _, interval in parts)
    return column[0], *(f"{figure} {interval:>{widest}}" for figure, _, interval in parts)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is set left and the others right."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    lines = []
    for first, *others in [header, *rows]:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        lines.append(_GAP.join([first + " " * (widths[0] - cell_len(first)), *cells]).rstrip())
    return "\n".join(lines)


def _names(title: str, names: Mapping[str, str], width: int) -> str:
    # Lines break only between items, so their own spaces are hidden while the text is wrapped.
    items = [f"{label(name)} {x}".strip().replace(" ", "\0") for name, x in names.items()]
    text = some_of(items, _MOST_NAMES) or "none"
    wrapped = fill(text, width, initial_indent=_GAP, subsequent_indent=_GAP, break_on_hyphens=False)
    return f"{title}\n" + wrapped.replace("\0", " ")


def _from_to(shares: Shares) -> str:
    if not shares.before or not shares.after:
        return f"{shares.after:.1%} (new)" if shares.after else f"{shares.before:.1%} (gone)"
    return f"{shares.before:.1%} to {shares.after:.1%}"


def _weight(reward: Reward, metric: str) -> str:
    return (
        f"max {reward.max_reward:.4g}"
        if metric == "reward"
        else f"{reward.weights.get(metric, 0):.4g}"
    )
