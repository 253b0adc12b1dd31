"""Finds the part of some code that its tests need.

A cut stands only once the tests have passed with it made. So checks and documentation cost
nothing, and no work can be hidden in a docstring, a guard, an annotation, a name or a comment.
"""

import ast
import re
import time
from collections.abc import Callable
from copy import deepcopy

from lure_hf.rewards.reuse.trimming import Cut, Trimmed, trim

# What `ast.unparse` changes in plain code: line breaks, brackets, quotes and lines of comment.
_LAYOUT = re.compile(r"""[\n()'"]|^ *#.*""", re.MULTILINE)
_MOST_LAYOUT_CHARACTERS = 40
_MOST_TRIALS = 20
_MOST_SECONDS = 10  # A trial takes milliseconds, unless a cut has left the code in a loop.


def working_part(
    code: str,
    tested: frozenset[str],
    passes: Callable[[ast.Module], bool],
    wanted: Callable[[Cut], bool],
    start: Trimmed | None = None,
) -> Trimmed | None:
    """Passing code less the wanted cuts that its tests allow, or None if it needs its layout.

    `start` is an earlier result, whose cuts are known to stand.
    """
    shortest = trim(code, tested, wanted)
    is_known = start is not None or _is_all_in_its_tree(code, shortest)
    made = set(start.cuts if start else ())
    if (is_known and set(shortest.cuts) == made) or passes(shortest.tree):
        return shortest
    best = start or trim(code, tested, lambda cut: False)
    deadline = time.monotonic() + _MOST_SECONDS
    needed: set[Cut] = set()
    seen = set(shortest.cuts)
    groups = [tuple(cut for cut in shortest.cuts if cut not in made)]
    for _ in range(_MOST_TRIALS):
        if not groups or time.monotonic() > deadline:
            break
        group = groups.pop(0)
        trial = trim(code, tested, {*best.cuts, *group}.__contains__)
        if trial.cuts == best.cuts:
            continue
        if trial.cuts != shortest.cuts and passes(trial.tree):
            best = trial
        elif len(group) > 1:
            groups[:0] = _halves(group)
        else:  # What has to stay may hold cuts of its own, such as the message of a guard.
            needed.update(group)
            inside = trim(code, tested, lambda cut: wanted(cut) and cut not in needed).cuts
            groups.append(tuple(cut for cut in inside if cut not in seen))
            seen.update(inside)
    return best if is_known or best.cuts or passes(best.tree) else None


def _is_all_in_its_tree(code: str, trimmed: Trimmed) -> bool:
    """Whether the code is its tree written out, but for too little layout to hold any work."""
    if trimmed.cuts:
        return False
    written = as_code(trimmed.tree)
    is_same = _LAYOUT.sub("", code) == _LAYOUT.sub("", written)
    return is_same and len(code) <= len(written) + _MOST_LAYOUT_CHARACTERS


def as_code(tree: ast.Module) -> str:
    try:
        return ast.unparse(tree)
    except ValueError:  # Python 3.11 cannot escape a character inside the braces of an f-string.
        return ast.unparse(_UnprintableAsBytes().visit(deepcopy(tree)))


class _UnprintableAsBytes(ast.NodeTransformer):
    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        node.values = [x if isinstance(x, ast.Constant) else self.visit(x) for x in node.values]
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, str) or node.value.isprintable():
            return node
        return ast.parse(f"bytes({[*node.value.encode()]}).decode()", mode="eval").body


def _halves(cuts: tuple[Cut, ...]) -> tuple[tuple[Cut, ...], ...]:
    middle = len(cuts) // 2
    return cuts[:middle], cuts[middle:]
