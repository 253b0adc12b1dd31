"""Finds import statements, and spells out what they import."""

import ast
from dataclasses import dataclass

from lure_hf.analysis.nodes import find_statements, last_name

ImportStatement = ast.Import | ast.ImportFrom


@dataclass(slots=True, eq=False)
class Import:
    """One imported name.

    Attributes:
        root: The top-level package, or "" for a relative import.
        path: What must exist: `a.b` in both `import a.b` and `from a import b`.
        name: The name that it binds, "*" for a star, or "" for a call of `import_module`.
        stands_for: What the name means. Plain `import a.b` binds `a`, which stands for `a`.
        is_module: Whether `path` has to be a module. In `from a import b`, `a.b` need not be one.
        block: The position of its block, among those that were analysed together.
        node: The statement or the call.
    """

    root: str
    path: str
    name: str
    stands_for: str
    is_module: bool
    block: int
    node: ast.stmt | ast.expr

    @property
    def line(self) -> int:
        return self.node.lineno


def imported_names(node: ImportStatement, block: int = 0) -> list[Import]:
    """What one statement imports."""
    found = []
    if isinstance(node, ast.Import):
        for alias in node.names:
            path = alias.name
            root = path.partition(".")[0]
            name, stands_for = (alias.asname, path) if alias.asname else (root, root)
            found.append(Import(root, path, name, stands_for, True, block, node))
    else:
        module = "" if node.level else node.module or ""
        root = module.partition(".")[0]
        for alias in node.names:
            is_star = alias.name == "*"
            path = module if is_star else f"{module}.{alias.name}"
            name = alias.asname or alias.name
            found.append(Import(root, path, name, path, is_star, block, node))
    return found


def imported_by_call(call: ast.Call, block: int) -> Import | None:
    """What a call of `import_module` or `__import__` imports, if it is given a literal name."""
    given = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "name")]
    path = given[0].value if given and type(given[0]) is ast.Constant else None
    if not isinstance(path, str) or not all(map(str.isidentifier, path.split("."))):
        return None
    root = path.partition(".")[0]
    has_from_list = len(call.args) > 3 or any(each.arg == "fromlist" for each in call.keywords)
    # `__import__("a.b")` returns `a`, unless it is given names to import from `a.b`.
    stands_for = root if last_name(call.func) == "__import__" and not has_from_list else path
    return Import(root, path, "", stands_for, True, block, call)


def import_statements(tree: ast.Module) -> list[ImportStatement]:
    """Every import statement, even in dead code."""
    return find_statements(tree, ast.Import, ast.ImportFrom)


def imported_roots(tree: ast.Module) -> set[str]:
    """The top-level packages that a tree's import statements name, even in dead code."""
    names = (each for node in import_statements(tree) for each in imported_names(node))
    return {each.root for each in names if each.root}
