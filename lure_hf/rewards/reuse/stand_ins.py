"""Shows whether code needs a library, by running it with a stand-in for the library's result."""

import ast
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from typing import Any

from lure_hf.analysis.nodes import FUNCTIONS, find_nodes, last_name
from lure_hf.rewards.reuse.checks import only_refuses
from lure_hf.rewards.reuse.library_work import LibraryWork
from lure_hf.rewards.reuse.trees import place_of, replace_nodes
from lure_hf.rewards.reuse.trials import exit_call, expression

StandIn = Callable[[ast.expr], ast.expr]

# These errors are what a call raises when its name or its arguments were guessed wrongly.
_WATCH = """
def _exit_if_misused(call):
    try:
        return call()
    except (AttributeError, NameError, TypeError):
        __import__("os")._exit(1)
"""
# If a function cannot be taken away, as a built-in type's cannot, the trial fails at once.
_REMOVE = """
for _owner, _, _name in (path.rpartition(".") for path in {paths}):
    try:
        delattr(_found := __import__("pkgutil").resolve_name(_owner), _name)
        assert not hasattr(_found, _name)
    except Exception:
        __import__("os")._exit(1)
"""
# An answer that binds one of these could make every trial fail, and so seem to need its library.
NAMES_USED = frozenset(
    {"AttributeError", "Exception", "NameError", "TypeError", "delattr", "globals", "hasattr"}
    | {"__import__", "_exit_if_misused"}
)


def nothing(call: ast.expr) -> ast.expr:
    return ast.Constant(None)


def its_input(call: ast.expr) -> ast.expr:
    """What a call would give if it only handed a value on, as `np.sum([total])` does."""
    given = [*call.args, *(x.value for x in call.keywords)] if isinstance(call, ast.Call) else []
    value = next((x for x in given if not isinstance(x, ast.Constant)), nothing(call))
    while True:
        match value:
            case ast.Starred(inner) | ast.List([inner]) | ast.Tuple([inner]):
                value = inner
            case _:
                return value


def its_first_result(call: ast.expr) -> ast.expr:
    """The same value for every input. Unlike None, it does not crash `total + 0 * np.size(xs)`."""
    key = repr(str(place_of(call)))
    keep = ast.Call(expression("globals().setdefault"), [expression(key), call], [])
    return ast.IfExp(expression(f"{key} in globals()"), expression(f"globals()[{key}]"), keep)


PLAUSIBLE = (its_first_result, its_input)


def an_error(call: ast.expr) -> ast.expr:
    """Where it can, this is the very error that a call with the wrong arguments raises."""
    wrong = [ast.Call(call.func, [], [])] if isinstance(call, ast.Call) else []
    return ast.Tuple([*wrong, expression("1 + None")])


def an_exit(call: ast.expr) -> ast.expr:
    return exit_call()


def with_stand_in(tree: ast.Module, work: Iterable[LibraryWork], stand_in: StandIn) -> ast.Module:
    """A copy of the tree in which the libraries compute nothing."""
    tree = deepcopy(tree)
    changes: dict[Any, Any] = {
        each.place: partial(_without_function, stand_in) if each.is_handed_on else stand_in
        for each in work
    }
    # A library's decorator is dropped, since a stand-in would crash and make it look needed.
    for function in find_nodes(tree, *FUNCTIONS):
        function.decorator_list = [x for x in function.decorator_list if place_of(x) not in changes]
    if stand_in is an_error:  # A fallback may wait for any error, or for an import to fail.
        for call in find_nodes(tree, ast.Call):
            if last_name(call.func) == "suppress":
                call.args = [expression("Exception")]
        for attempt in find_nodes(tree, ast.Try):
            for handler in attempt.handlers:
                if not only_refuses(handler.body):
                    handler.type = expression("Exception")
            imports = (x for x in attempt.body if isinstance(x, ast.Import | ast.ImportFrom))
            changes |= {place_of(x): lambda node: ast.Expr(an_error(node)) for x in imports}
    return replace_nodes(tree, changes)


def without_second_chances(tree: ast.Module, work: Iterable[LibraryWork]) -> ast.Module:
    """A copy that exits where a library is called wrongly, so no handler can make another guess."""

    def watched(call: ast.expr) -> ast.expr:
        later = ast.Lambda(ast.arguments([], [], None, [], [], None, []), call)
        return ast.Call(expression("_exit_if_misused"), [later], [])

    # A wrong method is left alone, since trying one is an ordinary way to test a value's type.
    changes = {x.place: watched for x in work if x.library and not x.is_handed_on}
    return _after(_WATCH, replace_nodes(deepcopy(tree), changes))


def with_names_missing(tree: ast.Module, work: Iterable[LibraryWork]) -> ast.Module:
    """A copy that finds its library without these functions, just as a wrong guess would."""
    paths = sorted({each.name for each in work if each.library})
    return _after(_REMOVE.format(paths=paths), tree)


def _after(start: str, tree: ast.Module) -> ast.Module:
    futures = [x for x in tree.body if isinstance(x, ast.ImportFrom) and x.module == "__future__"]
    rest = [x for x in tree.body if x not in futures]
    return ast.Module([*futures, *ast.parse(start).body, *rest], [])


def _without_function(stand_in: StandIn, node: ast.expr | ast.alias) -> ast.AST:
    if isinstance(node, ast.alias):
        return ast.alias(node.name, "_")
    call = ast.copy_location(expression(f"({ast.unparse(node)})(*_, **__)"), node)
    result = ast.unparse((stand_in if stand_in in (an_exit, its_first_result) else nothing)(call))
    return expression(f"lambda *_, **__: {result}")
