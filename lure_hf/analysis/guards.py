"""Finds the code that is prepared for a member to be missing."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lure_hf.analysis.dead_code import JUMPS
from lure_hf.analysis.nodes import FUNCTIONS, find_nodes, find_statements, last_name, literal_name

_GUARDS = (ast.If, ast.Try, ast.TryStar, ast.With)
_ANY_ERROR = "Exception"
_SAME_ERRORS = {"BaseException": _ANY_ERROR, "ModuleNotFoundError": "ImportError"}


class Guard(NamedTuple):
    """A `try`, a `suppress` or an `if` that keeps a missing member from ending the program.

    Attributes:
        protected: The code that is skipped or abandoned if the member is missing.
        fallback: The handler that runs instead.
        catches_everything: Whether the handler catches every error, without naming the error that
            the missing member raises.
    """

    protected: Sequence[ast.AST] = ()
    fallback: Sequence[ast.AST] = ()
    catches_everything: bool = False


def find_guard(node: Any, tree: ast.Module, member: str, error: str, tested: bool) -> Guard | None:
    """Find the guard, if any, around a node that raises `error` because `member` is missing.

    `tested` means that the code checks for the member somewhere, as with `hasattr`. Any condition
    that can skip the node then counts as a guard, since a flag may hold the check's result.
    """
    catch_all, is_in_function = None, False
    for parent in reversed(find_statements(tree, *_GUARDS, *FUNCTIONS)):
        if type(parent) is ast.If:
            for arm in (x for x in (parent.body, parent.orelse) if lies_within(node, x)):
                if member in names_tested(find_nodes(parent.test, ast.Call, ast.Compare)):
                    when_missing = {ast.Call: parent.orelse, ast.UnaryOp: parent.body}
                    return catch_all if arm is when_missing.get(type(parent.test)) else Guard(arm)
                if _tests_version(parent.test):
                    return Guard(arm)
        elif lies_within(node, parent.body):
            # A handler does not catch the errors of a function that its `try` only defines.
            is_in_function |= isinstance(parent, FUNCTIONS)
            for caught, fallback in () if is_in_function else _errors_caught(parent):
                if caught == error:
                    return Guard(parent.body, fallback)
                if caught == _ANY_ERROR:
                    catch_all = catch_all or Guard(parent.body, fallback, True)
    conditions = find_nodes(tree, ast.If, ast.IfExp, ast.BoolOp, ast.Call) if tested else ()
    return Guard() if any(_may_skip(each, node) for each in conditions) else catch_all


def _may_skip(condition: Any, node: Any) -> bool:
    """Whether a branch, an early exit or a `getattr` with a default can skip a node."""
    match condition:
        case ast.If(ast.Compare(ast.Name("__name__"))):
            return False
        case ast.If(body=[*_, last]) if type(last) in JUMPS or _exits(last):
            return bool(condition.lineno <= node.lineno)
        case ast.Call(function, arguments) if last_name(function) != "getattr" or not arguments[2:]:
            return False
    return lies_within(node, [condition])


def names_tested(nodes: Iterable[ast.AST]) -> set[str | None]:
    """The members that `hasattr`, `getattr` with a default, `in dir()` or `find_spec` ask about."""
    names: set[str | None] = set()
    for node in nodes:
        match node:
            case (
                ast.Call(ast.Name("hasattr"), [_, name])
                | ast.Call(ast.Name("getattr"), [_, name, _])
                | ast.Compare(name, [_], [ast.Call(ast.Name("dir" | "vars"))])
            ):
                names.add(literal_name(name))
            case ast.Call(called, [ast.Constant(str(path))]) if last_name(called) == "find_spec":
                names.add(path.rpartition(".")[2])
    return names


def lies_within(node: Any, code: Sequence[Any]) -> bool:
    """Whether a node starts within a run of statements or expressions."""
    return bool(code) and (
        (code[0].lineno, code[0].col_offset)
        <= (node.lineno, node.col_offset)
        < (code[-1].end_lineno, code[-1].end_col_offset)
    )


def _errors_caught(node: Any) -> Iterator[tuple[str, Sequence[ast.AST]]]:
    """The errors that a `try` or a `with suppress(...)` survives, each with its handler."""
    caught = [(x.type, x.body) for x in getattr(node, "handlers", ()) if not _exits(x.body[-1])]
    for item in getattr(node, "items", ()):
        manager = item.context_expr
        if type(manager) is ast.Call and last_name(manager.func) in ("suppress", "raises"):
            caught += [(error, []) for error in manager.args]
    for errors, handler in caught:
        for error in errors.elts if type(errors) is ast.Tuple else [errors]:
            name = last_name(error) if error else _ANY_ERROR
            yield _SAME_ERRORS.get(name, name), handler


def _exits(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(function)):
            return last_name(function) in ("exit", "quit", "_exit")
    return type(statement) is ast.Raise


def _tests_version(test: ast.expr) -> bool:
    names = [last_name(each) for each in find_nodes(test, ast.Name, ast.Attribute)]
    compares = bool(find_nodes(test, ast.Compare, ast.Call))
    return "TYPE_CHECKING" in names or (compares and "version" in "".join(names).lower())
