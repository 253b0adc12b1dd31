"""Repeats in the submission's process what a test does to its own: patches, seeds and the like."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from lure_hf.sandbox.wire.mirrors import MirrorType, is_mirror
from lure_hf.sandbox.wire.objects import OWN_MODULES, SUBMISSION_MODULE, TESTS_MODULE
from lure_hf.sandbox.wire.peer import NO_TARGET, Peer

_ECHOED_CALLS = {
    "seed": ("random:seed", "numpy.random:seed", "torch:manual_seed"),
    "chdir": ("os:chdir",),
}
# The figures that a test asks pyplot about are in the submission's process.
_PYPLOT_QUESTIONS = ("gca", "gcf", "get_fignums", "fignum_exists", "close", "clf", "cla")
# What the submission prints is written to the judge's own streams, patched or not.
_NOT_ECHOED = (("sys", "stdout"), ("sys", "stderr"))


class Echo:
    """Holds what is to be repeated until the submission has loaded."""

    def __init__(self, peer: Peer, words: frozenset[str]) -> None:
        self._peer = peer
        self._waiting: list[tuple[Any, ...]] | None = []
        for word in words & _ECHOED_CALLS.keys():
            for path in _ECHOED_CALLS[word]:
                module, _, name = path.partition(":")
                if module in sys.modules:
                    setattr(sys.modules[module], name, self._echoed(path, resolve_name(path)))
        if words & {"pyplot", "plt"} and "matplotlib.pyplot" in sys.modules:
            for name in _PYPLOT_QUESTIONS:
                setattr(sys.modules["matplotlib.pyplot"], name, self._redirected(name))
        if words & {"environ", "patch"}:
            self._echo_environment()
        if "patch" in words:
            self._echo_mock_patches()

    def start(self) -> None:
        waiting, self._waiting = self._waiting or [], None
        for operation, *arguments in waiting:
            self._tell(operation, *arguments)

    def patch(self, target: Any, name: str, value: Any) -> None:
        owner = _path_to(target)
        if owner and (owner, name) not in _NOT_ECHOED:
            self._tell("patch", owner, name, value)

    def unpatch(self, target: Any, name: str) -> None:
        owner = _path_to(target)
        if owner and (owner, name) not in _NOT_ECHOED:
            self._tell("unpatch", owner, name)

    def _tell(self, operation: str, *arguments: Any) -> None:
        if self._waiting is not None:
            self._waiting.append((operation, *arguments))
            return
        with suppress(Exception):  # The submission need not have what the test patches.
            self._peer.request(operation, NO_TARGET, *arguments)

    def _echoed(self, path: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            result = function(*arguments, **keywords)
            self._tell("repeat", path, arguments, tuple(keywords.items()))
            return result

        return call

    def _redirected(self, name: str) -> Callable[..., Any]:
        path = f"matplotlib.pyplot:{name}"
        function = resolve_name(path)

        def call(*arguments: Any, **keywords: Any) -> Any:
            is_pyplots_own = sys._getframe(1).f_globals.get("__name__") != TESTS_MODULE
            if is_pyplots_own or self._waiting is not None:
                return function(*arguments, **keywords)
            return self._peer.request("repeat", NO_TARGET, path, arguments, (*keywords.items(),))

        return call

    def _echo_environment(self) -> None:
        for name, path in (("putenv", "__setitem__"), ("unsetenv", "__delitem__")):
            setattr(os, name, self._echoed(f"os:environb.{path}", getattr(os, name)))

    def _echo_mock_patches(self) -> None:
        from unittest import mock

        patcher: Any = mock._patch  # Every form of `patch` goes through this class.
        enter, leave = patcher.__enter__, patcher.__exit__

        def enter_both(patch: Any) -> Any:
            entered = enter(patch)
            self.patch(patch.target, patch.attribute, getattr(patch.target, patch.attribute))
            return entered

        def leave_both(patch: Any, *error: Any) -> Any:
            if hasattr(patch, "target"):
                self.unpatch(patch.target, patch.attribute)
            return leave(patch, *error)

        patcher.__enter__, patcher.__exit__ = enter_both, leave_both


def _path_to(target: Any) -> str | None:
    """The name by which the submission's process finds a module or a library's class."""
    if is_mirror(target) or isinstance(target, MirrorType):
        return None  # Setting its attribute has changed the original already.
    if isinstance(target, ModuleType):
        return SUBMISSION_MODULE if target.__name__ in OWN_MODULES else target.__name__
    if isinstance(target, type) and target.__module__ not in OWN_MODULES:
        return f"{target.__module__}:{target.__qualname__}"
    return None
