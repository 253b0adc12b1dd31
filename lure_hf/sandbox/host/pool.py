"""This process's fork servers, and the lanes in which submissions run side by side."""

import atexit
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakSet

from lure_hf.sandbox.host.processes import Child, Server, ServerKind
from lure_hf.sandbox.scratch import remove_folder

# More than the cores, so that a few endless loops hold nobody else up.
MAX_LANES = max(16, os.cpu_count() or 1)


class Lane:
    """A scratch folder, and processes that are confined to it and wait for their next job."""

    def __init__(self, pool: "Pool") -> None:
        self.pool = pool
        self.scratch = tempfile.mkdtemp(dir=pool.root)
        self.waiting: dict[tuple[str, ServerKind], Child] = {}

    def order(self, role: str, kind: ServerKind) -> None:
        if (role, kind) not in self.waiting:
            child = self.waiting[role, kind] = self.pool.server(kind).order(role, self.scratch)
            self.pool.children.add(child)

    def take(self, role: str, kind: ServerKind) -> Child:
        self.order(role, kind)
        return self.waiting.pop((role, kind))

    def dismiss_waiting(self) -> None:
        while self.waiting:
            self.waiting.popitem()[1].end()


class Pool:
    def __init__(self) -> None:
        self.root = ""
        self.children: WeakSet[Child] = WeakSet()
        self._servers: dict[ServerKind, Server] = {}
        self._starting: dict[ServerKind, threading.Lock] = {}
        self._free: list[Lane] = []
        self._room = threading.Semaphore(MAX_LANES)
        self._lock = threading.Lock()

    @contextmanager
    def lane(self) -> Iterator[Lane]:
        with self._room:
            with self._lock:
                lane = self._free_lane()
            try:
                yield lane
            finally:
                self._free.append(lane)

    def _free_lane(self) -> Lane:
        while self._free:
            lane = self._free.pop()
            if Path(lane.scratch).is_dir():
                return lane
            lane.dismiss_waiting()  # A cleaner of old temporary files has been at it.
        if not self.root or not Path(self.root).is_dir():
            self.root = tempfile.mkdtemp(prefix="lure-hf-sandbox-")
        return Lane(self)

    def server(self, kind: ServerKind) -> Server:
        with self._starting.setdefault(kind, threading.Lock()):
            if kind not in self._servers:
                self._servers[kind] = Server(kind, self.root)
            return self._servers[kind]

    def is_sound(self, server: Server) -> bool:
        """Whether the server still works. If not, the next order starts a new one."""
        if server.answers():
            return True
        with self._starting[server.kind]:
            if self._servers.get(server.kind) is server:
                self._servers.pop(server.kind).kill()
        return False

    def let_go(self) -> list[Server]:
        """Close this process's ends. A server clears up once no process holds its other end."""
        for child in list(self.children):
            child.let_go()
        for server in self._servers.values():
            server.control.close()
        return list(self._servers.values())


_pool = Pool()


def current_pool() -> Pool:
    return _pool


def _start_afresh_after_fork() -> None:
    global _pool
    for server in _pool.let_go():
        server.process.returncode = 0  # It is the parent's to wait for.
    _pool = Pool()


@atexit.register
def shut_down() -> None:
    """End the servers and remove the scratch folders. The next run starts new ones."""
    global _pool
    pool, _pool = _pool, Pool()
    for server in pool.let_go():
        with suppress(subprocess.TimeoutExpired):
            server.process.wait(timeout=10)
    if pool.root:
        remove_folder(pool.root)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh_after_fork)
