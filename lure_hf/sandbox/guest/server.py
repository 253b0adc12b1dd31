"""The fork server. It starts fresh and never sees code or tests, so its children inherit none."""

import gc
import json
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from lure_hf.sandbox.guest import process
from lure_hf.sandbox.guest.confine import CannotConfineError, Confinement, die_with_parent
from lure_hf.sandbox.guest.judge import serve_as_judge
from lure_hf.sandbox.guest.submission import Submission
from lure_hf.sandbox.plan import JUDGE, PING, REQUEST_SIZE, SUBMISSION
from lure_hf.sandbox.scratch import remove_folder
from lure_hf.sandbox.wire.channel import Channel

_ROLES = {JUDGE: serve_as_judge, SUBMISSION: Submission().serve}
# Most answers import some of these, and each would cost every one of them a millisecond or more.
_ALWAYS_PRELOADED = (
    *("bisect", "dataclasses", "heapq", "math", "statistics", "string", "typing"),
    "lure_hf.sandbox.matching",  # For tests, whose process may not read our folder.
)


def main() -> None:
    settings = json.loads(sys.argv.pop())
    control = socket.socket(fileno=os.dup(settings["control"]))  # To a low number.
    os.close(settings["control"])
    rules = Channel(control).receive()
    os.environ.pop("LD_LIBRARY_PATH", None)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for module in (*_ALWAYS_PRELOADED, *settings["preload"]):
        with suppress(Exception):  # The code that imports it will meet the same error.
            import_module(module)
    process.show_libraries_to_threadpoolctl()
    try:
        confinement = Confinement(*rules) if rules else None
    except CannotConfineError as error:
        Channel(control).send(str(error))
        return
    Channel(control).send(None)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps the children.
    process.note_memory_in_use()
    gc.freeze()
    with suppress(ConnectionError):
        _serve(control, confinement)
    _clear_up(settings["root"])


def _serve(control: socket.socket, confinement: Confinement | None) -> None:
    """Answer requests until the caller's process closes its end, as it does however it ends."""
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, REQUEST_SIZE, 1)
        if not request:
            return
        role, _, scratch = os.fsdecode(request.rstrip(b"\0")).partition(" ")
        with socket.socket(fileno=descriptors[0]) as connection, suppress(EOFError):
            try:
                if role == PING:
                    Channel(connection).send(0)
                    continue
                if confinement:
                    confinement.prepare(scratch)
                # Some builds of Python close a range one by one, and the limit may be a billion.
                highest = max(map(int, os.listdir("/dev/fd")))  # noqa: PTH208
                if os.fork() == 0:
                    _become(_ROLES[role], connection, highest, scratch, confinement)
            except OSError as error:
                Channel(connection).send(f"it could not start a process ({error})")


def _become(
    role: Any,
    connection: socket.socket,
    highest: int,
    scratch: str,
    confinement: Confinement | None,
) -> NoReturn:
    try:
        channel, kept = Channel(connection, trusted=True), connection.fileno()
        try:
            die_with_parent()
            process.enter_scratch(scratch)
            if confinement:
                confinement.apply(scratch)
            else:
                os.setpgid(0, 0)  # So that the processes that it starts can be ended with it.
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.closerange(3, kept)
            os.closerange(kept + 1, highest + 1)
        except Exception as error:
            channel.send(f"it could not confine a process ({error})")
        else:
            channel.send(os.getpid())
            role(channel)
    finally:
        os._exit(0)


def _clear_up(root: str) -> None:
    import psutil

    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, timeout=5)
    remove_folder(root)
    os._exit(0)
