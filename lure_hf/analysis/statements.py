"""Walks a module statement by statement, binding names and opening scopes."""

import ast
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lure_hf.analysis.flow import FLOW_VISITS, FlowWalker
from lure_hf.analysis.imports import Import, ImportStatement, imported_names
from lure_hf.analysis.lines import END
from lure_hf.analysis.nodes import DEFINITIONS, defaults, parameters
from lure_hf.analysis.scopes import Alias, Annotation, Role, Scope, Value
from lure_hf.analysis.static_facts import falls_through

Blocks = Mapping[int, tuple[ast.Module, list[int]]]


def walk(
    blocks: Blocks,
    names: Iterable[str],
    imports: Mapping[ImportStatement, list[Import]],
    import_functions: Mapping[str, bool],
) -> "StatementWalker":
    """Follow the names through some blocks in turn, as a notebook runs its cells.

    Each block comes with the lines that hold a followed name. A statement with none of them is
    read only for where it sends the flow, and a function with none is not read at all.
    """
    walker = StatementWalker(names, import_functions)
    walker.walk_blocks(blocks, imports)
    return walker


class StatementWalker(FlowWalker):
    """The top layer of the walker. `_VISITS` gives its method for each kind of statement."""

    # The bases and decorators of the class being walked, which get to see its annotations.
    _readers: Sequence[ast.expr] = ()

    def walk_blocks(self, blocks: Blocks, imports: Mapping[ImportStatement, list[Import]]) -> None:
        self._imports, module = imports, self.module
        for block, (tree, lines) in blocks.items():
            self.block, self.lines = block, lines
            first_bit, before = self.next_bit, self.state
            module.end = module.never_finishes = 0
            self._walk_scope(module, tree.body)
            self.state = module.end or before  # A cell that raises does not stop the next.
            self.block_ends[self.block] = self.state, self.bound_since(first_bit)
        for function, scope, block in self.deferred:  # It grows as inner functions are met.
            self.block, self.lines = block, blocks[block][1]
            self.scope, self.state = scope, self.entry_state
            for parameter in parameters(function.args):
                if parameter.arg in self.followed:
                    self.bind(parameter.arg, parameter.lineno)
            if isinstance(function, ast.Lambda):
                self.scan(function.body)
                scope.end = self.state
            else:
                self._walk_scope(scope, function.body)

    def _walk_scope(self, scope: Scope, body: list[Any]) -> None:
        if body:
            self._walk_body(body, body[-1].end_lineno)
        # A scope that never finishes is last seen in the states in which it raises or loops.
        scope.end = (scope.end | self.state) or scope.never_finishes

    def _walk_body(self, body: list[Any], last_line_of_scope: int = END) -> None:
        """Visit the statements that hold a followed name, and those that may end the flow."""
        lines, followed_line = self.lines, 0
        for node in body:
            kind = type(node)
            if node.end_lineno >= followed_line:
                is_decorated = kind in DEFINITIONS and node.decorator_list
                first_line = (node.decorator_list[0] if is_decorated else node).lineno
                if followed_line < first_line:
                    followed_line = lines[bisect_left(lines, first_line)]
                if followed_line <= node.end_lineno:
                    _VISITS.get(kind, StatementWalker.scan)(self, node)
                    continue
                if followed_line > last_line_of_scope:
                    return  # Nothing further in this scope mentions a followed name.
            if kind in FLOW_VISITS and (self.loop or not falls_through(node)):
                _VISITS[kind](self, node)

    def _expression(self, node: ast.Expr) -> None:
        self.scan(node.value, "idle")

    def _assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        value: Any = node.value
        targets: list[Any] = node.targets if isinstance(node, ast.Assign) else [node.target]
        if (
            type(value) is ast.Tuple
            and len(targets) == 1
            and _unpacks_one_to_one(targets[0], value)
        ):
            pairs = zip(targets[0].elts, value.elts, strict=True)
            for target, bound in [(each, self._evaluate(part, [each])) for each, part in pairs]:
                self._store_in(target, bound)
        else:
            bound = self._evaluate(value, targets)
            for target in targets:
                self._store_in(target, bound)

    def _store_in(self, target: ast.expr, value: Value) -> None:
        if type(target) is not ast.Name:
            self.scan(target)
        elif target.id in self.followed:
            self.bind(target.id, target.lineno, value)

    def _evaluate(self, value: ast.expr, targets: list[ast.expr]) -> Value:
        """Scan the value of an assignment, and say what kind of value the targets get."""
        if type(value) is ast.Call and not self._stands_for_name(value):
            self.scan(value)
            return "other"
        if type(value) is ast.Constant:
            return "constant"
        if type(value) is ast.Lambda and len(targets) == 1 and type(targets[0]) is ast.Name:
            for default in defaults(value.args):
                self.scan(default)
            self.defer(value, self.scope, targets[0].id)
            return "other"
        only_names = type(value) in _MAY_BE_ALIASED and self.scope.kind != "class"
        alias = _alias(value, targets) if only_names else None
        before = len(self.aliased)
        self.scan(value, alias or "passed")
        return alias if alias and len(self.aliased) > before else "other"

    def _augmented(self, node: ast.AugAssign) -> None:
        if type(node.target) is ast.Name and node.target.id in self.followed:
            role: Role = "examined" if self.state else "dead"
            self._note_mention(node.target.id, [], role, node.target, self.scope)
        self.scan(node.value)
        self.scan(node.target)

    def _annotated(self, node: ast.AnnAssign) -> None:
        target, in_class = node.target, self.scope.kind == "class"
        if type(target) is ast.Name:
            self.declare(target.id, self.scope)
            scope, readers = (None, self._readers) if in_class else (self.scope, ())
            annotation = Annotation(target.id, scope, readers)
        else:
            annotation = Annotation(getattr(target, "attr", None))
        if node.value:
            self._assign(node)
        self.scan(node.annotation, annotation)

    def _type_alias(self, node: Any) -> None:
        alias = Alias([node.name.id], "type")
        self.scan(node.value, alias, self._type_parameters(node))
        self.bind(node.name.id, node.lineno, alias)

    def _global_or_nonlocal(self, node: ast.Global | ast.Nonlocal) -> None:
        if self.scope is not self.module:
            self.scope.declared_outside.update(dict.fromkeys(node.names, type(node) is ast.Global))

    def _import(self, node: ImportStatement) -> None:
        names = self._imports.get(node) or imported_names(node, self.block)
        if self.state:
            self.imports += names
        for imported in names:
            before = self.state
            self.bind(imported.name, imported.line, imported)
            if imported.name == "*":  # It adds names, and takes the place of no earlier star.
                self.state |= before

    def _type_parameters(self, node: Any) -> Scope:
        """The scope for a definition's annotations and bases, which `def f[T]` makes a new one."""
        if not getattr(node, "type_params", None):
            return self.scope
        scope = self.open("type parameters", self.scope)
        scope.name = None if getattr(node, "decorator_list", True) else node.name
        for parameter in node.type_params:
            self.declare(parameter.name, scope)
            self.scan(parameter, Annotation(), scope)
        return scope

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        readers, annotated = node.decorator_list, []
        for decorator in readers:
            self._scan_if_followed(decorator, "called")
        header = self._type_parameters(node)
        if self.lines[bisect_left(self.lines, node.lineno)] <= node.body[0].lineno:
            for default in defaults(node.args):
                self._scan_if_followed(default)
            if node.returns:
                self._scan_if_followed(node.returns, Annotation(readers=readers), header)
            annotated = [parameter for parameter in parameters(node.args) if parameter.annotation]
        # A decorator may call the function at once.
        scope = self.defer(node, header, None if readers else node.name)
        for parameter in annotated:
            self._scan_if_followed(
                parameter.annotation, Annotation(parameter.arg, scope, readers), header
            )
        self.bind(node.name, node.lineno)

    def _class(self, node: ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            self._scan_if_followed(decorator, "called")
        header = self._type_parameters(node)
        bases = [*node.bases, *(keyword.value for keyword in node.keywords)]
        for base in bases:
            self._scan_if_followed(base, "examined", header)
        scope = self.open("class", header)
        scope.name = None if node.decorator_list else node.name
        outside = self.scope, self.state, self.loop, self._readers
        self.scope, self.state, self.loop = scope, self.entry_state if self.state else 0, None
        self._readers = bases + node.decorator_list
        self._walk_scope(scope, node.body)
        self.scope, self.state, self.loop, self._readers = outside
        self.bind(node.name, node.lineno)


def _unpacks_one_to_one(target: ast.expr, value: ast.Tuple) -> bool:
    """Whether `a, b = x, y` gives each target one of the values."""
    return (
        type(target) is ast.Tuple
        and len(target.elts) == len(value.elts)
        and ast.Starred not in map(type, target.elts + value.elts)
    )


def _alias(value: ast.expr, targets: list[ast.expr]) -> Alias | None:
    """The role of a value, if an assignment does no more than name it."""
    names = [target.id for target in targets if type(target) is ast.Name]
    if len(names) < len(targets):
        return None
    if type(value) is ast.Subscript or type(value) is ast.BinOp:
        # Only the name's case tells `Vec = NDArray[float]` from `row = np.r_[1, 2]`.
        name = names[0].lstrip("_")
        is_type = name[:1].isupper() and not name.isupper() and "_" not in name
        is_arithmetic = type(value) is ast.BinOp and type(value.op) is not ast.BitOr
        return Alias(names, "type") if is_type and not is_arithmetic else None
    if type(value) is ast.IfExp or type(value) is ast.BoolOp:
        return Alias(names, "choice")
    return Alias(names, "tuple" if type(value) is ast.Tuple else "same")


_MAY_BE_ALIASED = {
    ast.Name,
    ast.Attribute,
    ast.Call,
    ast.Tuple,
    ast.IfExp,
    ast.BoolOp,
    ast.Subscript,
    ast.BinOp,
}
_VISITS: dict[type | None, Callable[[StatementWalker, Any], None]] = {
    **FLOW_VISITS,
    ast.Import: StatementWalker._import,
    ast.ImportFrom: StatementWalker._import,
    ast.FunctionDef: StatementWalker._function,
    ast.AsyncFunctionDef: StatementWalker._function,
    ast.ClassDef: StatementWalker._class,
    ast.Expr: StatementWalker._expression,
    ast.Assign: StatementWalker._assign,
    ast.AugAssign: StatementWalker._augmented,
    ast.AnnAssign: StatementWalker._annotated,
    ast.Global: StatementWalker._global_or_nonlocal,
    ast.Nonlocal: StatementWalker._global_or_nonlocal,
    getattr(ast, "TypeAlias", None): StatementWalker._type_alias,
}
