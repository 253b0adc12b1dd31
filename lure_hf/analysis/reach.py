"""Works out which bindings a mention can reach, under Python's scoping."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from lure_hf.analysis.scopes import Loop, Mention, Scope, WalkRecord

# These scopes have no statements, so their names can hide an import but never be one.
_WITHOUT_FLOW = ("comprehension", "type parameters")


class ReachingBindings:
    """Answers for the mentions in the record of one finished walk."""

    def __init__(self, record: WalkRecord) -> None:
        self._record = record
        self._calls: dict[Scope, _CallTimes] = {}
        # Whether an answer turned on when a function is called, which needs every name followed.
        self.asked_about_calls = False
        # What a function binds through `global` or `nonlocal` belongs to a scope further out.
        for length, binding in record.bindings.items():
            name, scope = binding.name, binding.scope
            if name in scope.declared_outside:
                home, bit = self._owning_scope(name, scope), 1 << length - 1
                home.bindings_of[name] = home.bindings_of.get(name, record.unbound_bit[name]) | bit
                home.possible_anywhere |= bit

    def resolve(self, name: str, mention: Mention) -> tuple[int, Scope]:
        """The bindings of `name` in force at a mention, and the scope that the name belongs to."""
        record = self._record
        if name not in record.rebound:  # Its one binding is in the module, as most imports are.
            in_function = mention.scope.kind == "function"
            state = record.block_ends[mention.block][0] if in_function else mention.state
            if found := state & record.module.bindings_of.get(name, 0) & ~record.unbound_bit[name]:
                return found, record.module
        return self._search_scopes(name, mention)

    def _search_scopes(self, name: str, mention: Mention) -> tuple[int, Scope]:
        """Go outward from the mention's scope, as Python does, to the scope that holds the name."""
        unbound, module = self._record.unbound_bit[name], self._record.module
        scope, state = mention.scope, self.state_at(mention.state, mention.loop)
        found = 0
        sees_class = True  # A class's names are hidden from the functions within it.
        only_module = False  # The name is known to be global.
        surely_rebound = False  # A function has bound its global, which hides the outer bindings.
        runs_later = False  # The mention is in a function that `scope` only defines.
        runs_unnamed = False  # That function may run without its name being mentioned.
        child: Scope | None = None
        while True:
            visible = (sees_class or scope.kind != "class") and (scope is module or not only_module)
            if visible and (name in scope.bindings_of or name in scope.declared_outside):
                if scope.kind in _WITHOUT_FLOW:
                    return found, scope
                if runs_later and child:
                    state = self._state_seen_later(name, mention.block, scope, child, runs_unnamed)
                possible = scope.possible_anywhere | (0 if surely_rebound else state)
                here = possible & scope.bindings_of.get(name, unbound)
                found |= here & ~unbound
                if name in scope.declared_outside:
                    only_module = scope.declared_outside[name]
                    surely_rebound = surely_rebound or not here & unbound
                elif scope.kind == "class" and here & unbound:
                    only_module = True  # A class's own name, while unbound, skips to the globals.
                else:
                    return found, scope
            if scope.parent is None:
                return found, scope
            sees_class = sees_class and scope.kind == "type parameters"
            if scope.runs_later:
                runs_later, runs_unnamed = True, scope.name is None
            elif scope.name is None:
                runs_unnamed = True
            state = self.state_at(scope.opened_state, scope.opened_loop)
            child, scope = scope, scope.parent

    def _state_seen_later(
        self, name: str, block: int, scope: Scope, child: Scope, runs_unnamed: bool
    ) -> int:
        """The state of `scope` for a function within `child`, which runs after it is defined.

        The function sees the bindings that are left at the end of `scope`. One that is replaced
        before then is seen only if the function can be called in time.
        """
        unbound = self._record.unbound_bit[name]
        bindings = scope.bindings_of.get(name, unbound)
        state, made = scope.end, ~unbound
        if scope is self._record.module:
            state, made = self._record.block_ends[block]
            if state & bindings == unbound:  # A later block may bind it in time.
                state |= self._later_ends[block]
        if bindings & made & ~state or name in scope.declared_outside:
            state |= self._states_when_called(scope, child, runs_unnamed)
        return state

    def state_at(self, state: int, loop: Loop | None) -> int:
        """A state, with what earlier passes of the enclosing loops leave behind."""
        while loop is not None:
            if loop.carried:
                state |= loop.carried
            loop = loop.outer
        return state

    def _owning_scope(self, name: str, scope: Scope) -> Scope:
        """The scope that a `global` or `nonlocal` name belongs to."""
        is_global = scope.declared_outside[name]
        while scope.parent is not None:
            scope = scope.parent
            owns = (
                scope.kind == "function"
                and name in scope.bindings_of
                and name not in scope.declared_outside
            )
            if owns and not is_global:
                break
        return scope

    def _states_when_called(self, scope: Scope, child: Scope, runs_unnamed: bool) -> int:
        """The states of `scope` in which code inside `child` could be run before the end."""
        self.asked_about_calls = True
        if scope not in self._calls:
            self._calls[scope] = _CallTimes(self, self._mentions_by_scope[scope])
        calls = self._calls[scope]
        if runs_unnamed:
            return self.state_at(child.opened_state, child.opened_loop) | calls.after(
                child.mentions_before
            )
        return calls.after(calls.earliest_call.get(child.name))

    @cached_property
    def _later_ends(self) -> dict[int, int]:
        """For each block, the states in which the blocks after it end."""
        later, states = {}, 0
        for block, (end, _) in reversed(self._record.block_ends.items()):
            later[block] = states
            states |= end
        return later

    @cached_property
    def _mentions_by_scope(self) -> dict[Scope, "_ScopeMentions"]:
        """Each mention, noted in its own scope and in every scope round that."""
        by_scope: dict[Scope, _ScopeMentions] = defaultdict(lambda: _ScopeMentions([], {}))
        for position, mention in enumerate(self._record.mentions):
            if mention.role in ("dead", "idle"):
                continue
            scope, state, loop = mention.scope, mention.state, mention.loop
            name, runs_later, function = mention.name, False, None
            while True:
                direct, in_functions = by_scope[scope]
                if runs_later:
                    in_functions.setdefault(function, set()).add(mention.name)
                else:
                    direct += [(position, each, state, loop) for each in {name, mention.name}]
                    if scope.kind == "class" and name in scope.bindings_of and scope.name:
                        name = scope.name  # Its body may call its own functions.
                if scope.parent is None:
                    break
                function = scope.name if scope.runs_later or function else None
                runs_later = runs_later or scope.runs_later
                scope, state, loop = scope.parent, scope.opened_state, scope.opened_loop
        return by_scope


class _ScopeMentions(NamedTuple):
    """The names that are mentioned within one scope.

    Attributes:
        direct: Those that it mentions as it runs, each as a position, a name, a state and a loop.
        in_functions: Those that its functions mention, by the `Scope.name` of the function.
    """

    direct: list[tuple[int, str, int, Loop | None]]
    in_functions: dict[str | None, set[str]]


class _CallTimes:
    """When one scope's functions could first be called, and in which states from then on.

    A time is a position in the record's list of mentions. A function could be called once its name
    is mentioned, and from then on so could each function that it mentions.
    """

    def __init__(self, reach: ReachingBindings, mentions: _ScopeMentions) -> None:
        direct, in_functions = mentions
        self._positions = [position for position, *_ in direct]
        self._from_then_on = [0]
        for _, _, state, loop in reversed(direct):
            self._from_then_on.append(self._from_then_on[-1] | reach.state_at(state, loop))
        self._from_then_on.reverse()
        # Nameless and decorated functions, which go under None, may be called from the start.
        self.earliest_call: dict[str | None, int] = {}
        for position, name in [(0, None), *((position, name) for position, name, _, _ in direct)]:
            named = [name]
            for callee in named:
                if callee not in self.earliest_call:
                    self.earliest_call[callee] = position
                    named += in_functions.get(callee, ())

    def after(self, position: int | None) -> int:
        """The scope's states from this time on, joined. None is a time that never comes."""
        return 0 if position is None else self._from_then_on[bisect_left(self._positions, position)]
