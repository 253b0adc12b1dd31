"""The fork servers. They never see code or tests, so their children inherit none."""

import gc
import json
import os
import resource
import signal
import site
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module
from types import SimpleNamespace
from typing import Any, NoReturn

from lure_hf.sandbox.guest import files, libraries, process, users
from lure_hf.sandbox.guest.confine import Confinement, die_with_parent, drop_privileges
from lure_hf.sandbox.guest.judge import serve_as_judge
from lure_hf.sandbox.guest.submission import Submission
from lure_hf.sandbox.plan import END, JUDGE, REQUEST_SIZE, SERVER, STATUS, SUBMISSION
from lure_hf.sandbox.scratch import remove_folder
from lure_hf.sandbox.wire.channel import Channel

_ROLES = {JUDGE: serve_as_judge, SUBMISSION: Submission().serve}
_ALWAYS_LOADED = (
    # Most answers import some of these, and each mixture would need a server of its own.
    *("__future__", "atexit", "bisect", "dataclasses", "heapq", "math", "statistics", "string"),
    *("base64", "calendar", "colorsys", "csv", "difflib", "shlex", "textwrap", "unicodedata"),
    "lure_hf.sandbox.matching",  # For tests, whose process may not read our folder.
)
_DESCRIPTORS = "/proc/self/fd" if sys.platform == "linux" else "/dev/fd"
_EXIT_CODES_KEPT = 4096
_SECONDS_TO_CLEAN_UP = 10

_exit_codes: dict[int, int] = {}


def main() -> None:
    settings = json.loads(sys.argv.pop())
    control = socket.socket(fileno=os.dup(settings["control"]))  # `dup` gives it a low number.
    os.close(settings["control"])
    os.environ.pop("LD_LIBRARY_PATH", None)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    users.install()
    site.setquit()  # `exit` and `quit`, which Python's -S leaves out.
    for module in _ALWAYS_LOADED:
        import_module(module)
    confinements = {}
    if settings["filters"]:
        for_servers, for_code = map(Confinement, settings["filters"])
        confinements = {SERVER: for_servers, JUDGE: for_code, SUBMISSION: for_code}
    Channel(control).send(None)
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    signal.signal(signal.SIGCHLD, _reap)
    # An interrupt must end the process. As KeyboardInterrupt it would look like the code's error.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    first = os.getpid()
    try:
        # A forked server returns to this loop, so that every server has the same depth of stack
        # and code reaches the recursion limit at the same point.
        while successor := _serve(control, confinements):
            control = successor
    finally:
        if os.getpid() == first:
            sys.path += settings["psutil_in"]
            _clean_up(settings["folder"])
        # Stay until the first process kills us, as it can find our children only while we live.
        time.sleep(_SECONDS_TO_CLEAN_UP)
        os._exit(0)


def _serve(control: socket.socket, confinements: dict[str, Confinement]) -> socket.socket | None:
    """Answer requests until the caller's process closes its end, as it does however it ends.

    In a new server, this returns the socket on which that server gets its own requests.
    """
    # Children close descriptors only up to here: closing up to the system's limit can take minutes.
    highest = max(map(int, os.listdir(_DESCRIPTORS))) + 2  # noqa: PTH208
    while True:
        request, descriptors, _, _ = socket.recv_fds(control, REQUEST_SIZE, 2)
        if not request:
            return None
        role, _, argument = os.fsdecode(request.rstrip(b"\0")).partition(" ")
        if role == END:
            os._exit(0)
        connection, file_rules = socket.socket(fileno=descriptors[0]), descriptors[1:]
        with suppress(EOFError):
            try:
                if role == STATUS:
                    _reap()
                    Channel(connection).send(_exit_codes.get(int(argument)))
                elif pid := os.fork():
                    _exit_codes.pop(pid, None)  # An earlier child may have had this id.
                else:
                    control.close()
                    _become(role, argument, connection, highest, confinements, file_rules)
                    return connection
            except OSError as error:
                Channel(connection).send(f"it could not start a process ({error})")
        connection.close()
        for descriptor in file_rules:
            os.close(descriptor)


def _become(
    role: str,
    scratch: str,
    connection: socket.socket,
    highest: int,
    confinements: dict[str, Confinement],
    file_rules: list[int],
) -> None:
    """Set up a forked process and do its job. Only a server returns."""
    channel, kept, is_server = Channel(connection, trusted=True), connection.fileno(), False
    try:
        try:
            if role == SERVER and file_rules:  # The base server, from which all others descend.
                drop_privileges(*file_rules)
            die_with_parent()
            if role != SERVER:
                process.enter_scratch(scratch)
                files.scratch = scratch
                if not confinements:
                    os.setpgid(0, 0)  # So that the processes that it starts can be ended with it.
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            if confinements and (file_rules or role != SERVER):  # Later servers inherit theirs.
                confinements[role].apply(*file_rules)
                if role == SERVER:
                    files.install()
            os.closerange(3, kept)
            os.closerange(kept + 1, highest + 1)
        except Exception as error:
            channel.send(f"it could not confine a process ({error})")
            return
        channel.send(os.getpid())
        if role == SERVER:
            _exit_codes.clear()
            _import_ahead(channel, confined=bool(confinements))
            is_server = True
        else:
            _ROLES[role](channel)
    finally:
        if not is_server:
            os._exit(0)


def _import_ahead(channel: Channel, confined: bool) -> None:
    """Import what the caller asks for, and report as `host.servers._fork_server` expects."""
    modules, stop_at = channel.receive()

    def find_spec(name: str, *_: object) -> None:
        if name in stop_at:
            channel.send({"needs": name})
            os._exit(0)

    watcher: Any = SimpleNamespace(find_spec=find_spec)
    sys.meta_path.insert(0, watcher)
    loaded, size = libraries.preload(modules, confined)
    sys.meta_path.remove(watcher)
    channel.send({"loaded": loaded, "size": size, "seconds": time.process_time()})
    process.note_memory_in_use()
    gc.freeze()  # A collection in a child would otherwise copy every page that holds an object.


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            _exit_codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
            if len(_exit_codes) > _EXIT_CODES_KEPT:
                _exit_codes.pop(next(iter(_exit_codes)), None)


def _clean_up(folder: str) -> NoReturn:
    import psutil

    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    deadline = time.monotonic() + _SECONDS_TO_CLEAN_UP / 2
    for child in children:
        with suppress(psutil.Error):
            # `psutil.wait` would also wait for somebody to reap the grandchildren.
            while child.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.001)
    remove_folder(folder)
    os._exit(0)
