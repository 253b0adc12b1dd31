"""Walks a module statement by statement, binding names and opening scopes."""

import ast
from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any

from lure_hf.parsing.usage.constants import falls_through
from lure_hf.parsing.usage.expressions import defaults, parameters
from lure_hf.parsing.usage.flow import STEERING, FlowWalker
from lure_hf.parsing.usage.focus import END
from lure_hf.parsing.usage.imports import ImportStatement, imported_names
from lure_hf.parsing.usage.scopes import Alias, Annotation, Import, Role, Scope


class Walker(FlowWalker):
    """Follows `names` through a module.

    Only `lines` are searched for mentions, and a function with none of them is left unread. They
    must include each line that may bind a followed name. `spelt_out` saves reading imports twice.
    """

    def __init__(
        self, names: Iterable[str], lines: list[int], spelt_out: dict[ImportStatement, list[Import]]
    ) -> None:
        super().__init__(names)
        self.lines, self._spelt_out = lines, spelt_out
        self._readers: list[ast.expr] = []  # Of the running class's annotations.

    def walk(self, tree: ast.Module) -> None:
        self._run_scope(self.module, tree.body)
        for function, scope in self.waiting:
            self.scope, self.state = scope, self.entry
            for parameter in parameters(function.args):
                if parameter.arg in self.unbound:
                    self.bind(parameter.arg, parameter.lineno)
            if isinstance(function, ast.Lambda):
                self.scan(function.body)
                scope.end = self.state
            else:
                self._run_scope(scope, function.body)

    def _run_scope(self, scope: Scope, body: list[Any]) -> None:
        if body:
            self._run(body, body[-1].end_lineno)
        scope.end = scope.end | self.state or scope.stuck

    def _run(self, body: list[Any], last_line_of_scope: int = END) -> None:
        lines, next_line = self.lines, 0
        for node in body:
            kind = type(node)
            if node.end_lineno >= next_line:
                decorators = node.decorator_list if kind in _DEFINITIONS else None
                next_line = lines[
                    bisect_left(lines, (decorators[0] if decorators else node).lineno)
                ]
                if next_line <= node.end_lineno:
                    _VISITS.get(kind, Walker.scan)(self, node)
                    continue
                if next_line > last_line_of_scope:
                    return
            if kind in STEERING and (self.loop or not falls_through(node)):
                _VISITS[kind](self, node)

    def _expression(self, node: ast.Expr) -> None:
        self.scan(node.value, "idle")

    def _assign(self, node: ast.Assign) -> None:
        self._give(node.value, node.targets)

    def _give(self, value: ast.expr, targets: list[ast.expr]) -> None:
        if type(value) is ast.Lambda and len(targets) == 1 and type(targets[0]) is ast.Name:
            for default in defaults(value.args):
                self.scan(default)
            self.defer(value, self.scope, targets[0].id)
            self.scan(targets[0])
            return
        alias = None
        if type(value) in _MAY_ONLY_NAME and self.scope.kind != "class":
            alias = _alias(value, targets)
        self.scan(value, alias or "active")
        first = self.next_bit
        for target in targets:
            if type(target) is not ast.Name or target.id in self.unbound:
                self.scan(target)
        if alias:
            alias.bits = self.bound_since(first)

    def _augmented(self, node: ast.AugAssign) -> None:
        if type(node.target) is ast.Name and node.target.id in self.unbound:
            role: Role = "active" if self.state else "dead"
            self.mention(node.target.id, [], node.lineno, role, self.scope)
        self.scan(node.value)
        self.scan(node.target)

    def _annotated(self, node: ast.AnnAssign) -> None:
        target, in_class = node.target, self.scope.kind == "class"
        if type(target) is ast.Name:
            self.declare(target.id, self.scope)
            scope, readers = (None, self._readers) if in_class else (self.scope, [])
            annotation = Annotation(target.id, scope, readers)
        else:
            annotation = Annotation(getattr(target, "attr", None), None, [])
        if node.value:
            self._give(node.value, [target])
        self.scan(node.annotation, annotation)

    def _type_alias(self, node: Any) -> None:
        alias = Alias(is_type=True)
        self.scan(node.value, alias, self._type_parameters(node))
        alias.bits = self.bind(node.name.id, node.lineno)

    def _outward(self, node: ast.Global | ast.Nonlocal) -> None:
        if self.scope is not self.module:
            self.scope.outward.update(dict.fromkeys(node.names, type(node) is ast.Global))

    def _import(self, node: ImportStatement) -> None:
        names = self._spelt_out.get(node) or imported_names(node)
        if self.state:
            self.live_imports += names
        for imported in names:
            name, before = imported.name, self.state
            bit = name in self.unbound and self.bind(name, imported.line)
            if name == "*":  # It adds names, and takes the place of no earlier star.
                self.state |= before
            if bit and imported.root:
                self.imports[bit] = imported
                self.import_bits |= bit
                if self.scope.kind == "class":
                    self.class_imports[name] = self.class_imports.get(name, 0) | bit

    def _type_parameters(self, node: Any) -> Scope:
        if not getattr(node, "type_params", None):
            return self.scope
        scope = self.open("type parameters", self.scope)
        scope.owner = None if getattr(node, "decorator_list", True) else node.name
        for parameter in node.type_params:
            self.declare(parameter.name, scope)
            self.scan(parameter, Annotation(None, None, []), scope)
        return scope

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        readers, annotated = node.decorator_list, []
        for decorator in readers:
            self._look(decorator)
        header = self._type_parameters(node)
        if self.lines[bisect_left(self.lines, node.lineno)] <= node.body[0].lineno:
            for default in defaults(node.args):
                self._look(default)
            self._look(node.returns, Annotation(None, None, readers), header)
            annotated = [parameter for parameter in parameters(node.args) if parameter.annotation]
        # A decorator may call the function at once.
        scope = self.defer(node, header, None if readers else node.name)
        for parameter in annotated:
            self._look(parameter.annotation, Annotation(parameter.arg, scope, readers), header)
        self.bind(node.name, node.lineno)

    def _class(self, node: ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            self._look(decorator)
        header = self._type_parameters(node)
        bases = [*node.bases, *(keyword.value for keyword in node.keywords)]
        for base in bases:
            self._look(base, scope=header)
        scope = self.open("class", header)
        scope.owner = None if node.decorator_list else node.name
        outside = self.scope, self.state, self.loop, self._readers
        self.scope, self.state, self.loop = scope, self.state and self.entry, None
        self._readers = bases + node.decorator_list
        self._run_scope(scope, node.body)
        self.scope, self.state, self.loop, self._readers = outside
        self.bind(node.name, node.lineno)


def _alias(value: ast.expr, targets: list[ast.expr]) -> Alias | None:
    """The role of a value, if an assignment only names it. Unpacking all but a tuple iterates."""
    for target in targets:
        parts = target.elts if type(target) is ast.Tuple and type(value) is ast.Tuple else [target]
        if any(type(part) is not ast.Name for part in parts):
            return None
    if type(value) is ast.BinOp and type(value.op) is not ast.BitOr:
        return None
    if type(value) is ast.Subscript or type(value) is ast.BinOp:
        # Only the name's case tells `Vec = NDArray[float]` from `row = np.r_[1, 2]`.
        name = getattr(targets[0], "id", "").lstrip("_")
        is_type = name[:1].isupper() and not name.isupper() and "_" not in name
        return Alias(is_type=True) if is_type else None
    return Alias()


_DEFINITIONS = {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef}
_MAY_ONLY_NAME = {
    ast.Name,
    ast.Attribute,
    ast.Tuple,
    ast.IfExp,
    ast.BoolOp,
    ast.Subscript,
    ast.BinOp,
}
_VISITS: dict[type | None, Callable[[Walker, Any], None]] = {
    **STEERING,
    ast.Import: Walker._import,
    ast.ImportFrom: Walker._import,
    ast.FunctionDef: Walker._function,
    ast.AsyncFunctionDef: Walker._function,
    ast.ClassDef: Walker._class,
    ast.Expr: Walker._expression,
    ast.Assign: Walker._assign,
    ast.AugAssign: Walker._augmented,
    ast.AnnAssign: Walker._annotated,
    ast.Global: Walker._outward,
    ast.Nonlocal: Walker._outward,
    getattr(ast, "TypeAlias", None): Walker._type_alias,
}
