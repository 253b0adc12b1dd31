"""The state that the judge and the submission each start a job with."""

import resource
import sys
from contextlib import suppress
from pathlib import Path

from lure_hf.sandbox.limits import MAX_OPEN_FILES
from lure_hf.sandbox.plan import Submitted

_PAGE_SIZE = resource.getpagesize()

_memory_at_start = 0


def note_memory_in_use() -> int:
    """Call in the server, as the memory limit is on top of what Python and its libraries map.

    Returns the memory that it shares with no other process or, if that is unknown, its whole size.
    """
    global _memory_at_start
    if sys.platform == "linux":
        _memory_at_start = int(Path("/proc/self/statm").read_text().split()[0]) * _PAGE_SIZE
    with suppress(OSError, IndexError):
        totals = Path("/proc/self/smaps_rollup").read_text()
        return int(totals.split("Private_Dirty:")[1].split()[0]) << 10
    return peak_memory()


def peak_memory() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def set_limits(submitted: Submitted, for_good: bool) -> None:
    limits = {resource.RLIMIT_FSIZE: submitted.disk_bytes, resource.RLIMIT_NOFILE: MAX_OPEN_FILES}
    if _memory_at_start:  # macOS neither tells nor limits it.
        limits[resource.RLIMIT_AS] = _memory_at_start + submitted.memory_bytes
    for kind, limit in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        allowed = limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling)
        resource.setrlimit(kind, (allowed, allowed if for_good else ceiling))
