"""The rules that confine the sandbox's processes. They are built here and applied in `guest`.

System calls are limited by seccomp. Files are limited by Landlock, or else by bubblewrap. Either
way the *file rules* are open descriptors, of which the first is sent to the process to confine.
"""

import ctypes
import errno
import os
import sys
from pathlib import Path

from lure_hf.sandbox.errors import CannotConfineError
from lure_hf.sandbox.host import bubblewrap
from lure_hf.sandbox.host.paths import allowed_paths
from lure_hf.sandbox.host.processes import system_call
from lure_hf.sandbox.host.system_calls import compiled_filters

_LANDLOCK_CREATE_RULESET, _ASK_FOR_VERSION = 444, 1
_WHY_NO_LANDLOCK = {
    errno.ENOSYS: "this kernel lacks Landlock",
    errno.EOPNOTSUPP: "the kernel's lsm= boot option leaves Landlock out",
    errno.EPERM: "a seccomp profile forbids Landlock",
}


def checked_filters() -> list[str]:
    """The seccomp filters, in hexadecimal. Raises if this machine cannot have them."""
    if sys.platform != "linux":
        remedy = "Grade in a Linux container. lure-hf's docs/sandbox.md has a recipe."
        raise _refusal(f"it needs Linux, and this is {sys.platform}", remedy)
    try:
        return [program.hex() for program in compiled_filters()]
    except (ImportError, RuntimeError) as error:
        remedy = "Install it with `apt install libseccomp2` or `dnf install libseccomp`."
        raise _refusal(f"pyseccomp cannot load libseccomp ({error})", remedy) from None
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
            raise
        remedy = "Grade on Linux 4.14 or later, outside gVisor."
        raise _refusal("its seccomp lacks features that the sandbox needs", remedy) from None


def why_no_landlock() -> str | None:
    try:
        # The landlock package's own check crashes on a kernel version such as 6.6.105+.
        system_call(_LANDLOCK_CREATE_RULESET, 0, 0, _ASK_FOR_VERSION)
    except OSError as error:
        return _WHY_NO_LANDLOCK.get(error.errno or 0, f"Landlock fails ({error})")
    return None


def file_rules(libraries: tuple[str, ...], writable: str, is_for_servers: bool) -> list[int]:
    """File rules that allow the libraries and one folder. Servers may also read /proc."""
    readable, listable = allowed_paths(libraries)
    readable = [*readable, "/proc"] if is_for_servers else readable
    if why_no_landlock():
        try:
            return bubblewrap.open_view(readable, listable, writable, libraries)
        except bubblewrap.BubblewrapError as error:
            raise refusal_without_landlock(error) from None
    if is_for_servers:
        return [_rule_set(readable, listable, writable)]
    # Landlock adds these to the server's rules, so they can allow whole folders, which is quicker.
    folders = tuple(f"{folder}/" for folder in listable)
    outermost = [x for x in (*readable, *listable) if not x.startswith(folders)]
    return [_rule_set(outermost, [], writable)]


def refusal_without_landlock(cause: object) -> CannotConfineError:
    return _refusal(f"{why_no_landlock()}, and {cause}", bubblewrap.remedy())


def _rule_set(readable: list[str], listable: list[str], writable: str) -> int:
    import landlock

    access = landlock.FSAccess
    ctypes.set_errno(0)  # The package would raise for an error left by an earlier call.
    rules = landlock.Ruleset(access.all())
    try:
        for path in filter(os.path.exists, readable):
            is_folder = Path(path).is_dir()
            rules.allow(path, rules=access.READ_FILE | (access.READ_DIR if is_folder else 0))
        rules.allow(*filter(os.path.exists, listable), rules=access.READ_DIR)
        rules.allow(os.devnull, rules=access.READ_FILE | access.WRITE_FILE)
        special = access.MAKE_CHAR | access.MAKE_BLOCK | access.MAKE_SOCK | access.MAKE_FIFO
        # With no symbolic links, `scratch.change_file` can check a path by its text alone.
        rules.allow(writable, rules=access.all() & ~(special | access.MAKE_SYM | access.EXECUTE))
    except BaseException:
        os.close(rules._fd)
        raise
    return int(rules._fd)


def _refusal(cause: str, remedy: str) -> CannotConfineError:
    return CannotConfineError(f"The sandbox cannot confine code on this machine: {cause}. {remedy}")
