"""The seccomp filters: which system calls confined code may make.

They forbid what the file rules leave open: sockets, signals, new processes, links, mounts, and
changes to a file's mode, owner or times.
"""

import errno
import os
import socket
import tempfile
from contextlib import suppress
from functools import cache
from typing import Any

_ALLOWED_CALLS = """
    read readv pread64 preadv preadv2 write writev pwrite64 pwritev lseek close close_range dup dup2
    dup3 pipe pipe2 sendfile copy_file_range ftruncate creat umask getdents getdents64 getcwd chdir
    fchdir stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink
    readlinkat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    fsync fdatasync flock
    brk mmap munmap mremap mprotect madvise msync mincore membarrier
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack
    restart_syscall alarm setitimer getitimer pause nanosleep clock_nanosleep clock_gettime
    clock_getres gettimeofday time times getrusage getrlimit setrlimit getrandom uname sysinfo
    getpid gettid getppid getuid geteuid getgid getegid getgroups getresuid getresgid
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2
    recvfrom recvmsg sendto shutdown getsockname getpeername getsockopt
"""
_SERVER_CALLS = "prctl wait4 chroot"
_UNSUPPORTED_CALLS = "listxattr llistxattr flistxattr"  # `shutil.copy2` carries on after ENOTSUP.
_ABSENT_CALLS = "clone3 openat2"  # The C library then falls back on calls that can be checked.

_CLONE_THREAD, _CLONE_VFORK, _CLONE_NAMESPACES = 0x10000, 0x4000, 0x7E020000
_LANDLOCK_RESTRICT_SELF = 446


@cache
def compiled_filters() -> tuple[bytes, bytes]:
    """A server's filter, and the one that its children add to it before they are given code.

    They are built in the caller's process, as the library would make a server slower to fork.
    """
    import fcntl
    import resource
    import termios

    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    with suppress(OSError):  # A search tree is quicker to load. libseccomp has it from 2.5 on.
        rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)

    def add(action: int, call: str, *conditions: Any) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:  # Arm lacks the oldest ones.
            rules.add_rule(action, call, *conditions)

    def bits(position: int, mask: int, value: int) -> Any:
        return seccomp.Arg(position, seccomp.MASKED_EQ, mask, value)

    def equal(position: int, value: int) -> Any:
        return bits(position, 0xFFFFFFFF, value)

    def compiled() -> bytes:
        rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
        with tempfile.TemporaryFile() as file:
            rules.export_bpf(file)
            file.seek(0)
            return file.read()

    for action, calls in (
        (seccomp.ALLOW, f"{_ALLOWED_CALLS} {_SERVER_CALLS}"),
        (seccomp.ERRNO(errno.ENOTSUP), _UNSUPPORTED_CALLS),
        (seccomp.ERRNO(errno.ENOSYS), _ABSENT_CALLS),
    ):
        for call in calls.split():
            add(action, call)
    rules.add_rule(seccomp.ALLOW, _LANDLOCK_RESTRICT_SELF)  # Older libseccomp lacks its name.
    add(seccomp.ALLOW, "clone", bits(0, _CLONE_VFORK | _CLONE_NAMESPACES, 0))
    add(seccomp.ALLOW, "prlimit64", equal(0, 0))
    # asyncio needs a socket pair. Only a stream pair is safe: a datagram one can send anywhere.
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
    for_servers = compiled()

    # The second forbids the few calls that only servers need, so it is short and quick to load.
    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM)
    for name_or_number in (*_SERVER_CALLS.split(), _LANDLOCK_RESTRICT_SELF):
        rules.add_rule(refuse, name_or_number)
    rules.add_rule(refuse, "clone", bits(0, _CLONE_THREAD, 0))
    # Code may not limit its own CPU time. The kernel would end it with SIGKILL, which we take for
    # a kill from outside and answer by running the code again.
    for call, position in (("setrlimit", 0), ("prlimit64", 1)):
        is_cpu = equal(position, resource.RLIMIT_CPU)
        rules.add_rule(refuse, call, is_cpu, seccomp.Arg(position + 1, seccomp.NE, 0))
    return for_servers, compiled()
