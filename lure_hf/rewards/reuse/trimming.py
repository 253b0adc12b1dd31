"""Cuts from code what seems only to document, check or demonstrate it.

Syntax alone can only suggest what may go. `working_part` has the tests confirm each cut.
"""

import ast
import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any, NamedTuple

from lure_hf.analysis.nodes import DEFINITIONS, FUNCTIONS, find_nodes
from lure_hf.parsing.syntax import parse
from lure_hf.rewards.reuse.names import (
    names_bound,
    names_bound_within,
    names_read,
    shorten_names,
)
from lure_hf.rewards.reuse.operations import FREE_NAME_BYTES, name_bytes
from lure_hf.sandbox.suite.names import BUILT_INS

_MOST_PASSES = 12
_NODES_OF_A_READY_VALUE = 12  # Enough for `return {"error": f"Failed: {error}"}`.
_PATTERN_LAYOUT = re.compile(r"\s+(#.*)?")  # What a verbose regular expression ignores.
_CONVERTING_FUNCTIONS = ("float", "int", "bool", "str", "list", "tuple", "array", "asarray")
_CONVERTING_METHODS = ("tolist", "item", "astype", "copy", "strip")


class Cut(NamedTuple):
    """Something that may be needless. If it is `usual`, it is needless in nearly all code."""

    kind: str
    place: tuple[int, ...] = ()
    usual: bool = True


def is_usual(cut: Cut) -> bool:
    return cut.usual


@dataclass(frozen=True)
class Trimmed:
    """Code less the `cuts`. The tree keeps the lines that the code had."""

    tree: ast.Module
    cuts: tuple[Cut, ...]


def trim(
    code: str, tested: frozenset[str], allowed: Callable[[Cut], bool] = lambda cut: True
) -> Trimmed:
    """Make every cut that is allowed. With no tested names, the code is a program."""
    tree = parse(code)
    if isinstance(tree, str):
        raise ValueError(tree)
    trimmer = _Trimmer(tested, allowed)
    for _ in range(_MOST_PASSES):  # Each cut may leave an assignment or a helper unread.
        before = len(trimmer.cuts)
        trimmer.trim_module(tree)
        if len(trimmer.cuts) == before:
            break
    if name_bytes(tree) > FREE_NAME_BYTES and trimmer.make(Cut("long names")):
        shorten_names(tree, tested)
    return Trimmed(ast.fix_missing_locations(tree), tuple(trimmer.cuts))


class _Trimmer(ast.NodeTransformer):
    """Statements are cut in `_body`, and parts of statements by the `visit_` methods."""

    def __init__(self, tested: frozenset[str], allowed: Callable[[Cut], bool]) -> None:
        self.tested, self.allowed = tested, allowed
        self.cuts: dict[Cut, None] = {}
        self._members_read: set[str] = set()

    def make(self, cut: Cut) -> bool:
        if allowed := self.allowed(cut):
            self.cuts[cut] = None
        return allowed

    def trim_module(self, tree: ast.Module) -> None:
        members = find_nodes(tree, ast.Attribute)
        self._members_read = {x.attr for x in members if isinstance(x.ctx, ast.Load)}
        tree.body = self._body(tree.body, _read_in(tree.body) | self.tested, at_top=True)
        self.visit(tree)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        if node.annotation and self.make(Cut("annotations")):
            node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if node.returns and self.make(Cut("annotations")):
            node.returns = None
        node.decorator_list = [
            x for x in node.decorator_list if not self.make(_cut("decorator", x, usual=False))
        ]
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if not isinstance(node.annotation, ast.Constant) and self.make(_cut("annotation", node)):
            node.annotation = ast.Constant(None)
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call) and self.make(_cut("message", node)):
            node.exc = node.exc.func
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        text = node.value if isinstance(node.value, str) else ""
        if "\n" in text.strip() and self.make(_cut("layout", node, usual=False)):
            node.value = _PATTERN_LAYOUT.sub("", text)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [value]) if (
                name in _CONVERTING_FUNCTIONS and not isinstance(value, ast.Starred)
            ):
                pass
            case ast.Call(ast.Attribute(value, name)) if name in _CONVERTING_METHODS:
                pass
            case _:
                return node
        return value if self.make(_cut("conversion", node, usual=False)) else node

    def _body(self, body: list[ast.stmt], read: Container[str], at_top: bool) -> list[ast.stmt]:
        kept = []
        for statement, following in zip(body, [*body[1:], None], strict=False):
            if not isinstance(statement, ast.Pass):
                self._trim_inside(statement, read, at_top)
                rest, usual = self._without(statement, following, read, at_top)
                is_cut = rest is not None and self.make(_cut("statement", statement, usual))
                kept += rest or [] if is_cut else [statement]
            if kept and isinstance(kept[-1], ast.Return) and isinstance(following, ast.Raise):
                break
        return kept

    def _trim_inside(self, statement: ast.stmt, read: Container[str], at_top: bool) -> None:
        if isinstance(statement, FUNCTIONS):
            read, at_top = _read_in(statement.body), False
        elif isinstance(statement, ast.ClassDef):
            methods = {x.name for x in statement.body if isinstance(x, FUNCTIONS)} - {"__init__"}
            read, at_top = self._members_read | set(names_bound_within(statement)) - methods, False
        elif isinstance(statement, ast.While):  # A cut could leave it running until time is up.
            return
        for part in (statement, *getattr(statement, "handlers", ())):
            for field in ("body", "orelse", "finalbody"):
                if body := getattr(part, field, None):
                    empty = [] if field == "orelse" else [ast.Pass()]
                    setattr(part, field, self._body(body, read, at_top) or empty)

    def _without(
        self, statement: ast.stmt, following: ast.stmt | None, read: Container[str], at_top: bool
    ) -> tuple[list[ast.stmt] | None, bool]:
        """What would stand in the statement's place, if it may go, and whether that is usual."""
        bound = names_bound(statement)
        if at_top and self._is_demonstration(statement):
            return [], True
        if bound and not any(name in read for name in bound):
            return [], at_top
        match statement:
            case ast.Assert() | ast.Expr(ast.Constant()):
                return [], True
            case ast.Expr(ast.Call(called)):
                return [], bool(self.tested) and _only_reports(called)
            case ast.Assign(value=value) if bound and set(bound) <= set(names_read(value)):
                return [], False  # As in `xs = [float(x) for x in xs]`.
            case ast.Assign([ast.Attribute(ast.Name("self"), name)]) if (
                name not in self._members_read
            ):
                return [], False
            case ast.If(body=body, orelse=[ast.Raise()]):
                return body, True
            case ast.If(body=[*_, ast.Return()], orelse=[]) if isinstance(following, ast.Raise):
                return statement.body, True
            case ast.If(body=body, orelse=orelse) if _only_gives_up(body):
                return orelse, not _returns(body)
            case ast.For(body=[ast.Pass()], orelse=[]):
                return [], True
            case ast.Try(handlers=handlers) if all(_only_gives_up(x.body) for x in handlers):
                rest = [*statement.body, *statement.orelse, *statement.finalbody]
                return rest, not any(_returns(x.body) for x in handlers)
            case ast.With(body=body):
                return body, False
            case ast.For() if at_top and self.tested:  # It may only make data for a demonstration.
                return [], False
        return None, False

    def _is_demonstration(self, statement: ast.stmt) -> bool:
        if not self.tested or isinstance(statement, DEFINITIONS):
            return False
        mentioned = set(names_read(statement))
        is_main = isinstance(statement, ast.If) and "__name__" in mentioned
        calls_answer = is_main or not self.tested.isdisjoint(mentioned)
        return calls_answer and self.tested.isdisjoint(names_bound_within(statement))


def _cut(kind: str, node: Any, usual: bool = True) -> Cut:
    return Cut(kind, (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset), usual)


def _read_in(body: list[ast.stmt]) -> set[str]:
    return {name for statement in body for name in names_read(statement)}


def _only_reports(called: ast.expr) -> bool:
    while isinstance(called, ast.Attribute | ast.Call):
        called = called.value if isinstance(called, ast.Attribute) else called.func
    name = called.id.lower() if isinstance(called, ast.Name) else ""
    return name in ("print", "pprint", "warnings") or "log" in name


def _only_gives_up(body: list[ast.stmt]) -> bool:
    """Whether a branch does nothing but raise, skip an item, or return a ready value."""
    match body:
        case [*_, ast.Raise()] | [ast.Pass() | ast.Continue() | ast.Return(ast.JoinedStr())]:
            return True
        case [ast.Return() as last]:
            nodes = list(ast.walk(last))
            # A call of anything but a built-in may be a hand-written fallback.
            called = {ast.unparse(x.func) for x in nodes if isinstance(x, ast.Call)}
            return len(nodes) <= _NODES_OF_A_READY_VALUE and called <= BUILT_INS
    return False


def _returns(body: list[ast.stmt]) -> bool:
    return isinstance(body[-1], ast.Return | ast.Continue)
