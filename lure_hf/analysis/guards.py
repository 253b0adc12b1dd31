"""Finds the stretches of code that are prepared for a member to be missing."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from lure_hf.analysis.nodes import FUNCTIONS, find_nodes, last_name, literal_name
from lure_hf.analysis.static_facts import swallows_errors

# A guard covers an error ("AttributeError"), a member that was tested for (".area"), or one of
# these.
ANY_ERROR = "any error"
VERSION = "version"  # A branch on a version number, or on TYPE_CHECKING.
FLAG = "flag"  # Any other branch, which may depend on a test for the member that is made elsewhere.

_ERRORS = {"Exception": ANY_ERROR, "BaseException": ANY_ERROR, "ModuleNotFoundError": "ImportError"}
_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_MEMBER_ADDERS = ("setattr", "register_")
_DEEPEST_TEST = 20

_Node = ast.stmt | ast.expr
_Place = tuple[int, int]


class Span(NamedTuple):
    start: _Place
    end: _Place

    def holds(self, node: _Node) -> bool:
        return self.start <= (node.lineno, node.col_offset) < self.end


class Guard(NamedTuple):
    """A `try`, a `suppress` or a test that keeps a missing member from ending the program.

    Attributes:
        covers: What it is prepared for.
        protected: The code that is skipped or abandoned if the member is missing.
        fallback: The handler that runs instead, if the guard catches an error.
    """

    covers: str
    protected: Span
    fallback: Span | None = None


def guards_around(node: _Node, tree: ast.Module) -> dict[str, Guard]:
    """A node's innermost guard of each kind, by what it covers."""
    guards: dict[str, Guard] = {}
    parent: ast.AST | None = tree
    while parent is not None and parent is not node:
        if isinstance(parent, FUNCTIONS) and _span(parent.body).holds(node):
            # A handler does not catch the errors of a function that its `try` only defines.
            guards = {covers: each for covers, each in guards.items() if not each.fallback}
        for guard in _guards_of(parent, node):
            if guard.protected.holds(node):
                guards[guard.covers] = guard
        parent = next(
            (each for each in _placed_children(parent) if _span([each]).holds(node)), None
        )
    return guards


def names_tested_and_added(trees: Iterable[ast.Module]) -> tuple[set[str], set[str]]:
    """The members that code tests for anywhere, and those that it adds to something.

    `HAS_AREA = hasattr(np, "area")` is a test. `setattr` and registering an accessor add.
    """
    tested: set[str] = set()
    added: set[str] = set()
    for tree in trees:
        for node in find_nodes(tree, ast.Call, ast.Compare):
            if name := _tested_name(node):
                tested.add(name)
            elif type(node) is ast.Call and last_name(node.func).startswith(_MEMBER_ADDERS):
                added.update(filter(None, map(literal_name, node.args[:2])))
    return tested, added


def _placed_children(node: ast.AST) -> Iterator[Any]:
    """A node's children, with those that have no place in the text replaced by theirs."""
    for child in ast.iter_child_nodes(node):
        if hasattr(child, "lineno"):
            yield from getattr(child, "decorator_list", ())  # They stand above its first line.
            yield child
        else:
            yield from _placed_children(child)


def _guards_of(node: ast.AST, inner: _Node) -> Iterator[Guard]:
    """The guards that a node makes. Those that start after `inner` may be left out."""
    if isinstance(node, ast.Try | ast.TryStar):
        for handler in node.handlers:
            if not _ends_program(handler.body[-1]):
                yield from _catching([handler.type], _span(node.body), _span(handler.body))
                yield Guard(FLAG, _span(node.body))
        if node.orelse:
            yield Guard(FLAG, _span(node.orelse))
    elif isinstance(node, ast.With | ast.AsyncWith):
        for manager in (item.context_expr for item in node.items):
            if isinstance(manager, ast.Call) and swallows_errors(manager):
                yield from _catching(manager.args, _span(node.body), _span([manager]))
    elif isinstance(node, ast.If | ast.While):
        yield from _branch(node.test, True, node.body)
        yield from _branch(node.test, False, node.orelse)
    elif isinstance(node, ast.IfExp):
        yield from _branch(node.test, True, [node.body])
        yield from _branch(node.test, False, [node.orelse])
    elif isinstance(node, ast.BoolOp):
        for test in node.values[:-1]:
            yield from _after(test, type(node.op) is ast.And, test, node)
    elif isinstance(node, ast.Call) and len(node.args) == 3 and (name := _tested_name(node)):
        yield Guard(f".{name}", _span(node.args[:1]))  # `getattr` with a default.
    for field in ("body", "orelse", "finalbody"):
        body = getattr(node, field, None)
        for statement in body if isinstance(body, list) else ():
            if statement.lineno > inner.lineno:
                break
            if type(statement) is ast.If and _leaves_body(statement.body[-1]):
                yield from _after(statement.test, False, statement, body[-1])  # type: ignore[index]


def _catching(errors: Sequence[ast.expr | None], body: Span, fallback: Span) -> Iterator[Guard]:
    for error in errors:
        for each in error.elts if type(error) is ast.Tuple else [error]:
            name = last_name(each) if each else "Exception"
            yield Guard(_ERRORS.get(name, name), body, fallback)


def _branch(test: ast.expr, outcome: bool, body: Sequence[_Node]) -> Iterator[Guard]:
    for covers in _assured_by(test, outcome) if body else ():
        yield Guard(covers, _span(body))


def _after(test: ast.expr, outcome: bool, first: _Node, last: _Node) -> Iterator[Guard]:
    """The guards of the code from the end of `first` to the end of `last`."""
    for covers in _assured_by(test, outcome):
        yield Guard(covers, Span(_span([first]).end, _span([last]).end))


def _assured_by(test: ast.expr, outcome: bool, depth: int = _DEEPEST_TEST) -> Iterator[str]:
    """What code may rely on once a test has had this outcome."""
    if depth and type(test) is ast.UnaryOp and type(test.op) is ast.Not:
        yield from _assured_by(test.operand, not outcome, depth - 1)
    elif depth and type(test) is ast.BoolOp:
        if (type(test.op) is ast.And) == outcome:
            for value in test.values:
                yield from _assured_by(value, outcome, depth - 1)
    elif name := _tested_name(test) or _tested_name(getattr(test, "left", test)):
        denies = type(test) is ast.Compare and type(test.ops[0]) in (ast.Is, ast.Eq, ast.NotIn)
        if outcome != denies:
            yield f".{name}"
    else:
        names = [last_name(node) for node in islice(ast.walk(test), 50)]
        compares = type(test) is ast.Compare or type(test) is ast.Call
        if "TYPE_CHECKING" in names or (compares and "version" in "".join(names).lower()):
            yield VERSION
        elif "__name__" not in names and any(names):
            yield FLAG


def _tested_name(node: ast.AST) -> str | None:
    """The member that `hasattr(a, "b")`, `getattr(a, "b", None)` or `"b" in dir(a)` asks about."""
    match node:
        case ast.Call(ast.Name("hasattr"), [_, name]) | ast.Call(ast.Name("getattr"), [_, name, _]):
            return literal_name(name)
        case ast.Compare(name, [ast.In() | ast.NotIn()], [ast.Call(ast.Name("dir" | "vars"))]):
            return literal_name(name)
        case ast.Call(function, [ast.Constant(str(module)), *_]):
            return module.rpartition(".")[2] if last_name(function) == "find_spec" else None
    return None


def _ends_program(statement: ast.stmt) -> bool:
    """Whether a statement ends the program, so that a handler which ends with it saves nothing."""
    call = statement.value if type(statement) is ast.Expr else None
    exits = type(call) is ast.Call and last_name(call.func) in ("exit", "quit", "_exit")
    return exits or type(statement) is ast.Raise


def _leaves_body(statement: ast.stmt) -> bool:
    return isinstance(statement, _JUMPS) or _ends_program(statement)


def _span(nodes: Sequence[_Node]) -> Span:
    first, last = nodes[0], nodes[-1]
    return Span((first.lineno, first.col_offset), (last.end_lineno or 0, last.end_col_offset or 0))
