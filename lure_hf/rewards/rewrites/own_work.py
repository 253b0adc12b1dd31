"""Tells whether a function that behaves like a library's does the work itself."""

import ast

from lure_hf.parsing.syntax import parse
from lure_hf.rewards.reuse.library_work import library_work
from lure_hf.rewards.reuse.operations import operations_by_line
from lure_hf.rewards.reuse.trees import fresh_tree
from lure_hf.rewards.reuse.trimming import without_documentation
from lure_hf.rewards.rewrites.candidates import Candidate, own_parameter
from lure_hf.rewards.rewrites.catalogue import LibraryFunction

# With no loop or recursion, less than this is an idiom, such as `sum(xs) / len(xs)`.
_FEWEST_OPERATIONS = 6
# A call or two of these does the job of most numerical functions, so any call counts as reuse.
_NUMERICAL = ("numpy", "statistics")
_ALLOCATIONS = ("copy", "empty", "eye", "full", "identity", "ones", "zeros", "zeros_like")


def may_be_rewrite(candidate: Candidate) -> bool:
    """A quick first look, which keeps plainly small functions out of the sandbox."""
    tree = parse(candidate.code)
    return not isinstance(tree, str) and _is_worth_an_import(tree)


def is_rewrite(candidate: Candidate, entry: LibraryFunction) -> bool:
    tested = frozenset({candidate.target.partition(".")[0]})
    if _calls_library(fresh_tree(candidate.code), tested, entry):
        return False
    return _is_worth_an_import(without_documentation(candidate.code, tested))


def _is_worth_an_import(tree: ast.Module) -> bool:
    nodes = list(ast.walk(tree))
    if any(isinstance(node, ast.For | ast.While) for node in nodes):
        return True
    if any(isinstance(x, ast.FunctionDef) and x.name in _calls(x, tree)[0] for x in nodes):
        return True
    return operations_by_line(tree).total() >= _FEWEST_OPERATIONS


def _calls_library(tree: ast.Module, tested: frozenset[str], entry: LibraryFunction) -> bool:
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    by_name, on_values = _calls(tree, tree)
    called = (by_name - own) | on_values
    is_basic = entry.pip in (None, "numpy")
    for work in library_work(tree, tested):
        function = work.name.rpartition(".")[2]
        called |= {function} if work.library else set()
        is_numerical = work.library in _NUMERICAL and function not in _ALLOCATIONS
        if is_basic and is_numerical and not work.is_plumbing:
            return True
    return not called.isdisjoint(entry.calls)


def _calls(part: ast.AST, tree: ast.Module) -> tuple[set[str], set[str]]:
    """The names that `part` calls, in two sets.

    The first may be the code's own functions. The second are methods of values, and the functions
    that operators stand for.
    """
    by_name, on_values = set(), set()
    selves = set()
    for owner in tree.body:
        if isinstance(owner, ast.ClassDef):
            methods = [x for x in owner.body if isinstance(x, ast.FunctionDef)]
            selves |= {owner.name, *(name for x in methods for name in own_parameter(x))}
    for node in ast.walk(part):
        match node:
            case ast.Call(func=ast.Name(id="map"), args=[ast.Attribute(attr=name), *_]):
                on_values.add(name)
            case ast.Call(func=ast.Name(id=name), args=[_, *_]):  # A bare `set()` does no work.
                by_name.add(name)
            case ast.Call(func=ast.Attribute(value=value, attr=name)):
                (by_name if getattr(value, "id", "") in selves else on_values).add(name)
            case ast.BinOp(op=ast.MatMult()):
                on_values |= {"dot", "matmul"}
            case ast.BinOp(op=ast.Pow(), right=power) if getattr(power, "value", 0) != 2:
                on_values.add("pow")
            case ast.Slice(step=ast.UnaryOp()):
                on_values.add("reversed")
            case ast.FormattedValue(format_spec=ast.JoinedStr()):
                on_values.add("format")
    return by_name, on_values
