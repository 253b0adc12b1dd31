"""Says why an answer to a library task earned its credit."""

import re
from collections.abc import Iterable, Iterator

from lure_hf.rewards.execution.reward import Run
from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.reuse.judge import Kind, Verdict
from lure_hf.rewards.reuse.solutions import RowSolutions

_LONGEST_QUOTE = 70
_LINE_END = re.compile(r"\r\n?|\n")


def reasons(verdict: Verdict | None, row: RowSolutions, run: Run, block: str) -> list[Evidence]:
    """Sentences for people. They name the solution's calls, so a policy is never shown them."""
    found = []
    if verdict and verdict.kind is Kind.REWROTE:
        found.append(Evidence(f"Written by hand. The solution uses {_listed(row.used)}."))
    if verdict and verdict.lines:
        found += _by_line(verdict, run, block)
        counted = _count_and_calls(verdict.lines.total(), verdict.used)
        found.append(Evidence(f"the answer has {counted}"))
    scale = "a count cannot tell on this row, so the answer's calls decide"
    if row.count_decides:
        scale = "full credit needs at most {}, and {} or more earn none".format(*row.limits)
    solution = f"the solution has {_count_and_calls(row.operations, row.used)}"
    return [*found, Evidence(solution), Evidence(scale)]


def _by_line(verdict: Verdict, run: Run, block: str) -> Iterator[Evidence]:
    lines = _LINE_END.split(run.code)
    borrowed = len(lines) - len(_LINE_END.split(block))  # What other blocks define comes first.
    for line, count in sorted(verdict.lines.items()):
        quote = lines[line - 1].strip()[:_LONGEST_QUOTE]
        if line > borrowed:
            own = line - borrowed
            yield Evidence(f"{count:>2} in line {own}: {quote}", run.block, (own,))
        else:
            where = f"in another block: {quote}" if line else "for names, length and unrun branches"
            yield Evidence(f"{count:>2} {where}")


def _count_and_calls(count: int, used: Iterable[str]) -> str:
    return f"{count} operation{'s' * (count != 1)}, and uses {_listed(used) or 'no library'}"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
