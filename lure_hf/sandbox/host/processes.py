"""Handles on a fork server and on the processes that it makes."""

import ctypes
import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from lure_hf.sandbox.errors import SandboxError
from lure_hf.sandbox.plan import END, REQUEST_SIZE, STATUS
from lure_hf.sandbox.wire.channel import Channel

PATIENCE_SECONDS = 300
# A pidfd names one process for good, while a pid can be reused. These are the numbers of its system
# calls, for which conda's builds of Python have no functions.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434
# Confined code can neither send these nor cause them, so they show that somebody else ended it.
_OUTSIDE_SIGNALS = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT")


class LostError(Exception):
    """Something outside the sandbox has spoilt a run. Trying again may work."""


class Environment(NamedTuple):
    """The settings that all the servers of one tree share."""

    confined: bool
    libraries: tuple[str, ...]


@dataclass(eq=False)
class Server:
    """A process that forks on request, with some modules already imported."""

    control: socket.socket
    environment: Environment
    parent: "Server | None" = None
    pid: int = 0
    modules: frozenset[str] = frozenset()  # What it and its ancestors were asked to import.
    loaded: frozenset[str] = frozenset()  # Those, and all that came with them.
    size: int = 0  # The bytes of memory that it adds to its parent's.
    seconds: float = 0.0  # The CPU time that it took to start.
    priority: float = 0.0  # How well it is worth keeping. See `ServerBudget`.
    users: int = 0  # How many runs are using it.

    def order(self, role: str, argument: str = "", file_rules: Sequence[int] = ()) -> "Child":
        """Ask for a process, without waiting for it."""
        near_end, far_end = blocking_pair()
        request = os.fsencode(f"{role} {argument}").ljust(REQUEST_SIZE, b"\0")
        with far_end, suppress(OSError):  # If the server is gone, `Child.greet` finds out.
            socket.send_fds(self.control, [request], [far_end.fileno(), *file_rules[:1]])
        return Child(self, near_end)

    def exit_code(self, pid: int, seconds: float = 0) -> int | None:
        """How a child ended, if it does within that time. Raises `LostError` if the server has."""
        deadline = time.monotonic() + seconds
        while True:
            question = self.order(STATUS, str(pid))
            with question.channel.connection:
                code: int | None = question.hear()
            if code is not None or time.monotonic() >= deadline:
                return code
            time.sleep(0.001)

    def is_alive(self) -> bool:
        with suppress(LostError):
            return self.exit_code(self.pid) is not None
        return False

    def end(self) -> None:
        self.order(END).let_go()
        self.control.close()


class Child:
    """A process that a server has forked. It says its id once it has confined itself."""

    def __init__(self, server: Server, connection: socket.socket) -> None:
        self.server, self.channel = server, Channel(connection)
        self.pid = 0
        self._handle: int | None = None

    def has_spoken(self, seconds: float) -> bool:
        return self.channel.has_unread or _is_readable(self.channel.connection.fileno(), seconds)

    def hear(self) -> Any:
        try:
            if not self.has_spoken(PATIENCE_SECONDS):
                raise EOFError
            said = self.channel.receive()
        except EOFError:
            raise LostError("its server was ended") from None
        if isinstance(said, str):
            raise SandboxError(f"The sandbox failed: {said}.")
        return said

    def greet(self) -> None:
        if not self.pid:
            self.pid = self.hear()
            with suppress(OSError):  # Linux before 5.3, as in RHEL 8, has no pidfd.
                if self.server.environment.confined:
                    self._handle = system_call(_PIDFD_OPEN, self.pid, 0)
        if self.has_spoken(0):  # A waiting process sends nothing more, so its socket has closed.
            raise LostError("a waiting process was ended")

    def was_killed(self) -> bool:
        """Whether this process, which has fallen silent, was ended by a signal from outside."""
        code = self.server.exit_code(self.pid, seconds=1)  # It may only have closed its socket.
        return any(code == -getattr(signal, name) for name in _OUTSIDE_SIGNALS)

    def end(self) -> None:
        """Kill it and wait until it is gone. One that was never greeted ends by itself."""
        with suppress(ProcessLookupError, PermissionError, LostError):
            if self._handle is not None:
                system_call(_PIDFD_SEND_SIGNAL, self._handle, signal.SIGKILL, 0, 0)
                _is_readable(self._handle, PATIENCE_SECONDS)
            elif self.pid and not self.server.environment.confined:
                os.killpg(self.pid, signal.SIGKILL)
            elif self.pid and self.server.exit_code(self.pid) is None:
                os.kill(self.pid, signal.SIGKILL)
                self.server.exit_code(self.pid, PATIENCE_SECONDS)
        self.let_go()

    def let_go(self) -> None:
        self.channel.connection.close()
        handle, self._handle, self.pid = self._handle, None, 0
        if handle is not None:
            os.close(handle)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def system_call(*arguments: int) -> int:
    result: int = _libc().syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def blocking_pair() -> tuple[socket.socket, socket.socket]:
    """A pair of sockets with no timeout, even if the caller has set a default one."""
    pair = socket.socketpair()
    for end in pair:
        end.setblocking(True)
    return pair


def _is_readable(descriptor: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(seconds * 1000))
