"""One worker process: the handle that the caller holds, and the loop that it runs.

It is a fresh interpreter. A fork would copy a trainer's CUDA state and its threads' locks, and
`multiprocessing` would run the user's script again and refuse to start from a daemon.
"""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from lure_hf.parallel.job import Chunk
from lure_hf.parallel.wire import Station

_BOOT = (
    "import sys; sys.path[:] = sys.argv[3:]; "
    f"from {__name__} import serve; serve(int(sys.argv[1]), int(sys.argv[2]))"
)
_LOAD, _MEASURE = b"L", b"M"
_GRACE_SECONDS = 2.0
_WATCH_SECONDS = 0.25


class WorkerProcess:
    """Each request gets one reply. EOFError or OSError from a method means that it has died.

    Attributes:
        owes_reply: Whether it is starting, loading a reward or measuring.
        chunk: The rows that it is measuring.
    """

    def __init__(self, generation: int) -> None:
        if os.name != "posix" or not sys.executable or getattr(sys, "frozen", False):
            raise OSError("Worker processes need a Python interpreter on Linux or macOS.")
        self.generation = generation
        self.owes_reply = True
        self.chunk: Chunk | None = None
        self.reward: bytes | None = None
        self.connection, theirs = Pipe()
        flags = ["-O"] * sys.flags.optimize + ["-E"] * sys.flags.ignore_environment
        arguments = [theirs.fileno(), os.getpid(), *(x for x in sys.path if isinstance(x, str))]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, *flags, "-c", _BOOT, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C then reaches the caller alone, which decides.
            )

    def load(self, packed_reward: bytes) -> None:
        self.reward = packed_reward
        self._request(_LOAD + packed_reward)

    def measure(self, chunk: Chunk, packed_chunk: bytes) -> None:
        self.chunk = chunk
        self._request(_MEASURE + packed_chunk)

    def receive(self) -> bytes:
        reply = self.connection.recv_bytes()
        self.owes_reply, self.chunk = False, None
        return reply

    def end(self) -> str:
        """End it and whatever it started, and say how it ended."""
        self.connection.close()
        if not self.owes_reply:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        status = self._process.wait()
        if status < 0:
            return f"got signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def disown(self) -> None:
        """For a fork of the caller, to which this process does not belong."""
        self.connection.close()
        self._process.returncode = 0

    def _request(self, request: bytes) -> None:
        self.owes_reply = True
        self.connection.send_bytes(request)


def serve(descriptor: int, caller: int) -> None:
    """Answer requests until the caller hangs up or dies."""
    connection = Connection(descriptor)
    # The caller learns of this process's death when the socket closes, so nothing may share it.
    os.set_inheritable(descriptor, False)
    os.register_at_fork(after_in_child=connection.close)
    threading.Thread(target=_end_with, args=(caller,), daemon=True).start()
    gc.freeze()
    station, reply = Station(), b""
    with suppress(EOFError, OSError):
        while True:
            connection.send_bytes(reply)
            request = connection.recv_bytes()
            if request.startswith(_LOAD):
                station.load(request[1:])
                reply = b""
            else:
                reply = station.measure(request[1:])


def _end_with(caller: int) -> None:
    """A caller that is killed cannot end a worker that is in the middle of a row."""
    while os.getppid() == caller:
        time.sleep(_WATCH_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)
