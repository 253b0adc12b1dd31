"""Walks expressions, and records a reference for each imported name in them."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from lure_hf.analysis.imports import Import, imported_by_call
from lure_hf.analysis.lines import MarkedLines
from lure_hf.analysis.nodes import (
    BUILTINS,
    FUNCTIONS,
    defaults,
    find_nodes,
    last_name,
    literal_name,
)
from lure_hf.analysis.references import Reference, Role
from lure_hf.analysis.scopes import MOST_MEANINGS, NOT_IMPORTED, Scope, Value, either
from lure_hf.libraries.members import star_names

# The expressions still to be read, each with the role of its value. The last one is read next.
_Stack = list[tuple[Any, Role]]

_DOTTED_NAME = re.compile(r"(?<![\w.'\"])[^\W\d][\w.]*+")
_COMPREHENSIONS = {ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp}
_NAMING_FUNCTIONS = {"getattr", "__import__", "import_module"}
_HOLD_NAMES = (ast.expr, ast.pattern)
# These can refer to a name that is bound further down.
_LOOK_AHEAD = (*FUNCTIONS, ast.Lambda, ast.Global, ast.Nonlocal)
# These only look at a module that they are given, so `print(np)` and `np + 1` do not count as uses.
_EXAMINING_BUILTINS = BUILTINS - {"dict", "eval", "exec", "getattr"}
_EXAMINING_NODES = {ast.UnaryOp, ast.Compare, ast.FormattedValue, ast.Starred, ast.Await}
_EXAMINING_NODES |= {ast.Raise, ast.Assert}


class ExpressionWalker:
    """The half of the walker that reads expressions. It holds all that the walk has found.

    Attributes:
        followed: The names that have stood for an import so far. Other names are ignored.
        ignored_imports: The names that imports have bound, but that `is_wanted` turned down.
        functions: The functions that the walk has met, whose bodies are read last.
        skipped: The statements passed over in this function or module, each with its block.
        skipped_too_much: Whether a skipped statement turned out to matter, so that the walk must
            be repeated without skipping.
        set_by_functions: The imports that functions bind through `global` or `nonlocal`.
        accessors: The attributes, such as `hvplot`, that an import adds to other objects.
    """

    def __init__(
        self,
        trees: Mapping[int, ast.Module],
        texts: Mapping[int, str],
        is_wanted: Callable[[str], bool],
    ) -> None:
        self.trees, self.lines, self.is_wanted = trees, MarkedLines(texts), is_wanted
        self.scope, self.block = Scope(), 0
        self.imports: list[Import] = []
        self.references: list[Reference] = []
        self.followed: set[str] = set()
        self.ignored_imports: set[str] = set()
        self.functions: list[Scope] = []
        self.skipped: list[tuple[int, ast.stmt]] = []
        self.skipped_too_much = self.has_wanted_star = False
        self.stars: list[Import] = []
        self.set_by_functions: dict[str, Value] = {}
        self.accessors: dict[str, Import] = {}
        self._first_mentions: dict[int, dict[str, int]] = {}

    def mark(self, word: str) -> None:
        """From now on, read the lines that hold this word."""
        self.lines.mark(word)
        if self.skipped and not self.skipped_too_much:
            marked = {node for block, node in self.skipped if self.lines.touch(block, node)}
            self.skipped = [each for each in self.skipped if each[1] not in marked]
            self.skipped_too_much = any(find_nodes(node, *_LOOK_AHEAD) for node in marked)

    def bind(self, name: str, value: Value, line: int) -> None:
        """Give a name a value. If that comes from an import, follow the name from now on."""
        if any(value):
            if name not in self.followed:
                self.followed.add(name)
                self.mark(name)
            if name in self.scope.declared:
                self.set_by_functions[name] = value
        self.scope.bind(name, value, self.block, line)

    def look_up(self, name: str) -> Value:
        value = self.scope.look_up(name, self._first_call)
        if name in self.set_by_functions and not any(value or ()):
            return either([value or (), self.set_by_functions[name]])
        return self._through_star(name) if value is None else value

    def read(self, root: ast.AST, role: Role = "passed") -> None:
        """Record the references in an expression, whose own value has this role."""
        # This uses a stack, since a sum of a thousand terms would be too deep a tree to recurse on.
        stack: _Stack = [(root, role)]
        while stack:
            node, role = stack.pop()
            kind = type(node)
            if kind is ast.Name:
                if node.id not in self.followed:
                    continue
                if type(node.ctx) is ast.Load:
                    self.refer(self.look_up(node.id), (), role, node)
                else:
                    self.bind(node.id, NOT_IMPORTED, node.lineno)
            elif kind is ast.Attribute:
                self._read_chain(node, role if type(node.ctx) is ast.Load else "stored", stack)
            elif kind is ast.Constant:
                if role == "annotation" and type(node.value) is str:
                    self._read_quoted_type(node)
            elif kind is ast.Call:
                self._read_call(node, role, stack)
            elif kind in _COMPREHENSIONS:
                self._read_comprehension(node)
            elif kind is ast.Lambda:
                self.functions.append(Scope(node, self.scope, self.block))
                stack += [(default, "passed") for default in defaults(node.args)]
            else:
                stack += reversed(_parts(node, role))

    def refer(self, value: Value, attributes: tuple[str, ...], role: Role, node: ast.expr) -> None:
        """Record a reference for each import that the value may be."""
        for meaning in value:
            if meaning:
                parts, imported = meaning[0] + attributes, meaning[1]
                self.references.append(
                    Reference(parts, len(attributes), imported, role, len(value), self.block, node)
                )

    def _read_call(self, call: ast.Call, role: Role, stack: _Stack) -> None:
        name = last_name(call.func)
        if name in _NAMING_FUNCTIONS and spells_name(call):
            self._read_chain(call, role, stack)
            return
        examines = name in _EXAMINING_BUILTINS and type(call.func) is ast.Name
        for argument in reversed(call.args + call.keywords):
            value = argument.value if type(argument) is ast.keyword else argument
            if type(value) is not ast.Constant:
                stack.append((value, "examined" if examines else "passed"))
        if type(call.func) is ast.Attribute:
            self._read_chain(call.func, "called", stack)
        elif type(call.func) is not ast.Name or name in self.followed:
            stack.append((call.func, "called"))

    def _read_chain(self, node: Any, role: Role, stack: _Stack) -> None:
        """Read a chain of attributes, such as `np.linalg.solve`, back to what it starts from."""
        names: list[str] = []
        while True:
            if type(node) is ast.Attribute:
                names.append(node.attr)
                if self.accessors and (imported := self.accessors.get(node.attr)):
                    self.refer(((tuple(imported.path.split(".")), imported),), (), role, node)
                node = node.value
            elif type(node) is ast.Name:
                if node.id in self.followed:
                    self.refer(self.look_up(node.id), tuple(names[::-1]), role, node)
                return
            elif type(node) is not ast.Call or not spells_name(node):
                stack.append((node, "annotation" if role == "annotation" else "passed"))
                return
            elif last_name(node.func) == "getattr":
                stack += [(default, "passed" if names else role) for default in node.args[2:]]
                names.append(literal_name(node.args[1]) or "")
                node = node.args[0]
            else:
                stack.append((node.func, "called"))
                if imported := imported_by_call(node, self.block):
                    self.imports.append(imported)
                    if self.is_wanted(imported.root):
                        self.refer(value_of(imported), tuple(names[::-1]), role, node)
                return

    def _read_comprehension(self, node: Any) -> None:
        """Read a comprehension in a temporary branch, so its variables hide no name after it."""
        hidden: dict[str, Value] = {}
        self.scope.branches.append(hidden)
        for clause in node.generators:
            self.read(clause.iter)
            for variable in find_nodes(clause.target, ast.Name):
                hidden[variable.id] = NOT_IMPORTED
            for condition in clause.ifs:
                self.read(condition, "examined")
        for result in (node.key, node.value) if type(node) is ast.DictComp else (node.elt,):
            self.read(result)
        self.scope.branches.pop()

    def _read_quoted_type(self, node: Any) -> None:
        for dotted in _DOTTED_NAME.findall(node.value):
            name, *attributes = dotted.split(".")
            if name in self.followed:
                self.refer(self.look_up(name), tuple(attributes), "annotation", node)

    def _through_star(self, name: str) -> Value:
        """What an unbound name means, if it is plain which star import provides it."""
        if not self.stars or name in BUILTINS or name.startswith("__"):
            return ()
        stars = self.stars[-MOST_MEANINGS:]
        possible: list[Import] = []  # The latest first. The table does not know every module.
        for star in reversed([x for x in stars if x.block <= self.block] or stars):
            module = tuple(star.path.split("."))
            provided = star_names(module) if star.root else None
            if possible and star.block != possible[0].block:
                break  # A later block's stars hide the earlier ones.
            if provided is not None and name in provided and not possible:
                return (((*module, name), star),) if self.is_wanted(star.root) else ()
            if provided is None or name in provided:
                possible.append(star)
        if len({star.root for star in possible}) != 1 or not self.is_wanted(possible[0].root):
            return ()
        return (*(((*star.path.split("."), name), star) for star in possible), None)

    def _first_call(self, function: Scope) -> float:
        """The first line on which a function could be called, which is where it is first named.

        A lambda, a method or a decorated function can run without being named, so for those it is
        the line of the definition.
        """
        node, block = function.node, function.block
        is_method = function.parent and function.parent.is_class
        if not isinstance(node, FUNCTIONS) or node.decorator_list or is_method:
            return int(node.lineno)
        if block not in self._first_mentions:
            names = sorted(find_nodes(self.trees[block], ast.Name), key=lambda x: -x.lineno)
            self._first_mentions[block] = {each.id: each.lineno for each in names}
        return max(node.lineno, self._first_mentions[block].get(node.name, math.inf))


def spells_name(call: ast.Call) -> bool:
    """Whether a call spells a name, as `getattr(np, "sum")` and `import_module("numpy")` do."""
    name = last_name(call.func)
    if name == "getattr":
        return len(call.args) in (2, 3) and literal_name(call.args[1]) is not None
    return name in _NAMING_FUNCTIONS and bool(imported_by_call(call, 0))


def value_of(imported: Import) -> Value:
    return ((tuple(imported.stands_for.split(".")), imported),)


def _parts(node: Any, role: Role) -> _Stack:
    """The parts of any other expression, in the order that they run, with their roles."""
    kind = type(node)
    if kind is ast.Subscript and role == "annotation":
        arguments = node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]
        # The strings in `Literal["a"]` and `Annotated[int, "a"]` are values, and not quoted types.
        types = {"Literal": 0, "Annotated": 1}.get(last_name(node.value), len(arguments))
        others = [each for each in arguments[types:] if type(each) is not ast.Constant]
        return [(part, role) for part in (node.value, *arguments[:types], *others)]
    if kind is ast.Subscript:
        return [(node.value, "indexed"), (node.slice, "examined")]
    if kind is ast.BinOp and role != "annotation":
        return [(node.left, "examined"), (node.right, "examined")]
    if kind is ast.IfExp:
        return [(node.test, "examined"), (node.body, role), (node.orelse, role)]
    if kind is ast.BoolOp:
        # `a and b` gives `a` only when it is false, so `a` is merely tested.
        leading = role if type(node.op) is ast.Or else "examined"
        return [*((value, leading) for value in node.values[:-1]), (node.values[-1], role)]
    if kind is ast.NamedExpr:
        return [(node.value, role), (node.target, role)]
    if kind is ast.Compare and getattr(node.comparators[0], "value", ...) is None:
        return [(node.left, "idle")]  # `np is None` only asks whether the import worked.
    is_sequence = kind is ast.Tuple or kind is ast.List
    if role != "annotation" and not (is_sequence and role in ("idle", "examined")):
        role = "examined" if kind in _EXAMINING_NODES else "passed"
    parts = []
    for field in node._fields:
        value = getattr(node, field)
        parts += value if type(value) is list else [value]
    return [(part, role) for part in parts if isinstance(part, _HOLD_NAMES)]
