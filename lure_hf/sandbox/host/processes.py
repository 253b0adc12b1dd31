"""Handles on a fork server and on the processes that it makes."""

import ctypes
import os
import select
import signal
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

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


class Server:
    """A process that forks on request, with some modules already imported.

    Attributes:
        modules: The modules that it and its ancestors were asked to import.
        loaded: Those, and all that came with them.
        size: The bytes of memory that it adds to its parent's.
        seconds: The CPU time that it took to start.
        priority: How well it is worth keeping. See `ServerBudget`.
        users: How many runs are using it.
    """

    def __init__(self, control: socket.socket, confined: bool, parent: "Server | None") -> None:
        self.control, self.confined, self.parent = control, confined, parent
        self.modules: frozenset[str] = frozenset()
        self.loaded: frozenset[str] = frozenset()
        self.pid = self.size = self.users = 0
        self.seconds = self.priority = 0.0

    def order(self, role: str, argument: str = "", file_rules: Sequence[int] = ()) -> "Child":
        """Ask for a process, without waiting for it."""
        near_end, far_end = blocking_pair()
        request = os.fsencode(f"{role} {argument}").ljust(REQUEST_SIZE, b"\0")
        descriptors = [far_end.fileno(), *file_rules[:1]]
        with far_end, suppress(OSError):  # If the server is gone, `Child.greet` finds out.
            socket.send_fds(self.control, [request], descriptors)
        return Child(self, near_end)

    def exit_code(self, pid: int) -> int | None:
        """How one of its children ended, if it has. Raises `LostError` if the server is gone."""
        question = self.order(STATUS, str(pid))
        try:
            code: int | None = question.hear()
            return code
        finally:
            question.let_go()

    def is_alive(self) -> bool:
        try:
            self.exit_code(0)
        except LostError:
            return False
        return True

    def end(self) -> None:
        self.order(END).let_go()
        self.control.close()


class Child:
    """A process that a server has forked. It says its id once it has confined itself."""

    def __init__(self, server: Server, connection: socket.socket) -> None:
        self.server = server
        self.channel = Channel(connection)
        self.pid = 0
        self._handle: int | None = None
        self._process: Any = None  # A psutil.Process, where the kernel has no pidfd.

    def hear(self) -> Any:
        try:
            if not wait_for_message(self.channel, PATIENCE_SECONDS):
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
            if self.server.confined:
                self._get_handle()
        # A waiting process sends nothing more, so a readable socket means that it has closed.
        if _is_readable(self.channel.connection.fileno(), 0):
            raise LostError("a waiting process was ended")

    def _get_handle(self) -> None:
        try:
            self._handle = system_call(_PIDFD_OPEN, self.pid, 0)
        except OSError:  # The process has gone, or this is Linux before 5.3, as in RHEL 8.
            import psutil

            try:
                self._process = psutil.Process(self.pid)  # It checks that the pid is not reused.
            except psutil.Error:
                raise LostError("a waiting process was ended") from None

    def was_killed(self) -> bool:
        """Whether this process, which has fallen silent, was ended by a signal from outside."""
        deadline = time.monotonic() + 1  # It may only have closed its socket.
        while (code := self.server.exit_code(self.pid)) is None and time.monotonic() < deadline:
            time.sleep(0.002)
        return any(code == -getattr(signal, name) for name in _OUTSIDE_SIGNALS)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if self._handle is not None:
                system_call(_PIDFD_SEND_SIGNAL, self._handle, signal.SIGKILL, 0, 0)
            elif self._process and self._process.is_running():
                os.kill(self.pid, signal.SIGKILL)
            elif self.pid and not self.server.confined:
                os.killpg(self.pid, signal.SIGKILL)

    def end(self) -> None:
        """Kill it and wait until it is gone. One that was never greeted ends by itself."""
        self.kill()
        if self._handle is not None:
            _is_readable(self._handle, PATIENCE_SECONDS)
        elif self._process:
            _wait_until_gone(self._process)
        self.let_go()

    def let_go(self) -> None:
        self.channel.connection.close()
        handle, self._handle, self.pid = self._handle, None, 0
        self._process = None
        if handle is not None:
            os.close(handle)


def _wait_until_gone(process: Any) -> None:
    import psutil

    deadline = time.monotonic() + PATIENCE_SECONDS
    with suppress(psutil.Error):
        while process.is_running() and time.monotonic() < deadline:
            if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1:
                return
            time.sleep(0.0002)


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


def wait_for_message(channel: Channel, seconds: float) -> bool:
    return channel.has_unread or _is_readable(channel.connection.fileno(), seconds)
