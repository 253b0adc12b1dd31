"""Finds the places where code hands work to a library."""

import ast
import io
import types
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from lure_hf.analysis import analyse
from lure_hf.analysis.nodes import find_nodes, last_name
from lure_hf.rewards.reuse.names import names_bound_within
from lure_hf.rewards.reuse.trees import Place, place_of

# Modules that stand in for Python's own syntax, or only connect code to its surroundings.
_PLUMBING_MODULES = frozenset(
    {"abc", "builtins", "contextlib", "copy", "dataclasses", "enum", "fileinput", "functools"}
    | {"importlib", "io", "logging", "operator", "sys", "types", "typing", "warnings"}
)
# Calls that only change the type of a value, whichever library they come from.
CONVERSIONS = frozenset(
    {"array", "asarray", "asanyarray", "astype", "item", "tolist", "to_list", "to_numpy"}
    | {"bool_", "float32", "float64", "int32", "int64", "str_", "Series", "tensor", "OrderedDict"}
    | {"bool", "copy", "float", "int", "list", "str", "strip", "tuple"}
)
# Arithmetic that has no operator, and containers. Hand-written code uses these as freely as `+`.
_BASICS = frozenset(
    f"{module}.{name}"
    for module in ("math", "cmath", "numpy")
    for name in "acos asin atan atan2 ceil cos exp fabs floor fsum log pow sin sqrt tan".split()  # noqa: SIM905
) | {
    "collections.defaultdict",
    "collections.deque",
    ".appendleft",
    ".popleft",
}
_BUILT_IN_TYPES = (
    *(str, bytes, bytearray, int, float, list, dict, set, range, slice, memoryview, BaseException),
    *(types.FunctionType, types.MethodType, types.GeneratorType, io.TextIOWrapper, type, property),
    *(types.CodeType, types.FrameType, types.TracebackType),
)
_BUILT_IN_MEMBERS = frozenset(name for kind in _BUILT_IN_TYPES for name in dir(kind))
_MAY_HOLD_WORK = (
    *(ast.Call, ast.Subscript, ast.Attribute, ast.BinOp),
    *(ast.Assign, ast.FunctionDef, ast.alias),
)
_TAKE_A_FUNCTION = ("map", "filter", "reduce", "starmap", "partial")


class LibraryWork(NamedTuple):
    """Something that a library computes.

    Attributes:
        name: A dotted path such as `numpy.mean`, or `.groupby` for a member of an object.
        place: The node that gives its result, or the function's own node if that is handed on.
    """

    name: str
    place: Place
    is_handed_on: bool = False

    @property
    def library(self) -> str:
        """The top-level module, or nothing for a member of an object."""
        return self.name.partition(".")[0]

    @property
    def is_plumbing(self) -> bool:
        is_conversion = self.name.rpartition(".")[2] in CONVERSIONS
        return self.library in _PLUMBING_MODULES or self.name in _BASICS or is_conversion

    def is_like(self, names: Collection[str]) -> bool:
        """Whether it is one of these, or from the same plumbing module, as two caches are."""
        is_related = any(name.startswith(f"{self.library}.") for name in names)
        return self.name in names or (is_related and self.library in _PLUMBING_MODULES)


Calls = Sequence[LibraryWork]


def library_work(
    tree: ast.Module, tested: frozenset[str], setup: ast.Module | None = None
) -> list[LibraryWork]:
    """Each use of an imported name, or of a member that no built-in type or own class has.

    A constant such as `math.pi`, or a call on constants such as `np.zeros(1)`, does no work.
    """
    nodes = find_nodes(tree, *_MAY_HOLD_WORK)
    names = _Names(ast.Module([*(setup.body if setup else ()), *tree.body], []))
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    # After `library.run = mine`, a call of `library.run` is the code's own work.
    stores = (x for x in nodes if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store))
    replaced = set(map(names.path, stores))
    found = []
    for node in nodes:
        for function, result in _applications(node, tested, names):
            if (path := names.path(function) or names.maker(function)) and path not in replaced:
                is_handed_on = result is function or not isinstance(node, ast.Call | ast.Subscript)
                found.append(LibraryWork(path, place_of(result), is_handed_on))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            is_known = node.attr in names.members or node.attr in _BUILT_IN_MEMBERS
            if not is_known and not names.path(node):
                found.append(LibraryWork(f".{node.attr}", place_of(calls.get(node, node))))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            found.append(LibraryWork(".__matmul__", place_of(node)))
        elif isinstance(node, ast.alias) and (name := node.asname or node.name) in tested:
            # `from statistics import median` is a whole answer.
            paths = [each.stands_for for each in names.imports if each.name == name]
            found += [LibraryWork(x, place_of(node), True) for x in paths if name not in names.own]
    # `module.__dict__` and its like reach any function, and name none.
    return [each for each in found if not (each.library and ".__" in each.name)]


class _Names:
    """What the code's names stand for, and the names and members that it defines itself."""

    def __init__(self, tree: ast.Module) -> None:
        analysis = analyse(tree)
        self.imports = analysis.imports
        self._paths = {
            each.node: ".".join(each.parts[: len(each.parts) - each.written])
            for each in analysis.references
        }
        nodes = find_nodes(tree, ast.FunctionDef, ast.ClassDef, ast.Assign, ast.Attribute)
        for function in nodes:
            if isinstance(function, ast.FunctionDef):
                self._follow_defaults(function)
        self.own = set(names_bound_within(tree))
        self._made_by = {
            target.id: path
            for x in nodes
            if isinstance(x, ast.Assign) and isinstance(x.value, ast.Call)
            for target in x.targets
            if isinstance(target, ast.Name) and (path := self.path(x.value.func))
        }
        self.members = {
            *(
                x.attr
                for x in nodes
                if isinstance(x, ast.Attribute) and isinstance(x.ctx, ast.Store)
            ),
            *(name for x in nodes if isinstance(x, ast.ClassDef) for name in names_bound_within(x)),
        }

    def _follow_defaults(self, function: ast.FunctionDef) -> None:
        """In `def f(xs, middle=np.median)`, the parameter stands for the library's function."""
        given = function.args
        last_first = zip(given.args[::-1], given.defaults[::-1], strict=False)
        for parameter, default in (
            *last_first,
            *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        ):
            if default and (path := self.path(default)):
                names = [x for x in find_nodes(function, ast.Name) if x.id == parameter.arg]
                if all(isinstance(x.ctx, ast.Load) for x in names):
                    self._paths.update(dict.fromkeys(names, path))

    def path(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Attribute):
            parent = self.path(node.value)
            return parent and f"{parent}.{node.attr}"
        return self._paths.get(node)

    def maker(self, function: ast.expr) -> str | None:
        """The library call that made what is called: `re.compile` for `pattern.match`."""
        made = function.value if isinstance(function, ast.Attribute) else function
        if isinstance(made, ast.Call):
            return self.path(made.func)
        return self._made_by.get(made.id) if isinstance(made, ast.Name) else None

    def varies(self, nodes: Iterable[ast.AST]) -> bool:
        """Whether any of these expressions can depend on the code's input."""
        return any(
            (isinstance(part, ast.Name) and (part.id in self.own or part.id in ("input", "open")))
            or (isinstance(part, ast.Attribute) and part.attr == "stdin")
            for node in nodes
            for part in find_nodes(node, ast.Name, ast.Attribute)
        )


def _applications(
    node: ast.AST, tested: Container[str], names: _Names
) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The functions and tables that a node applies to input, each with the node of its result."""
    match node:
        case ast.Call(func=function, args=arguments, keywords=keywords):
            if names.varies([*arguments, *keywords]):
                yield function, node
            passed = [keyword.value for keyword in keywords if keyword.arg == "key"]
            passed += arguments[:1] if last_name(function) in _TAKE_A_FUNCTION else []
            yield from ((each, each) for each in passed)
        case ast.Subscript(value=table, slice=key) if names.varies([key]):
            yield table, node
        case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in tested:
            yield value.func if isinstance(value, ast.Call) else value, value
        case ast.FunctionDef(decorator_list=decorators):
            yield from ((x.func if isinstance(x, ast.Call) else x, x) for x in decorators)
