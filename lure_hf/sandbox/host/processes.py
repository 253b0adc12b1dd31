"""Handles on a fork server and on the processes that it makes."""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from lure_hf.sandbox.errors import SandboxError
from lure_hf.sandbox.host.paths import PACKAGE_FOLDER, allowed_paths
from lure_hf.sandbox.host.system_calls import compiled_filter
from lure_hf.sandbox.plan import PING, REQUEST_SIZE
from lure_hf.sandbox.wire.channel import Channel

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
_PATIENCE_SECONDS = 300
# A pidfd, unlike a pid, is never reused. conda's builds of Python lack the functions for it.
_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434


class LostError(Exception):
    """Something outside the sandbox has ended one of its processes. Trying again may work."""


class ServerKind(NamedTuple):
    confined: bool
    libraries: tuple[str, ...]
    preload: tuple[str, ...]


def refusal(cause: str) -> SandboxError:
    return SandboxError(
        f"The sandbox cannot confine code on this machine: {cause}. Use a machine that can, or, "
        "inside a container or virtual machine that you can afford to lose, pass confined=False."
    )


def _confinement_rules(kind: ServerKind) -> list[object]:
    if sys.platform != "linux":
        raise refusal(f"it needs Linux, and this is {sys.platform}")
    try:
        system_calls = compiled_filter()
    except (ImportError, OSError, RuntimeError) as error:
        raise refusal(f"it needs pyseccomp and the libseccomp2 system package ({error})") from None
    return [*allowed_paths(kind.libraries), system_calls.hex()]


class Server:
    def __init__(self, kind: ServerKind, root: str) -> None:
        self.kind = kind
        rules = _confinement_rules(kind) if kind.confined else None
        self.control, far_end = _blocking_pair()
        settings = {
            **kind._asdict(),
            "package": str(PACKAGE_FOLDER),
            "control": far_end.fileno(),
            "root": root,
        }
        environment = {**_ENVIRONMENT, "HOME": root, "TMPDIR": root}
        if "LD_LIBRARY_PATH" in os.environ:  # Python itself may need it to start.
            environment["LD_LIBRARY_PATH"] = os.environ["LD_LIBRARY_PATH"]
        self.control.settimeout(_PATIENCE_SECONDS)
        with tempfile.TemporaryFile(dir=root) as complaints:
            try:
                with far_end:
                    self.process = subprocess.Popen(
                        [sys.executable, "-SP", "-c", _BOOTSTRAP, json.dumps(settings)],
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                        stderr=complaints,
                        cwd=root,
                        env=environment,
                        pass_fds=[far_end.fileno()],
                        start_new_session=True,
                    )
            except OSError as error:
                self.control.close()
                raise SandboxError(f"The sandbox's server could not start: {error}") from None
            try:
                Channel(self.control).send(rules)
                cause = Channel(self.control).receive()
            except BaseException as error:
                self.kill()
                if not isinstance(error, EOFError | TimeoutError):
                    raise
                complaints.seek(0)
                said = complaints.read()[-2000:].decode(errors="replace").strip()
                raise LostError(f"its server did not start. {said}") from None
        if cause is not None:
            self.kill()
            raise refusal(cause)

    def order(self, role: str, scratch: str) -> "Child":
        """Ask for a process, without waiting for it."""
        near_end, far_end = _blocking_pair()
        request = os.fsencode(f"{role} {scratch}").ljust(REQUEST_SIZE, b"\0")
        with far_end, suppress(OSError):  # If the server is gone, `Child.greet` finds out.
            socket.send_fds(self.control, [request], [far_end.fileno()])
        return Child(self, near_end)

    def answers(self) -> bool:
        ping = self.order(PING, "")
        try:
            ping.hear()
        except LostError:
            return False
        finally:
            ping.channel.connection.close()
        return True

    def kill(self) -> None:
        self.process.kill()  # First, or it would take the closing for the end of our process.
        self.process.wait()
        self.control.close()


class Child:
    """A judge or a submission's process. It says who it is once it has confined itself."""

    def __init__(self, server: Server, connection: socket.socket) -> None:
        self.server = server
        self.channel = Channel(connection)
        self.pid = 0
        self._handle: int | None = None

    def hear(self) -> int:
        connection = self.channel.connection
        try:
            if not _is_readable(connection.fileno(), _PATIENCE_SECONDS):
                raise EOFError
            said = self.channel.receive()
        except EOFError:
            raise LostError("its server was ended") from None
        if isinstance(said, str):
            raise SandboxError(f"The sandbox failed: {said}.")
        return int(said)

    def greet(self) -> None:
        if not self.pid:
            self.pid = self.hear()
            if sys.platform == "linux" and self.server.kind.confined:
                try:
                    self._handle = _system_call(_PIDFD_OPEN, self.pid, 0)
                except ProcessLookupError:
                    raise LostError("a waiting process was ended") from None
        if _is_readable(self.channel.connection.fileno(), 0):  # It has nothing to say but EOF.
            raise LostError("a waiting process was ended")

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if self._handle is not None:
                _system_call(_PIDFD_SEND_SIGNAL, self._handle, signal.SIGKILL, 0, 0)
            elif self.pid and not self.server.kind.confined:
                os.killpg(self.pid, signal.SIGKILL)

    def end(self) -> None:
        """Kill it and wait until it is gone. One that was never greeted ends by itself."""
        self.kill()
        if self._handle is not None:
            _is_readable(self._handle, _PATIENCE_SECONDS)
        self.let_go()

    def let_go(self) -> None:
        self.channel.connection.close()
        handle, self._handle, self.pid = self._handle, None, 0
        if handle is not None:
            os.close(handle)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _system_call(*arguments: int) -> int:
    result: int = _libc().syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _blocking_pair() -> tuple[socket.socket, socket.socket]:
    """Blocking whatever `socket.setdefaulttimeout` has been told."""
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
