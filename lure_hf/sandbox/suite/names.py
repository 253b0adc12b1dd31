"""Which names a piece of code binds, lacks and imports."""

import ast
import re
import symtable
import sys
from collections.abc import Iterable, Iterator
from types import CodeType

from lure_hf.analysis import Import, import_statements, imported_names
from lure_hf.analysis.nodes import BUILTINS, FUNCTIONS
from lure_hf.analysis.parser import silence_warnings
from lure_hf.sandbox.plan import CHECKED_OPERANDS, CHECKED_OPERATOR, TESTS_FILE

IMPORTS = (ast.Import, ast.ImportFrom)
_GIVEN_NAMES = {"__file__", CHECKED_OPERANDS, CHECKED_OPERATOR}
BUILT_INS = BUILTINS | _GIVEN_NAMES

_SIMPLE = (ast.Assert, ast.Assign, ast.Expr)
_LEAVES = (ast.Constant, ast.Name, ast.cmpop, ast.operator, ast.expr_context)
_CUSTOMARY_ALIASES = {
    "np": "numpy",
    "numpy": "numpy",
    "pandas": "pandas",
    "pd": "pandas",
    "plt": "matplotlib.pyplot",
    "pytest": "pytest",
    "torch": "torch",
}
_STATELESS_MODULES = frozenset(
    "__future__ bisect cmath collections copy dataclasses datetime enum fractions functools heapq "  # noqa: SIM905
    "io itertools json lure_hf math networkx numpy operator pandas PIL pytest random re shapely "
    "solution statistics string struct time types typing unittest".split()
)
_MAY_CHANGE_STATE = re.compile(
    r"patch|mock|Mock|seed|register|option|\bset(?!Up|up|default)\w|\b(?:exec|eval|vars|globals)\b"
    r"|plt|Logs|caplog|chdir|environ|delattr|__import__|__builtins__|__dict__"
)


def free_and_bound(text: str) -> tuple[set[str], set[str]]:
    """The global names that the code reads and never binds, and those that it binds."""
    silence_warnings(TESTS_FILE)
    top = symtable.symtable(text, TESTS_FILE, "exec")
    read, bound, tables = set(), set(), [top]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is top or symbol.is_global():
                if symbol.is_assigned() or symbol.is_imported():
                    bound.add(symbol.get_name())
                if symbol.is_referenced():
                    read.add(symbol.get_name())
    return read - bound, bound


def run_at_once(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes that matter outside the bodies of functions, which run only if they are called."""
    nodes = [root]
    while nodes:
        node = nodes.pop()
        yield node
        if isinstance(node, FUNCTIONS):
            nodes += [*node.decorator_list, node.args, *filter(None, [node.returns])]
        elif isinstance(node, ast.List | ast.Tuple):  # Some tests hold a megabyte of literals.
            nodes += [item for item in node.elts if type(item) is not ast.Constant]
        elif not isinstance(node, _LEAVES):
            nodes += ast.iter_child_nodes(node)


def names_in(nodes: Iterable[ast.AST], context: type = ast.Load) -> set[str]:
    return {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, context)}


def imports_in(body: list[ast.stmt]) -> list[Import]:
    """What these statements import, at any depth."""
    found = (x for line in import_statements(ast.Module(body, [])) for x in imported_names(line))
    return [x for x in found if x.root]


def is_star_import(statement: ast.AST) -> bool:
    return isinstance(statement, ast.ImportFrom) and statement.names[0].name == "*"


def assigned_attributes(body: list[ast.stmt], paths: dict[str, str]) -> set[tuple[str, str]]:
    """The owner's dotted path and the attribute, for each assignment such as `plt.show = ...`."""
    found = set()
    targets = (x for line in statements(body) if isinstance(line, ast.Assign) for x in line.targets)
    for target in targets:
        if isinstance(target, ast.Attribute):
            root, dot, rest = ast.unparse(target.value).partition(".")
            if root in paths and re.fullmatch(r"[\w.]*", rest):
                found.add((paths[root] + dot + rest, target.attr))
    return found


def statements(body: list[ast.stmt], into_try: bool = True) -> Iterator[ast.stmt]:
    """Every statement at any depth, without the cost of visiting expressions."""
    for statement in body:
        yield statement
        if isinstance(statement, _SIMPLE):
            continue
        if into_try or not isinstance(statement, ast.Try | ast.If):
            for part in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from statements(getattr(statement, part, []), into_try)


def unimported_modules(tree: ast.AST, lacking: set[str]) -> dict[str, tuple[str, tuple[str, ...]]]:
    """The lacking names that the tests use just as they would a module of that name.

    Some data sets' tests rely on the solution's `import math`. It must be the real module.
    """
    likely = {x for x in lacking if x in _CUSTOMARY_ALIASES or x in sys.stdlib_module_names}
    if not likely:
        return {}
    nodes = list(ast.walk(tree))
    members = {id(x.value): x.attr for x in nodes if isinstance(x, ast.Attribute)}
    found = {}
    for name in likely:
        used = {members.get(id(x), "") for x in nodes if isinstance(x, ast.Name) and x.id == name}
        if used and "" not in used:
            found[name] = (_CUSTOMARY_ALIASES.get(name, name), tuple(sorted(used)))
    return found


def identifiers(codes: Iterable[CodeType]) -> set[str]:
    """Every variable, attribute and module that the compiled code names."""
    found: set[str] = set()
    for code in codes:
        found.update(code.co_names, code.co_varnames, code.co_cellvars)
        found |= identifiers(x for x in code.co_consts if isinstance(x, CodeType))
    return found


def leaves_no_trace(identifiers: str, body: list[ast.stmt], modules: set[str]) -> bool:
    """Whether the code plainly leaves its process as it found it. False is the safe answer."""
    modules = {path.partition(".")[0] for path in modules}
    if not modules <= _STATELESS_MODULES or _MAY_CHANGE_STATE.search(identifiers):
        return False
    shared = set(modules) | set(_CUSTOMARY_ALIASES)
    targets: list[ast.expr] = []
    for statement in statements(body):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            shared.update(alias.asname or alias.name for alias in statement.names)
        elif isinstance(statement, ast.Assign | ast.Delete):
            targets += statement.targets
        elif isinstance(statement, ast.AugAssign | ast.AnnAssign):
            targets.append(statement.target)
    return shared.isdisjoint(names_in(node for target in targets for node in ast.walk(target)))


def is_stub(definition: ast.stmt) -> bool:
    """Whether a function or class is only an outline for the submission to fill in."""
    if isinstance(definition, ast.ClassDef):
        return any(is_stub(x) for x in definition.body if isinstance(x, FUNCTIONS))
    return isinstance(definition, FUNCTIONS) and all(
        isinstance(line, ast.Pass)
        or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
        or (isinstance(line, ast.Raise) and "NotImplementedError" in names_in(ast.walk(line)))
        for line in definition.body
    )
