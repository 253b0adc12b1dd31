"""pyflakes on syntax trees that are already built, with its time bounded on any code."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pyflakes import checker, messages

from lure_hf.analysis.parser import at_any_depth
from lure_hf.parsing.syntax import parse

MAX_WARNINGS = 100

_WORD = re.compile(r"\w+")
_NOTHING_TO_CHECK = frozenset(
    kind
    for family in (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
    for kind in family.__subclasses__()
)
# pyflakes takes quadratic time in the length of these lists.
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
            checked = at_any_depth(_BoundedChecker, code, tree)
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
    flakes = [
        Flake(position, message.lineno, _wording(message))
        for position, message in found
        if not isinstance(message, messages.UnusedImport)
        or (position, message.lineno, message.message_args) not in used_later
    ]
    return sorted(flakes)


def _wording(message: Any) -> str:
    try:
        return str(message.message % message.message_args)
    except ValueError:  # It quotes an integer with more digits than Python will print.
        return type(message).__name__


class _GiveUpError(Exception):
    pass


class _BoundedChecker(checker.Checker):  # type: ignore[misc]
    def __init__(self, code: str, tree: ast.Module) -> None:
        # Binding every built-in takes longer than checking a short function. Python normalises
        # other scripts' letters in names, so only ASCII shows which built-ins the code can mean.
        self._builtins = checker.builtin_vars
        if code.isascii():
            self._builtins = self._builtins.intersection(_WORD.findall(code))
        self._ancestor_steps = _MAX_ANCESTOR_STEPS_PER_CHARACTER * len(code)
        super().__init__(tree, withDoctest=False)

    @property
    def builtIns(self) -> Any:
        return self._builtins

    @builtIns.setter
    def builtIns(self, names: object) -> None:
        """Ignored, and with it the PYFLAKES_BUILTINS variable, which would change scores."""

    def handleNode(self, node: ast.AST | None, parent: ast.AST) -> None:
        if type(node) not in _NOTHING_TO_CHECK:
            super().handleNode(node, parent)

    def report(self, *arguments: object) -> None:
        if len(self.messages) >= MAX_WARNINGS:
            raise _GiveUpError(f"more than {MAX_WARNINGS} warnings")
        super().report(*arguments)

    def differentForks(self, left: ast.AST, right: ast.AST) -> bool:
        """Past its budget, every rebinding is taken to be in the same branch."""
        return self._ancestor_steps > 0 and bool(super().differentForks(left, right))

    def getCommonAncestor(self, left: ast.AST, right: ast.AST, stop: ast.AST) -> Any:
        self._ancestor_steps -= 1
        return super().getCommonAncestor(left, right, stop)

    def handleStringAnnotation(self, text: str, node: ast.AST, *place: int) -> None:
        """pyflakes' own parse of the text can print warnings and raise."""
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
