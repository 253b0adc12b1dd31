"""The state that the judge and the submission each start a job with."""

import os
import resource
import sys
from pathlib import Path

from lure_hf.sandbox.limits import MAX_OPEN_FILES

_PAGE_SIZE = resource.getpagesize()

_memory_at_start = 0


def note_memory_in_use() -> None:
    """Call in the server: the memory limit is on top of what Python and its libraries map."""
    global _memory_at_start
    if sys.platform == "linux":
        _memory_at_start = int(Path("/proc/self/statm").read_text().split()[0]) * _PAGE_SIZE


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def enter_scratch(scratch: str) -> None:
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = scratch
    if "tempfile" in sys.modules:
        sys.modules["tempfile"].tempdir = None  # type: ignore[attr-defined]


def set_limits(memory_bytes: int, disk_bytes: int, for_good: bool) -> None:
    limits = {resource.RLIMIT_FSIZE: disk_bytes, resource.RLIMIT_NOFILE: MAX_OPEN_FILES}
    if _memory_at_start:  # macOS neither tells nor limits it.
        limits[resource.RLIMIT_AS] = _memory_at_start + memory_bytes
    for kind, limit in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed if for_good else ceiling))
