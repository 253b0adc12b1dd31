"""Tells a check from the job. All that a check does is refuse, report or fill in a default."""

import ast
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from lure_hf.analysis.nodes import (
    BUILTINS,
    DEFINITIONS,
    FUNCTIONS,
    defaults,
    find_nodes,
    last_name,
    parameters,
)
from lure_hf.rewards.reuse.names import bodies_of, names_bound_within
from lure_hf.rewards.reuse.operations import count_operations
from lure_hf.rewards.reuse.trees import Place, place_of, walk

_OPERATIONS_OF_A_DEFAULT = 3  # Enough for `[0.0] * len(rows)` or `text.strip()`.
_MOST_CONVERSIONS = 4
_EXITS = (ast.Return, ast.Continue, ast.Break, ast.Yield, ast.YieldFrom)
_REPORTERS = ("exit", "logger", "stderr", "warn")
FILLING_METHODS = frozenset({*dir(list), *dir(dict), *dir(set)})

# Built-ins and members that can neither change a value nor run other code.
HARMLESS_NAMES = frozenset(
    {"abs", "all", "any", "bool", "bytearray", "bytes", "callable", "complex", "dict", "float"}
    | {"hasattr", "int", "isinstance", "len", "list", "max", "min", "print", "range", "repr"}
    | {"round", "set", "sorted", "str", "tuple", "type", "NotImplemented", "Exception"}
    | {name for name in BUILTINS if name.endswith("Error")}
)
_HARMLESS_MEMBERS = frozenset(
    {"__name__", "columns", "empty", "ndim", "shape", "size"}
    | {name for name in dir(str) if not name.startswith("_")}
)
_HARMLESS_STATEMENTS = (ast.If, ast.Raise, ast.Assert, ast.Expr, ast.Pass)


class Work(NamedTuple):
    """The calls and names that do the job in one scope. Code that uses them is no mere check.

    Attributes:
        calls: Where the code hands work to a library.
        names: The code's own working functions, and the variables that hold a result.
    """

    calls: frozenset[Place]
    names: frozenset[str] = frozenset()

    def within(self, scope: ast.AST) -> "Work":
        own, found = self.names.union(names_bound_within(scope)), set(self.names)
        for node in find_nodes(scope, ast.Assign, ast.AnnAssign, ast.AugAssign):
            if isinstance(node, ast.AugAssign) or _is_worked_out(node.value, own):
                found.update(names_bound_within(node))
        if isinstance(scope, FUNCTIONS):
            return Work(self.calls, frozenset(found - {x.arg for x in parameters(scope.args)}))
        # A function that only words or raises an error is part of a check, wherever it is called.
        definitions = find_nodes(scope, *DEFINITIONS)
        if_all_work = Work(self.calls, frozenset(x.name for x in definitions))
        found.update(x.name for x in definitions if if_all_work._is_done_inside(x))
        return Work(self.calls, frozenset(found))

    def _is_done_inside(self, definition: Any) -> bool:
        if isinstance(definition, ast.ClassDef):
            return bool(find_nodes(definition, *FUNCTIONS, ast.Lambda))
        return self.is_done_by(*defaults(definition.args)) or self.is_done_in(definition.body)

    def under(self, statement: ast.AST) -> "Work":
        """In `if error: return error` the variable holds a complaint, and not the result."""
        match statement:
            case ast.If(ast.Name(name) | ast.Compare(ast.Name(name), [ast.IsNot()]), _, []):
                return Work(self.calls, self.names - {name})
        return self

    def is_done_in(self, arm: Sequence[ast.stmt]) -> bool:
        """Whether a branch does more than refuse, or give one default or a message."""
        if self._only_gives_up(arm):
            return False
        values: list[ast.expr] = []
        conversions: list[ast.expr] = []
        returned = set()
        for statement in _simple_statements(arm):
            match statement:
                case ast.Pass() | ast.Continue() | ast.Import() | ast.ImportFrom():
                    pass
                case ast.Expr(ast.Call(called, given)) if only_reports(called):
                    values += given
                case ast.With(body=[ast.Expr(ast.Call(ast.Attribute(attr="dump" | "write")))]):
                    pass  # It saves a value, as a report does.
                case ast.AugAssign(ast.Name(), ast.Add(), ast.Constant(1)):
                    pass  # It counts the faults that it finds.
                case ast.Assign([ast.Name(name)], value) if _reads(value, [name]):
                    conversions.append(value)  # As in `text = text.decode()`.
                case ast.Assign(value=value) | ast.Expr(value):
                    values.append(value)
                case ast.Return(result):
                    values += [result] if result else []
                    # If the job is to say yes or no, choosing a constant is the whole job.
                    if isinstance(result, ast.Constant) and not _is_complaint(result):
                        returned.add(repr(result.value))
                case _:
                    return True
        only_converts = len(conversions) <= _MOST_CONVERSIONS and not any(
            map(self.is_done_by, conversions)
        )
        return len(returned) > 1 or self.is_done_by(*values) or not only_converts

    def _only_gives_up(self, arm: Sequence[ast.stmt]) -> bool:
        """Whether a branch's only way out is to return None or a message, whatever comes before."""
        match arm:
            case [*before, ast.Return(result)] if result is None or _is_complaint(result):
                is_only_exit = not any(find_nodes(x, *_EXITS) for x in before)
                return is_only_exit and not any(map(self.has_call_in, arm))
        return False

    def is_done_by(self, *values: ast.expr) -> bool:
        """Whether these values are more than a default or a message."""
        parts = [part for value in values for part in _less_messages(value)]
        return (
            any(_reads(part, self.names) for part in parts)
            or any(map(self.has_call_in, values))
            or sum(map(count_operations, parts)) > _OPERATIONS_OF_A_DEFAULT
        )

    def is_kept_by(self, piece: ast.AST) -> bool:
        """Whether code puts a library's result somewhere, as `found.append(library(x))` does."""
        for node in find_nodes(piece, ast.NamedExpr, ast.Call):
            if isinstance(node, ast.NamedExpr):
                given = [node.value]
            else:
                may_keep = last_name(node.func) in FILLING_METHODS | self.names
                given = [*node.args, *node.keywords] if may_keep else []
            if any(map(self.has_call_in, given)):
                return True
        return False

    def has_call_in(self, value: ast.AST) -> bool:
        return any(place_of(node) in self.calls for node in walk(value))


def only_refuses(arm: Sequence[ast.stmt]) -> bool:
    """Whether a branch is empty, or can only end in `raise`."""
    if all(isinstance(x, ast.Pass) for x in arm):
        return True
    return isinstance(arm[-1], ast.Raise) and not any(find_nodes(x, *_EXITS) for x in arm)


def only_reports(called: ast.expr) -> bool:
    while isinstance(called, ast.Attribute | ast.Call):
        if isinstance(called, ast.Attribute) and called.attr.lstrip("_") in _REPORTERS:
            return True
        called = called.value if isinstance(called, ast.Attribute) else called.func
    name = called.id.lower() if isinstance(called, ast.Name) else ""
    return name in ("exit", "pprint", "print", "warn", "warnings") or "log" in name


def has_no_effect(pieces: Iterable[ast.AST], own: Container[str], safe: Container[str]) -> bool:
    """Whether these surely change nothing. They may read `own` names and call `safe` ones."""
    for node in (node for piece in pieces for node in walk(piece)):
        match node:
            case ast.Call(ast.Name(name)) if name not in safe:
                return False
            case ast.Call(called) if not isinstance(called, ast.Name | ast.Attribute):
                return False
            case ast.Call(ast.Name("type"), [_, _, *_] | [ast.Starred()]):  # That makes a class.
                return False
            case ast.Name(name) if name not in own and name not in safe:
                return False
            case ast.Attribute(attr=name) if name not in _HARMLESS_MEMBERS:
                return False
            case ast.keyword("key" | "file" | None) | ast.NamedExpr() | ast.Yield():
                return False
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                return False
            case ast.stmt() if not isinstance(node, _HARMLESS_STATEMENTS):
                return False
    return True


def _simple_statements(arm: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements of a branch and of those within it, less those that lead to a `raise`."""
    for statement in () if only_refuses(arm) else arm:
        if isinstance(statement, ast.If | ast.Try):
            for owner, field in bodies_of(statement):
                yield from _simple_statements(getattr(owner, field))
        elif not isinstance(statement, ast.Raise):
            yield statement


def _less_messages(value: ast.expr) -> list[ast.expr]:
    """The parts of a value that are neither plain text nor the container that holds them."""
    match value:
        case ast.Constant():
            return []
        case ast.JoinedStr(parts) | ast.Tuple(parts) | ast.List(parts) | ast.Dict(values=parts):
            pass
        case ast.FormattedValue(inner) | ast.Attribute(inner, "__name__"):
            parts = [inner]
        case ast.Call(ast.Name("repr" | "str" | "type"), parts, []):
            pass
        case ast.Call(ast.Name() as own, parts, []) if (
            any(map(is_message, parts)) and own.id not in BUILTINS
        ):
            parts = [own, *parts]
        case ast.BinOp(left, ast.Add() | ast.Mod(), right) if is_message(left):
            parts = [right]
            while isinstance(left, ast.BinOp) and isinstance(left.op, ast.Add):
                parts.append(left.right)
                left = left.left
            parts.append(left)
        case ast.Call(ast.Attribute(ast.Constant(), "format"), parts, []):
            pass
        case ast.Call(ast.Attribute(errors, "append"), [message]) if is_message(message):
            parts = [errors, message]
        case _:
            return [value]
    return [x for part in parts for x in _less_messages(part)]


def is_message(value: ast.expr) -> bool:
    texts = (x.value for x in find_nodes(value, ast.Constant) if isinstance(x.value, str))
    return any(" " in text.strip() for text in texts)


def _is_complaint(value: ast.expr) -> bool:
    if isinstance(value, ast.Dict):
        return any(getattr(key, "value", None) in ("error", "errors") for key in value.keys)
    parts = value.values if isinstance(value, ast.JoinedStr) else [value]
    return _is_none(value) or any(isinstance(x, ast.Constant) and is_message(x) for x in parts)


def _is_none(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and value.value is None


def _is_worked_out(value: ast.expr | None, own: Container[str]) -> bool:
    is_text = isinstance(value, ast.JoinedStr) and is_message(value)
    return value is not None and not is_text and _reads(value, own)


def _reads(value: ast.AST, names: Container[str]) -> bool:
    return any(x.id in names for x in find_nodes(value, ast.Name))
