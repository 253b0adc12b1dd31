"""Takes from a process everything but computing, its libraries and its scratch folder.

Landlock decides which files it can open. A seccomp list of the allowed system calls closes the
rest: sockets, signals, new processes, and the changes to files that Landlock does not see.
"""

import ctypes
import errno
import fcntl
import os
import signal
import socket
import sys
import termios
from pathlib import Path
from typing import Any

_ALLOWED_CALLS = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev lseek close close_range dup dup2
    dup3 pipe pipe2 sendfile copy_file_range ftruncate creat umask getdents getdents64 getcwd chdir
    fchdir stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink
    readlinkat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise msync mincore membarrier
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    restart_syscall alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime
    clock_getres gettimeofday time times getrusage getrlimit setrlimit getrandom uname sysinfo
    getpid gettid getppid getuid geteuid getgid getegid getgroups
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    recvfrom recvmsg sendto shutdown getsockname getpeername getsockopt
"""
# These report success and do nothing, so that `shutil.copy` and sqlite work in the scratch folder.
_IGNORED_CALLS = """
    chmod fchmod fchmodat utime utimes utimensat listxattr llistxattr flistxattr
    fsync fdatasync flock
"""
_ABSENT_CALLS = "clone3 openat2"  # The C library then falls back on calls that can be checked.

_CLONE_THREAD, _CLONE_VFORK = 0x10000, 0x4000
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 1, 22, 2
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2
_INSTRUCTION_SIZE = 8


class CannotConfineError(Exception):
    pass


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


_libc = ctypes.CDLL(None, use_errno=True)


def die_with_parent() -> None:
    if sys.platform == "linux":
        _checked(_libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL), 0, 0, 0))


class Confinement:
    """Built once in the server, so that a new process has only to apply it."""

    def __init__(self, readable: list[str], listable: list[str]) -> None:
        if sys.platform != "linux":
            raise CannotConfineError(f"it needs Linux, and this is {sys.platform}")
        try:
            import landlock

            landlock.landlock_abi_version()
        except (ImportError, OSError) as error:
            raise CannotConfineError(
                f"it needs Landlock, which Linux has from 5.13 on ({str(error).strip()})"
            ) from None
        try:
            instructions = _system_call_filter()
        except (ImportError, OSError, RuntimeError) as error:
            raise CannotConfineError(
                f"it needs pyseccomp and the system's libseccomp2 package ({error})"
            ) from None
        self._landlock = landlock
        self._program = _Program(len(instructions) // _INSTRUCTION_SIZE, instructions)
        self._readable, self._listable = readable, listable
        self._rules: dict[str, Any] = {}
        _drop_capabilities()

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
        _checked(_libc.prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.byref(self._program)))


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _drop_capabilities() -> None:
    """Root keeps only the right to read, within Landlock's rules, libraries that others own."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    _checked(_libc.capget(header, sets))
    kept = sets[1] & _CAP_DAC_READ_SEARCH
    _checked(_libc.capset(header, (ctypes.c_uint32 * 6)(kept, kept)))


def _system_call_filter() -> bytes:
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)

    def add(action: int, call: str, *conditions: Any) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:  # Arm lacks the oldest ones.
            rules.add_rule(action, call, *conditions)

    def bits(position: int, mask: int, value: int) -> Any:
        return seccomp.Arg(position, seccomp.MASKED_EQ, mask, value)

    def equal(position: int, value: int) -> Any:
        return bits(position, 0xFFFFFFFF, value)

    for action, calls in (
        (seccomp.ALLOW, _ALLOWED_CALLS),
        (seccomp.ERRNO(0), _IGNORED_CALLS),
        (seccomp.ERRNO(errno.ENOSYS), _ABSENT_CALLS),
    ):
        for call in calls.split():
            add(action, call)
    add(seccomp.ALLOW, "clone", bits(0, _CLONE_THREAD | _CLONE_VFORK, _CLONE_THREAD))
    add(seccomp.ALLOW, "prlimit64", equal(0, 0))
    # asyncio wakes itself through a pair. A stream pair, unlike a datagram one, reaches no address.
    add(seccomp.ALLOW, "socketpair", equal(0, socket.AF_UNIX), bits(1, 0xF, socket.SOCK_STREAM))
    # Before Linux 6.2, Landlock lets a file that is opened only for reading be truncated.
    for call, flags in (("open", 1), ("openat", 2)):
        add(seccomp.ALLOW, call, bits(flags, os.O_TRUNC, 0))
        for mode in (os.O_WRONLY, os.O_RDWR):
            add(seccomp.ALLOW, call, bits(flags, os.O_ACCMODE, mode))
    # Not F_SETOWN or FIOSETOWN, with which a descriptor sends signals to any process.
    for command in "DUPFD DUPFD_CLOEXEC GETFD SETFD GETFL SETFL GETLK SETLK SETLKW".split():  # noqa: SIM905
        add(seccomp.ALLOW, "fcntl", equal(1, getattr(fcntl, f"F_{command}")))
    for command in ("TCGETS", "FIONREAD", "FIONBIO", "FIOCLEX", "FIONCLEX"):
        add(seccomp.ALLOW, "ioctl", equal(1, getattr(termios, command)))

    with os.fdopen(os.memfd_create("filter"), "w+b") as compiled:
        rules.export_bpf(compiled)
        compiled.seek(0)
        return compiled.read()
