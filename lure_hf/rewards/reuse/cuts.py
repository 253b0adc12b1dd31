"""What may be cut from an answer, and what is left of it."""

import ast
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from lure_hf.rewards.reuse.operations import operations_by_line
from lure_hf.rewards.reuse.trees import Place


class Doubt(IntEnum):
    """How likely it is that the tests need a piece of code."""

    NONE = 0  # It never changes a result, as with an unread docstring.
    LITTLE = 1  # It seldom does, as with logging.
    MUCH = 2  # It often does, as with a conversion, or a branch that returns a default.


class Cut(NamedTuple):
    """A candidate for deletion."""

    kind: str
    place: Place
    doubt: Doubt


@dataclass(frozen=True)
class Trimmed:
    """Code less the `cuts`. The tree keeps the lines that the code had."""

    tree: ast.Module
    cuts: tuple[Cut, ...]

    @cached_property
    def lines(self) -> Counter[int]:
        """The operations on each line."""
        return operations_by_line(self.tree)

    @property
    def operations(self) -> int:
        return self.lines.total()
