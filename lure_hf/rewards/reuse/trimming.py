"""Cuts from code what seems only to document, check or demonstrate it.

Syntax can only suggest what may go. `working_part` has the tests confirm the cuts.
"""

import ast
import re
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from lure_hf.analysis.nodes import BUILTINS, DEFINITIONS, FUNCTIONS, defaults, find_nodes, last_name
from lure_hf.rewards.execution.choice import definitions_of
from lure_hf.rewards.reuse import checks
from lure_hf.rewards.reuse.cuts import Cut, Doubt, Trimmed
from lure_hf.rewards.reuse.library_work import CONVERSIONS
from lure_hf.rewards.reuse.names import (
    bodies_of,
    names_bound,
    names_bound_within,
    names_declared,
    names_in_use,
    names_read,
    shorten_names,
)
from lure_hf.rewards.reuse.operations import (
    FREE_NAME_BYTES,
    count_operations,
    name_bytes,
)
from lure_hf.rewards.reuse.reach import is_main_guard
from lure_hf.rewards.reuse.trees import fresh_tree, place_of, walk

_MOST_PASSES = 8
_OPERATIONS_OF_A_WRAPPER = 6  # What is left of a decorator that retries, or of a validator.
_PATTERN_LAYOUT = re.compile(r"\s+(#.*)?")  # What a verbose regular expression ignores.
_REBINDERS = frozenset({"globals", "setattr"})  # A demonstration could replace the answer with one.
_CAN_RUN_CODE = (ast.Call, ast.NamedExpr, ast.comprehension)


def trim(
    tree: ast.Module, tested: frozenset[str], work: checks.Work, allowed: Callable[[Cut], bool]
) -> Trimmed:
    """Make every allowed cut, in place. With no tested names, the code is a program."""
    trimmer = _Trimmer(tree, tested, work, allowed)
    for _ in range(_MOST_PASSES):  # Each cut may leave an assignment or a function unused.
        before = len(trimmer.cuts)
        trimmer.trim_module(tree)
        if len(trimmer.cuts) == before:
            break
    if name_bytes(walk(tree)) > FREE_NAME_BYTES and trimmer.cut("long names", None, Doubt.NONE):
        shorten_names(tree, tested)
    return Trimmed(tree, tuple(trimmer.cuts))


def without_documentation(code: str, tested: frozenset[str]) -> ast.Module:
    """The code without the parts that seldom affect its result, for callers that have no tests."""
    work = checks.Work(frozenset())
    return trim(fresh_tree(code), tested, work, lambda cut: cut.doubt <= Doubt.LITTLE).tree


class _Scope(NamedTuple):
    in_use: Container[str]
    work: checks.Work
    is_module: bool = False
    in_while: bool = False


class _Trimmer(ast.NodeTransformer):
    """Statements are cut in `_body`, and parts of statements by the `visit_` methods."""

    def __init__(
        self,
        tree: ast.Module,
        tested: frozenset[str],
        work: checks.Work,
        allowed: Callable[[Cut], bool],
    ) -> None:
        self.tested, self.allowed = tested, allowed
        self.cuts: dict[Cut, None] = {}
        self.declared = names_declared(tree)
        imported = {x.asname or x.name for x in find_nodes(tree, ast.alias)}
        self.harmless = checks.HARMLESS_NAMES - self.declared
        # A variable in one scope may share its name with `exec`, or with an import, in another.
        self.variables = set(names_bound_within(tree)) - imported - BUILTINS
        self.work = work.within(tree)
        self.members_read: set[str] = set()
        self.definitions = find_nodes(tree, *DEFINITIONS)
        self.read_by: dict[str, set[str]] = {}
        for each in self.definitions:
            self.read_by.setdefault(each.name, set()).update(names_read(each))
        in_order = [y for x in tree.body for y in (x.body if isinstance(x, ast.Try) else [x])]
        self.shadowed = {x for name in tested for x in definitions_of(name, in_order)[:-1]}
        self.count_operations = cache(count_operations)
        self.needed = self._with_names_needed(tested)

    def cut(self, kind: str, node: ast.AST | None, doubt: Doubt) -> bool:
        """Whether this cut is allowed. If so, the caller must make it."""
        if allowed := self.allowed(cut := Cut(kind, place_of(node), doubt)):
            self.cuts[cut] = None
        return allowed

    def trim_module(self, tree: ast.Module) -> None:
        members = find_nodes(tree, ast.Attribute)
        self.members_read = {x.attr for x in members if isinstance(x.ctx, ast.Load)}
        scope = _Scope(names_in_use(tree.body, self.tested), self.work, is_module=True)
        tree.body = self._body(tree.body, scope)
        self.visit(tree)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return node  # Names are most of a tree, and hold nothing to cut.

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = self._annotation(node.annotation)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = self._annotation(node.returns)
        kept = (
            x
            for x in node.decorator_list
            if self._is_working(x) or not self.cut("decorator", x, Doubt.MUCH)
        )
        node.decorator_list = list(kept)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        # A data class needs its fields to have an annotation of some kind.
        node.annotation = self._annotation(node.annotation) or ast.Constant(None)
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call) and self.cut("message", node, self._doubt(node.exc)):
            node.exc = node.exc.func
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        text = node.value if isinstance(node.value, str) else ""
        if "\n" in text.strip() and self.cut("layout", node, Doubt.MUCH):
            node.value = _PATTERN_LAYOUT.sub("", text)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case _ if last_name(node.func) not in CONVERSIONS:
                return node
            case ast.Call(ast.Attribute(value, "astype")) | ast.Call(ast.Attribute(value), []):
                pass
            case ast.Call(_, [value]) if not isinstance(value, ast.Starred):
                pass
            case _:
                return node
        return value if self.cut("conversion", node, Doubt.MUCH) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return self._without_default(node, (node.body, node.orelse), (node.orelse, node.body))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        first, *others = node.values
        is_default = isinstance(node.op, ast.Or) and len(others) == 1
        return self._without_default(node, *[(first, others[0])] * is_default)

    def _without_default(self, node: ast.expr, *ways: tuple[ast.expr, ast.expr]) -> ast.AST:
        """`job if valid else None` and `rows or []` are checks too."""
        for kept, default in ways:
            if not self.work.is_done_by(default) and self.cut("default", node, Doubt.MUCH):
                return self.visit(kept)  # type: ignore[no-any-return]
        return self.generic_visit(node)

    def _annotation(self, node: ast.expr | None) -> ast.expr | None:
        if node is None or getattr(node, "value", ...) is None:
            return node
        doubt = Doubt.LITTLE if find_nodes(node, *_CAN_RUN_CODE) else Doubt.NONE
        return None if self.cut("annotation", node, doubt) else node

    def _body(self, body: list[ast.stmt], scope: _Scope) -> list[ast.stmt]:
        kept: list[ast.stmt] = []
        for statement in body:
            follows_return = bool(kept) and isinstance(kept[-1], ast.Return)
            doubt = self._doubt_if_needless(statement, scope, follows_return)
            kind = "demonstration" if scope.is_module else "statement"
            kind = "unused" if isinstance(statement, ast.Import | ast.ImportFrom) else kind
            if doubt is not None and self.cut(kind, statement, doubt):
                continue
            self._trim_inside(statement, scope)
            job = self._without_check(statement, scope)
            kept += job[0] if job and self.cut("check", statement, job[1]) else [statement]
        return [x for x in kept if not isinstance(x, ast.Pass)]

    def _trim_inside(self, statement: ast.stmt, scope: _Scope) -> None:
        if isinstance(statement, FUNCTIONS):
            scope = _Scope(names_in_use(statement.body), scope.work.within(statement))
        elif isinstance(statement, ast.ClassDef):
            methods = {x.name for x in statement.body if isinstance(x, FUNCTIONS)} - {"__init__"}
            # The tests may call any method, and so may a base class.
            may_be_called = statement.name in self.tested or statement.bases
            unused = set() if may_be_called else methods - self.members_read
            scope = _Scope(set(names_bound_within(statement)) - unused, scope.work)
        elif isinstance(statement, ast.While):
            scope = scope._replace(in_while=True)
        for owner, field in bodies_of(statement):
            empty = [] if field == "orelse" else [ast.Pass()]
            setattr(owner, field, self._body(getattr(owner, field), scope) or empty)

    def _doubt_if_needless(
        self, statement: ast.stmt, scope: _Scope, follows_return: bool
    ) -> Doubt | None:
        """The doubt about deleting a whole statement, or None if it must stay."""
        if statement in self.shadowed:
            return Doubt.LITTLE
        is_outside = scope.is_module and bool(self.tested)
        if is_outside and not isinstance(statement, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
            may_rebind = not _REBINDERS.isdisjoint(names_read(statement))
            if self._is_demonstration(statement):
                doubt = self._doubt_about_demonstration(statement)
                return None if may_rebind and doubt is not Doubt.NONE else doubt
            if may_rebind:
                return None
        if follows_return and not scope.work.is_done_in([statement]):
            return Doubt.NONE
        if not (is_outside or isinstance(statement, DEFINITIONS)) and scope.work.is_kept_by(
            statement
        ):
            return None
        bound = names_bound(statement)
        if bound and not any(name in scope.in_use for name in bound):
            return self._doubt_about_unused(statement)
        match statement:
            case ast.Assert() | ast.Expr(ast.Constant()):
                return self._doubt(statement)
            case ast.Expr(ast.Call(called)) if self.tested and checks.only_reports(called):
                return self._doubt(statement)
            case _ if scope.in_while:  # Other cuts could leave the loop running until time is up.
                return None
            case ast.Expr(ast.Call(called)) if last_name(called) not in checks.FILLING_METHODS:
                return None if self._is_working(called) else Doubt.MUCH  # As in `validate(rows)`.
            case ast.Assign(value=value) if bound and set(bound) <= set(names_read(value)):
                is_work = self.work.has_call_in(value) or self._is_working(value)
                return None if is_work else Doubt.MUCH  # As in `xs = [float(x) for x in xs]`.
            case ast.Assign([ast.Attribute(ast.Name("self"), name)]) | ast.AugAssign(
                ast.Attribute(ast.Name("self"), name)
            ):
                return None if name in self.members_read else Doubt.MUCH
            case ast.For() | ast.While() | ast.With() | ast.Assign() if is_outside and not bound:
                return Doubt.MUCH  # It may only make data for a demonstration.
        return None

    def _without_check(
        self, statement: ast.stmt, scope: _Scope
    ) -> tuple[list[ast.stmt], Doubt] | None:
        """If at most one arm of a statement does any work, that arm can stand in its place."""
        header: Sequence[ast.AST]
        match statement:
            case ast.If(test, body, orelse):
                header, arms = [test], [body, orelse]
            case ast.Match(subject, cases):
                header, arms = [subject, *cases], [x.body for x in cases]
            case ast.Try(finalbody=last) if any(find_nodes(x, ast.Return) for x in last):
                return None  # That overrules whatever the rest returns.
            case ast.Try(body, handlers, orelse, finalbody):
                header = [statement] if finalbody else []
                arms = [[*body, *orelse, *finalbody], *(x.body for x in handlers)]
            case ast.For(body=body, orelse=[]) if not scope.work.is_done_in(body):
                return [], Doubt.LITTLE if checks.only_refuses(body) else Doubt.MUCH
            case ast.With(body=body):
                return body, Doubt.MUCH
            case _:
                return None
        if isinstance(statement, ast.If) and scope.work.is_kept_by(statement.test):
            return None
        others = [arm for arm in arms if not checks.only_refuses(arm)]
        refusals = [arm for arm in arms if not any(arm is other for other in others)]
        if not others or (
            len(others) == 1 and all(x and type(x[-1]) is ast.Raise for x in refusals)
        ):
            dropped = [*header, *(x for arm in refusals for x in arm)]
            return others[0] if others else [], self._doubt(*dropped)
        working = list(filter(scope.work.under(statement).is_done_in, others))
        if len(working) > 1 or scope.in_while:
            return None
        if isinstance(statement, ast.Try):
            return None if working and working[0] is not arms[0] else (arms[0], Doubt.MUCH)
        return working[0] if working else [], Doubt.MUCH

    def _is_working(self, value: ast.expr) -> bool:
        """Whether it does more than check or wrap a value, with the functions that it uses."""
        needed = self._with_names_needed(names_read(value))
        used = (each for each in self.definitions if each.name in needed)
        return sum(map(self.count_operations, [value, *used])) > _OPERATIONS_OF_A_WRAPPER

    def _with_names_needed(self, names: Iterable[str]) -> set[str]:
        """Some names, and those that their functions and classes read, directly or not."""
        needed, left = list(names), dict(self.read_by)
        for name in needed:
            needed += left.pop(name, ())
        return set(needed)

    def _is_demonstration(self, statement: ast.stmt) -> bool:
        mentioned = self._with_names_needed(names_read(statement))
        imported = (x.asname or x.name for x in find_nodes(statement, ast.alias))
        bound = [*names_bound_within(statement), *imported]
        if isinstance(statement, ast.If) and "__name__" in mentioned:
            return self.tested.isdisjoint(bound)
        return not self.tested.isdisjoint(mentioned) and self.needed.isdisjoint(bound)

    def _doubt_about_demonstration(self, statement: ast.stmt) -> Doubt:
        match statement:
            case ast.If() if is_main_guard(statement) and "__name__" not in self.declared:
                return Doubt.NONE  # The tests import the code, so this never runs.
            case ast.Assign([ast.Name(name)], value):
                if not any(name in names for names in self.read_by.values()):
                    return self._doubt(value, may_call=self.tested)
        return self._doubt(statement, may_call=self.tested)

    def _doubt_about_unused(self, statement: Any) -> Doubt:
        if any(name.startswith("__") and name != "__all__" for name in names_bound(statement)):
            return Doubt.LITTLE  # Python uses names such as `__call__` without their being read.
        if isinstance(statement, FUNCTIONS):
            arguments = find_nodes(statement.args, ast.arg)
            annotations = filter(None, [statement.returns, *(x.annotation for x in arguments)])
            if statement.decorator_list or any(find_nodes(x, *_CAN_RUN_CODE) for x in annotations):
                return Doubt.LITTLE
            return self._doubt(*defaults(statement.args))
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return Doubt.NONE
        is_plain = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)
        return self._doubt(statement.value) if is_plain else Doubt.LITTLE

    def _doubt(self, *pieces: ast.AST, may_call: frozenset[str] = frozenset()) -> Doubt:
        is_sure = checks.has_no_effect(pieces, self.variables, self.harmless | may_call)
        return Doubt.NONE if is_sure else Doubt.LITTLE
