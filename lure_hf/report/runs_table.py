"""Any number of runs in one table: a row for each, and for each one's change from the first."""

import re
from collections.abc import Sequence
from typing import Any

from lure_hf.report import wording
from lure_hf.report.figures import Figures, Summary, compare_runs
from lure_hf.report.run import ScoredRun, choose_key
from lure_hf.report.text import distinct_labels, label

_LATEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    # The braces keep a bracket or star from being read as an option of the line break before it.
    | {char: f"{{{char}}}" for char in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class RunsTable:
    """`summaries` has each run under its name. `comparisons` go from the first to each other."""

    def __init__(self, runs: Sequence[ScoredRun]) -> None:
        # Runs are named for their models where those tell them apart, and else for their files.
        names = [", ".join(run.settings.get("model", ())) for run in runs]
        if not all(names) or len(set(names)) < len(runs):
            names = [run.source for run in runs]
        if len(set(names)) < len(runs):
            names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
        named = zip(distinct_labels(names, 60).values(), runs, strict=True)
        self.runs = runs
        self.summaries = {name: Summary(choose_key(run), run) for name, run in named}
        self.comparisons = [compare_runs(runs[0], run) for run in runs[1:]]
        warned: list[Figures] = [*(self.comparisons or self.summaries.values())]
        self.warnings = list(dict.fromkeys(text for each in warned for text in each.warnings))

    def as_json(self) -> dict[str, Any]:
        changes = [None, *(comparison.as_json() for comparison in self.comparisons)]
        runs = [
            {"name": name, **summary.as_json(), "change": change}
            for (name, summary), change in zip(self.summaries.items(), changes, strict=True)
        ]
        of_two = self.comparisons[0].as_json() if len(runs) == 2 else {}
        return {**of_two, "runs": runs, "warnings": self.warnings}

    def cells(self) -> list[list[str]]:
        """The header and the rows: for the whole runs, and then for each group."""
        first, *others = self.summaries
        results: dict[str, Figures] = dict(self.summaries)
        results |= zip((f"{x} minus {first}" for x in others), self.comparisons, strict=True)
        lines = dict(results)
        for column in self.runs[0].groups:
            groups = sorted({group for x in results.values() for group in x.breakdowns[column]})
            for group, shown in distinct_labels(groups).items():
                for name, result in results.items():
                    if group in result.breakdowns[column]:
                        lines[f"{label(column)} {shown}: {name}"] = result.breakdowns[column][group]
        metrics = wording.main_metrics(self.runs[0].reward, lines.values())
        return wording.cells("run", lines, metrics)

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            # An underscore inside a word is plain text already.
            markup = r"[\\`*|<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
            return "| " + " | ".join(re.sub(markup, r"\\\g<0>", cell) for cell in cells) + " |"

        header, *rows = self.cells()
        return "\n".join([line(header), "|---|" + "--:|" * (len(header) - 1), *map(line, rows)])

    def latex(self) -> str:
        """A `tabular` for the package booktabs."""
        lines = []
        for cells in self.cells():
            name, *figures = (cell.translate(_LATEX_ESCAPES) for cell in cells)
            lines.append(name + re.sub(r"-(?=\d)", "$-$", " & ".join(["", *figures])) + r" \\")
        start = [rf"\begin{{tabular}}{{l{'r' * len(figures)}}}", r"\toprule", lines[0], r"\midrule"]
        return "\n".join([*start, *lines[1:], r"\bottomrule", r"\end{tabular}"])
