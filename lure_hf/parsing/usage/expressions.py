"""Walks expressions in the order that they run, noting each mention of a name and its role."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from lure_hf.parsing.usage.constants import truth
from lure_hf.parsing.usage.scopes import Alias, Annotation, Mention, Record, Role, Scope

# A node, its role, its scope, and whether it surely runs when its statement does.
_Step = tuple[Any, Role, Scope, bool]
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_DOTTED_NAME = re.compile(r"(?<![\w.'\"])[^\W\d][\w.]*+")
_EQUALITY = (ast.Is, ast.IsNot, ast.Eq, ast.NotEq)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class ExpressionWalker(Record):
    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(names)
        self.waiting: list[tuple[Function, Scope]] = []  # Bodies run after what encloses them.

    def scan(self, root: ast.AST, role: Role = "active", scope: Scope | None = None) -> None:
        followed = self.unbound
        # An explicit stack, since a sum of a thousand terms is a tree a thousand deep.
        stack: list[_Step] = [(root, role if self.state else "dead", scope or self.scope, True)]
        while stack:
            node, role, scope, surely = stack.pop()
            kind = type(node)
            if kind is ast.Call:
                inner: Role = "dead" if role == "dead" else "active"
                for keyword in reversed(node.keywords):
                    stack.append((keyword.value, inner, scope, surely))
                for argument in reversed(node.args):
                    stack.append((argument, inner, scope, surely))
                stack.append((node.func, inner, scope, surely))
            elif kind is ast.Name:
                if node.id not in followed:
                    continue
                if type(node.ctx) is ast.Load:
                    self.mention(node.id, [], node.lineno, role, scope)
                else:
                    self._store(node, role, scope, surely)
            elif kind is ast.Attribute:
                base, attributes = node.value, [node.attr]
                while type(base) is ast.Attribute:
                    attributes.append(base.attr)
                    base = base.value
                if type(base) is not ast.Name:
                    stack.append((base, _within(role), scope, surely))
                    if role != "dead":
                        self.driven_attributes.update(attributes[1:])
                elif base.id in followed:
                    self.mention(base.id, attributes[::-1], base.lineno, role, scope)
            elif kind is ast.Constant:
                if type(role) is Annotation and type(node.value) is str:
                    for dotted in _DOTTED_NAME.findall(node.value):
                        name, *attributes = dotted.split(".")
                        if name in followed:
                            self.mention(name, attributes, node.lineno, role, scope)
            else:
                stack += reversed(self._steps(node, role, scope, surely))

    def mention(
        self, name: str, attributes: list[str], line: int, role: Role, scope: Scope
    ) -> None:
        self.mentions.append(Mention(name, attributes, line, role, scope, self.state, self.loop))

    def defer(self, function: Function, parent: Scope, owner: str | None) -> Scope:
        """Open a function's scope, and walk its body once the enclosing code is done."""
        scope = self.open("function", parent)
        scope.late, scope.owner = True, owner
        if self.state:
            self.waiting.append((function, scope))
        return scope

    def _store(self, node: ast.Name, role: Role, scope: Scope, surely: bool) -> None:
        if role == "dead" or scope is not self.scope:
            self.declare(node.id, scope)
        elif type(node.ctx) is ast.Del:
            self.unbind(node.id, node.lineno)
        else:
            bit = self.bind(node.id, node.lineno, surely)
            if type(role) is Alias:
                role.bits |= bit

    def _steps(self, node: Any, role: Role, scope: Scope, surely: bool) -> list[_Step]:
        """A node's children, in the order that they run."""
        kind, inner = type(node), _within(role)
        if kind is ast.BinOp:
            return [(node.left, inner, scope, surely), (node.right, inner, scope, surely)]
        if kind is ast.Subscript:
            parts = _type_arguments(node) if type(role) is Annotation else [node.slice]
            return [(part, inner, scope, surely) for part in (node.value, *parts)]
        if kind is ast.Tuple or (kind is ast.List and role == "idle"):
            return [(item, role, scope, surely) for item in node.elts]
        if kind is ast.UnaryOp and type(node.op) is ast.Not:
            return [(node.operand, _tested(role), scope, surely)]
        if kind is ast.Compare:
            operands = [node.left, *node.comparators]
            if role != "dead" and _compares_with_none(node, operands):
                inner = "idle"
            return [(item, inner, scope, surely and at < 2) for at, item in enumerate(operands)]
        if kind is ast.BoolOp:
            return _short_circuit(node, role, scope, surely)
        if kind is ast.IfExp:
            known = truth(node.test)
            return [
                (node.test, _tested(role), scope, surely),
                (node.body, "dead" if known is False else role, scope, surely and known is True),
                (node.orelse, "dead" if known else role, scope, surely and known is False),
            ]
        if kind is ast.NamedExpr:  # It binds outside any comprehension.
            if role == "idle" and scope.kind != "class":
                inner = Alias()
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
        elif kind is ast.List:
            children = node.elts
        else:
            children = ast.iter_child_nodes(node)
        return [(child, inner, scope, surely) for child in children if child is not None]

    def _comprehension(self, node: Any, role: Role, parent: Scope, surely: bool) -> list[_Step]:
        scope = self.open("comprehension", parent)
        scope.late = type(node) is ast.GeneratorExp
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
                steps.append((condition, _tested(role), scope, False))
                if truth(condition) is False:
                    role = "dead"
        results = [node.key, node.value] if type(node) is ast.DictComp else [node.elt]
        return steps + [(result, role, scope, False) for result in results]


def defaults(arguments: ast.arguments) -> list[ast.expr]:
    return [*arguments.defaults, *filter(None, arguments.kw_defaults)]


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    named = arguments.posonlyargs + arguments.args + arguments.kwonlyargs
    if arguments.vararg or arguments.kwarg:
        named += filter(None, (arguments.vararg, arguments.kwarg))
    return named


def _within(role: Role) -> Role:
    """The role of an operand: it is put to work, unless the whole is dead or is a type."""
    is_type = type(role) is Annotation or (type(role) is Alias and role.is_type)
    return role if role == "dead" or is_type else "active"


def _type_arguments(node: ast.Subscript) -> list[ast.expr]:
    """Less the strings that are values and not types, as in `Literal` and `Annotated`."""
    parts = node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]
    name = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
    types = {"Literal": 0, "Annotated": 1}.get(name or "", len(parts))
    return parts[:types] + [part for part in parts[types:] if type(part) is not ast.Constant]


def _tested(role: Role) -> Role:
    return "dead" if role == "dead" else "tested"


def _compares_with_none(node: ast.Compare, operands: list[ast.expr]) -> bool:
    return (
        len(operands) == 2
        and isinstance(node.ops[0], _EQUALITY)
        and any(type(operand) is ast.Constant and operand.value is None for operand in operands)
    )


def _short_circuit(node: ast.BoolOp, role: Role, scope: Scope, surely: bool) -> list[_Step]:
    decisive = type(node.op) is ast.Or
    steps: list[_Step] = []
    for value in node.values:
        # `a and b` gives `a` only when it is false, so `a` is merely tested.
        only_tested = not decisive and value is not node.values[-1]
        steps.append((value, _tested(role) if only_tested else role, scope, surely and not steps))
        if truth(value) is decisive:
            role = "dead"
    return steps
