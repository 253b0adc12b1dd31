"""Changes to files that the kernel cannot allow inside one folder and forbid elsewhere.

Landlock has no rule for modes and times, and before Linux 5.19 none for moves between folders. So
those system calls fail, and `os`'s functions ask the caller's process, which checks the path.
"""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from operator import index
from typing import Any

from lure_hf.sandbox.scratch import MAX_DEPTH

# Bound now, as a test may patch the os module.
_stat, _getcwd, _scandir, _mkdir = os.stat, os.getcwd, os.scandir, os.mkdir

scratch = ""  # The folder that this process works in.


def refuse(*_: object) -> int:
    return errno.EPERM


# Takes the arguments of `scratch.change_file` after the folder, and returns an error number or 0.
# A judge or a submission replaces it with a function that reaches the caller.
ask: Callable[..., int] = refuse


def enter(folder: str) -> None:
    """A server calls this before it forks, as its next child will often have the same folder."""
    global scratch
    if folder != scratch:
        os.chdir(folder)
        scratch = os.environ["HOME"] = os.environ["TMPDIR"] = folder
        if "tempfile" in sys.modules:
            sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]


def install() -> None:
    os.chmod, os.utime, os.mkdir = chmod, utime, mkdir
    os.fchmod = lambda fd, mode: chmod(fd, mode)
    os.rename, os.replace = _moving(os.rename), _moving(os.replace)


def mkdir(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    """Fails past the limit of depth, as a loop can nest thousands before the monitor looks."""
    if dir_fd is None:
        below = os.path.normpath(_absolute(os.fspath(path), None)).removeprefix(scratch)
        if below.count("/") > MAX_DEPTH:
            raise OSError(errno.ENAMETOOLONG, f"Folders may be nested {MAX_DEPTH} deep", path)
    _mkdir(path, mode, dir_fd=dir_fd)


def chmod(path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    _change("chmod", path, dir_fd, index(mode))


def utime(
    path: Any,
    times: Any = None,
    *,
    ns: Any = None,
    dir_fd: int | None = None,
    follow_symlinks: bool = True,
) -> None:
    if times is not None:
        ns = [int(x) * 10**9 + int((x - int(x)) * 10**9) for x in times]
    accessed, modified = map(index, ns or [time.time_ns()] * 2)
    _change("utime", path, dir_fd, accessed, modified)


def _moving(move: Callable[..., None]) -> Callable[..., None]:
    def rename(src: Any, dst: Any, *, src_dir_fd: Any = None, dst_dir_fd: Any = None) -> None:
        try:
            move(src, dst, src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            _change("rename", src, src_dir_fd, _absolute(dst, dst_dir_fd))

    return rename


def _change(operation: str, path: Any, folder: int | None, first: object, second: int = 0) -> None:
    _stat(path, dir_fd=folder)  # A missing file gives its usual error, wherever it is.
    if number := ask(operation, _absolute(path, folder), first, second):
        raise OSError(number, os.strerror(number), path)


def _absolute(path: Any, folder: int | None) -> str:
    if isinstance(path, int):
        return _path_of(path)
    text = os.fsdecode(path)
    if text.startswith("/"):
        return text
    return f"{_getcwd() if folder is None else _absolute(folder, None)}/{text}"


def _path_of(descriptor: int) -> str:
    """Search the scratch folder for an open file. Under bubblewrap there is no /proc to ask."""
    wanted, paths = _stat(descriptor), [scratch]
    for path in paths:
        found = _stat(path)
        if os.path.samestat(found, wanted):
            return path
        if stat.S_ISDIR(found.st_mode):
            with suppress(PermissionError), _scandir(path) as entries:
                paths += [entry.path for entry in entries]
    raise OSError(errno.EPERM, os.strerror(errno.EPERM))
