"""Walks expressions in the order that they run, noting each mention of a name and its role."""

import ast
import re
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from lure_hf.analysis.imports import Import, imported_by_call
from lure_hf.analysis.nodes import defaults, last_name, literal_name
from lure_hf.analysis.scopes import Alias, Annotation, Mention, Role, Scope, WalkRecord
from lure_hf.analysis.static_facts import BUILTINS, truth

# A node, its role, its scope, and whether it surely runs when its statement does.
_Step = tuple[Any, Role, Scope, bool]
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_DOTTED_NAME = re.compile(r"(?<![\w.'\"])[^\W\d][\w.]*+")
_VALUE = attrgetter("value")
_EQUALITY = (ast.Is, ast.IsNot, ast.Eq, ast.NotEq)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# Built-ins that only look at their arguments, so that `print(np)` puts nothing to work.
_EXAMINING_BUILTINS = BUILTINS - {"dict", "eval", "exec", "getattr"}


class ExpressionWalker(WalkRecord):
    """The bottom layer of the walker.

    Args:
        names: The names to follow.
        import_functions: How the code spells `import_module` and `__import__`. Each maps to whether
            it returns the top-level package, as `__import__("a.b")` returns `a`.
    """

    def __init__(self, names: Iterable[str], import_functions: Mapping[str, bool]) -> None:
        super().__init__(names)
        self.import_functions = import_functions
        self.lines: list[int] = []  # Those of the running block that hold a followed name.
        # The functions whose bodies are still to be walked, each with its scope and block.
        self.deferred: list[tuple[Function, Scope, int]] = []

    def scan(self, root: ast.AST, role: Role = "passed", scope: Scope | None = None) -> None:
        """Note the followed names in an expression, whose value has this role."""
        followed = self.followed
        # An explicit stack, since a sum of a thousand terms is a tree a thousand deep.
        stack: list[_Step] = [(root, role if self.state else "dead", scope or self.scope, True)]
        while stack:
            node, role, scope, surely = stack.pop()
            kind = type(node)
            if kind is ast.Name:
                if node.id not in followed:
                    continue
                if type(node.ctx) is ast.Load:
                    self._note_mention(node.id, [], role, node, scope)
                else:
                    self._store(node, role, scope, surely)
            elif kind is ast.Call:
                function, arguments = node.func, node.args
                called = function.id if type(function) is ast.Name else None
                if (self.import_functions or called == "getattr") and self._stands_for_name(node):
                    self._scan_chain(node, role, scope, surely, stack)
                    continue
                examines = called in _EXAMINING_BUILTINS
                inner: Role = "dead" if role == "dead" else "examined" if examines else "passed"
                if node.keywords:
                    arguments = [*arguments, *map(_VALUE, node.keywords)]
                for argument in arguments[::-1]:  # Most are constants or other names: skip those.
                    kind = type(argument)
                    if kind is not ast.Constant and (
                        kind is not ast.Name or argument.id in followed
                    ):
                        stack.append((argument, inner, scope, surely))
                role = "dead" if role == "dead" else "called"
                if type(function) is ast.Attribute:
                    self._scan_chain(function, role, scope, surely, stack)
                elif called is None or called in followed:
                    stack.append((function, role, scope, surely))
            elif kind is ast.Attribute:
                self._scan_chain(node, role, scope, surely, stack)
            elif kind is not ast.Constant:
                stack += self._children(node, role, scope, surely)[::-1]
            elif type(role) is Annotation and type(node.value) is str:  # A quoted type.
                for dotted in _DOTTED_NAME.findall(node.value):
                    name, *attributes = dotted.split(".")
                    if name in followed:
                        self._note_mention(name, attributes, role, node, scope)

    def _note_mention(
        self, name: str, attributes: list[str], role: Role, node: ast.expr, scope: Scope
    ) -> Mention:
        mention = Mention(name, attributes, role, node, self.block, scope, self.state, self.loop)
        self.mentions.append(mention)
        if type(role) is Alias:
            self.aliased.append((mention, role))
        return mention

    def defer(self, function: Function, parent: Scope, owner: str | None) -> Scope:
        """Open a function's scope, and walk its body once the enclosing code is done."""
        scope = self.open("function", parent)
        scope.runs_later, scope.name = True, owner
        if self.state:
            self.deferred.append((function, scope, self.block))
        return scope

    def _stands_for_name(self, call: ast.Call) -> bool:
        """Whether a call stands for a name, as `getattr(a, "b")` and `import_module("a")` do."""
        if type(call.func) is ast.Name and call.func.id == "getattr":
            return len(call.args) in (2, 3) and literal_name(call.args[1]) is not None
        return bool(self.import_functions and self._imported_by(call))

    def _imported_by(self, call: ast.Call) -> Import | None:
        spelling = last_name(call.func)
        if type(call.func) is ast.Attribute:
            spelling = f"{last_name(call.func.value)}.{spelling}"
        if spelling not in self.import_functions:
            return None
        return imported_by_call(call, self.import_functions[spelling], self.block)

    def _scan_chain(
        self, node: Any, role: Role, scope: Scope, surely: bool, stack: list[_Step]
    ) -> None:
        """Note a chain of attributes such as `np.linalg.solve`, or go on to what it starts from."""
        if type(node) is ast.Attribute and role != "dead" and role != "idle":
            self.attributes.append((node, self.block))
            if type(node.ctx) is not ast.Load:
                role = "stored"
        attributes: list[str] = []
        while True:
            if type(node) is ast.Attribute:
                attributes.append(node.attr)
                node = node.value
            elif type(node) is ast.Name:
                if node.id in self.followed:
                    self._note_mention(node.id, attributes[::-1], role, node, scope)
                return
            elif type(node) is not ast.Call or not self._stands_for_name(node):
                stack.append((node, _role_of_part(role), scope, surely))
                return
            elif imported := self._imported_by(node):
                self._note_mention("", attributes[::-1], role, node, scope).imported = imported
                if role != "dead":
                    self.imports.append(imported)
                stack.append((node.func, "dead" if role == "dead" else "called", scope, surely))
                return
            else:
                for default in node.args[2:]:
                    stack.append(
                        (default, _role_of_part(role) if attributes else role, scope, surely)
                    )
                attributes.append(literal_name(node.args[1]) or "")
                node = node.args[0]

    def _store(self, node: ast.Name, role: Role, scope: Scope, surely: bool) -> None:
        """Bind or delete a name. A comprehension's variable only hides the outer name."""
        if role == "dead" or scope is not self.scope:
            self.declare(node.id, scope)
        elif type(node.ctx) is ast.Del:
            self.unbind(node.id, node.lineno)
        else:
            self.bind(node.id, node.lineno, role if type(role) is Alias else "other", surely)

    def _children(self, node: Any, role: Role, scope: Scope, surely: bool) -> list[_Step]:
        """A node's children, in the order that they run."""
        kind, inner = type(node), _role_of_part(role)
        if kind is ast.BinOp:
            inner = _role_of_part(role, "examined")
            return [(node.left, inner, scope, surely), (node.right, inner, scope, surely)]
        if kind is ast.Subscript:
            parts = _type_arguments(node) if type(role) is Annotation else [node.slice]
            indexed = (node.value, _role_of_part(role, "indexed"), scope, surely)
            inner = _role_of_part(role, "examined")
            return [
                indexed,
                *[(part, inner, scope, surely) for part in _may_hold_names(parts, inner)],
            ]
        if kind is ast.Tuple or kind is ast.List:
            if role in ("idle", "examined") or (kind is ast.Tuple and type(role) is Alias):
                inner = role
            return [(item, inner, scope, surely) for item in _may_hold_names(node.elts, inner)]
        if kind is ast.JoinedStr:
            return [(part, inner, scope, surely) for part in _may_hold_names(node.values, inner)]
        if kind is ast.UnaryOp:
            return [(node.operand, _role_of_test(role), scope, surely)]
        if (kind is ast.Starred or kind is ast.Await) and inner == "passed":
            return [(node.value, "examined", scope, surely)]
        if kind is ast.FormattedValue:
            parts = [node.value, node.format_spec] if node.format_spec else [node.value]
            return [(part, _role_of_test(role), scope, surely) for part in parts]
        if kind is ast.Compare:
            operands = [node.left, *node.comparators]
            inner = "idle" if role != "dead" and _compares_with_none(node) else _role_of_test(role)
            return [(item, inner, scope, surely and at < 2) for at, item in enumerate(operands)]
        if kind is ast.BoolOp:
            return _short_circuit(node, role, scope, surely)
        if kind is ast.IfExp:
            known = truth(node.test)
            return [
                (node.test, _role_of_test(role), scope, surely),
                (node.body, "dead" if known is False else role, scope, surely and known is True),
                (node.orelse, "dead" if known else role, scope, surely and known is False),
            ]
        if kind is ast.NamedExpr:  # It binds outside any comprehension.
            if role == "idle" and scope.kind != "class":
                inner = Alias([node.target.id], "choice")
            return [(node.value, inner, scope, surely), (node.target, inner, self.scope, surely)]
        if kind in _COMPREHENSIONS:
            return self._comprehension(node, inner, scope, surely)
        children: Iterable[ast.AST | None]
        if kind is ast.Lambda:
            if role != "dead":
                self.defer(node, scope, None)
            children = defaults(node.args)
        elif kind is ast.Dict:
            children = [part for item in zip(node.keys, node.values, strict=True) for part in item]
        else:
            children = ast.iter_child_nodes(node)
        return [(child, inner, scope, surely) for child in _may_hold_names(children, inner)]

    def _comprehension(self, node: Any, role: Role, parent: Scope, surely: bool) -> list[_Step]:
        scope = self.open("comprehension", parent)
        scope.runs_later = type(node) is ast.GeneratorExp
        steps: list[_Step] = []
        for clause in node.generators:
            # Only the first iterable is evaluated outside.
            steps.append(
                (clause.iter, role, scope, False) if steps else (clause.iter, role, parent, surely)
            )
            if truth(clause.iter) is False:
                role = "dead"
            steps.append((clause.target, role, scope, False))
            for condition in clause.ifs:
                steps.append((condition, _role_of_test(role), scope, False))
                if truth(condition) is False:
                    role = "dead"
        results = [node.key, node.value] if type(node) is ast.DictComp else [node.elt]
        return steps + [(result, role, scope, False) for result in results]


def _may_hold_names(nodes: Iterable[Any], role: Role) -> list[Any]:
    """The nodes that may hold a name. A string can only in an annotation."""
    skipped = None if type(role) is Annotation else ast.Constant
    return [node for node in nodes if node is not None and type(node) is not skipped]


def _role_of_part(role: Role, action: Role = "passed") -> Role:
    """The role of a part of an expression: `action`, unless the whole is dead or is a type."""
    if type(role) is str:
        return role if role == "dead" else action
    return action if type(role) is Alias and role.kind != "type" else role


def _type_arguments(node: ast.Subscript) -> list[ast.expr]:
    """Less the strings that are values and not types, as in `Literal` and `Annotated`."""
    parts = node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]
    types = {"Literal": 0, "Annotated": 1}.get(last_name(node.value), len(parts))
    return parts[:types] + [part for part in parts[types:] if type(part) is not ast.Constant]


def _role_of_test(role: Role) -> Role:
    return "dead" if role == "dead" else "examined"


def _compares_with_none(node: ast.Compare) -> bool:
    operands = node.left, node.comparators[0]
    return (
        len(node.ops) == 1
        and isinstance(node.ops[0], _EQUALITY)
        and any(type(operand) is ast.Constant and operand.value is None for operand in operands)
    )


def _short_circuit(node: ast.BoolOp, role: Role, scope: Scope, surely: bool) -> list[_Step]:
    """The operands of `and` or `or`. Those after one that surely decides the result are dead."""
    decisive = type(node.op) is ast.Or
    steps: list[_Step] = []
    for value in node.values:
        # `a and b` gives `a` only when it is false, so `a` is merely tested.
        only_tested = not decisive and value is not node.values[-1]
        steps.append(
            (value, _role_of_test(role) if only_tested else role, scope, surely and not steps)
        )
        if truth(value) is decisive:
            role = "dead"
    return steps
