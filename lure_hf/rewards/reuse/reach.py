"""Works out which parts of an answer can run while it is imported, and which when it is tested."""

import ast
import re
from collections import defaultdict
from typing import NamedTuple

from lure_hf.analysis.nodes import DEFINITIONS, FUNCTIONS, find_nodes, last_name
from lure_hf.rewards.reuse.names import (
    names_bound_within,
    names_declared,
    names_read,
    spellings,
    words_in,
)
from lure_hf.rewards.reuse.trees import children, walk

# With these, code can run a docstring, a comment or a message as a program.
RUNS_TEXT = frozenset({"eval", "exec", "builtins", "__builtins__", "__code__", "__self__"})
# So it can with these, but a demonstration has honest uses for them.
TOOLS_THAT_RUN_TEXT = frozenset(
    {"CodeType", "FunctionType", "cProfile", "doctest", "pdb", "pydoc", "runpy", "timeit"}
)
# With these, it can use or replace a function that it never names.
REBINDS = frozenset(
    {"globals", "locals", "setattr", "vars", "attrgetter", "methodcaller", "patch"}
    | {"gc", "import_module", "inspect", "modules", "pkgutil", "_getframe", "tb_frame"}
    | {"__dict__", "__getattribute__", "__globals__", "__import__", "__subclasses__"}
)
_REFLECTION = RUNS_TEXT | TOOLS_THAT_RUN_TEXT | REBINDS | {"getattr", "__annotations__", "__doc__"}
# Any other decorator may keep the function that it is given.
_PLAIN_DECORATOR = re.compile(
    r"(class|static)method|dataclass|property|pytest\.(fixture|mark\.\w+)"
)
_MENTIONS = (ast.Name, ast.Attribute, ast.alias)


class Reach(NamedTuple):
    """What of an answer can run under its tests, which import it and then call it.

    Attributes:
        when_tested: The functions and classes that may run once the tests call the answer.
        reflection: The names with which the code that can run may look into itself.
    """

    when_tested: ast.Module
    reflection: frozenset[str]


def find_reach(tree: ast.Module, tested: frozenset[str]) -> Reach:
    """With no tested names the code is a program, and all of it may run."""
    if not tested:
        return Reach(tree, reflection_in(walk(tree)))
    definitions = defaultdict[str, list[ast.stmt]](list)
    for each in find_nodes(tree, *DEFINITIONS):
        definitions[each.name].append(each)
    has_guard = "__name__" not in names_declared(tree)
    at_import = [x for x in tree.body if not (has_guard and is_main_guard(x))]
    own = {*names_bound_within(tree), *(x.asname for x in find_nodes(tree, ast.alias))}
    nodes, kept = _run_at_import(at_import, definitions, own)
    later = _with_definitions([*kept, *(ast.Name(x, ast.Load()) for x in tested)], definitions)
    reflection = reflection_in([*nodes, *(x for each in later for x in walk(each))])
    if not reflection.isdisjoint(REBINDS):
        # A function that calls the answer is a test or a demonstration of it.
        functions = find_nodes(tree, *DEFINITIONS, ast.Lambda)
        later += (x for x in functions if tested.isdisjoint(words_in(x)))
    return Reach(ast.Module(later, []), reflection)  # type: ignore[arg-type]


def is_main_guard(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant(name)]), _, []):
            return name == "__main__"
    return False


def _run_at_import(
    body: list[ast.stmt], definitions: dict[str, list[ast.stmt]], own: set[str]
) -> tuple[list[ast.AST], list[ast.AST]]:
    """The nodes that may run, and those that could be kept for later.

    A demonstration only calls functions. One that is handed on as a value could end up anywhere.
    """
    nodes, kept, called = list[ast.AST](body), list[ast.AST](), set[str]()
    for node in nodes:
        inner = children(node)
        if isinstance(node, DEFINITIONS):
            is_plain = all(_keeps_nothing(x, own) for x in node.decorator_list)
            has_own_base = any(last_name(x) in own for x in getattr(node, "bases", ()))
            kept += [] if is_plain and not has_own_base else [node]
            if isinstance(node, FUNCTIONS):
                inner = [x for x in inner if not isinstance(x, ast.stmt)]
        elif isinstance(node, (ast.Lambda, *_MENTIONS)):
            kept.append(node)
        elif isinstance(node, ast.Assign) and isinstance(node.value, ast.GeneratorExp):
            kept.append(node.value)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            functions = definitions.get(name := node.func.id, [])
            if functions and (name in called or all(map(_ends_when_called, functions))):
                inner.remove(node.func)
                inner += () if name in called else (y for x in functions for y in children(x))
                called.add(name)
        nodes += inner
    return nodes, kept


def _keeps_nothing(decorator: ast.expr, own: set[str]) -> bool:
    name = ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)
    return name.partition(".")[0] not in own and bool(_PLAIN_DECORATOR.fullmatch(name))


def _ends_when_called(definition: ast.stmt) -> bool:
    """Whether a call runs it to the end. A class, generator or coroutine can run more later."""
    is_function = isinstance(definition, ast.FunctionDef)
    return is_function and not find_nodes(definition, ast.Yield, ast.YieldFrom)


def _with_definitions(
    pieces: list[ast.AST], definitions: dict[str, list[ast.stmt]]
) -> list[ast.AST]:
    """The functions in `pieces`, and every definition that they reach by name or attribute."""
    left = dict(definitions)
    for piece in pieces:
        members = find_nodes(piece, ast.Attribute, ast.alias)
        names = [*names_read(piece), *(name for x in members for name in spellings(x))]
        pieces += (x for name in names for x in left.pop(name, ()))
    return [x for x in pieces if not isinstance(x, _MENTIONS)]


def reflection_in(nodes: list[ast.AST]) -> frozenset[str]:
    words = set()
    for node in nodes:
        match node:
            case ast.Attribute(attr=name, ctx=ast.Store()) if name.startswith("__"):
                words.add("setattr")
            case ast.Attribute(attr="eval" | "exec"):
                pass  # This is a method, as in `frame.eval`.
            case ast.alias("solution"):
                words.add("modules")  # The answer imports itself.
            case ast.Constant("builtins"):
                words.add("builtins")
            case _:
                words.update(spellings(node))
    return _REFLECTION & words
