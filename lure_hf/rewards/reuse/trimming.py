"""Removes what documents, checks or demonstrates code, so that only its working part is counted.

Syntax alone only suggests what can go. A statement is left out once the tests have passed without
it, so no work can be hidden in a docstring, a guard, an annotation or a demonstration.
"""

import ast
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lure_hf.parsing.syntax import parse

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_MOST_PASSES = 12
_MOST_TRIALS = 16


class Cut(NamedTuple):
    """A statement that may be needless. One that is `usual` is needless in nearly all code."""

    line: int
    column: int
    usual: bool


_ANNOTATIONS = Cut(0, 0, True)


def is_usual(cut: Cut) -> bool:
    return cut.usual


@dataclass(frozen=True)
class Trimmed:
    """Code less the `cuts`. The tree keeps the lines that the code had."""

    tree: ast.Module
    cuts: tuple[Cut, ...]


def trim(
    code: str, tested: frozenset[str], allowed: Callable[[Cut], bool] | None = None
) -> Trimmed:
    """Make every cut that is allowed, untested. With no tested names, the code is a program."""
    tree = parse(code)
    if isinstance(tree, str):
        raise ValueError(tree)
    trimmer = _Trimmer(tree, tested, allowed or (lambda cut: True))
    for _ in range(_MOST_PASSES):  # Each cut may leave an assignment or a helper unread.
        before = len(trimmer.cuts)
        tree.body = trimmer.scope(tree)
        if len(trimmer.cuts) == before:
            break
    return Trimmed(ast.fix_missing_locations(tree), tuple(trimmer.cuts))


def working_part(
    code: str, tested: frozenset[str], passes: Callable[[str], bool]
) -> Trimmed | None:
    """The code less every cut that its tests do not notice, or None if it needs its comments."""
    shortest = trim(code, tested)
    if (not shortest.cuts and "#" not in code) or passes(ast.unparse(shortest.tree)):
        return shortest
    best = trim(code, tested, lambda cut: False)
    groups = list(_halves(shortest.cuts))
    for _ in range(_MOST_TRIALS):
        if not groups:
            break
        group = groups.pop(0)
        trial = trim(code, tested, {*best.cuts, *group}.__contains__)
        if trial.cuts == best.cuts:
            continue
        if passes(ast.unparse(trial.tree)):
            best = trial
        else:
            groups[:0] = _halves(group)
    return best if best.cuts or "#" not in code or passes(ast.unparse(best.tree)) else None


def _halves(cuts: tuple[Cut, ...]) -> tuple[tuple[Cut, ...], ...]:
    middle = len(cuts) // 2
    return (cuts[:middle], cuts[middle:]) if middle else ()


class _Trimmer:
    def __init__(
        self, tree: ast.Module, tested: frozenset[str], allowed: Callable[[Cut], bool]
    ) -> None:
        self.tested, self.allowed = tested, allowed
        self.cuts: list[Cut] = []
        self.imported = {
            (node.asname or node.name).partition(".")[0]
            for node in ast.walk(tree)
            if isinstance(node, ast.alias)
        }

    def scope(self, owner: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef) -> list[ast.stmt]:
        read = {name for statement in owner.body for name in _names_read(statement)}
        if isinstance(owner, ast.Module):
            read |= self.tested
        return self._body(owner.body, read, at_top=isinstance(owner, ast.Module))

    def _body(
        self, body: list[ast.stmt], read: Container[str] | None, at_top: bool
    ) -> list[ast.stmt]:
        """`read` is None in a class, whose names are reached as attributes."""
        kept = []
        for statement in body:
            if isinstance(statement, ast.Pass):
                continue
            self._trim_inside(statement, read, at_top)
            rest, usual = self._without(statement, read, at_top)
            cut = Cut(statement.lineno, statement.col_offset, usual)
            kept += rest if rest is not None and self._make(cut) else [statement]
        return kept

    def _make(self, cut: Cut) -> bool:
        if allowed := self.allowed(cut):
            self.cuts += [] if cut in self.cuts else [cut]
        return allowed

    def _trim_inside(self, statement: ast.stmt, read: Container[str] | None, at_top: bool) -> None:
        if isinstance(statement, _FUNCTIONS):
            statement.body = self.scope(statement) or [ast.Pass()]
            arguments = [x for x in ast.walk(statement.args) if isinstance(x, ast.arg)]
            annotated = statement.returns or any(x.annotation for x in arguments)
            if annotated and self._make(_ANNOTATIONS):
                statement.returns = None
                for argument in arguments:
                    argument.annotation = None
        elif isinstance(statement, ast.AnnAssign) and read is not None:
            if not isinstance(statement.annotation, ast.Constant) and self._make(_ANNOTATIONS):
                statement.annotation = ast.Constant(None)
        # A cut inside a `while` could leave it running until its time is up.
        elif not isinstance(statement, ast.While):
            if isinstance(statement, ast.ClassDef):
                read, at_top = None, False
            for part in (statement, *getattr(statement, "handlers", ())):
                for field in ("body", "orelse", "finalbody"):
                    if body := getattr(part, field, None):
                        empty = [] if field == "orelse" else [ast.Pass()]
                        setattr(part, field, self._body(body, read, at_top) or empty)

    def _without(
        self, statement: ast.stmt, read: Container[str] | None, at_top: bool
    ) -> tuple[list[ast.stmt] | None, bool]:
        """What would stand in the statement's place, if it may go, and whether that is usual."""
        bound = _names_bound(statement)
        if at_top and self.tested and not isinstance(statement, _DEFINITIONS):
            mentioned = set(_names_read(statement))
            is_main = isinstance(statement, ast.If) and "__name__" in mentioned
            is_demo = is_main or not self.tested.isdisjoint(mentioned)
            if is_demo and self.tested.isdisjoint(names_bound_within(statement)):
                return [], True
        if bound and read is not None and not any(name in read for name in bound):
            return [], at_top
        match statement:
            case ast.Assert() | ast.Expr(value=ast.Constant()):
                return [], True
            case ast.Expr(value=ast.Call(func=called)) if self._may_be_idle(called):
                return [], at_top
            case ast.If(body=body, orelse=orelse) if _only_gives_up(body):
                return orelse, not _returns(body)
            case ast.If(body=body, orelse=[ast.Raise()]):
                return body, True
            case ast.For(body=body, orelse=[]) if _is_empty(body):
                return [], True
            case ast.Try(handlers=handlers) if all(_only_gives_up(x.body) for x in handlers):
                rest = [*statement.body, *statement.orelse, *statement.finalbody]
                return rest, not any(_returns(x.body) for x in handlers)
        return None, False

    def _may_be_idle(self, called: ast.expr) -> bool:
        """Whether a call whose result is dropped may only print, log, check or show off."""
        if isinstance(called, ast.Name):
            return bool(self.tested) or called.id in self.imported  # A program's job is to print.
        while isinstance(called, ast.Attribute | ast.Call):
            called = called.value if isinstance(called, ast.Attribute) else called.func
        return isinstance(called, ast.Name) and (
            called.id in self.imported or "log" in called.id.lower()
        )


def _is_empty(body: list[ast.stmt]) -> bool:
    return all(isinstance(statement, ast.Pass) for statement in body)


def _only_gives_up(body: list[ast.stmt]) -> bool:
    """Whether a branch does nothing but raise, skip an item, or return a ready value."""
    last = body[-1]
    if isinstance(last, ast.Return):
        return len(body) == 1 and len(list(ast.walk(last))) <= 6
    return isinstance(last, ast.Raise) or (
        len(body) == 1 and isinstance(last, ast.Pass | ast.Continue)
    )


def _returns(body: list[ast.stmt]) -> bool:
    return isinstance(body[-1], ast.Return | ast.Continue)


def _names_bound(statement: ast.stmt) -> list[str]:
    """The names that a statement binds, if that is all that it plainly does."""
    if isinstance(statement, _DEFINITIONS):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        parts = [node for target in targets for node in ast.walk(target)]
        if not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts):
            return [part.id for part in parts if isinstance(part, ast.Name)]
    return []


def names_bound_within(code: ast.AST) -> Iterator[str]:
    """Every variable, parameter, function and class, in any scope."""
    for node in ast.walk(code):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.arg):
            yield node.arg


def _names_read(statement: ast.stmt) -> Iterator[str]:
    """The names that a statement reads from the scope that it stands in, or shares with another."""
    nodes = list(ast.walk(statement))
    shared = {name for x in nodes if isinstance(x, ast.Global | ast.Nonlocal) for name in x.names}
    own = set(names_bound_within(statement)) if isinstance(statement, _FUNCTIONS) else set()
    yield from shared
    for node in nodes:
        if isinstance(node, ast.AugAssign):
            node = node.target
        elif not isinstance(getattr(node, "ctx", None), ast.Load):
            continue
        if isinstance(node, ast.Name) and node.id not in own:
            yield node.id
