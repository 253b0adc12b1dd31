"""Says why an answer to a library task earned its credit."""

import re
from collections.abc import Iterable

from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.reuse.judge import Kind, Verdict
from lure_hf.rewards.reuse.solutions import RowSolutions

_LONGEST_QUOTE = 70


def reasons(verdict: Verdict | None, row: RowSolutions, code: str) -> list[Evidence]:
    """Sentences for people. They name the solution's calls, so a policy is never shown them."""
    texts = []
    if verdict and verdict.kind is Kind.REWROTE:
        texts.append(f"Written by hand. The solution does this with {_listed(row.used)}.")
    if verdict and verdict.lines:
        lines = re.split(r"\r\n?|\n", code)
        for line, count in sorted(verdict.lines.items()):
            where = f"in line {line}: {lines[line - 1].strip()[:_LONGEST_QUOTE]}"
            texts.append(f"{count:>2} {where if line else 'for names, length and unused branches'}")
        texts.append(f"the answer has {_count_and_calls(verdict.lines.total(), verdict.used)}")
    texts.append(f"the solution has {_count_and_calls(row.operations, row.used)}")
    if row.count_decides:
        texts.append("full credit needs at most {}, and {} or more earn none".format(*row.limits))
    else:
        texts.append("a count cannot tell on this row, so the answer's calls decide")
    return list(map(Evidence, texts))


def _count_and_calls(count: int, used: Iterable[str]) -> str:
    return f"{count} operation{'s' * (count != 1)}, and uses {_listed(used) or 'no library'}"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
