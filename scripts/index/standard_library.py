"""Builds the two tables about the standard library."""

import json
import subprocess
from pathlib import Path

import stdlibs
import typeshed_client

from .sources import Release

PLATFORMS = ("linux", "darwin", "win32")

# Python 2's modules for IRIX, Solaris and classic Mac OS that a project could be named after.
_PYTHON2_PLATFORM_MODULES = (
    "aepack aetools aetypes al applesingle buildtools bundlebuilder cd cddb cdplayer cl "
    "findertools fl flp fm gestalt gl ic imgfile jpeg panel panelparser pimp pure readcd sgi sv "
    "terminalcommand torgb videoreader"
)

# A CPython built without the system library behind one of these lacks it.
_OPTIONAL_EXTENSIONS = (
    "_bz2 _ctypes _curses _curses_panel _dbm _gdbm _hashlib _lzma _sqlite3 _ssl _tkinter _uuid "
    "_zstd readline zlib"
)
# Importing these does something, or Linux distributions package them apart.
_NEVER_PORTABLE = {"antigravity", "this", "__main__", "ensurepip", "venv"}

# Runs on Python 3.6 too.
_PROBE = """
import importlib, json, sys
blocked, wanted = json.load(sys.stdin)
sys.modules.update(dict.fromkeys(blocked))
found = {}
for name, members in wanted.items():
    try:
        module = importlib.import_module(name)
    except ImportError:
        continue
    found[name] = [member for member in members if hasattr(module, member)]
json.dump(found, sys.stdout)
"""


def _python3_versions() -> list[str]:
    return [version for version in stdlibs.KNOWN_VERSIONS if version.startswith("3.")]


def top_level_names(releases: dict[str, Release]) -> frozenset[str]:
    """The union over CPython 2.7 to the newest."""
    python3 = map(stdlibs.stdlib_module_names, _python3_versions())
    # An IRIX module such as `panel` yields to the popular library that is now called so.
    taken_over = {
        name
        for name in _PYTHON2_PLATFORM_MODULES.split()
        if name in releases and releases[name].ranked and name in releases[name].shipped
    }
    python2 = stdlibs.stdlib_module_names("2.7") - taken_over
    return python2.union({"test", "__main__", "__future__"}, *python3)


def _typeshed_members() -> dict[str, set[str]]:
    """The public names that each module has on every platform, up to the newest Python."""
    versions = [(3, int(version.split(".")[1])) for version in _python3_versions()]
    contexts = [
        typeshed_client.get_search_context(search_path=[], version=version, platform=platform)
        # typeshed describes no older Python, and the interpreters speak for those.
        for version in versions
        if version >= (3, 10)
        for platform in PLATFORMS
    ]
    members = {}
    for module, _ in typeshed_client.get_all_stub_files(contexts[0]):
        top_level = module.partition(".")[0]
        if top_level in _NEVER_PORTABLE or module.endswith(".__main__"):
            continue
        found = [typeshed_client.get_stub_names(module, search_context=c) or {} for c in contexts]
        # The stub of a module for another platform defines nothing, though it may import.
        if all(any(info.is_exported for info in names.values()) for names in found) or (
            all(typeshed_client.get_stub_file(module, search_context=c) for c in contexts)
            and not any(found)
        ):
            members[module] = set.intersection(*map(set, found))
    return members


def portable_members(interpreters: list[Path]) -> dict[str, list[str]]:
    """The modules, and their members, that no Python 3 in use lacks."""
    members = {module: sorted(names) for module, names in _typeshed_members().items()}
    for interpreter in interpreters:
        probe = subprocess.run(
            [interpreter, "-I", "-S", "-W", "ignore", "-c", _PROBE],
            input=json.dumps([_OPTIONAL_EXTENSIONS.split(), members]),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        members = json.loads(probe.stdout)
    return members
