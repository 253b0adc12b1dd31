"""The record of a walk: scopes, the bindings made in them, and the mentions of names.

A set of bindings is held as an int, with one bit for each binding. A *state* is the set of those
that may be in force at one point in the code, with two more kinds of bit:

- Bit 0 says that the point can be reached at all, so dead code has the state 0.
- Each followed name has an "unbound" bit, which is set until the scope binds that name.

Where two branches meet, their states are joined with `|`. So after

    import numpy as np
    if small:
        np = None

the state holds both bindings of `np`, and a mention of it there may mean numpy.
"""

import ast
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from lure_hf.analysis.imports import Import

ScopeKind = Literal["module", "function", "class", "comprehension", "type parameters"]
Action = Literal[
    "called",  # np.mean(x)
    "indexed",  # np.r_[1, 2]
    "stored",  # np.random.seed = x
    "passed",  # Given to a function, returned, or put in a container.
    "examined",  # A test, an operand or a built-in's argument, which does nothing with a module.
    "idle",  # Nothing is done with it, whatever it is, as when `np.mean` is a whole statement.
    "dead",  # In code that cannot run.
]


@dataclass(slots=True, eq=False)
class Loop:
    outer: "Loop | None"
    breaks: int = 0  # The states at its `break` statements, joined.
    continues: int = 0
    carried: int = 0  # The bindings that one pass leaves for the next.


@dataclass(slots=True, eq=False)
class Scope:
    """A namespace, and where in its parent it was opened."""

    kind: ScopeKind
    parent: "Scope | None"
    opened_state: int
    opened_loop: Loop | None
    mentions_before: int
    runs_later: bool = False  # A function or generator may run long after it is defined.
    # The name that this function or class is bound to. Code must mention it to run the body.
    # None where the body may run without that, as a lambda or a decorated function may.
    name: str | None = None
    # Each name that is local here, with all its bindings and its unbound bit.
    bindings_of: dict[str, int] = field(default_factory=dict)
    # Names declared global (True) or nonlocal (False).
    declared_outside: dict[str, bool] = field(default_factory=dict)
    # Bindings whose moment is unknown, such as those that a function makes through `global`.
    possible_anywhere: int = 0
    end: int = 0  # The state when it finishes or returns.
    never_finishes: int = 0  # The states in which it raises or loops for ever.


@dataclass(slots=True, eq=False)
class Alias:
    """The role of a value that an assignment only gives another name, as in `xp = np`.

    Attributes:
        names: The names that it is given.
        kind: "same" for a dotted name, "choice" for `a if x else b` or `a or b`, "tuple" for a
            tuple of names, and "type" for `Vec = list[np.ndarray]`.
    """

    names: list[str]
    kind: Literal["same", "choice", "tuple", "type"]


@dataclass(slots=True, eq=False)
class Annotation:
    """The role of a type, which matters only if code takes an attribute of what it annotates.

    Attributes:
        name: The annotated name, if any.
        scope: The scope of that name, or None where it is an attribute.
        readers: The decorators and base classes that get to see the type, and may act on it.
    """

    name: str | None = None
    scope: Scope | None = None
    readers: Sequence[ast.expr] = ()


Role = Action | Alias | Annotation
Value = Import | Alias | Literal["constant", "other"]


@dataclass(slots=True, eq=False)
class Binding:
    """A place where a followed name gets a value: an import, an assignment, a `def` and so on."""

    name: str
    value: Value
    block: int
    line: int
    scope: Scope


@dataclass(slots=True, eq=False)
class Mention:
    """A place where code reads a followed name, with the attributes that come after the name.

    In `import_module("numpy").mean` no name is read, so `name` is "" and `imported` is the import.
    """

    name: str
    attributes: list[str]
    role: Role
    node: ast.expr
    block: int
    scope: Scope
    state: int
    loop: Loop | None
    imported: Import | None = None


class WalkRecord:
    """What a walk has found so far about the followed names, and where it now is."""

    def __init__(self, names: Iterable[str]) -> None:
        self.unbound_bit: dict[str, int] = {}
        self.followed: Container[str] = self.unbound_bit
        self.next_bit = 2  # Bit 0 is taken.
        for name in names:
            self.unbound_bit[name] = self.next_bit
            self.next_bit <<= 1
        # Each scope starts as reachable, with every name unbound.
        self.state = self.entry_state = self.next_bit - 1
        self.block = 0
        self.loop: Loop | None = None
        self.scope = self.module = Scope("module", None, 0, None, 0)
        self.mentions: list[Mention] = []
        self.aliased: list[tuple[Mention, Alias]] = []  # The mentions that only get a new name.
        # The last link of each chain of attributes that live code takes, with its block.
        self.attributes: list[tuple[ast.Attribute, int]] = []
        self.imports: list[Import] = []  # The live ones.
        self.bindings: dict[int, Binding] = {}  # By the `bit_length` of the binding's bit.
        self.rebound: set[str] = set()  # The names bound more than once, or in an inner scope.
        self.library_bits = 0  # The bindings that are imports, or aliases that may be of imports.
        # For each block, the module's state at its end, and the bindings that it made on the way.
        self.block_ends: dict[int, tuple[int, int]] = {}

    def open(self, kind: ScopeKind, parent: Scope) -> Scope:
        return Scope(kind, parent, self.state, self.loop, len(self.mentions))

    def declare(self, name: str, scope: Scope) -> None:
        """Make a name local, as even a binding in dead code does."""
        if name in self.followed and name not in scope.bindings_of:
            scope.bindings_of[name] = self.unbound_bit[name]
            self.rebound.add(name)

    def bind(self, name: str, line: int, value: Value = "other", surely: bool = True) -> int:
        """Bind a name in the running scope, and return the binding's bit if it gets one.

        `surely` is False for a `:=` that may be skipped, which leaves earlier bindings in force.
        """
        if name not in self.followed:
            return 0
        scope = self.scope
        if name in scope.bindings_of or scope is not self.module:
            self.rebound.add(name)
        earlier = scope.bindings_of.setdefault(name, self.unbound_bit[name])
        if not self.state:
            return 0
        bit = self.next_bit
        self.next_bit <<= 1
        scope.bindings_of[name] = earlier | bit
        self.bindings[bit.bit_length()] = Binding(name, value, self.block, line, scope)
        if type(value) is not str:
            self.library_bits |= bit
        if surely:
            self.state = self.state & ~earlier | bit
        else:
            scope.possible_anywhere |= bit
        return bit

    def unbind(self, name: str, line: int) -> None:
        if bit := self.bind(name, line):
            self.state = self.state & ~bit | self.unbound_bit[name]

    def bound_since(self, next_bit: int) -> int:
        """The bindings made since `self.next_bit` had this value."""
        return self.next_bit - next_bit
