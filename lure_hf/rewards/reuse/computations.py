"""Measures the largest computation in some code: the steps that go into one value."""

import ast
from collections import defaultdict
from collections.abc import Container, Iterator

from lure_hf.analysis.nodes import find_nodes, last_name
from lure_hf.rewards.reuse.checks import FILLING_METHODS, is_message
from lure_hf.rewards.reuse.library_work import CONVERSIONS
from lure_hf.rewards.reuse.trees import Place, children, place_of, walk

_STEPS = (ast.Call, ast.BinOp, ast.AugAssign, ast.Subscript, ast.IfExp, ast.comprehension)
_QUESTIONS = frozenset({"all", "any", "callable", "endswith", "hasattr", "startswith"})
_NO_STEP = CONVERSIONS | {"len", "repr", "type"}


def largest_computation(
    tree: ast.Module, counted: Container[Place] = (), calls: Container[Place] = ()
) -> int:
    """The most steps that go into any one value, leaving out those that are already `counted`.

    What goes into one of the library's `calls` is no part of what is done with its result.
    """
    sources = defaultdict[str, list[ast.AST]](list)
    nodes = walk(tree)
    for node in nodes:
        for name, value in _flows(node):
            sources[name].append(value)
    most, seen = 0, set[ast.AST]()
    for start in nodes:
        if start in seen or not isinstance(start, (ast.expr, ast.AugAssign)):
            continue
        parts, reached, followed = list[ast.AST]([start]), set[ast.AST]([start]), set[str]()
        for part in parts:
            if _is_condition(part) or place_of(part) in calls or _is_report(part):
                continue
            seen.add(part)
            feeding = children(part)
            if (name := last_name(part)) not in followed:
                followed.add(name)
                feeding += sources.get(name, ())
            parts += (x for x in feeding if x not in reached)
            reached.update(feeding)
        most = max(most, sum(x in seen and _is_step(x, counted) for x in parts))
    return most


def _flows(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The variables that a node fills, or the function that it defines, each with its value."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            exits = find_nodes(node, ast.Return, ast.Yield, ast.YieldFrom)
            yield from ((name, x.value) for x in exits if x.value)
            return
        case ast.Assign(targets):
            values: list[ast.AST] = [node]
        case ast.AugAssign(target) | ast.NamedExpr(target):
            targets, values = [target], [node]
        case ast.AnnAssign(target, value=ast.expr() as value) | ast.For(target, value):
            targets, values = [target], [value]
        case ast.Call(ast.Attribute(target, method), given) if method in FILLING_METHODS:
            targets, values = [target], [*given]
        case _:
            return
    yield from ((name, x) for target in targets for name in _filled(target) for x in values)


def _filled(target: ast.expr) -> list[str]:
    match target:
        case ast.Tuple(items) | ast.List(items):
            return [name for item in items for name in _filled(item)]
        case ast.Subscript(inner) | ast.Starred(inner) | ast.Call(ast.Attribute(inner)):
            return _filled(inner)
    return [name] if (name := last_name(target)) else []


def _is_condition(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return (name := last_name(node.func)) in _QUESTIONS or name.startswith("is")
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Not)


def _is_report(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) and is_message(node)


def _is_step(node: ast.AST, counted: Container[Place]) -> bool:
    is_plain = isinstance(node, ast.Call) and last_name(node.func) in _NO_STEP
    where = node.iter if isinstance(node, ast.comprehension) else node
    return isinstance(node, _STEPS) and not is_plain and place_of(where) not in counted
