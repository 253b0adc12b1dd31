"""Finds the branches that could produce a result, but that the tests never enter.

Tests cannot confirm a cut in such a branch, so it is measured as it stands and then set aside.
"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from lure_hf.analysis.nodes import FUNCTIONS, find_nodes
from lure_hf.rewards.reuse.checks import Work
from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.cuts import Doubt
from lure_hf.rewards.reuse.names import bodies_of
from lure_hf.rewards.reuse.trees import Place, fresh_tree, place_of, replace_nodes, walk
from lure_hf.rewards.reuse.trials import exit_call

_MOST_BRANCHES = 100
_MOST_TRIALS = 12


class _Branch(NamedTuple):
    """`start` is its first statement or its expression, and `inside` has all its nodes."""

    start: Place
    inside: frozenset[Place]


def without_fallbacks(code: Code, too_long: float) -> Code:
    """The code with its unentered branches marked, unless the rest is sure to be `too_long`."""
    tree = code.up_to(Doubt.LITTLE).tree
    # A function that only checks is trimmed away whole, with whatever branches it has.
    kept = set(map(place_of, find_nodes(code.up_to(Doubt.MUCH).tree, *FUNCTIONS)))
    tested = code.trials.tested
    found = _branches(tree.body, code.places_of_work.within(tree), kept, tested)
    waiting = sorted(islice(found, _MOST_BRANCHES), key=lambda branch: -len(branch.inside))[
        :_MOST_TRIALS
    ]
    unentered: set[Place] = set()
    while waiting:
        branch = waiting.pop(0)
        if code.trials.passes(replace_nodes(fresh_tree(code.text), {branch.start: _exit})):
            unentered.add(branch.start)
            waiting = [other for other in waiting if other.start not in branch.inside]
            continue
        # Most hand-written code is too long whatever its other branches turn out to be.
        at_best = replace(code, unentered=frozenset(unentered.union(x.start for x in waiting)))
        if waiting and at_best.up_to(Doubt.MUCH).operations >= too_long:
            return code
    return replace(code, unentered=frozenset(unentered)) if unentered else code


def _branches(
    body: list[ast.stmt], work: Work, kept: set[Place], tested: frozenset[str]
) -> Iterator[_Branch]:
    for at, statement in enumerate(body):
        inner = work.under(statement)
        if isinstance(statement, FUNCTIONS):
            if place_of(statement) not in kept:
                continue
            inner = work.within(statement)
        for owner, field in bodies_of(statement):
            arm = getattr(owner, field)
            if inner.is_done_in(arm):
                yield from [_branch(arm)] if _may_be_skipped(owner, field, tested) else ()
                yield from _branches(arm, inner, kept, tested)
        if isinstance(statement, ast.Return | ast.Assign):
            yield from (_branch([x]) for x in _alternatives(statement) if work.is_done_by(x))
        may_return = not isinstance(statement, FUNCTIONS) and find_nodes(statement, ast.Return)
        if may_return and inner.is_done_in([statement]) and work.is_done_in(rest := body[at + 1 :]):
            yield _branch(rest)


def _may_be_skipped(owner: ast.AST, field: str, tested: frozenset[str]) -> bool:
    if isinstance(owner, FUNCTIONS):
        return owner.name not in tested
    return field == "orelse" or isinstance(owner, ast.If | ast.ExceptHandler | ast.match_case)


def _alternatives(statement: ast.Return | ast.Assign) -> Iterator[ast.expr]:
    for node in find_nodes(statement, ast.IfExp):
        yield from (node.body, node.orelse)
    if isinstance(statement, ast.Return) and isinstance(statement.value, ast.BoolOp):
        yield from statement.value.values[1:]


def _branch(nodes: list[ast.stmt] | list[ast.expr]) -> _Branch:
    inside = frozenset(place_of(x) for node in nodes for x in walk(node))
    return _Branch(place_of(nodes[0]), inside)


def _exit(node: ast.AST) -> ast.AST:
    return ast.Expr(exit_call()) if isinstance(node, ast.stmt) else exit_call()
