"""The names that code binds, reads and spells out."""

import ast
from collections.abc import Iterable, Iterator

from lure_hf.analysis.nodes import DEFINITIONS, FUNCTIONS, find_nodes, parameters
from lure_hf.rewards.reuse.trees import children, walk

_SHARED = (ast.Global, ast.Nonlocal)


def names_bound(statement: ast.stmt) -> list[str]:
    """The names that a statement binds, if that is all that it plainly does."""
    if isinstance(statement, DEFINITIONS):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom) and statement.names[0].name != "*":
        return [(x.asname or x.name).partition(".")[0] for x in statement.names]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        parts = [node for target in targets for node in walk(target)]
        if not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts):
            return [part.id for part in parts if isinstance(part, ast.Name)]
    return []


def names_bound_within(code: ast.AST) -> Iterator[str]:
    """Every variable, parameter, function and class, in any scope."""
    for node in find_nodes(code, ast.Name, ast.arg, *DEFINITIONS):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.arg):
            yield node.arg


def names_declared(tree: ast.AST) -> set[str]:
    """Every name that any syntax may bind, in any scope, an import or a pattern included."""
    uses = (ast.Attribute, ast.keyword)
    nodes = (x for x in walk(tree) if not isinstance(x, uses))
    binding = (x for x in nodes if not isinstance(getattr(x, "ctx", None), ast.Load))
    return {name for node in binding for name in spellings(node)}


def names_read(code: ast.AST) -> Iterator[str]:
    """The names that code reads from the scope that it stands in, or shares with another.

    Where it is unsure it names too many, which only keeps code from being trimmed.
    """
    waiting = [code]
    for node in waiting:
        if type(node) is ast.Name:
            if type(node.ctx) is not ast.Store:
                yield node.id
        elif isinstance(node, FUNCTIONS):
            own = _local_names(node)
            yield from (x for line in node.body for x in names_read(line) if x not in own)
            waiting += (x for x in children(node) if not isinstance(x, ast.stmt))
        elif isinstance(node, _SHARED):
            yield from node.names
        elif type(node) is not ast.Constant:
            if type(node) is ast.AugAssign and type(node.target) is ast.Name:
                yield node.target.id
            waiting += children(node)


def _local_names(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    own, waiting = {x.arg for x in parameters(function.args)}, list[ast.AST](function.body)
    for node in waiting:
        if isinstance(node, DEFINITIONS):
            own.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif not isinstance(node, ast.Lambda | ast.comprehension):
            waiting += children(node)
    return own.difference(*(x.names for x in find_nodes(function, *_SHARED)))


def names_in_use(body: list[ast.stmt], wanted: Iterable[str] = ()) -> set[str]:
    """The names that a scope reads, less those read only to make something that nothing uses."""
    waiting, used = list(wanted), set()
    needs: dict[str, list[str]] = {}
    statements = list(body)
    for statement in statements:
        if bound := names_bound(statement):
            read = list(names_read(statement))
            for name in bound:
                needs.setdefault(name, []).extend(read)
        elif inner := list(bodies_of(statement)):
            statements += (x for owner, field in inner for x in getattr(owner, field))
            waiting += (name for part in _header(statement) for name in names_read(part))
        else:
            waiting += names_read(statement)
    for name in waiting:
        if name not in used:
            used.add(name)
            waiting += needs.get(name, ())
    return used


def bodies_of(statement: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Each list of statements that stands directly in a statement, as its owner and field."""
    clauses = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    for owner in (statement, *clauses):
        yield from ((owner, x) for x in ("body", "orelse", "finalbody") if getattr(owner, x, None))


def _header(node: ast.AST) -> Iterator[ast.AST]:
    for child in children(node):
        if isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _header(child)
        elif not isinstance(child, ast.stmt):
            yield child


def spellings(node: ast.AST) -> list[str]:
    """The identifiers and module paths that this one node holds."""
    if isinstance(node, ast.Name | ast.Constant):
        return [node.id] if isinstance(node, ast.Name) else []
    values = [getattr(node, field, None) for field in node._fields]
    items = (x for value in values for x in (value if type(value) is list else [value]))
    return [item for item in items if type(item) is str]


def words_in(tree: ast.AST) -> set[str]:
    return {word for node in walk(tree) for word in spellings(node)}


def outline(tree: ast.Module) -> list[object]:
    """A value that is equal for two trees if they differ only in the names of their variables."""
    own = set(names_bound_within(tree)).difference(x.name for x in find_nodes(tree, *DEFINITIONS))
    numbers: dict[str, int] = {}
    found: list[object] = []
    for node in walk(tree):
        for field, value in ast.iter_fields(node):
            if isinstance(node, ast.Name | ast.arg) and value in own:
                found.append(numbers.setdefault(value, len(numbers)))
            elif isinstance(node, ast.Constant | ast.Global | ast.Nonlocal):
                found.append(repr(value))
            elif type(value) is list:
                found.append([type(x) for x in value])
            else:
                found.append(type(value) if isinstance(value, ast.AST) else (field, value))
    return found


def shorten_names(tree: ast.Module, kept: frozenset[str]) -> None:
    """Rename the code's own variables, but for those that also name a member or a keyword."""
    nodes = list(walk(tree))
    fixed = (ast.Attribute, ast.keyword, ast.alias, ast.ImportFrom)
    kept = kept.union(name for x in nodes if isinstance(x, fixed) for name in spellings(x))
    own = dict.fromkeys(x for x in names_bound_within(tree) if x not in kept and x[:2] != "__")
    short = {name: f"_{number}" for number, name in enumerate(own)}
    for node in nodes:
        if isinstance(node, _SHARED):
            node.names = [short.get(name, name) for name in node.names]
        for field in ("id", "arg", "name"):
            if isinstance(name := getattr(node, field, None), str) and name in short:
                setattr(node, field, short[name])
