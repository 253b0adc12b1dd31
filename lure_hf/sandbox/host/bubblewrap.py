"""Hides files with bubblewrap, on a machine that has no Landlock.

bubblewrap builds a *view*: a tree of mounts with the readable paths and one writable folder, each
at its usual place. No code runs under bubblewrap itself, as starting it for each submission would
be slow. Forked processes `chroot` into a view that was built earlier, and seccomp keeps them there.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

# Debian reaches libraries such as BLAS through the links in this folder.
_LINKS_FOLDER = "/etc/alternatives"
_LINKED_PATHS = ("/lib", "/lib64", "/usr/lib64", "/etc/localtime")
_WAIT_IN_VIEW = "import os; os.write(1, b'%d\\n' % os.getpid()); os.read(0, 1)"
_VIEW_FILES = ("root", "ns/mnt")
_CONTAINER_FILES = ("/.dockerenv", "/run/.containerenv", "/.singularity.d")
# A kernel setting, the value with which it forbids namespaces, and one with which it allows them.
_SETTINGS = (
    ("user.max_user_namespaces", "0", "15000"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
)


class BubblewrapError(Exception):
    """bubblewrap is missing or cannot build a view. The message says which."""


def open_view(
    readable: list[str], listable: list[str], writable: str, libraries: tuple[str, ...]
) -> list[int]:
    """Two descriptors: the root of a new view, and its namespace, which keeps the mounts alive."""
    program, python = shutil.which("bwrap"), os.path.realpath(sys.executable)
    if not program:
        raise BubblewrapError("bubblewrap is not installed")
    mounts = _mounts([*readable, python, _LINKS_FOLDER], listable, writable, libraries)
    variables = {x: os.environ[x] for x in ["LD_LIBRARY_PATH"] if x in os.environ}
    # Root needs no user namespace, unless a container has taken away its right to mount.
    for options in ([], ["--unshare-user"]):
        command = [program, *options, *mounts, python, "-SIc", _WAIT_IN_VIEW]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables) as run:
            assert run.stdout
            try:
                if pid := run.stdout.readline():
                    return [os.open(f"/proc/{int(pid)}/{x}", os.O_RDONLY) for x in _VIEW_FILES]
            finally:
                # It is told to end, as a fork of this process may be holding the pipe open.
                said = run.communicate(b"\n")[1].decode(errors="replace").strip()
    raise BubblewrapError(f"bubblewrap fails ({said[-300:]})")


def remedy() -> str:
    """What would let this machine confine code."""
    if not shutil.which("bwrap"):
        return "Install the bubblewrap package with apt, dnf or conda."
    if os.uname().release == "4.4.0":  # gVisor reports this version.
        return "This looks like gVisor. Grade on a machine with a Linux kernel of its own."
    for name, forbidding, allowing in _SETTINGS:
        setting = Path("/proc/sys", *name.split("."))
        if setting.exists() and setting.read_text().strip() == forbidding:
            return f"Ask an administrator to run `sysctl -w {name}={allowing}`."
    if any(map(os.path.exists, _CONTAINER_FILES)):
        return (
            "Start the container so that it may make user namespaces. For Docker, add "
            "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined`."
        )
    return "Ask an administrator to allow user namespaces, or grade on another machine."


def _mounts(
    readable: list[str], listable: list[str], writable: str, libraries: tuple[str, ...]
) -> list[str]:
    """bubblewrap's arguments. Each mount is slow, so a listable folder is mounted whole.

    What must not be read in it is then covered with an empty folder.
    """
    allowed = {Path(x) for x in (*readable, *listable) if Path(x).exists()}
    entries = [entry for folder in listable for entry in Path(folder).iterdir()]
    covered = {x for x in entries if x not in allowed and not x.is_symlink() and x.is_dir()}
    covered.add(Path(writable).parent)  # The other scratch folders are here.
    shown: set[Path] = set()

    def is_shown(path: Path) -> bool:
        return next((x for x in path.parents if x in shown or x in covered), None) in shown

    arguments: list[object] = []
    for path in sorted(allowed | covered):  # A folder comes before what is in it.
        if path in allowed and not is_shown(path):
            shown.add(path)
            arguments += ["--dev-bind" if path.is_char_device() else "--ro-bind", path, path]
        elif path not in allowed:
            arguments += ["--tmpfs", path]
    # `readable` has no links in it, but Python and compiled libraries use paths that do.
    named = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *libraries, *_LINKED_PATHS]
    linked = filter(Path.is_symlink, entries)
    links = {x for path in (*map(Path, named), *linked) for x in _links_on(path)}
    for link in sorted(x for x in links - shown if not is_shown(x)):
        arguments += ["--symlink", link.readlink(), link]
    arguments += ["--dev-bind", os.devnull, os.devnull, "--bind", writable, writable]
    for path in (*(covered - allowed), Path("/")):
        arguments += ["--remount-ro", path]
    return list(map(str, arguments))


def _links_on(path: Path) -> Iterator[Path]:
    """Each symbolic link that the kernel follows on its way to this path."""
    for part in (path, *path.parents):
        if part.is_symlink() and part.exists():
            folder = part.parent.resolve()
            yield folder / part.name
            yield from _links_on(folder / part.readlink())
