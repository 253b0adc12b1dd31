"""Measures the largest computation in some code: the steps that go into one value."""

import ast
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import Any

from lure_hf.analysis.nodes import FUNCTIONS, find_nodes, last_name, parameters
from lure_hf.rewards.reuse.checks import FILLING_METHODS, is_message, only_reports
from lure_hf.rewards.reuse.library_work import CONVERSIONS
from lure_hf.rewards.reuse.names import names_bound_within
from lure_hf.rewards.reuse.trees import Place, children, place_of, walk

_STEPS = (ast.Call, ast.BinOp, ast.AugAssign, ast.Subscript, ast.IfExp, ast.comprehension)
_QUESTIONS = frozenset({"all", "any", "callable", "endswith", "hasattr", "startswith"})
_NO_STEP = CONVERSIONS | {"len", "repr", "type", "monotonic", "now", "perf_counter", "time"}
_MOST_VISITS = 200_000


def largest_computation(
    tree: ast.Module, counted: Container[Place] = (), calls: Container[Place] = ()
) -> int:
    """The most steps that go into any one value, leaving out those that are already `counted`.

    Tracing a value stops at the library's `calls`, so their arguments are not added to it.
    """
    nodes = walk(tree)
    functions = {x.name: x for x in nodes if isinstance(x, FUNCTIONS)}
    own = set(names_bound_within(tree))
    sources = defaultdict[str, list[ast.AST]](list)
    for node in nodes:
        for name, value in _flows(node, functions):
            sources[name].append(value)
    most, visits, seen = 0, 0, set[ast.AST]()
    for start in _put_to_use(tree, own):
        if start in seen:
            continue
        parts, reached, followed = list[ast.AST]([start]), set[ast.AST]([start]), set[str]()
        for part in parts:
            is_end = _is_condition(part, own) or _is_report(part, own)
            if is_end or place_of(part) in calls:
                continue
            seen.add(part)
            feeding = children(part)
            if (name := last_name(part)) not in followed:
                followed.add(name)
                feeding += sources.get(name, ())
            parts += (x for x in feeding if x not in reached)
            reached.update(feeding)
        most = max(most, sum(x in seen and _is_step(x, counted) for x in parts))
        if (visits := visits + len(parts)) > _MOST_VISITS:
            return visits  # It is too complex for a check, so it is reported as huge.
    return most


def _put_to_use(tree: ast.Module, own: Container[str]) -> Iterator[ast.expr]:
    """Every expression, but for those that only go into a report, or into a variable."""
    waiting = list[ast.AST]([tree])
    for node in waiting:
        match node:
            case ast.Assign([ast.Name()]):
                continue
            case ast.expr() if _is_report(node, own):
                continue
            case ast.expr():
                yield node
        waiting += children(node)


def _flows(node: ast.AST, functions: Mapping[str, Any]) -> Iterator[tuple[str, ast.AST]]:
    """The variables that a node fills, or the function that it defines, each with its value."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            exits = find_nodes(node, ast.Return, ast.Yield, ast.YieldFrom)
            yield from ((name, x.value) for x in exits if x.value)
        case ast.Assign(targets):
            yield from ((name, node) for target in targets for name in _filled(target))
        case ast.AugAssign(target) | ast.NamedExpr(target):
            yield from ((name, node) for name in _filled(target))
        case ast.AnnAssign(target, value=ast.expr() as value) | ast.For(target, value):
            yield from ((name, value) for name in _filled(target))
        case ast.Call(ast.Attribute(target, method), given) if method in FILLING_METHODS:
            yield from ((name, value) for name in _filled(target) for value in given)
        case ast.Call(ast.Name(name), given) if name in functions:
            yield from zip((x.arg for x in parameters(functions[name].args)), given, strict=False)


def _filled(target: ast.expr) -> list[str]:
    match target:
        case ast.Tuple(items) | ast.List(items):
            return [name for item in items for name in _filled(item)]
        case ast.Subscript(inner) | ast.Starred(inner) | ast.Call(ast.Attribute(inner)):
            return _filled(inner)
    return [name] if (name := last_name(target)) else []


def _is_condition(node: ast.AST, own: Container[str]) -> bool:
    """Whether it gives only a yes or a no. The code's `own` functions may give anything."""
    if isinstance(node, ast.Call) and (name := last_name(node.func)) not in own:
        return name in _QUESTIONS or name.startswith("is")
    return isinstance(node, ast.Compare) or isinstance(getattr(node, "op", None), ast.Not)


def _is_report(node: ast.AST, own: Container[str]) -> bool:
    """Whether it prints, logs or words a message."""
    match node:
        case ast.Call(ast.Attribute(ast.Constant() as text, "format")):
            return is_message(text)
        case ast.Call(called):
            return last_name(called) not in own and only_reports(called)
        case ast.JoinedStr() | ast.BinOp():
            return any(isinstance(x, ast.Constant) and is_message(x) for x in children(node))
    return False


def _is_step(node: ast.AST, counted: Container[Place]) -> bool:
    is_plain = isinstance(node, ast.Call) and last_name(node.func) in _NO_STEP
    where = node.iter if isinstance(node, ast.comprehension) else node
    return isinstance(node, _STEPS) and not is_plain and place_of(where) not in counted
