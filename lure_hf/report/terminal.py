"""A summary or a comparison as plain text, which reads the same in a terminal and in a log."""

from collections.abc import Mapping, Sequence
from textwrap import fill

from rich.cells import cell_len

from lure_hf.errors import some_of
from lure_hf.report import wording
from lure_hf.report.comparison import Change, Comparison, Shares
from lure_hf.report.run import ScoredRun
from lure_hf.report.summary import Figures, Summary
from lure_hf.report.text import counted, distinct_labels, label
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
        f"{printable(run.source)}\n{fill(wording.summary_basis(summary), width)}",
        _with_scope(_main_table(reward, header, rows, summary.with_code, width), width, run),
        *_breakdown(reward, run.by, summary.groups, width),
    ]
    for kind, title in wording.list_titles(reward).items():
        counts = {name: f"{count:,}" for name, count in summary.names[kind].items()}
        parts.append(_names(f"{title} (rows)", counts, width))
    return "\n\n".join([*parts, *_warnings(summary.warnings, width)])


def comparison_text(comparison: Comparison, width: int) -> str:
    reward = comparison.after.reward
    sides = {"Before": comparison.before, "After": comparison.after}
    heading = [
        f"{side + ':':<8}{printable(run.source)} ({counted(len(run), 'row')})"
        for side, run in sides.items()
    ]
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
        "\n".join([*heading, fill(wording.comparison_basis(comparison), width)]),
        _with_scope(
            _main_table(reward, header, rows, comparison.with_code, width), width, *sides.values()
        ),
        *_breakdown(reward, comparison.after.by, comparison.groups, width),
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
    verdict = f"{wording.verdict(change)}: {mean} (95% interval {interval})."
    return "\n\n".join([*parts, verdict, *_warnings(comparison.warnings, width)])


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


def _breakdown(
    reward: Reward, by: str | None, groups: Mapping[str, Figures | Change], width: int
) -> list[str]:
    """A line for each group, in as many tables as it takes to fit the metrics in."""
    if by is None or not groups:
        return []
    labels = [label(by), *distinct_labels(groups).values()]
    sizes = ["prompts", *map(_size, groups.values())]
    tables: list[list[list[str]]] = [[labels, sizes]]
    shown = wording.varied_metrics(reward, groups.values())
    for name in shown:
        estimates = [
            estimate(reward, name, group.metrics[name]) if name in group.metrics else None
            for group in groups.values()
        ]
        widest = max(len(interval) for _, interval in filter(None, estimates))
        column = [name, *(f"{x[0]} {f'({x[1]})':>{widest + 2}}" if x else "-" for x in estimates)]
        needed = sum(max(map(cell_len, cells)) + len(_GAP) for cells in [*tables[-1], column])
        if needed > width + len(_GAP) and name != shown[0]:
            tables.append([labels])
        tables[-1].append(column)
    texts = [_table(rows[0], rows[1:]) for rows in (list(zip(*x, strict=True)) for x in tables)]
    if same := [name for name in next(iter(groups.values())).metrics if name not in shown]:
        texts.append(fill(f"The same in every group: {', '.join(same)}.", width))
    return texts


def _size(group: Figures | Change) -> str:
    return f"{group.prompts:,}" if isinstance(group, Figures) else f"{group.shared or 'unpaired'}"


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
    return f"max {reward.max_reward:.4g}" if metric == "reward" else f"{reward.weights[metric]:.4g}"
