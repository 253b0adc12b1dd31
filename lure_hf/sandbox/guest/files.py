"""Changes to files that the kernel cannot allow inside one folder and forbid elsewhere.

Landlock has no rule for modes and times, and before Linux 5.19 none for moves between folders. So
those system calls fail, and `os`'s functions ask the caller's process, which checks the path.
"""

import errno
import os
import time
from collections.abc import Callable
from operator import index
from typing import Any

# Bound now, as a test may patch the os module.
_stat, _getcwd, _readlink = os.stat, os.getcwd, os.readlink

# Takes the arguments of `scratch.change_file` after the folder, and returns an error number or 0.
ask: Callable[..., int] = lambda *_: errno.EPERM  # noqa: E731


def send_changes_to(function: Callable[..., int]) -> None:
    global ask
    ask = function


def install() -> None:
    os.chmod, os.utime = chmod, utime
    os.fchmod = lambda fd, mode: chmod(fd, mode)
    os.rename, os.replace = _moving(os.rename), _moving(os.replace)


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
        return _readlink(f"/proc/self/fd/{path}")
    text = os.fsdecode(path)
    if text.startswith("/"):
        return text
    return f"{_getcwd() if folder is None else _absolute(folder, None)}/{text}"
