"""Takes from a process everything but computing, its libraries and its scratch folder."""

import ctypes
import os
import signal
import sys
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 1, 22, 2
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2
_INSTRUCTION_SIZE = 8


class CannotConfineError(Exception):
    pass


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


_libc = ctypes.CDLL(None, use_errno=True)
_prctl: Any = getattr(_libc, "prctl", None)


def die_with_parent() -> None:
    if sys.platform == "linux":
        _checked(_prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL), 0, 0, 0))


class Confinement:
    """Built once in the server, so that a new process has only to apply it."""

    def __init__(self, readable: list[str], listable: list[str], system_calls: str) -> None:
        try:
            import landlock

            landlock.landlock_abi_version()
        except (ImportError, OSError) as error:
            raise CannotConfineError(
                f"it needs Landlock, which Linux has from 5.13 on ({str(error).strip()})"
            ) from None
        instructions = bytes.fromhex(system_calls)
        self._landlock = landlock
        self._program = _Program(len(instructions) // _INSTRUCTION_SIZE, instructions)
        self._readable, self._listable = readable, listable
        self._rules: dict[str, Any] = {}
        _drop_capabilities()
        # The library binds these on first use, which would be in every child.
        landlock.plumbing.get_prctl()
        landlock.plumbing.get_restrict_self()

    def prepare(self, scratch: str) -> None:
        """Build the file rules for a scratch folder, once."""
        if scratch in self._rules:
            return
        access = self._landlock.FSAccess
        ctypes.set_errno(0)  # The library takes any earlier error for its own.
        rules = self._landlock.Ruleset()
        for path in filter(os.path.exists, self._readable):
            is_folder = Path(path).is_dir()
            rules.allow(path, rules=access.READ_FILE | (access.READ_DIR if is_folder else 0))
        rules.allow(*filter(os.path.exists, self._listable), rules=access.READ_DIR)
        rules.allow(os.devnull, rules=access.READ_FILE | access.WRITE_FILE)
        special = access.MAKE_CHAR | access.MAKE_BLOCK | access.MAKE_SOCK | access.MAKE_FIFO
        rules.allow(scratch, rules=access.all() & ~(special | access.MAKE_SYM | access.EXECUTE))
        self._rules[scratch] = rules

    def apply(self, scratch: str) -> None:
        """Confine this process, which must have one thread, for good."""
        self._rules[scratch].apply()
        _checked(_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(self._program)))


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _drop_capabilities() -> None:
    """Root keeps only the right to read, within Landlock's rules, libraries that others own."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _checked(_libc.capget(header, sets))
    kept = sets[1] & _CAP_DAC_READ_SEARCH
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))
