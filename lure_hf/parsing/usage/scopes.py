"""The record of a walk: scopes, the bindings made in them, and the mentions of names.

A *state* is an int with a bit for each binding that may be in force at a point in the code. Bit 0
says that the point can be reached at all, so dead code has state 0 and joining branches is `|`.
Each followed name also has an "unbound" bit, set until the scope binds it.
"""

import ast
from collections.abc import Iterable
from typing import Literal, NamedTuple

LIVE = 1

ScopeKind = Literal["module", "function", "class", "comprehension", "type parameters"]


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
        self.owner: str | None = None  # The name without which nothing can run it.
        self.bits: dict[str, int] = {}  # Each name that is local here, with its bindings.
        self.outward: dict[str, bool] = {}  # Names declared global (True) or nonlocal (False).
        self.anytime = 0  # Bindings that may be in force anywhere, as other scopes make them.
        self.end = 0  # The state when it finishes or returns.
        self.stuck = 0  # The states in which it raises or loops for ever.


class Alias:
    """The role of a value that is only given another name: it matters if that name is read."""

    __slots__ = ("bits", "is_type")

    def __init__(self, is_type: bool = False) -> None:
        self.bits = 0
        self.is_type = is_type  # Then `list[np.ndarray] | None` does no more than `np.ndarray`.


class Annotation(NamedTuple):
    """The role of a type: it matters if the annotated name is driven, or a library reads it."""

    name: str | None
    scope: Scope | None  # None where the name is an attribute.
    readers: list[ast.expr]  # The decorators and base classes that get to see it.


Role = Literal["active", "tested", "idle", "dead"] | Alias | Annotation


class Mention(NamedTuple):
    name: str
    attributes: list[str]
    line: int
    role: Role
    scope: Scope
    state: int
    loop: Loop | None


class Import(NamedTuple):
    """One name of an import statement. `from a import b` has the path `a.b`."""

    root: str
    path: str
    name: str
    stands_for: str  # Plain `import a.b` binds `a`, which stands for `a`.
    line: int
    is_module: bool


class Record:
    """What a walk has found so far about the followed names, and where it now is."""

    def __init__(self, names: Iterable[str]) -> None:
        self.unbound: dict[str, int] = {}
        self.next_bit = LIVE << 1
        for name in names:
            self.unbound[name] = self.next_bit
            self.next_bit <<= 1
        self.state = self.entry = self.next_bit - 1
        self.loop: Loop | None = None
        self.scope = self.module = Scope("module", None, 0, None, 0)
        self.mentions: list[Mention] = []
        self.driven_attributes: set[str] = set()  # `xs`, from `rows[0].xs.sum()`.
        self.live_imports: list[Import] = []
        self.imports: dict[int, Import] = {}  # By bit.
        self.import_bits = 0
        self.class_imports: dict[str, int] = {}  # The bits of those in class bodies, by name.
        self.bindings: list[tuple[str, int, Scope, int]] = []  # Name, line, scope and bit.

    def open(self, kind: ScopeKind, parent: Scope) -> Scope:
        return Scope(kind, parent, self.state, self.loop, len(self.mentions))

    def declare(self, name: str, scope: Scope) -> None:
        """Make a name local, as even a binding in dead code does."""
        if name in self.unbound and name not in scope.bits:
            scope.bits[name] = self.unbound[name]

    def bind(self, name: str, line: int, surely: bool = True) -> int:
        """Bind a name in the running scope, and return the binding's bit if it gets one."""
        if name not in self.unbound:
            return 0
        scope = self.scope
        earlier = scope.bits.setdefault(name, self.unbound[name])
        if not self.state:
            return 0
        bit = self.next_bit
        self.next_bit <<= 1
        scope.bits[name] = earlier | bit
        self.bindings.append((name, line, scope, bit))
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
