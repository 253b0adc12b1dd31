"""pyflakes on syntax trees that are already built, with its time bounded on any code."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pyflakes import checker, messages

from lure_hf.analysis.parser import call_with_enough_stack
from lure_hf.parsing.syntax import parse

MAX_WARNINGS = 100

# pyflakes takes quadratic time in the number of a dict's keys, a function's parameters and an
# assignment's targets.
_WIDEST = 256
_MAX_ANCESTOR_STEPS_PER_CHARACTER = 4


class Flake(NamedTuple):
    """One warning. A `fatal` one says that the block could not be checked to its end."""

    block: int
    line: int
    text: str
    fatal: bool = False


def find_flakes(blocks: Sequence[tuple[str, ast.Module]]) -> list[Flake]:
    """The warnings for an answer's blocks, of which each may use what an earlier one defined."""
    defined: dict[str, Any] = {}
    used_later = set()
    found: list[tuple[int, Any]] = []
    for position, (code, tree) in enumerate(blocks):
        try:
            checked = call_with_enough_stack(_BoundedChecker, code, tree)
        except _GiveUpError as error:
            return [Flake(position, 1, str(error), fatal=True)]
        except (RecursionError, MemoryError):
            return [Flake(position, 1, "too deeply nested to check", fatal=True)]
        for message in checked.messages:
            if isinstance(message, messages.UndefinedName) and message.message_args[0] in defined:
                used_later.add(defined[message.message_args[0]])
            else:
                found.append((position, message))
        for name, binding in checked.deadScopes[-1].items():
            if binding.source is not None:
                imported = getattr(binding, "imported_name", None)
                defined[name] = (position, binding.source.lineno, (imported,))
    return sorted(
        Flake(position, message.lineno, _wording(message))
        for position, message in found
        if not isinstance(message, messages.UnusedImport)
        or (position, message.lineno, message.message_args) not in used_later
    )


def _wording(message: Any) -> str:
    try:
        return str(message.message % message.message_args)
    except ValueError:  # It quotes an integer with more digits than Python will print.
        return type(message).__name__


class _GiveUpError(Exception):
    pass


class _BoundedChecker(checker.Checker):  # type: ignore[misc]
    """Stock pyflakes, with a limit on each check that a model's code could make slow."""

    def __init__(self, code: str, tree: ast.Module) -> None:
        self._ancestor_steps = _MAX_ANCESTOR_STEPS_PER_CHARACTER * len(code)
        super().__init__(tree, withDoctest=False)

    @property
    def builtIns(self) -> Any:
        return checker.builtin_vars

    @builtIns.setter
    def builtIns(self, names: object) -> None:
        """pyflakes sets this from the PYFLAKES_BUILTINS variable, which must not change a score."""

    def report(self, *arguments: object) -> None:
        if len(self.messages) >= MAX_WARNINGS:
            raise _GiveUpError(f"more than {MAX_WARNINGS} warnings")
        super().report(*arguments)

    def differentForks(self, left: ast.AST, right: ast.AST) -> bool:
        """This search is quadratic. Once its steps run out, two nodes count as one branch."""
        return self._ancestor_steps > 0 and bool(super().differentForks(left, right))

    def getCommonAncestor(self, left: ast.AST, right: ast.AST, stop: ast.AST) -> Any:
        self._ancestor_steps -= 1
        return super().getCommonAncestor(left, right, stop)

    def handleStringAnnotation(self, text: str, node: ast.AST, *place: int) -> None:
        """Hand pyflakes only text that parses cleanly, as its own parse can warn or raise."""
        tree = parse(text)
        if not isinstance(tree, str):
            with suppress(ValueError):
                super().handleStringAnnotation(ast.unparse(tree), node, *place)
                return
        self.report(messages.ForwardAnnotationSyntaxError, node, text)

    def DICT(self, node: ast.Dict) -> None:
        if len(node.keys) > _WIDEST:
            self.handleChildren(node)  # A large table is fine, but is not searched for repeats.
        else:
            super().DICT(node)

    def isLiteralTupleUnpacking(self, node: ast.AST) -> bool:
        is_long_chain = isinstance(node, ast.Assign) and len(node.targets) > _WIDEST
        return not is_long_chain and bool(super().isLiteralTupleUnpacking(node))

    def LAMBDA(self, node: ast.Lambda) -> None:
        if len(node.args.posonlyargs + node.args.args + node.args.kwonlyargs) > _WIDEST:
            raise _GiveUpError("too many parameters to check")
        super().LAMBDA(node)
