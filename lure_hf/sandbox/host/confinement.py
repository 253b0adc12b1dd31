"""The rules that confine the sandbox's processes. They are built here and applied in `guest`."""

import ctypes
import errno
import os
import sys
from pathlib import Path

from lure_hf.sandbox.errors import CannotConfineError
from lure_hf.sandbox.host.paths import allowed_paths
from lure_hf.sandbox.host.processes import system_call
from lure_hf.sandbox.host.system_calls import compiled_filters

_LANDLOCK_CREATE_RULESET, _ASK_FOR_VERSION = 444, 1
_WHY_NO_LANDLOCK = {
    errno.ENOSYS: "this kernel lacks it, as do gVisor and Linux before 5.13",
    errno.EOPNOTSUPP: "it is switched off; add landlock to the kernel's lsm= boot option",
    errno.EPERM: "the container's seccomp profile forbids it",
}


def checked_filters() -> list[str]:
    """The seccomp filters, in hexadecimal. Raises if this machine cannot confine code."""
    if sys.platform != "linux":
        raise _refusal(f"it needs Linux, and this is {sys.platform}")
    try:
        # The landlock package's own check crashes on a kernel version such as 6.6.105+.
        system_call(_LANDLOCK_CREATE_RULESET, 0, 0, _ASK_FOR_VERSION)
    except OSError as error:
        cause = _WHY_NO_LANDLOCK.get(error.errno or 0, str(error))
        raise _refusal(f"it needs Landlock, and {cause}") from None
    try:
        return [program.hex() for program in compiled_filters()]
    except (ImportError, RuntimeError) as error:
        raise _refusal(f"it needs pyseccomp and the libseccomp2 system package ({error})") from None


def rules_for_servers(libraries: tuple[str, ...], folder: str) -> int:
    """The descriptor of a Landlock rule set: the libraries, /proc, and every scratch folder."""
    readable, listable = allowed_paths(libraries)
    return _rule_set([*readable, "/proc"], listable, folder)


def rules_for_code(libraries: tuple[str, ...], scratch: str) -> int:
    """Likewise, for a server's child: the libraries and one scratch folder.

    The server's rules still hold. So these can allow whole folders, and be few and quick to apply.
    """
    readable, listable = allowed_paths(libraries)
    folders = tuple(f"{folder}/" for folder in listable)
    return _rule_set([x for x in (*readable, *listable) if not x.startswith(folders)], [], scratch)


def _rule_set(readable: list[str], listable: list[str], writable: str) -> int:
    import landlock

    access = landlock.FSAccess
    ctypes.set_errno(0)  # The package takes any earlier error for its own.
    rules = landlock.Ruleset(access.all())
    try:
        for path in filter(os.path.exists, readable):
            is_folder = Path(path).is_dir()
            rules.allow(path, rules=access.READ_FILE | (access.READ_DIR if is_folder else 0))
        rules.allow(*filter(os.path.exists, listable), rules=access.READ_DIR)
        rules.allow(os.devnull, rules=access.READ_FILE | access.WRITE_FILE)
        special = access.MAKE_CHAR | access.MAKE_BLOCK | access.MAKE_SOCK | access.MAKE_FIFO
        # `scratch.change_file` counts on there being no symbolic links.
        rules.allow(writable, rules=access.all() & ~(special | access.MAKE_SYM | access.EXECUTE))
    except BaseException:
        os.close(rules._fd)
        raise
    return int(rules._fd)


def _refusal(cause: str) -> CannotConfineError:
    return CannotConfineError(f"The sandbox cannot confine code on this machine: {cause}.")
