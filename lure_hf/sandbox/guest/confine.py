"""Applies the rules that leave a process only computing, its libraries and one folder."""

import ctypes
import os
import signal
import sys
from functools import partial

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 1, 22, 38, 2
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH, _CAP_SYS_CHROOT = 0x20080522, 1 << 2, 1 << 18
_CLONE_NEWUSER = 0x10000000
_INSTRUCTION_SIZE = 8
_LANDLOCK_RESTRICT_SELF = 446
_SIGKILL = ctypes.c_ulong(signal.SIGKILL)

_libc = ctypes.CDLL(None, use_errno=True)


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def die_with_parent() -> None:
    if sys.platform == "linux":
        checked(_libc.prctl(_PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0))


class Confinement:
    """A seccomp filter, ready to be applied with the file rules that `host.confinement` makes.

    With `uses_views`, those rules are the root of bubblewrap's mounts, and not a Landlock rule set.
    """

    def __init__(self, system_calls: str, uses_views: bool) -> None:
        instructions = bytes.fromhex(system_calls)
        program = ctypes.byref(_Program(len(instructions) // _INSTRUCTION_SIZE, instructions))
        self._filter = partial(_libc.prctl, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program)
        self._uses_views = uses_views

    def drop_privileges(self) -> None:
        """Give up every privilege but those that applying file rules and reading libraries need.

        Root keeps the right to read libraries that other users own, within the file rules.
        """
        header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
        checked(_libc.capget(header, sets))
        kept = sets[1] & _CAP_DAC_READ_SEARCH
        if self._uses_views:
            if not sets[1] & _CAP_SYS_CHROOT:  # Anybody may chroot in their own user namespace.
                checked(_libc.unshare(_CLONE_NEWUSER))
            kept |= _CAP_SYS_CHROOT
        checked(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))
        checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))

    def apply(self, file_rules: int) -> None:
        """Confine this process, which must have one thread, and all that it forks."""
        if self._uses_views:
            folder = os.getcwd()  # noqa: PTH109
            os.fchdir(file_rules)
            os.chroot(".")
            os.chdir(folder)
        else:
            checked(_libc.syscall(_LANDLOCK_RESTRICT_SELF, file_rules, 0))
        checked(self._filter())


def checked(result: int) -> int:
    """The result of a C function that sets `errno` when it fails."""
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
