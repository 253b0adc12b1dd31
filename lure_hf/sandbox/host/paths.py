"""Which files a submission may read: Python, the installed libraries, and what they need."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).resolve().parents[2]

_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
# Installed packages that hold tests and their solutions.
_HIDDEN_PACKAGES = ("lure_hf", "human_eval")
_SYSTEM_PATHS = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /usr/share/fonts
    /etc/ld.so.cache /etc/localtime /etc/mime.types /dev/urandom /dev/zero /proc/cpuinfo
    /proc/meminfo /sys/devices/system/cpu
"""


def library_folders(extra: tuple[str, ...]) -> tuple[str, ...]:
    """Where submissions import from. The rest of `sys.path` is the user's own code."""
    installed = [*site.getsitepackages(), site.getusersitepackages()]
    found = [x for x in sys.path if x in installed or x.endswith(_LIBRARY_FOLDERS)]
    return tuple(dict.fromkeys([*extra, *found]))


def is_installed(name: str, folders: tuple[str, ...]) -> bool:
    """Whether a submission can import this top-level name from outside the standard library."""
    return name not in _HIDDEN_PACKAGES and PathFinder.find_spec(name, list(folders)) is not None


@cache
def has_zones() -> bool:
    """Whether this machine has time zone files that a submission can read."""
    return any(Path(prefix, "share/zoneinfo/UTC").exists() for prefix in ("/usr", sys.base_prefix))


@cache
def allowed_paths(folders: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The paths that may be read with all beneath them, and the folders that may only be listed."""
    libraries = {Path(folder).resolve() for folder in folders}
    standard = Path(sysconfig.get_path("stdlib")).resolve()
    roots = [standard, Path(sys.base_prefix, "lib"), Path(sys.base_prefix, "share/zoneinfo")]
    roots += map(Path, _SYSTEM_PATHS.split())
    hidden = {PACKAGE_FOLDER} | {x / name for x in libraries for name in _HIDDEN_PACKAGES}
    for root in roots:  # Other environments' packages, which may include a copy of ours.
        for pattern in ("*-packages", "python*/*-packages") if root.name != "cpu" else ():
            hidden |= {x.resolve() for x in root.glob(pattern)} - libraries
    hidden = {path for path in hidden if path.exists()}
    readable: list[Path] = []
    listable: list[Path] = []
    for root in {root.resolve() for root in roots if root.exists()} | libraries:
        readable += _all_but(root, hidden, libraries, listable)
    for folder in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")):
        if not any(Path(folder).resolve().is_relative_to(root) for root in roots):
            readable += Path(folder).absolute().glob("*.so*")
    return sorted(set(map(str, readable))), sorted(set(map(str, listable)))


def _all_but(
    path: Path, hidden: set[Path], libraries: set[Path], listable: list[Path]
) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a hidden one is allowed entry by entry."""
    if path in hidden:
        return
    if not any(other.is_relative_to(path) for other in hidden):
        yield path
        return
    listable.append(path)
    for entry in path.iterdir():
        if not entry.is_symlink():
            yield from _all_but(entry, hidden, libraries, listable)
        elif path in libraries and entry not in hidden:
            yield from _all_but(entry.resolve(), hidden, libraries, listable)
