"""Applies the rules that leave a process only computing, its libraries and one folder."""

import ctypes
import os
import signal
import stat
import sys
from typing import Any

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 1, 22, 38, 2
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH, _CAP_SYS_CHROOT = 0x20080522, 1 << 2, 1 << 18
_CLONE_NEWUSER = 0x10000000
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


def drop_privileges(file_rules: int) -> None:
    """Give up every privilege but those that applying such file rules and reading libraries need.

    Root keeps the right to read libraries that other users own, within the file rules.
    """
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _checked(_libc.capget(header, sets))
    kept = sets[1] & _CAP_DAC_READ_SEARCH
    if _is_view(file_rules):
        if not sets[1] & _CAP_SYS_CHROOT:  # Anybody may chroot in a user namespace of their own.
            _checked(_libc.unshare(_CLONE_NEWUSER))
        kept |= _CAP_SYS_CHROOT
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))
    _checked(_prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))


class Confinement:
    """A seccomp filter, ready to be applied with the file rules that `host.confinement` makes."""

    def __init__(self, system_calls: str) -> None:
        instructions = bytes.fromhex(system_calls)
        self._program = _Program(len(instructions) // _INSTRUCTION_SIZE, instructions)

    def apply(self, file_rules: int) -> None:
        """Confine this process, which must have one thread, and all that it forks."""
        if _is_view(file_rules):
            folder = os.getcwd()  # noqa: PTH109
            os.fchdir(file_rules)
            os.chroot(".")
            os.chdir(folder)
        else:
            _checked(_syscall(*map(ctypes.c_long, (_LANDLOCK_RESTRICT_SELF, file_rules, 0))))
        _checked(_prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(self._program)))


def _is_view(file_rules: int) -> bool:
    """Whether this is the root of bubblewrap's mounts, and not a Landlock rule set."""
    return stat.S_ISDIR(os.fstat(file_rules).st_mode)


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
