"""Walks the statements of some blocks in source order, and binds their names."""

import ast
from typing import Any

from lure_hf.analysis.dead_code import JUMPS, always_leaves, cannot_fail, truth
from lure_hf.analysis.expressions import ExpressionWalker, spells_name, value_of
from lure_hf.analysis.imports import ImportStatement, imported_names
from lure_hf.analysis.nodes import DEFINITIONS, defaults, last_name, parameters
from lure_hf.analysis.references import Reference, Role
from lure_hf.analysis.scopes import NOT_IMPORTED, Branch, Scope, Value, either
from lure_hf.libraries.accessors import ACCESSORS

_LONGEST_PATH = 16


class StatementWalker(ExpressionWalker):
    """The half of the walker that reads statements. Each kind has a method named after its node."""

    def walk(self) -> None:
        """Read each block, and then each function, which may use names that are bound below it."""
        self.lines.mark("import")
        for block, tree in self.trees.items():
            self.block = block
            self._read_body(tree.body)
        for function in self.functions:  # The list grows as inner functions are met.
            self.scope, self.block, self.skipped = function, function.block, []
            self._read_function_body(function)

    def _read_function_body(self, scope: Scope) -> None:
        node, first = scope.node, len(self.references)
        for parameter in parameters(node.args):
            if parameter.arg in self.followed:
                self.bind(parameter.arg, NOT_IMPORTED, node.lineno)
        if type(node) is ast.Lambda:
            self.read(node.body)
        else:
            self._read_body(node.body)
        if scope.bound_on:
            # A name that is bound anywhere in a function is local in all of it, so a mention above
            # the first binding does not mean the outer import.
            self.references[first:] = [
                each
                for each in self.references[first:]
                if each.line >= scope.bound_on.get(getattr(each.node, "id", ""), 0)
            ]

    def _read_body(self, body: list[Any]) -> bool:
        """Read the marked statements. Return True at the end, or at a `break` or `continue`."""
        marks, marked = self.lines.marks[self.block], 0
        for node in body:
            kind = type(node)
            if marked < node.lineno:
                is_decorated = kind in DEFINITIONS and node.decorator_list
                first = node.decorator_list[0] if is_decorated else node
                marked = marks.find(1, first.lineno)
            if marked <= node.end_lineno:
                getattr(self, kind.__name__, self.read)(node)
                marked = 0  # The statement may have marked more lines.
            else:
                self.skipped.append((self.block, node))
            if kind in JUMPS or (kind is ast.If and always_leaves(node)):
                # The rest is dead. What was bound before a `break` still holds after the loop.
                return kind is ast.Break or kind is ast.Continue
        return True

    def _read_as(self, node: ast.expr, role: Role) -> list[Reference]:
        """Read an expression, and return the references in it that have its own role."""
        first = len(self.references)
        self.read(node, role)
        return [each for each in self.references[first:] if each.role == role]

    def _hide(self, name: str | None, node: ast.stmt) -> None:
        """Bind a name to something that was not imported."""
        if name in self.followed:
            self.bind(name, NOT_IMPORTED, node.lineno)

    # Branches. Each is read on its own, and afterwards a name may mean what any of them bound.

    def _read_branch(self, body: list[Any], given: Branch | None = None) -> list[Branch]:
        """Read a branch, and return a list whose one item holds the names that it binds.

        The list is empty if the branch returns or raises.
        """
        self.scope.branches.append(dict(given or ()))
        reaches_end = self._read_body(body)
        branch = self.scope.branches.pop()
        if branch and not reaches_end:
            self.scope.abandon(branch, self.block)
        return [branch] if reaches_end else []

    def _join(self, branches: list[Branch], node: Any) -> None:
        """Bind each name to all that it may mean at the end of one of these branches."""
        if not any(branches):
            return
        options: dict[str, list[Value]] = {}
        for branch in branches:
            for name, value in branch.items():
                options.setdefault(name, []).append(value)
        for name, values in options.items():
            if len(values) < len(branches):  # Some branch leaves the name as it was.
                # The walk may have ignored an earlier binding, made before it followed the name.
                is_alias = any(each and each[1].name != name for each in values[0])
                unseen = NOT_IMPORTED if is_alias or name in self.ignored_imports else ()
                values.append(self.look_up(name) or unseen)
            self.scope.bind(name, either(values), self.block, node.end_lineno)

    def If(self, node: Any) -> None:
        branches: list[Branch] = []
        rest = [node]
        while len(rest) == 1 and type(rest[0]) is ast.If:  # An `elif` is an `if` in the `else`.
            node, outcome = rest[0], truth(rest[0].test)
            self.read(node.test, "examined")
            if outcome is not False:
                branches += self._read_branch(node.body)
            if outcome:
                break
            rest = node.orelse
        else:
            branches += self._read_branch(rest) if rest else [{}]
        self._join(branches, node)

    def For(self, node: Any) -> None:
        is_while = type(node) is ast.While
        head = node.test if is_while else node.iter
        self.read(head, "examined")
        if truth(head) is not False:
            # Reading the target as the body's first statement binds it within the branch.
            body = node.body if is_while else [node.target, *node.body]
            self._join([{}, *self._read_branch(body)], node)
        if node.orelse:
            self._join([{}, *self._read_branch(node.orelse)], node)

    def Try(self, node: ast.Try) -> None:
        self.scope.branches.append({})
        reaches_end = self._read_body(node.body)
        tried = self.scope.branches.pop()
        self._join([{}, tried], node)  # A handler may start before or after any of its bindings.
        branches = self._read_branch(node.orelse, tried) if reaches_end else []
        is_safe = isinstance(node.body[0], ImportStatement) and all(map(cannot_fail, node.body))
        for handler in () if is_safe else node.handlers:
            if handler.type:
                self.read(handler.type)
            caught = {handler.name: NOT_IMPORTED} if handler.name in self.followed else {}
            branches += self._read_branch(handler.body, caught)
        self._join(branches, node)
        self._read_body(node.finalbody)

    def Match(self, node: ast.Match) -> None:
        self.read(node.subject)
        branches: list[Branch] = [{}]
        for case in node.cases:
            self.read(case.pattern)
            captured = {
                name: NOT_IMPORTED
                for part in ast.walk(case.pattern)
                if (name := getattr(part, "name", None) or getattr(part, "rest", None))
            }
            branches += self._read_branch([*filter(None, [case.guard]), *case.body], captured)
        self._join(branches, node)

    def With(self, node: ast.With) -> None:
        for item in node.items:
            self.read(item.context_expr, "examined")
            if item.optional_vars:
                self.read(item.optional_vars)
        self._read_body(node.body)

    # Statements that bind names.

    def Import(self, node: ImportStatement) -> None:
        for imported in imported_names(node, self.block):
            name, is_wanted = imported.name, self.is_wanted(imported.root)
            if imported.root:
                self.imports.append(imported)
            if name == "*":
                self.stars.append(imported)
                self.has_wanted_star |= is_wanted
            elif is_wanted:
                self.bind(name, value_of(imported), node.lineno)
            else:
                self.ignored_imports.add(name)
                self._hide(name, node)
            for accessor in ACCESSORS.get(imported.root, ()) if is_wanted else ():
                self.accessors[accessor] = imported
                self.mark(accessor)

    def Assign(self, node: Any) -> None:
        value = node.value
        targets: list[Any] = node.targets if type(node) is ast.Assign else [node.target]
        if type(value) is ast.Tuple and _unpacks_one_to_one(targets, value):
            pairs = zip(targets[0].elts, value.elts, strict=True)
            assigned = {target: self._evaluate(part, [target]) for target, part in pairs}
        else:
            assigned = dict.fromkeys(targets, self._evaluate(value, targets))
        for target, result in assigned.items():
            if type(target) is not ast.Name:
                self.read(target)
            elif target.id in self.followed or any(result):
                self.bind(target.id, result, target.lineno)

    def _evaluate(self, node: ast.expr, targets: list[Any]) -> Value:
        """Read the right side of an assignment. If it only renames an import, return that."""
        is_result = type(node) is ast.Call and not spells_name(node)
        if is_result or self.scope.is_class or any(type(x) is not ast.Name for x in targets):
            self.read(node)  # A value that is stored where other code can find it is a use.
            return NOT_IMPORTED
        role: Role = "annotation" if _is_type_alias(targets[0].id, node) else "alias"
        named = self._read_as(node, role)
        if not named:
            return () if type(node) is ast.Constant else NOT_IMPORTED
        value = tuple((each.parts[:_LONGEST_PATH], each.imported) for each in named)
        # `a if x else b` may also be something that was not imported, and so may a plain name.
        is_plain = type(node) in (ast.Name, ast.Attribute, ast.Call)
        is_certain = is_plain and len(named) >= named[0].meanings
        return either([value, () if is_certain else NOT_IMPORTED])

    def AugAssign(self, node: ast.AugAssign) -> None:
        if type(node.target) is ast.Name and node.target.id in self.followed:
            self.refer(self.look_up(node.target.id), (), "examined", node.target)
        self.read(node.value)
        self.read(node.target)

    def AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.Assign(node)
        if type(node.target) is ast.Name and not self.scope.is_class:
            self._annotate(node.annotation, node.target.id, self.scope.node)
        else:
            self._annotate(node.annotation, f".{last_name(node.target)}", None)

    def _annotate(self, node: ast.expr, name: str, function: ast.AST | None) -> None:
        for reference in self._read_as(node, "annotation"):
            reference.annotates = name, function

    def TypeAlias(self, node: Any) -> None:
        value = tuple((x.parts, x.imported) for x in self._read_as(node.value, "annotation"))
        self.bind(node.name.id, either([value, NOT_IMPORTED]), node.lineno)

    def Global(self, node: ast.Global | ast.Nonlocal) -> None:
        if self.scope.parent:
            self.scope.declared.update(dict.fromkeys(node.names, type(node) is ast.Global))

    def FunctionDef(self, node: ast.FunctionDef) -> None:
        for decorator in node.decorator_list:
            self.read(decorator, "called")
        if self.lines.marks[self.block].find(1, node.lineno) <= node.body[0].lineno:
            for default in defaults(node.args):
                self.read(default)
            for parameter in parameters(node.args):
                if parameter.annotation:
                    self._annotate(parameter.annotation, parameter.arg, node)
            if node.returns:
                self.read(node.returns, "annotation")
        self.functions.append(Scope(node, self.scope, self.block))
        self._hide(node.name, node)

    def ClassDef(self, node: ast.ClassDef) -> None:
        for decorator in node.decorator_list:
            self.read(decorator, "called")
        for base in (*node.bases, *(keyword.value for keyword in node.keywords)):
            self.read(base, "examined")
        outer = self.scope
        self.scope = Scope(node, outer, self.block)
        self._read_body(node.body)
        self.scope = outer
        self._hide(node.name, node)

    def Expr(self, node: ast.Expr) -> None:
        self.read(node.value, "idle")

    ImportFrom, Nonlocal, TryStar = Import, Global, Try
    AsyncFunctionDef, AsyncWith = FunctionDef, With
    AsyncFor = While = For


def _unpacks_one_to_one(targets: list[Any], value: ast.Tuple) -> bool:
    """Whether `a, b = x, y` gives each target one of the values."""
    names = targets[0].elts if len(targets) == 1 and type(targets[0]) is ast.Tuple else []
    return len(names) == len(value.elts) > 0 and ast.Starred not in map(type, names + value.elts)


def _is_type_alias(name: str, value: Any) -> bool:
    """Whether an assignment defines a type alias.

    Only the letter case of the name tells `Vec = NDArray[float]` from `row = np.r_[1, 2]`.
    """
    if type(value) is ast.Subscript or (type(value) is ast.BinOp and type(value.op) is ast.BitOr):
        name = name.lstrip("_")
        return name[:1].isupper() and not name.isupper() and "_" not in name
    return False
