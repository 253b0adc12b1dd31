"""A tree of fork servers, each of which has imported a little more than its parent.

Code is forked from a server that has imported what the code itself imports and nothing else. So
what other code has asked for changes its speed, and never what it finds loaded.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from lure_hf.sandbox.errors import SandboxError
from lure_hf.sandbox.host.confinement import checked_filters, rules_for_servers
from lure_hf.sandbox.host.library_data import data_variables
from lure_hf.sandbox.host.paths import PACKAGE_FOLDER, library_folders
from lure_hf.sandbox.host.processes import PATIENCE_SECONDS, LostError, Server, blocking_pair
from lure_hf.sandbox.plan import SERVER
from lure_hf.sandbox.wire.channel import Channel

# Past either limit, the idle servers that were used longest ago are ended.
MAX_SERVERS = 200
MAX_SERVER_BYTES = 3 << 30

# The packages are entered without their __init__, which would load the rewards into the server.
_BOOTSTRAP = """\
import json, sys, types
settings = json.loads(sys.argv[-1])
sys.path += settings["libraries"]
for name, folder in ("lure_hf", ""), ("lure_hf.sandbox", "/sandbox"):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [settings["package"] + folder]
from lure_hf.sandbox.guest.server import main
main()
"""
_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONUTF8": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONINTMAXSTRDIGITS": "0",
    "MPLBACKEND": "Agg",
    "JOBLIB_MULTIPROCESSING": "0",
    "CUDA_VISIBLE_DEVICES": "",
    # Thread pools and allocators' arenas would count against the limits of memory and CPU time.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}


class Environment(NamedTuple):
    """The settings that all the servers of one tree share."""

    confined: bool
    libraries: tuple[str, ...]


class ServerTree:
    """Its first process is unconfined: it forks the base server, and cleans up at the end."""

    def __init__(self, environment: Environment, folder: str) -> None:
        self.environment = environment
        self._servers: dict[frozenset[str], Server] = {}  # The last is the last one used.
        self._starting: set[frozenset[str]] = set()
        self._unloadable: set[frozenset[str]] = set()
        self._weights: dict[str, int] = {}  # How many modules each library loads on its own.
        self._changed = threading.Condition()
        filters = checked_filters() if environment.confined else None
        self.process, self._first = _start_first_process(environment, folder, filters)
        try:
            with ExitStack() as cleanups:
                rules = None
                if environment.confined:
                    rules = rules_for_servers(environment.libraries, folder)
                    cleanups.callback(os.close, rules)
                base = _fork_server(self._first, frozenset(), rules)
            if base is None:
                raise LostError("its server did not start")
        except BaseException:
            self.kill()
            raise
        self.base = self._servers[base.modules] = base

    @property
    def servers(self) -> list[Server]:
        with self._changed:
            return list(self._servers.values())

    @contextmanager
    def server_for(self, modules: frozenset[str]) -> Iterator[Server]:
        """A server that has imported these modules, as far as they can be imported ahead."""
        held: list[Server] = []
        try:
            while True:
                with self._changed:
                    server = self._hold(self._closest(modules), held)
                    parent, step = self._next_step(server, modules - server.loaded)
                if not step:
                    break
                self._extend(parent, step, held)
            yield server
        except LostError:
            self._forget([server for server in held if not server.is_alive()])
            raise
        finally:
            with self._changed:
                for server in held:
                    server.users -= 1

    def let_go(self) -> None:
        """Close this process's ends. The first process cleans up once nobody holds its end."""
        for server in (*self._servers.values(), self._first):
            server.control.close()

    def kill(self) -> None:
        self.process.kill()  # First, or it would take the closing for the end of our process.
        self.process.wait()
        for server in self.servers:
            server.end()
        self.let_go()

    def _closest(self, modules: frozenset[str]) -> Server:
        suitable = (server for key, server in self._servers.items() if key <= modules)
        return max(suitable, key=lambda server: len(server.loaded), default=self.base)

    def _hold(self, server: Server, held: list[Server]) -> Server:
        server.users += 1
        held.append(server)
        if server.modules in self._servers:
            self._servers[server.modules] = self._servers.pop(server.modules)
        return server

    def _next_step(self, server: Server, missing: frozenset[str]) -> tuple[Server, frozenset[str]]:
        """What to import next, and in a fork of which server. Heavy libraries are shared most."""
        standard = frozenset(x for x in missing if x.partition(".")[0] in sys.stdlib_module_names)
        others = [x for x in sorted(missing - standard) if frozenset([x]) not in self._unloadable]
        libraries = [name for name in others if "." not in name]
        for name in libraries:
            if name not in self._weights:
                return self.base, frozenset([name])
        if others:
            heaviest = max(libraries, key=self._weights.__getitem__, default=others[0])
            return server, frozenset([heaviest])
        return server, frozenset() if standard in self._unloadable else standard

    def _extend(self, parent: Server, step: frozenset[str], held: list[Server]) -> None:
        key = parent.modules | step
        with self._changed:
            self._hold(parent, held)
            if key in self._starting or key in self._servers:
                self._changed.wait_for(lambda: key not in self._starting)
                return
            self._starting.add(key)
        try:
            server = _fork_server(parent, step)
            with self._changed:
                if server is None:
                    self._unloadable.add(step)
                    return
                self._servers[key] = self._hold(server, held)
                if len(key) == 1:
                    self._weights[min(key)] = len(server.loaded)
                self._end_surplus()
        finally:
            with self._changed:
                self._starting.remove(key)
                self._changed.notify_all()

    def _end_surplus(self) -> None:
        servers = self._servers.values()
        while len(servers) > MAX_SERVERS or sum(x.size for x in servers) > MAX_SERVER_BYTES:
            # A server's children end with it, and share its memory.
            needed = {self.base, *(server.parent for server in servers)}
            idle = next((x for x in servers if not x.users and x not in needed), None)
            if idle is None:
                return
            self._servers.pop(idle.modules).end()

    def _forget(self, dead: list[Server]) -> None:
        """Drop servers that were killed, with every other that has gone the same way."""
        if not dead:
            return
        for server in self.servers:
            if not server.is_alive():
                with self._changed:
                    if self._servers.get(server.modules) is server:
                        self._servers.pop(server.modules).end()

    @property
    def is_broken(self) -> bool:
        return self.base.control.fileno() < 0


def _fork_server(
    parent: Server, modules: frozenset[str], rules: int | None = None
) -> Server | None:
    """A new server, or None if importing these modules fails or leaves it unfit to fork."""
    child = parent.order(SERVER, file_rules=rules)
    server = Server(child.channel.connection, parent.confined, parent)
    try:
        server.pid = child.pid = child.hear()
        try:
            child.channel.send(sorted(modules))
            loaded, server.size = child.hear()
        except (EOFError, LostError):
            if child.was_killed():
                raise LostError("a server was killed as it started") from None
            child.let_go()
            return None
    except BaseException:
        child.let_go()
        raise
    server.modules = parent.modules | modules
    server.loaded = parent.loaded.union(modules, loaded)
    return server


def _start_first_process(
    environment: Environment, folder: str, filters: list[str] | None
) -> tuple["subprocess.Popen[bytes]", Server]:
    control, far_end = blocking_pair()
    settings = {
        "libraries": environment.libraries,
        "psutil_in": library_folders(()),
        "package": str(PACKAGE_FOLDER),
        "control": far_end.fileno(),
        "folder": folder,
        "filters": filters,
    }
    variables = {**_ENVIRONMENT, "HOME": folder, "TMPDIR": folder}
    variables |= data_variables(environment.libraries)
    if "LD_LIBRARY_PATH" in os.environ:  # Python itself may need it to start.
        variables["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
    with ExitStack() as on_failure, tempfile.TemporaryFile(dir=folder) as complaints:
        on_failure.enter_context(control)
        try:
            with far_end:
                process = subprocess.Popen(
                    [sys.executable, "-SP", "-c", _BOOTSTRAP, json.dumps(settings)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=complaints,
                    cwd=folder,
                    env=variables,
                    pass_fds=[far_end.fileno()],
                    start_new_session=True,
                )
        except OSError as error:
            raise SandboxError(f"The sandbox's server could not start: {error}") from None
        on_failure.callback(process.wait)
        on_failure.callback(process.kill)
        control.settimeout(PATIENCE_SECONDS)
        try:
            Channel(control).receive()
        except (EOFError, TimeoutError):
            complaints.seek(0)
            said = complaints.read()[-2000:].decode(errors="replace").strip()
            raise LostError(f"its server did not start. {said}") from None
        on_failure.pop_all()
    return process, Server(control, environment.confined, None)
