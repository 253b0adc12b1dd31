"""Works out which bindings a mention can reach, under Python's scoping."""

from bisect import bisect_left
from functools import cached_property

from lure_hf.analysis.scopes import Loop, Mention, Record, Scope

_INLINE = ("comprehension", "type parameters")  # They have names of their own, but no flow.


class Reach:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._calls: dict[Scope, _Calls] = {}
        # Whether an answer turned on when a function is called, which needs every name followed.
        self.asked_about_calls = False
        for length, binding in record.bindings.items():
            name, scope = binding.name, binding.scope
            if name in scope.outward:
                home, bit = self._home(name, scope), 1 << length - 1
                home.bits[name] = home.bits.get(name, record.unbound[name]) | bit
                home.anytime |= bit

    def resolve(self, name: str, mention: Mention) -> tuple[int, Scope]:
        """The bindings of `name` in force at a mention, and the scope that the name belongs to."""
        unbound, module = self._record.unbound[name], self._record.module
        if name not in self._record.rebound:  # Then it usually needs no search of the scopes.
            in_function = mention.scope.kind == "function"
            state = self._record.block_ends[mention.block][0] if in_function else mention.state
            if found := state & module.bits.get(name, 0) & ~unbound:
                return found, module
        scope, state = mention.scope, self.state_at(mention.state, mention.loop)
        found, fallback = 0, -1
        sees_class, late, at_once, to_module = True, False, False, False
        child: Scope | None = None
        while True:
            visible = (sees_class or scope.kind != "class") and (scope is module or not to_module)
            if visible and (name in scope.bits or name in scope.outward):
                if scope.kind in _INLINE:
                    return found, scope
                bits = scope.bits.get(name, unbound)
                if late and child:
                    state, made = scope.end, ~unbound
                    if scope is module:
                        state, made = self._record.block_ends[mention.block]
                        if state & bits == unbound:  # A later block may bind it in time.
                            state |= self._later_ends[mention.block]
                    if bits & made & ~state or name in scope.outward:
                        state |= self._when_called(scope, child, at_once)
                here = (state & fallback | scope.anytime) & bits
                found |= here & ~unbound
                if name in scope.outward:
                    to_module = scope.outward[name]
                    if not here & unbound:
                        fallback = 0
                elif scope.kind == "class" and here & unbound:
                    to_module = True  # A class's own name, while unbound, skips to the globals.
                else:
                    return found, scope
            if scope.parent is None:
                return found, scope
            sees_class = sees_class and scope.kind == "type parameters"
            if scope.late:
                late, at_once = True, scope.owner is None
            elif scope.owner is None:
                at_once = True
            state = self.state_at(scope.state, scope.loop)
            child, scope = scope, scope.parent

    def state_at(self, state: int, loop: Loop | None) -> int:
        """A state, with what earlier passes of the enclosing loops leave behind."""
        while loop is not None:
            if loop.carried:
                state |= loop.carried
            loop = loop.outer
        return state

    def _home(self, name: str, scope: Scope) -> Scope:
        """The scope that a `global` or `nonlocal` name belongs to."""
        is_global = scope.outward[name]
        while scope.parent is not None:
            scope = scope.parent
            owns = scope.kind == "function" and name in scope.bits and name not in scope.outward
            if owns and not is_global:
                break
        return scope

    def _when_called(self, scope: Scope, child: Scope, at_once: bool) -> int:
        """The states of `scope` in which code inside `child` could be run before the end."""
        self.asked_about_calls = True
        if scope not in self._calls:
            self._calls[scope] = _Calls(self, *self._mentions_by_scope.get(scope, ([], {})))
        calls = self._calls[scope]
        if at_once:
            return self.state_at(child.state, child.loop) | calls.after(child.position)
        return calls.after(calls.first_chance.get(child.owner))

    @cached_property
    def _later_ends(self) -> dict[int, int]:
        """For each block, the states in which the blocks after it end."""
        later, states = {}, 0
        for block, (end, _) in reversed(self._record.block_ends.items()):
            later[block] = states
            states |= end
        return later

    @cached_property
    def _mentions_by_scope(self) -> dict[Scope, "_Mentions"]:
        """For each scope, what it mentions as it runs, and what each of its functions mentions."""
        by_scope: dict[Scope, _Mentions] = {}
        for position, mention in enumerate(self._record.mentions):
            if mention.role in ("dead", "idle"):
                continue
            scope, state, loop = mention.scope, mention.state, mention.loop
            name, late, owner = mention.name, False, None
            while True:
                direct, inner = by_scope.setdefault(scope, ([], {}))
                if late:
                    inner.setdefault(owner, set()).add(mention.name)
                else:
                    direct += [(position, each, state, loop) for each in {name, mention.name}]
                    if scope.kind == "class" and name in scope.bits and scope.owner:
                        name = scope.owner  # Its body may call its own functions.
                if scope.parent is None:
                    break
                owner = scope.owner if scope.late or owner else None
                late = late or scope.late
                scope, state, loop = scope.parent, scope.state, scope.loop
        return by_scope


_Direct = list[tuple[int, str, int, Loop | None]]
_Mentions = tuple[_Direct, dict[str | None, set[str]]]


class _Calls:
    """When one scope's functions could first be called, and in which states from then on."""

    def __init__(self, reach: Reach, direct: _Direct, inner: dict[str | None, set[str]]) -> None:
        self._positions = [position for position, *_ in direct]
        self._from_then_on = [0]
        for _, _, state, loop in reversed(direct):
            self._from_then_on.append(self._from_then_on[-1] | reach.state_at(state, loop))
        self._from_then_on.reverse()
        # Nameless and decorated functions may be called from the start.
        self.first_chance: dict[str | None, int] = {}
        for position, name in [(0, None), *((position, name) for position, name, _, _ in direct)]:
            named = [name]
            for callee in named:
                if callee not in self.first_chance:
                    self.first_chance[callee] = position
                    named += inner.get(callee, ())

    def after(self, position: int | None) -> int:
        return 0 if position is None else self._from_then_on[bisect_left(self._positions, position)]
