"""Makes a server cheap to fork. Nothing here changes what its children compute.

Most of a run's time goes on the kernel's work: copying and freeing each mapping and page table, and
copying each page that the child writes to. Python writes to an object whenever it uses it.
"""

import ctypes
import gc
import mmap
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from lure_hf.sandbox.guest.confine import checked

_MADV_COLLAPSE, _HUGE_PAGE = 25, 2 << 20
_libc = ctypes.PyDLL(None, use_errno=True)  # Its functions keep the GIL.

_inherited: set[int] = set()  # The huge pages' worth of memory that a parent server had.


def fork() -> int:
    """Unlike `os.fork`, it skips Python's hooks, which repair the locks of other threads.

    A server has no other threads, and the hooks write to up to 200 pages.
    """
    return checked(_libc.fork())


def prepare_to_fork() -> None:
    gc.freeze()  # A collection in a child would otherwise copy every page that holds an object.
    if sys.platform != "linux":
        return
    for (start, end, access, path), following in pairwise(_mappings()):
        if access == "r--p" and ".so" in path:
            # Given its neighbour's access, a library's five mappings merge into two.
            extra = mmap.PROT_WRITE if following[2] == "rw-p" else mmap.PROT_EXEC
            _libc.mprotect(*map(ctypes.c_size_t, (start, end - start, mmap.PROT_READ | extra)))
        elif access == "rw-p" and path in ("", "[heap]"):
            # A huge page is one entry in a page table, in place of 512. Making one copies its
            # memory, so what is shared with the parent is left alone. Linux before 6.1 refuses.
            pages = {*range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE)}
            for page in pages - _inherited:
                _libc.madvise(*map(ctypes.c_size_t, (page, _HUGE_PAGE, _MADV_COLLAPSE)))
            _inherited.update(pages)


def _mappings() -> Iterator[tuple[int, int, str, str]]:
    for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
        addresses, access, _, _, _, *path = line.split(maxsplit=5)
        start, end = addresses.split("-")
        yield int(start, 16), int(end, 16), access, "".join(path)
