"""Repeats in the submission's process what a test does to its own: patches, seeds and the like."""

import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import wraps
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from lure_hf.sandbox.plan import Plan
from lure_hf.sandbox.wire.mirrors import MirrorType, is_mirror
from lure_hf.sandbox.wire.objects import OWN_MODULES, SUBMISSION_MODULE
from lure_hf.sandbox.wire.peer import NO_TARGET, Peer

# The functions whose calls are repeated, by the word that the tests must contain.
_REPEATED_CALLS = {
    "seed": ("random:seed", "numpy.random:seed", "torch:manual_seed", "faker:Faker.seed"),
    "chdir": ("os:chdir",),
}
# The figures that a test asks pyplot about are in the submission's process.
_PYPLOT_QUESTIONS = ("gca", "gcf", "get_fignums", "fignum_exists", "close", "clf", "cla")
_TESTS_CALLERS = (*OWN_MODULES, "unittest", "contextlib")  # The last two run clean-ups.
# What the submission prints is written to the judge's own streams, patched or not.
_NOT_REPEATED = (("sys", "stdout"), ("sys", "stderr"))
_STATE_SETTERS = {"random": "random:setstate", "numpy.random": "numpy.random:set_state"}
_ABSENT = object()
_random_state = random.getstate  # A test may patch it.


class Replay:
    """Holds what is to be repeated until the submission has loaded."""

    def __init__(self, peer: Peer, plan: Plan) -> None:
        self._peer, words = peer, plan.words
        self._waiting: list[tuple[Any, ...]] | None = []
        self._is_seeded = "seed" in words
        # By module: the state of each random generator when it was last sent.
        states = _generator_states() if self._is_seeded else ()
        self._sent_states = {module: seen for module, seen, _ in states}
        self._assigned = {place: _value_at(*place) for place in plan.assigned}
        self._originals = dict(self._assigned)
        for word in words & _REPEATED_CALLS.keys():
            for path in _REPEATED_CALLS[word]:
                if path.partition(":")[0] in sys.modules:
                    owner, _, name = path.replace(":", ".").rpartition(".")
                    setattr(resolve_name(owner), name, self._repeated(path, resolve_name(path)))
        if words & {"pyplot", "plt"} and "matplotlib.pyplot" in sys.modules:
            for name in (*_PYPLOT_QUESTIONS, "figure"):
                setattr(sys.modules["matplotlib.pyplot"], name, self._redirected(name))
        if words & {"environ", "patch"}:
            for name, path in (("putenv", "__setitem__"), ("unsetenv", "__delitem__")):
                setattr(os, name, self._repeated(f"os:environb.{path}", getattr(os, name)))
        if "patch" in words:
            self._repeat_mock_patches()
        if plan.reads_logs:
            self._repeat_log_levels()

    def start(self) -> None:
        waiting, self._waiting = self._waiting or [], None
        for operation, *arguments in waiting:
            self._tell(operation, *arguments)

    def before_call(self) -> None:
        """Send the changes that no wrapper sees: draws of random numbers, and assignments."""
        for module, seen, state in _generator_states() if self._is_seeded else ():
            if seen != self._sent_states.get(module):
                self._sent_states[module] = seen
                self._tell("repeat", _STATE_SETTERS[module], (state,), ())
        for place, last in self._assigned.items():
            value = self._assigned[place] = _value_at(*place)
            if value is not last and last is not self._originals[place]:
                self.send("unpatch", resolve_name(place[0]), place[1])
            if value is not last and value is not self._originals[place]:
                self.send("patch", resolve_name(place[0]), place[1], value)

    def send(self, operation: str, target: Any, name: str, *value: Any) -> None:
        """Repeat a "patch" or an "unpatch" of the target's attribute."""
        owner = _path_to(target)
        if owner and (owner, name) not in _NOT_REPEATED:
            self._tell(operation, owner, name, *value)

    def _tell(self, operation: str, *arguments: Any) -> None:
        if self._waiting is not None:
            self._waiting.append((operation, *arguments))
            return
        with suppress(Exception):  # The submission need not have what the test patches.
            self._peer.request(operation, NO_TARGET, *arguments)

    def _repeated(self, path: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            self._tell("repeat", path, arguments, tuple(keywords.items()))
            self._sent_states.pop(path.partition(":")[0], None)  # A seed replaces what was sent.
            return result

        return call

    def _redirected(self, name: str) -> Callable[..., Any]:
        path = f"matplotlib.pyplot:{name}"
        function = resolve_name(path)

        def call(*arguments: Any, **keywords: Any) -> Any:
            caller = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
            if caller not in _TESTS_CALLERS or self._waiting is not None:
                return function(*arguments, **keywords)
            if name == "figure":  # The test may draw expected values on it, so it gets its own.
                return self._repeated(path, function)(*arguments, **keywords)
            return self._peer.request("repeat", NO_TARGET, path, arguments, (*keywords.items(),))

        return call

    def _repeat_log_levels(self) -> None:
        logger_class = resolve_name("logging:Logger")
        set_level = logger_class.setLevel

        def set_both(logger: Any, level: Any) -> None:
            set_level(logger, level)
            name = SUBMISSION_MODULE if logger.name in OWN_MODULES else logger.name
            self._tell("set_log_level", name, logger.level)

        logger_class.setLevel = set_both

    def _repeat_mock_patches(self) -> None:
        from unittest import mock

        patcher: Any = mock._patch  # Every form of `patch` goes through this class.
        enter, leave = patcher.__enter__, patcher.__exit__

        def enter_both(patch: Any) -> Any:
            entered = enter(patch)
            place = patch.target, patch.attribute
            self.send("patch", *place, getattr(*place))
            return entered

        def leave_both(patch: Any, *error: Any) -> Any:
            if hasattr(patch, "target"):
                self.send("unpatch", patch.target, patch.attribute)
            return leave(patch, *error)

        patcher.__enter__, patcher.__exit__ = enter_both, leave_both


def _generator_states() -> Iterator[tuple[str, Any, Any]]:
    """Each random generator's module, and its state in a form to compare and a form to send.

    It goes one way only. A submission that could set the judge's would choose its own inputs.
    """
    yield "random", (state := _random_state()), state
    if numpy := sys.modules.get("numpy.random.mtrand"):
        parts = numpy.get_state()
        yield "numpy.random", (parts[1].tobytes(), parts[2:]), parts


def _value_at(owner: str, name: str) -> Any:
    try:
        return vars(resolve_name(owner)).get(name, _ABSENT)
    except (ImportError, AttributeError, TypeError):
        return _ABSENT


def _path_to(target: Any) -> str | None:
    """The name by which the submission's process finds a module or a library's class."""
    if is_mirror(target) or isinstance(target, MirrorType):
        return None  # Setting its attribute has changed the original already.
    if isinstance(target, ModuleType):
        return SUBMISSION_MODULE if target.__name__ in OWN_MODULES else target.__name__
    if isinstance(target, type) and target.__module__ not in OWN_MODULES:
        return f"{target.__module__}:{target.__qualname__}"
    return None
