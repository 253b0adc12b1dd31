"""Measures, changes and empties scratch folders, whatever a submission has made of them."""

import errno
import os
import stat
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from lure_hf.sandbox.limits import MAX_FILES

MAX_DEPTH = 100


def change_file(folder: str, operation: str, path: Any, first: Any, second: Any) -> int:
    """Do for confined code what `guest.files` asks. Returns an error number, or 0 for success.

    The code cannot make a link, so a path that reads as inside the folder is inside it.
    """

    def inside(given: str) -> Path:
        found = Path(os.path.normpath(given))
        if not found.is_relative_to(folder) or (operation == "rename" and found == Path(folder)):
            raise OSError(errno.EPERM, "")
        return found

    try:
        if operation == "chmod" and not first & (stat.S_ISUID | stat.S_ISGID):
            inside(path).chmod(first)
        elif operation == "utime":
            os.utime(inside(path), ns=(first, second))
        elif operation == "rename":
            inside(path).rename(inside(first))
        else:
            return errno.EPERM
    except OSError as error:
        return error.errno or errno.EPERM
    except (TypeError, ValueError, OverflowError):
        return errno.EINVAL
    return 0


def free_bytes(folder: str) -> int:
    """The room left on the folder's disk. There is none if few more files can be made."""
    disk = os.statvfs(folder)
    return 0 if disk.f_files and disk.f_favail < 64 else disk.f_bavail * disk.f_frsize


def is_overfull(folder: str, max_bytes: int) -> bool:
    """Whether the folder is past its limit of bytes, of files or of depth."""
    files = size = 0
    folders, most_slashes = [folder], folder.count("/") + MAX_DEPTH
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    files += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if files > MAX_FILES or size > max_bytes:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        if entry.path.count("/") > most_slashes:
                            return True
                        folders.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # A folder that cannot be read could hold any amount.
            return True
    return False


def empty_folder(folder: str) -> bool:
    """Remove all that is in it, and say whether there was anything.

    `shutil.rmtree` fails on deep nesting and on folders made without permissions, so each
    folder's contents are moved up to the top instead.
    """
    top, spare_names, used = Path(folder), map("lifted-{}".format, count()), False
    while names := os.listdir(folder):  # noqa: PTH208
        used = True
        for path in map(top.joinpath, names):
            if not _unlock(path):
                path.unlink()
                continue
            for inner in list(path.iterdir()):
                if _unlock(inner):
                    inner.rename(next(x for x in map(top.joinpath, spare_names) if not x.exists()))
                else:
                    inner.unlink()
            path.rmdir()
    return used


def remove_folder(folder: str) -> None:
    """Several processes may be removing it at once, so an error only means another try."""
    for _ in range(10):
        with suppress(OSError):
            empty_folder(folder)
            Path(folder).rmdir()
        if not Path(folder).exists():
            return


def _unlock(path: Path) -> bool:
    """If it is a folder, give it the permissions to be emptied and moved, and return True."""
    if path.is_symlink() or not path.is_dir():
        return False
    path.chmod(0o700)
    return True
