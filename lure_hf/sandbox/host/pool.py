"""This process's fork servers, and the slots in which submissions run side by side."""

import atexit
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from weakref import WeakSet

from lure_hf.sandbox.host.confinement import file_rules
from lure_hf.sandbox.host.processes import Child, Environment, LostError, Server
from lure_hf.sandbox.host.servers import MAX_SERVERS, ServerBudget, ServerTree
from lure_hf.sandbox.scratch import remove_folder

_MAX_WAITING = 8
_DESCRIPTORS_PER_SLOT = 2 * _MAX_WAITING + 8


def _slot_count() -> int:
    """How many submissions may run at once: one for each core, as far as descriptors allow.

    There are at least 16, so that a few submissions that sleep do not keep the others waiting.
    """
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 0
    return max(
        16, min(os.cpu_count() or 1, (descriptors - 2 * MAX_SERVERS) // _DESCRIPTORS_PER_SLOT)
    )


class Slot:
    """A scratch folder, and processes that are confined to it and wait for their next job."""

    def __init__(self, pool: "SandboxPool") -> None:
        self.pool = pool
        self.scratch = tempfile.mkdtemp(dir=pool.root)
        self.marker = os.open(os.__file__, os.O_RDONLY)  # Any file does. See `plan.set_position`.
        self.last_server: Server | None = None
        self._waiting: dict[tuple[str, Server], Child] = {}
        self._file_rules: dict[Environment, list[int]] = {}

    def take(self, role: str, server: Server) -> Child:
        """A waiting process, or else a new one."""
        if waiting := self._waiting.pop((role, server), None):
            return waiting
        environment = server.environment
        if environment.confined and environment not in self._file_rules:
            rules = file_rules(environment.libraries, self.scratch, is_for_servers=False)
            self._file_rules[environment] = rules
        child = server.order(role, self.scratch, self._file_rules.get(environment, ()))
        self.pool.children.add(child)
        return child

    def keep(self, role: str, child: Child) -> None:
        """Let a process wait for the next job that suits it."""
        self._waiting[role, child.server] = child
        if len(self._waiting) > _MAX_WAITING:
            self._waiting.pop(next(iter(self._waiting))).end()

    def end_waiting(self) -> None:
        while self._waiting:
            self._waiting.popitem()[1].end()

    def let_go(self) -> None:
        for descriptor in chain([self.marker], *self._file_rules.values()):
            os.close(descriptor)


class SandboxPool:
    def __init__(self) -> None:
        self.root = ""
        self.children: WeakSet[Child] = WeakSet()
        self.trees: dict[Environment, ServerTree] = {}
        self._budget = ServerBudget()
        self._free: list[Slot] = []
        self._room = threading.Semaphore(_slot_count())
        self._lock = threading.Lock()

    @contextmanager
    def slot(self) -> Iterator[Slot]:
        with self._room:
            with self._lock:
                slot = self._free_slot()
            try:
                yield slot
            except LostError:  # Whatever spoilt the run may have ended the waiting processes too.
                slot.end_waiting()
                raise
            finally:
                self._free.append(slot)

    def _free_slot(self) -> Slot:
        while self._free:
            slot = self._free.pop()
            if Path(slot.scratch).is_dir():
                return slot
            slot.end_waiting()  # A cleaner of old temporary files has removed its folder.
            slot.let_go()
        if not self.root or not Path(self.root).is_dir():
            while self.trees:  # Their servers may write only to the folder that has gone.
                self.trees.popitem()[1].kill()
            self.root = os.path.realpath(tempfile.mkdtemp(prefix="lure-hf-sandbox-"))
        return Slot(self)

    def tree(self, environment: Environment) -> ServerTree:
        with self._lock:
            if environment in self.trees and self.trees[environment].is_broken:
                self.trees.pop(environment).kill()
            if environment not in self.trees:
                self.trees[environment] = ServerTree(environment, self.root, self._budget)
            return self.trees[environment]

    def let_go(self) -> list["subprocess.Popen[bytes]"]:
        """Close this process's ends, and return the processes that will then clean up."""
        for child in list(self.children):
            child.let_go()
        while self._free:
            self._free.pop().let_go()
        for tree in self.trees.values():
            tree.let_go()
        return [tree.process for tree in self.trees.values()]


_pool = SandboxPool()


def current_pool() -> SandboxPool:
    return _pool


def _start_afresh_after_fork() -> None:
    global _pool
    for process in _pool.let_go():
        process.returncode = 0  # Only the parent can wait for it, so Popen must not try here.
    _pool = SandboxPool()


@atexit.register
def shut_down() -> None:
    """End the servers and remove the scratch folders. The next run starts new ones."""
    global _pool
    pool, _pool = _pool, SandboxPool()
    for process in pool.let_go():
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=10)
    if pool.root:
        remove_folder(pool.root)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh_after_fork)
