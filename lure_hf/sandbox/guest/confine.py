"""Applies the rules that leave a process only computing, its libraries and one folder."""

import ctypes
import os
import signal
import sys
from typing import Any

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 1, 22, 38, 2
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2
_INSTRUCTION_SIZE = 8
_LANDLOCK_RESTRICT_SELF = 446


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


_libc = ctypes.CDLL(None, use_errno=True)
_prctl: Any = getattr(_libc, "prctl", None)
_syscall: Any = getattr(_libc, "syscall", None)


def die_with_parent() -> None:
    if sys.platform == "linux":
        _checked(_prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL), 0, 0, 0))


def drop_privileges() -> None:
    """Root keeps only the right to read, within Landlock's rules, libraries that others own."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _checked(_libc.capget(header, sets))
    kept = sets[1] & _CAP_DAC_READ_SEARCH
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))
    _checked(_prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))


class Confinement:
    """A seccomp filter, ready to be applied with a Landlock rule set."""

    def __init__(self, system_calls: str) -> None:
        instructions = bytes.fromhex(system_calls)
        self._program = _Program(len(instructions) // _INSTRUCTION_SIZE, instructions)

    def apply(self, file_rules: int) -> None:
        """Confine this process, which must have one thread, and all that it forks."""
        _checked(_syscall(*map(ctypes.c_long, (_LANDLOCK_RESTRICT_SELF, file_rules, 0))))
        _checked(_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(self._program)))


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
