"""Refuses the tests that would behave differently in two processes than in one."""

import ast

from lure_hf.analysis.nodes import DEFINITIONS, last_name
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.suite.names import names_in, statements

# Where each way of starting a thread takes the function to run.
_THREAD_STARTERS = frozenset({"Thread", "Timer", "to_thread", "run_in_executor"})
_POOLS = frozenset({"ThreadPoolExecutor", "ThreadPool"})


def check_separable(tree: ast.Module, tested: set[str], identifiers: set[str]) -> None:
    """`tested` are the submission's names, and `identifiers` are all that the tests mention."""
    for statement in statements(tree.body):
        for base in getattr(statement, "bases", ()):
            if isinstance(base, ast.Name) and base.id in tested:
                raise TestsError(
                    f"Line {statement.lineno} of the tests subclasses {base.id}, which is the "
                    "submission's and lives in another process. Test its instances instead."
                )
    starters = identifiers & _THREAD_STARTERS | (
        {"submit", "map"} if identifiers & _POOLS else set()
    )
    if not starters:
        return
    reaching = _names_that_reach(tree, tested)
    for node in ast.walk(tree):
        is_start = isinstance(node, ast.Call) and last_name(node.func) in starters
        if is_start and ast.unparse(node.func) != "map" and reaching & _mentioned(node):  # type: ignore[attr-defined]
            raise TestsError(
                f"Line {node.lineno} of the tests calls the submission from another thread. "  # type: ignore[attr-defined]
                "Calls cross to its process one at a time, so the test would hang or show nothing. "
                "Let the submission start the threads."
            )


def _names_that_reach(tree: ast.Module, tested: set[str]) -> set[str]:
    """The submission's names, and the variables and functions that are made from them."""
    made_from = [
        ({x.name} if isinstance(x, DEFINITIONS) else _assigned(x), _mentioned(x))
        for x in statements(tree.body)
        if isinstance(x, (*DEFINITIONS, ast.Assign))
    ]
    reaching = set(tested)
    while more := {x for made, used in made_from if used & reaching for x in made} - reaching:
        reaching |= more
    return reaching


def _assigned(statement: ast.AST) -> set[str]:
    nodes = list(ast.walk(statement))
    attributes = (x for x in nodes if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store))
    return names_in(nodes, ast.Store) | {x.attr for x in attributes}


def _mentioned(root: ast.AST) -> set[str]:
    return {last_name(x) for x in ast.walk(root) if isinstance(x, ast.Name | ast.Attribute)}
