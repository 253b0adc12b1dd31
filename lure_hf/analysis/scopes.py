"""The record of a walk: scopes, the bindings made in them, and the mentions of names.

A *state* is an int with a bit for each binding that may be in force at a point in the code. Bit 0
says that the point can be reached at all, so dead code has state 0 and joining branches is `|`.
Each followed name also has an "unbound" bit, set until the scope binds it.
"""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from lure_hf.analysis.imports import Import

ScopeKind = Literal["module", "function", "class", "comprehension", "type parameters"]
# What code does with a value. "examined" is a test, an operand or a built-in's argument, all of
# which do nothing with a module. "idle" does nothing with any value, as a bare `np.mean` does.
Action = Literal["called", "indexed", "stored", "passed", "examined", "idle", "dead"]


class Loop:
    __slots__ = ("breaks", "carried", "continues", "outer")

    def __init__(self, outer: "Loop | None") -> None:
        self.outer = outer
        self.breaks = self.continues = 0
        self.carried = 0  # The bindings that one pass leaves for the next.


class Scope:
    """A namespace, and where in its parent it was opened."""

    __slots__ = (
        *("anytime", "bits", "end", "kind", "late", "loop", "outward", "owner", "parent"),
        *("position", "state", "stuck"),
    )

    def __init__(
        self, kind: ScopeKind, parent: "Scope | None", state: int, loop: Loop | None, position: int
    ) -> None:
        self.kind, self.parent = kind, parent
        self.state, self.loop, self.position = state, loop, position
        self.late = False  # It may run long after it was opened.
        # The name that this function or class is bound to. Code must mention it to run the body.
        self.owner: str | None = None
        self.bits: dict[str, int] = {}  # Each name that is local here, with its bindings.
        self.outward: dict[str, bool] = {}  # Names declared global (True) or nonlocal (False).
        self.anytime = 0  # Bindings that may be in force anywhere, as other scopes make them.
        self.end = 0  # The state when it finishes or returns.
        self.stuck = 0  # The states in which it raises or loops for ever.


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
    name: str
    value: Value
    block: int
    line: int
    scope: Scope


@dataclass(slots=True, eq=False)
class Mention:
    """A name and the attributes after it. `imported` takes the name's place in a call's import."""

    name: str
    attributes: list[str]
    role: Role
    node: ast.expr
    block: int
    scope: Scope
    state: int
    loop: Loop | None
    imported: Import | None = None


class Record:
    """What a walk has found so far about the followed names, and where it now is."""

    def __init__(self, names: Iterable[str]) -> None:
        self.unbound: dict[str, int] = {}
        self.next_bit = 2
        for name in names:
            self.unbound[name] = self.next_bit
            self.next_bit <<= 1
        self.state = self.entry = self.next_bit - 1
        self.block = 0
        self.loop: Loop | None = None
        self.scope = self.module = Scope("module", None, 0, None, 0)
        self.mentions: list[Mention] = []
        self.aliased: list[tuple[Mention, Alias]] = []  # The mentions that only get a new name.
        # The last link of each chain of attributes that live code takes, with its block.
        self.attributes: list[tuple[ast.Attribute, int]] = []
        self.imports: list[Import] = []  # The live ones.
        self.bindings: dict[int, Binding] = {}  # By the length of the binding's bit.
        self.rebound: set[str] = set()  # The names that are not just bound once, in the module.
        self.library_bits = 0  # The bindings that are imports, or aliases that may be of imports.
        # For each block, the module's state at its end, and the bindings that it made on the way.
        self.block_ends: dict[int, tuple[int, int]] = {}

    def open(self, kind: ScopeKind, parent: Scope) -> Scope:
        return Scope(kind, parent, self.state, self.loop, len(self.mentions))

    def declare(self, name: str, scope: Scope) -> None:
        """Make a name local, as even a binding in dead code does."""
        if name in self.unbound and name not in scope.bits:
            scope.bits[name] = self.unbound[name]
            self.rebound.add(name)

    def bind(self, name: str, line: int, value: Value = "other", surely: bool = True) -> int:
        """Bind a name in the running scope, and return the binding's bit if it gets one."""
        if name not in self.unbound:
            return 0
        scope = self.scope
        if name in scope.bits or scope is not self.module:
            self.rebound.add(name)
        earlier = scope.bits.setdefault(name, self.unbound[name])
        if not self.state:
            return 0
        bit = self.next_bit
        self.next_bit <<= 1
        scope.bits[name] = earlier | bit
        self.bindings[bit.bit_length()] = Binding(name, value, self.block, line, scope)
        if type(value) is not str:
            self.library_bits |= bit
        if surely:
            self.state = self.state & ~earlier | bit
        else:
            scope.anytime |= bit
        return bit

    def unbind(self, name: str, line: int) -> None:
        if bit := self.bind(name, line):
            self.state = self.state & ~bit | self.unbound[name]

    def bound_since(self, next_bit: int) -> int:
        """The bindings made since `self.next_bit` had this value."""
        return self.next_bit - next_bit
