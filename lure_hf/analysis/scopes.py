"""What each name means at one point in the walk, by Python's rules of scope.

A name's *value* is a tuple of all that it may mean there. After

    import numpy as xp
    if on_gpu:
        import cupy as xp

the value of `xp` has two meanings. Each is a dotted path with the import that it starts from, or
None for anything that was not imported. Assigning a constant, as in the fallback `np = None`, adds
no meaning at all, because code would not look for a library's members on a constant.
"""

import ast
from bisect import bisect_right
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from lure_hf.analysis.imports import Import
from lure_hf.analysis.references import DottedPath

Meaning = tuple[DottedPath, Import]
Value = tuple[Meaning | None, ...]
Branch = dict[str, Value]
# A value that a name takes, with its block and line. In a branch that leaves, the line is None.
Binding = tuple[Value, int, int | None]

NOT_IMPORTED: Value = (None,)
# This keeps the work linear in degenerate code. Real code comes nowhere near it.
MOST_MEANINGS = 8

_BLOCK = itemgetter(1)


def either(values: Iterable[Value]) -> Value:
    """The value of a name that may have any of these."""
    meanings = list(dict.fromkeys([meaning for value in values for meaning in value]))
    return (*meanings[:MOST_MEANINGS], None) if len(meanings) > MOST_MEANINGS else tuple(meanings)


class Scope:
    """The names of a module, a class body or a function.

    Attributes:
        branches: The names bound in the scope's body, and then in each branch that the walk is in.
        bound_on: The line on which each local name is first bound.
        history: The values that each name has had, for the inner functions that are read later.
        declared: The names that are declared global (True) or nonlocal (False).
    """

    def __init__(self, node: Any = None, parent: "Scope | None" = None, block: int = 0) -> None:
        self.node, self.parent, self.block = node, parent, block
        self.is_class = type(node) is ast.ClassDef
        self.is_function = parent is not None and not self.is_class
        self.branches: list[Branch] = [{}]
        self.bound_on: dict[str, int] = {}
        self.history: dict[str, list[Binding]] = {}
        self.declared: dict[str, bool] = {}

    def bind(self, name: str, value: Value, block: int, line: int) -> None:
        self.branches[-1][name] = value
        if name not in self.declared:
            self.bound_on.setdefault(name, line)
            if len(self.branches) == 1:
                self.history.setdefault(name, []).append((value, block, line))

    def abandon(self, branch: Branch, block: int) -> None:
        """Keep the names from a branch that returns or raises, for inner functions to look up.

        The code after the branch cannot see those names, but a function called in the branch can.
        """
        for name in branch.keys() & self.bound_on.keys():
            self.history.setdefault(name, []).append((branch[name], block, None))

    def look_up(self, name: str, first_call: Callable[["Scope"], float]) -> Value | None:
        """The name's value here, or None if nothing binds it.

        `first_call` gives the first line on which a function could be called.
        """
        scope: Scope | None = self
        function = None  # The outermost function that the search has left.
        is_global = False
        while scope is not None:
            # A class's names are hidden from the scopes within it.
            is_hidden = (scope.is_class and scope is not self) or (is_global and scope.parent)
            if not is_hidden and function is None:
                for branch in reversed(scope.branches):
                    if name in branch:
                        return branch[name]
                if scope.is_function and name in scope.bound_on:
                    return ()  # It is local, though no branch that leads here has bound it.
            elif not is_hidden and function and name in scope.bound_on:
                return _seen_by(function, scope.history.get(name, []), first_call)
            if scope.is_function:
                function, is_global = scope, is_global or scope.declared.get(name, False)
            scope = scope.parent
        return None


def _seen_by(
    function: Scope, history: list[Binding], first_call: Callable[[Scope], float]
) -> Value:
    """What an outer name may mean inside a function, which may run any time from its first call on.

    Later blocks count only if neither the function's own block nor an earlier one binds the name.
    """
    if len(history) == 1:
        return history[0][0]
    end = bisect_right(history, function.block, key=_BLOCK) or len(history)
    values = []
    for value, block, line in reversed(history[max(0, end - MOST_MEANINGS) : end]):
        values.append(value)
        # `first_call` is slow, so it is skipped for a binding above the function's definition.
        if line is not None and (
            block != function.block or line < function.node.lineno or line < first_call(function)
        ):
            break
    return either(values)
