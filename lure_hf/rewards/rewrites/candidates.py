"""Cuts each function out of an answer, with what it needs, as a program of its own."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

from lure_hf.analysis import import_statements, imported_names
from lure_hf.analysis.nodes import find_nodes
from lure_hf.parsing.source import Source
from lure_hf.rewards.reuse.names import names_bound, names_read

# Hand-written algorithms import these. Code that imports any other module is taken to reuse it.
_BUILDING_BLOCKS = frozenset(
    {"array", "bisect", "cmath", "collections", "copy", "dataclasses", "decimal", "enum"}
    | {"fractions", "functools", "heapq", "itertools", "math", "numbers", "numpy", "operator"}
    | {"queue", "random", "re", "statistics", "string", "struct", "sys", "typing", "unicodedata"}
)
_IO_AND_EVAL = frozenset({"__import__", "breakpoint", "eval", "exec", "input", "open"})
_MOST_ARGUMENTS = 6


class Candidate(NamedTuple):
    """A function to try, which takes from `fewest` to `most` arguments.

    `target` is its name in `code`, such as `gcd`, or `Solution.gcd` for a method.
    """

    target: str
    block: int
    line: int
    code: str
    fewest: int
    most: int


class _Statement:
    def __init__(self, node: ast.stmt, scope: "_Scope") -> None:
        self.node, self.scope = node, scope

    @cached_property
    def reads(self) -> set[str]:
        if isinstance(self.node, ast.ClassDef):
            parts = [*self.node.body, *map(ast.Expr, self.node.bases + self.node.decorator_list)]
            return {name for part in parts for name in names_read(part)}
        return set(names_read(self.node))

    @cached_property
    def is_self_contained(self) -> bool:
        """Whether it imports only building blocks, and neither reads input nor evaluates text."""
        imports = import_statements(ast.Module([self.node], []))
        roots = {each.root for node in imports for each in imported_names(node)}
        return roots <= _BUILDING_BLOCKS and self.reads.isdisjoint(_IO_AND_EVAL)

    @cached_property
    def code(self) -> str:
        return ast.unparse(self.node)


class _Scope:
    """The statements that give each name its value, in a block or a function."""

    def __init__(self, body: list[ast.stmt], outer: "_Scope | None", block: int) -> None:
        self.outer, self.block = outer, block
        self.statements = [_Statement(node, self) for node in _flattened(body)]
        self.definitions: dict[str, list[_Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in _names_defined(statement.node):
                if isinstance(statement.node, ast.FunctionDef | ast.ClassDef):
                    self.definitions[name].clear()
                self.definitions[name].append(statement)

    def find(self, name: str) -> list[_Statement]:
        scope: _Scope | None = self
        while scope and name not in scope.definitions:
            scope = scope.outer
        return scope.definitions[name] if scope else []


def find_candidates(blocks: Sequence[Source]) -> Iterator[Candidate]:
    """The functions, nested ones and methods too, that compute a result from their arguments."""
    scope = None
    for block, source in enumerate(blocks):
        if source.tree:  # A block may use what the blocks before it define, but a file may not.
            scope = _Scope(source.tree.body, None if source.path else scope, block)
            yield from _candidates_in(scope, source)


def _candidates_in(scope: _Scope, source: Source) -> Iterator[Candidate]:
    for statement in scope.statements:
        owner = statement.node if isinstance(statement.node, ast.ClassDef) else None
        for function in owner.body if owner else [statement.node]:
            if not isinstance(function, ast.FunctionDef):
                continue
            fewest, most = _argument_counts(function, owner is not None)
            is_callable = most and fewest <= _MOST_ARGUMENTS and not function.name.startswith("__")
            if is_callable and (not source.path or _is_mostly_added(function, source)):
                start = _Statement(_with_only(function, owner), scope) if owner else statement
                if code := _program(start):
                    target = f"{owner.name}.{function.name}" if owner else function.name
                    yield Candidate(target, scope.block, function.lineno, code, fewest, most)
            if any(isinstance(x, ast.FunctionDef | ast.ClassDef) for x in function.body):
                yield from _candidates_in(_Scope(function.body, scope, scope.block), source)


def _is_mostly_added(function: ast.FunctionDef, source: Source) -> bool:
    lines = {name.lineno for x in function.body for name in find_nodes(x, ast.Name)}
    return 2 * sum(map(source.adds, lines)) > len(lines)


def own_parameter(method: ast.FunctionDef) -> list[str]:
    """A method's name for its object or class. A static method has none."""
    if any(getattr(x, "id", "") == "staticmethod" for x in method.decorator_list):
        return []
    return [x.arg for x in (method.args.posonlyargs + method.args.args)[:1]]


def _argument_counts(function: ast.FunctionDef, is_method: bool) -> tuple[int, int]:
    arguments = function.args
    named = len(arguments.posonlyargs + arguments.args) - is_method * len(own_parameter(function))
    return named - len(arguments.defaults), _MOST_ARGUMENTS if arguments.vararg else named


def _with_only(method: ast.FunctionDef, owner: ast.ClassDef) -> ast.ClassDef:
    """The class without the methods that this one does not use."""
    methods = {node.name: node for node in owner.body if isinstance(node, ast.FunctionDef)}
    kept: set[ast.stmt] = set()
    waiting: list[ast.FunctionDef | None] = [method]
    while waiting:
        if (node := waiting.pop()) and node not in kept:
            kept.add(node)
            selves = [owner.name, *own_parameter(node)]
            for part in ast.walk(node):
                if isinstance(part, ast.Attribute) and getattr(part.value, "id", "") in selves:
                    waiting.append(methods.get(part.attr) or methods.get("__init__"))
    pruned = copy(owner)
    pruned.body = [x for x in owner.body if x in kept or not isinstance(x, ast.FunctionDef)]
    return pruned


def _program(start: _Statement) -> str:
    """The statement after all that it needs, or "" if it needs more than building blocks."""
    own_name = names_bound(start.node)
    needed: dict[_Statement, None] = {}
    waiting = [start, *(x for x in start.scope.find("*") if x.is_self_contained)]
    while waiting:
        statement = waiting.pop()
        needed[statement] = None
        if not statement.is_self_contained:
            return ""
        for name in sorted(statement.reads.difference(own_name)):
            waiting += [x for x in statement.scope.find(name) if x not in needed]
    in_order = sorted(needed, key=lambda x: (x.scope.block, x.node.lineno, x.node.col_offset))
    try:
        return "\n".join(statement.code for statement in in_order)
    except RecursionError:  # The parser takes deeper code than `ast.unparse` does.
        return ""


def _flattened(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements in a plain form.

    An import of several names becomes one for each, `f = lambda` becomes a `def`, and definitions
    and imports are lifted out of `if` and `try`.
    """
    for node in body:
        match node:
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                for alias in aliases:
                    single = copy(node)
                    single.names = [alias]
                    yield single
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Lambda() as function):
                (definition,) = ast.parse("def f(): pass").body
                returned = [ast.Return(function.body)]
                vars(definition).update(name=name, args=function.args, body=returned)
                yield ast.copy_location(definition, node)
            case ast.If() | ast.Try():  # Not `except`, which holds a fallback for a library.
                kinds = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
                yield from (x for x in _flattened(node.body) if isinstance(x, kinds))
            case _:
                yield node


def _names_defined(node: ast.stmt) -> set[str]:
    """The names that a statement binds, or the tables that it fills."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(x.asname or x.name).partition(".")[0] for x in node.names}
    if bound := names_bound(node):
        return set(bound)
    filled = set()
    for part in ast.walk(node) if isinstance(node, ast.For | ast.Assign) else ():
        match part:
            case (
                ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Attribute(value=ast.Name(id=name), attr="append")
            ):
                filled.add(name)
    return filled
