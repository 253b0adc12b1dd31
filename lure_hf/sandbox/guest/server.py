"""The fork servers. They never see code or tests, so their children inherit none."""

import gc
import json
import os
import resource
import signal
import site
import sys
import time
from collections import deque
from contextlib import suppress
from importlib import import_module
from socket import SocketType, recv_fds
from types import SimpleNamespace
from typing import Any, NoReturn

from lure_hf.sandbox.guest import files, libraries, process, users
from lure_hf.sandbox.guest.confine import Confinement, die_with_parent
from lure_hf.sandbox.guest.judge import serve_as_judge
from lure_hf.sandbox.guest.submission import Submission, rehearse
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
_SECONDS_TO_CLEAN_UP = 10

_settings: dict[str, Any] = {}  # What `host.launch` passes to the first process.
_confinements: list[Confinement] = []  # That of servers and that of code, unless it is unconfined.
_exit_codes: deque[tuple[int, int]] = deque(maxlen=4096)  # Each with its process's id.


def main() -> None:
    _settings.update(json.loads(sys.argv.pop()))
    _confinements.extend(Confinement(x, _settings["uses_views"]) for x in _settings["filters"])
    control = SocketType(fileno=os.dup(_settings["control"]))  # `dup` gives it a low number.
    os.close(_settings["control"])
    os.environ.pop("LD_LIBRARY_PATH", None)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    users.install()
    site.setquit()  # `exit` and `quit`, which Python's -S leaves out.
    for module in _ALWAYS_LOADED:
        import_module(module)
    Channel(control).send(None)
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())  # It has started, so nobody reads its errors.
    signal.signal(signal.SIGCHLD, _reap)
    # An interrupt must end the process. As KeyboardInterrupt it would look like the code's error.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    first = os.getpid()
    try:
        # A forked server returns to this loop, so that every server has the same depth of stack
        # and code reaches the recursion limit at the same point.
        while successor := _serve(control):
            control = successor
    finally:
        if os.getpid() == first:
            _clean_up()
        # Stay until the first process kills us, as it can find our children only while we live.
        time.sleep(_SECONDS_TO_CLEAN_UP)
        os._exit(0)


def _serve(control: Any) -> SocketType | None:
    """Answer requests until the caller's process closes its end, as it does however it ends.

    In a new server, this returns the socket on which that server gets its own requests.
    """
    # Children close descriptors only up to here: closing up to the system's limit can take minutes.
    highest = max(map(int, os.listdir(_DESCRIPTORS))) + 2  # noqa: PTH208
    while True:
        request, descriptors, _, _ = recv_fds(control, REQUEST_SIZE, 2)
        if not request:
            return None
        role, _, argument = os.fsdecode(request.rstrip(b"\0")).partition(" ")
        if role == END:
            os._exit(0)
        connection, file_rules = SocketType(fileno=descriptors[0]), descriptors[1:]
        channel = Channel(connection, trusted=True)
        try:
            if role == STATUS:
                channel.send(_exit_code(int(argument)))
            else:
                files.enter(argument or _settings["folder"])
                if not os.fork():
                    control.close()
                    _become(role, channel, highest, file_rules)
                    return connection
        except (EOFError, OSError) as error:
            with suppress(EOFError):
                channel.send(f"it could not start a process ({error})")
        connection.close()
        for descriptor in file_rules:
            os.close(descriptor)


def _become(role: str, channel: Channel, highest: int, file_rules: list[int]) -> None:
    """Set up a forked process and do its job. Only a server returns."""
    kept, is_server = channel.connection.fileno(), False
    try:
        try:
            _confine(role, file_rules)
            os.closerange(3, kept)
            os.closerange(kept + 1, highest + 1)
        except Exception as error:
            channel.send(f"it could not confine a process ({error})")
            return
        channel.send(os.getpid())
        if role == SERVER:
            _import_ahead(channel)
            is_server = True
        else:
            _ROLES[role](channel)
    finally:
        if not is_server:
            os._exit(0)


def _confine(role: str, file_rules: list[int]) -> None:
    if role == SERVER and file_rules:  # The base server. The others inherit its confinement.
        _confinements[0].drop_privileges()
        _confinements[0].apply(*file_rules)
        files.install()
    die_with_parent()
    if role != SERVER and _confinements:
        _confinements[1].apply(*file_rules)
    elif role != SERVER:
        os.setpgid(0, 0)  # So that the processes that it starts can be ended with it.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def _import_ahead(channel: Channel) -> None:
    """Import what the caller asks for, and report as `host.servers._fork_server` expects."""
    modules, stop_at = channel.receive()

    def find_spec(name: str, *_: object) -> None:
        if name in stop_at:
            channel.send({"needs": name})
            os._exit(0)

    watcher: Any = SimpleNamespace(find_spec=find_spec)
    sys.meta_path.insert(0, watcher)
    added = libraries.preload(modules, confined=bool(_confinements))
    sys.meta_path.remove(watcher)
    loaded = added if modules else list(sys.modules)
    rehearse()
    gc.freeze()  # A collection in a child would otherwise copy every page that holds an object.
    size = process.note_memory_in_use()
    channel.send({"loaded": loaded, "size": size, "seconds": time.process_time()})


def _reap(*_: object) -> None:
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            _exit_codes.append((ended[0], os.waitstatus_to_exitcode(ended[1])))


def _exit_code(pid: int) -> int | None:
    """It is None only for a child of this process that is still running."""
    try:
        ended, status = os.waitpid(pid, os.WNOHANG)
    except ChildProcessError:
        return dict(_exit_codes).get(pid, 0)
    return os.waitstatus_to_exitcode(status) if ended else None


def _clean_up() -> NoReturn:
    sys.path += _settings["psutil_in"]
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
    remove_folder(_settings["folder"])
    os._exit(0)
