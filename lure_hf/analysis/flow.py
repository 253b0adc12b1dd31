"""Carries the state through branches, loops, handlers and jumps."""

import ast
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from lure_hf.analysis.expressions import ExpressionWalker
from lure_hf.analysis.scopes import Loop, Role, Scope
from lure_hf.analysis.static_facts import (
    always_matches,
    cannot_fail,
    only_safe_imports,
    swallows_errors,
    truth,
)


class FlowWalker(ExpressionWalker, ABC):
    """The middle layer of the walker. Setting `state` to 0 makes the code that follows dead."""

    @abstractmethod
    def _walk_body(self, body: list[Any]) -> None:
        """Walk some statements in turn."""

    def _scan_if_followed(
        self, node: Any, role: Role = "passed", scope: Scope | None = None
    ) -> None:
        """Scan an expression, if there is one and its lines hold a followed name."""
        lines = self.lines
        if node and lines[bisect_left(lines, node.lineno)] <= node.end_lineno:
            self.scan(node, role, scope)

    def _return(self, node: ast.Return) -> None:
        self._scan_if_followed(node.value)
        self.scope.end |= self.state
        self.state = 0

    def _raise(self, node: ast.Raise) -> None:
        self._scan_if_followed(node.exc, "examined")
        self._scan_if_followed(node.cause)
        self.scope.never_finishes |= self.state
        self.state = 0

    def _assert(self, node: ast.Assert) -> None:
        self._scan_if_followed(node.test, "examined")
        outcome, state = truth(node.test), self.state
        self._scan_if_followed(node.msg, "dead" if outcome else "passed")
        if outcome is False:
            self.scope.never_finishes |= state
        self.state = 0 if outcome is False else state

    def _break(self, node: ast.Break) -> None:
        if self.loop:
            self.loop.breaks |= self.state
        self.state = 0

    def _continue(self, node: ast.Continue) -> None:
        if self.loop:
            self.loop.continues |= self.state
        self.state = 0

    def _if(self, node: ast.If) -> None:
        after = 0
        while True:  # A long `elif` chain nests too deep to recurse.
            self._scan_if_followed(node.test, "examined")
            outcome, state = truth(node.test), self.state
            if outcome is False:
                self.state = 0
            self._walk_body(node.body)
            after |= self.state
            self.state = 0 if outcome else state
            if len(node.orelse) != 1 or type(node.orelse[0]) is not ast.If:
                break
            node = node.orelse[0]
        if node.orelse:
            self._walk_body(node.orelse)
        self.state |= after

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        if not isinstance(node, ast.While):
            self._scan_if_followed(node.iter, "examined")
        first_bit, loop = self.next_bit, Loop(self.loop)
        self.loop = loop
        if isinstance(node, ast.While):
            self._scan_if_followed(node.test, "examined")
            enters, skipped = truth(node.test), self.state
        else:
            enters, skipped = truth(node.iter), self.state
        if enters is False:
            self.state = 0
        self._scan_if_followed(getattr(node, "target", None))
        self._walk_body(node.body)
        again = self.state | loop.continues  # The state in which another pass would start.
        loop.carried = again & self.bound_since(first_bit)
        self.loop = loop.outer
        if enters and isinstance(node, ast.While):  # Only a `break` leaves `while True`.
            self.scope.never_finishes |= again
            self.state = 0
        else:
            self.state = again | skipped
        if node.orelse:
            self._walk_body(node.orelse)
        if loop.breaks:
            self.state |= loop.breaks | loop.carried

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            self._scan_if_followed(item.context_expr, "examined")
            self._scan_if_followed(item.optional_vars)
        state, first_bit = self.state, self.next_bit
        self._walk_body(node.body)
        swallowing = [swallows_errors(item.context_expr) for item in node.items]
        # Nobody writes code after a `with` that ends by raising, unless the manager swallows the
        # error. So an unknown manager is then taken to do that.
        expects_it = None in swallowing and not self.state and type(node.body[-1]) is ast.Raise
        if state and (True in swallowing or expects_it):
            self.state |= state | self.bound_since(first_bit)

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        state, first_bit = self.state, self.next_bit
        failed = self._try_body(node.body)
        if node.orelse:
            self._walk_body(node.orelse)
        after = self.state
        for handler in node.handlers:
            self.state = failed
            self._scan_if_followed(handler.type)
            if handler.name:
                self.bind(handler.name, handler.lineno)
            self._walk_body(handler.body)
            if handler.name:
                self.unbind(handler.name, handler.lineno)
            after |= self.state
            if type(node) is ast.TryStar:  # Several of its handlers can run.
                failed |= self.state
        self.state = after
        if node.finalbody:
            self._finally(node.finalbody, state | self.bound_since(first_bit))

    def _try_body(self, body: list[ast.stmt]) -> int:
        """Walk the body of a `try`, and return the states in which it can raise."""
        start, stop = 0, len(body)  # The statements that can raise lie in `body[start:stop]`.
        while start < stop and cannot_fail(body[start]):
            start += 1
        while start < stop and cannot_fail(body[stop - 1]):
            stop -= 1
        last = body[stop - 1]
        if start < stop and isinstance(last, ast.Import | ast.ImportFrom) and len(last.names) == 1:
            stop -= 1  # An import that fails binds nothing.
        if start:
            self._walk_body(body[:start])
        state, first_bit = self.state, self.next_bit
        self._walk_body(body[start:stop])
        # The error may come after any of the body's bindings.
        failed = state | self.bound_since(first_bit) if state else 0
        if stop < len(body):
            self._walk_body(body[stop:])
        return 0 if start == len(body) and only_safe_imports(body) else failed

    def _finally(self, body: list[ast.stmt], any_state: int) -> None:
        """Its bindings reach each way out of the `try`: going on, returning or leaving a loop."""
        after, first_bit, self.state = self.state, self.next_bit, any_state
        self._walk_body(body)
        made = self.state & self.bound_since(first_bit)
        self.state = (self.state & after) | made if after else 0
        if self.scope.end:
            self.scope.end |= made
        if self.loop and self.loop.breaks:
            self.loop.breaks |= made
        if self.loop and self.loop.continues:
            self.loop.continues |= made

    def _match(self, node: ast.Match) -> None:
        self._scan_if_followed(node.subject)
        unmatched, after = self.state, 0
        for case in node.cases:
            self.state = unmatched
            self._pattern(case.pattern)
            self._scan_if_followed(case.guard, "examined")
            passes = truth(case.guard) if case.guard else True
            if passes is False:
                self.state = 0
            self._walk_body(case.body)
            after |= self.state
            if passes and always_matches(case.pattern):
                unmatched = 0
        self.state = after | unmatched

    def _pattern(self, pattern: ast.pattern) -> None:
        parts = list(ast.walk(pattern))
        for part in parts:
            if type(part) is ast.MatchValue:
                self.scan(part.value)
            elif type(part) is ast.MatchClass:
                self.scan(part.cls)
            elif type(part) is ast.MatchMapping:
                for key in part.keys:
                    self.scan(key)
        for part in parts:
            if captured := getattr(part, "name", None) or getattr(part, "rest", None):
                self.bind(captured, pattern.lineno)


# Statements that steer the flow, and so matter even where they mention no followed name.
FLOW_VISITS: dict[type | None, Callable[[Any, Any], None]] = {
    ast.Return: FlowWalker._return,
    ast.Raise: FlowWalker._raise,
    ast.Assert: FlowWalker._assert,
    ast.Break: FlowWalker._break,
    ast.Continue: FlowWalker._continue,
    ast.If: FlowWalker._if,
    ast.For: FlowWalker._loop,
    ast.AsyncFor: FlowWalker._loop,
    ast.While: FlowWalker._loop,
    ast.With: FlowWalker._with,
    ast.AsyncWith: FlowWalker._with,
    ast.Try: FlowWalker._try,
    ast.TryStar: FlowWalker._try,
    ast.Match: FlowWalker._match,
}
