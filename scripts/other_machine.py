"""Runs a command as on another kind of machine, to test each way in which the sandbox confines."""

import argparse
import errno
import os
import stat
import sys
from pathlib import Path

import pyseccomp

SYSTEM_CALLS = {
    "landlock": (444, 445, 446),
    "pidfd": (424, 434),  # Linux before 5.3 lacks these.
    "mounts": ("mount", "fsopen", "open_tree"),  # Docker forbids these by default.
    "chroot": ("chroot",),
}
UNUSED_ID = "54321"


def as_ordinary_user(command: list[str]) -> list[str]:
    """Python or the clone may be inside a folder of root's, such as /root.

    In a private set of mounts, such a folder is replaced by one that holds only what is needed.
    """
    needed = [Path(sys.base_prefix), *filter(Path.exists, Path.cwd().iterdir())]
    private = {x for path in needed for x in path.parents if not x.stat().st_mode & stat.S_IXOTH}
    words = ["bwrap", "--dev-bind", "/", "/", "--cap-add", "ALL"]
    words += [word for folder in sorted(private) for word in ("--tmpfs", str(folder))]
    for path in needed:
        words += ["--dir", str(path.parent), "--ro-bind", str(path), str(path)]
    words += ["setpriv", "--reuid", UNUSED_ID, "--regid", UNUSED_ID, "--clear-groups"]
    return [*words, "--inh-caps=-all", "env", "-u", "TMPDIR", "HOME=/nonexistent", *command]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", action="append", default=[], choices=SYSTEM_CALLS)
    parser.add_argument("--ordinary-user", action="store_true", help="do not run it as root")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    chosen = parser.parse_args()
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for feature in chosen.without:
        for call in SYSTEM_CALLS[feature]:
            rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), call)
    rules.load()
    command = chosen.command
    if chosen.ordinary_user and os.getuid() == 0:
        command = as_ordinary_user(command)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main()
