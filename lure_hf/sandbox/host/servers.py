"""A tree of fork servers, each of which has imported a little more than its parent.

What a server has loaded depends only on the modules that the code asks for. So other submissions
can change how quickly a submission starts, but never what it finds loaded.
"""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile

from lure_hf.sandbox.errors import SandboxError
from lure_hf.sandbox.host import confinement
from lure_hf.sandbox.host.launch import start_first_process
from lure_hf.sandbox.host.processes import Environment, LostError, Server
from lure_hf.sandbox.plan import SERVER

# These bound all the trees of one process together. Only servers that are in use can exceed them.
MAX_SERVERS = 62
MAX_SERVER_BYTES = 820 << 20

# Large libraries that many others import, each after those that it imports itself. They are loaded
# near the root of the tree, so that all the servers that need one share a single copy.
_SHARED_LIBRARIES = ("numpy", "scipy", "pandas", "sklearn")


class ServerBudget:
    """Ends idle servers when a process has too many, keeping those that save the most time.

    This is the GreedyDual-Size rule for caches. Each use gives a server a priority: the time that
    it took to start, over its share of the limits, plus the priority of the last server ended. The
    last term keeps rising, so even a costly server goes once it has been idle for long enough.
    """

    def __init__(self) -> None:
        self.changed = threading.Condition()  # Guards this object and the servers of every tree.
        self.trees: list[ServerTree] = []
        self._last_priority = 0.0

    def note_use(self, server: Server) -> None:
        share = 1 / MAX_SERVERS + server.size / MAX_SERVER_BYTES
        server.priority = self._last_priority + server.seconds / share

    def end_surplus(self) -> None:
        owners = {server: tree for tree in self.trees for server in tree.servers}
        while len(owners) > MAX_SERVERS or sum(x.size for x in owners) > MAX_SERVER_BYTES:
            parents = {server.parent for server in owners}  # Their children would end with them.
            idle = [x for x in owners if x.modules and not x.users and x not in parents]
            if not idle:
                return
            server = min(idle, key=lambda x: x.priority)
            self._last_priority = max(self._last_priority, server.priority)
            owners.pop(server).drop(server)


class ServerTree:
    """Its first process is unconfined: it forks the base server, and cleans up at the end."""

    def __init__(self, environment: Environment, folder: str, budget: ServerBudget) -> None:
        self._budget, self._changed = budget, budget.changed
        self._servers: dict[frozenset[str], Server] = {}
        self._starting: set[frozenset[str]] = set()
        self._unloadable: set[frozenset[str]] = set()
        self._needs: dict[str, set[str]] = defaultdict(set)  # The shared libraries of each module.
        self._weights: dict[str, int] = defaultdict(int)  # How many modules each one brings.
        self.process, self._first = start_first_process(environment, folder)
        self._file_rules: list[int] = []
        try:
            base = self._fork_base(environment, folder)
        except BaseException:
            self.kill()
            raise
        self.base = self._servers[base.modules] = base
        with self._changed:
            budget.trees.append(self)

    @property
    def servers(self) -> list[Server]:
        with self._changed:
            return list(self._servers.values())

    @property
    def is_broken(self) -> bool:
        return self.base.control.fileno() < 0

    @contextmanager
    def server_for(self, modules: frozenset[str]) -> Iterator[Server]:
        """A server that has imported these modules, as far as they can be imported ahead."""
        held: list[Server] = []
        try:
            while True:
                with self._changed:
                    wanted = self._with_needs(modules)
                    suitable = (x for key, x in self._servers.items() if key <= wanted)
                    closest = max(suitable, key=lambda x: len(x.loaded), default=self.base)
                    server = self._hold(closest, held)
                    step = self._next_step(wanted - server.loaded)
                if not step:
                    break
                self._extend(server, step, held)
            yield server
        except LostError:
            if not all(server.is_alive() for server in held):
                for server in self.servers:  # Whatever killed one may have killed others.
                    if not server.is_alive():
                        self.drop(server)
            raise
        finally:
            with self._changed:
                for server in held:
                    server.users -= 1

    def drop(self, server: Server) -> None:
        with self._changed:
            if self._servers.get(server.modules) is server:
                self._servers.pop(server.modules).end()

    def let_go(self) -> None:
        """Close this process's sockets. The first process cleans up once its socket is closed."""
        for server in (*self._servers.values(), self._first):
            server.control.close()
        while self._file_rules:
            os.close(self._file_rules.pop())

    def kill(self) -> None:
        # If its socket closed first, it would remove the folder that other trees still use.
        self.process.kill()
        self.process.wait()
        with self._changed:
            self._budget.trees = [tree for tree in self._budget.trees if tree is not self]
        for server in self.servers:
            server.end()
        self.let_go()

    def _fork_base(self, environment: Environment, folder: str) -> Server:
        if environment.confined:
            libraries = environment.libraries
            self._file_rules = confinement.file_rules(libraries, folder, is_for_servers=True)
        try:
            base = _fork_server(self._first, frozenset(), [], self._file_rules)
        except SandboxError as error:
            if self._file_rules and confinement.why_no_landlock():
                cause = f"a process cannot enter bubblewrap's mounts ({error})"
                raise confinement.refusal_without_landlock(cause) from None
            raise
        if not isinstance(base, Server):
            raise LostError("its server did not start")
        return base

    def _with_needs(self, modules: frozenset[str]) -> frozenset[str]:
        more = modules.union(*(self._needs.get(name, ()) for name in modules))
        return modules if more == modules else self._with_needs(more)

    def _hold(self, server: Server, held: list[Server]) -> Server:
        server.users += 1
        held.append(server)
        self._budget.note_use(server)
        return server

    def _next_step(self, missing: frozenset[str]) -> frozenset[str]:
        """What to import next. Large libraries come first, so that more servers share them."""
        standard = frozenset(x for x in missing if x.partition(".")[0] in sys.stdlib_module_names)
        others = self._loadable(sorted(missing - standard))
        if not others:
            return frozenset() if standard in self._unloadable else standard
        shared = [name for name in _SHARED_LIBRARIES if name in others]
        libraries = sorted((x for x in others if "." not in x), key=lambda x: -self._weights[x])
        return frozenset((shared or libraries or others)[:1])

    def _loadable(self, modules: list[str]) -> list[str]:
        return [name for name in modules if frozenset([name]) not in self._unloadable]

    def _extend(self, parent: Server, step: frozenset[str], held: list[Server]) -> None:
        """Fork a server that imports `step`, or else learn why that cannot be done yet."""
        key, name = parent.modules | step, min(step)
        earlier = takewhile(lambda library: library != name, _SHARED_LIBRARIES)
        stop_at = self._loadable([library for library in earlier if library not in parent.loaded])
        with self._changed:
            if key in self._starting or key in self._servers:
                self._changed.wait_for(lambda: key not in self._starting)
                return
            self._starting.add(key)
        try:
            result = _fork_server(parent, step, stop_at)
            with self._changed:
                if result is None:
                    self._unloadable.add(step)
                elif isinstance(result, str):
                    self._needs[name].add(result)
                else:
                    self._servers[key] = self._hold(result, held)
                    self._weights[name] = len(result.loaded - parent.loaded)
                    self._budget.end_surplus()
        finally:
            with self._changed:
                self._starting.remove(key)
                self._changed.notify_all()


def _fork_server(
    parent: Server, modules: frozenset[str], stop_at: list[str], rules: Sequence[int] = ()
) -> Server | str | None:
    """A new server that has imported these modules.

    If they turn out to import a library in `stop_at`, it returns that library's name instead. It
    returns None if importing them fails, or leaves the process unfit to fork.
    """
    child = parent.order(SERVER, file_rules=rules)
    with ExitStack() as unless_started:
        unless_started.callback(child.let_go)
        child.pid = child.hear()
        try:
            child.channel.send([sorted(modules), stop_at])
            said = child.hear()
        except (EOFError, LostError):
            if child.was_killed():
                raise LostError("a server was killed as it started") from None
            return None
        if "needs" in said:
            return str(said["needs"])
        unless_started.pop_all()
    modules |= parent.modules
    facts = modules, parent.loaded.union(modules, said["loaded"]), said["size"], said["seconds"]
    return Server(child.channel.connection, parent.environment, parent, child.pid, *facts)
