"""Finds the code that is prepared for a member to be missing."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from lure_hf.analysis.dead_code import JUMPS
from lure_hf.analysis.nodes import FUNCTIONS, find_nodes, last_name, literal_name

ANY_ERROR = "Exception"
_SAME_ERRORS = {"BaseException": ANY_ERROR, "ModuleNotFoundError": "ImportError"}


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


def find_guard(
    node: Any, tree: ast.Module, member: str, error: str, tested: Callable[[], set[str | None]]
) -> Guard | None:
    """Find the guard, if any, around a node that raises `error` because `member` is missing.

    `tested` gives the members that the code tests for anywhere, as with `hasattr`. If `member` is
    one of them, any branch counts as a guard, because it may depend on that test through a flag
    such as `HAS_AREA` or an early return.
    """
    catch_all, is_in_function, is_conditional = None, False, False
    for parent, child in reversed(list(pairwise(_path_to(node, tree)))):
        if isinstance(parent, ast.If | ast.IfExp) and child is not parent.test:
            body, orelse = _as_list(parent.body), _as_list(parent.orelse)
            arm = body if child in body else orelse
            if member in names_tested([parent.test]):
                return Guard(arm) if (arm is body) != _is_negated(parent.test) else catch_all
            if _tests_version(parent.test):
                return Guard(arm)
            is_conditional |= "__name__" not in map(last_name, find_nodes(parent.test, ast.Name))
        elif isinstance(parent, ast.Try | ast.TryStar | ast.With) and child in parent.body:
            # A handler does not catch the errors of a function that its `try` only defines.
            for caught, fallback in () if is_in_function else _errors_caught(parent):
                if caught == error:
                    return Guard(parent.body, fallback)
                if caught == ANY_ERROR:
                    catch_all = catch_all or Guard(parent.body, fallback, True)
        elif isinstance(parent, FUNCTIONS) and child in parent.body:
            is_in_function = True
        is_conditional |= isinstance(parent, ast.BoolOp) or _follows_early_exit(child, parent)
        if type(parent) is ast.Call and child in parent.args[:1] and len(parent.args) == 3:
            is_conditional = True  # As in `getattr(np, "area", None)`.
    return Guard() if is_conditional and member in tested() else catch_all


def names_tested(roots: Iterable[ast.AST]) -> set[str | None]:
    """The members that `hasattr`, `getattr` with a default, `in dir()` or `find_spec` ask about."""
    names: set[str | None] = set()
    for node in (each for root in roots for each in find_nodes(root, ast.Call, ast.Compare)):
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


def _path_to(node: Any, tree: ast.Module) -> list[ast.AST]:
    """The nodes that enclose `node`, from the module inward, and then `node` itself."""
    path: list[ast.AST] = [tree]
    waiting = list(ast.iter_child_nodes(tree))
    while waiting and path[-1] is not node:
        child = waiting.pop()
        if not hasattr(child, "lineno"):
            waiting += ast.iter_child_nodes(child)
        elif lies_within(node, [*getattr(child, "decorator_list", ()), child]):
            path.append(child)
            waiting = list(ast.iter_child_nodes(child))
    return path


def _as_list(arm: Any) -> list[ast.AST]:
    return arm if isinstance(arm, list) else [arm]


def _is_negated(test: ast.expr) -> bool:
    """Whether a test for a member is true when the member is missing."""
    if type(test) is ast.BoolOp:
        return any(_is_negated(each) for each in test.values if names_tested([each]))
    return type(test) is ast.UnaryOp or (
        type(test) is ast.Compare and type(test.ops[0]) in (ast.Is, ast.Eq, ast.NotIn)
    )


def _follows_early_exit(child: Any, parent: ast.AST) -> bool:
    return any(
        type(each) is ast.If and (type(each.body[-1]) in JUMPS or _exits(each.body[-1]))
        for each in _as_list(getattr(parent, "body", []))
        if getattr(each, "lineno", 0) < getattr(child, "lineno", 0)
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
            name = last_name(error) if error else ANY_ERROR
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
