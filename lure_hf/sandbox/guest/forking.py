"""Makes a server cheap to fork. Nothing here changes what its children compute.

Most of a run's time goes on the kernel's work: copying and freeing each mapping and page table, and
copying each page that the child writes to. Python writes to an object whenever it uses it.
"""

import ctypes
import gc
import mmap
import os
import sys
from itertools import pairwise
from pathlib import Path

from lure_hf.sandbox.guest.confine import checked

_libc = ctypes.PyDLL(None, use_errno=True)  # Its functions keep the GIL.


def fork() -> int:
    """Unlike `os.fork`, it skips Python's hooks, which repair the locks of other threads.

    A server has no other threads, and the hooks write to up to 200 pages.
    """
    return checked(_libc.fork()) if sys.platform == "linux" else os.fork()


def prepare_to_fork() -> None:
    gc.freeze()  # A collection in a child would otherwise copy every page that holds an object.
    if sys.platform != "linux":
        return
    # Each is the addresses, the access, three more columns and the path.
    mappings = map(str.split, Path("/proc/self/maps").read_text(errors="replace").splitlines())
    for (addresses, access, *rest), following in pairwise(mappings):
        if access == "r--p" and rest[-1] == following[-1] and ".so" in rest[-1]:
            # Given their neighbours' access, a compiled library's five mappings merge into two.
            # That takes no protection from code that may call `mprotect` itself.
            extra = mmap.PROT_WRITE if following[1] == "rw-p" else mmap.PROT_EXEC
            start, end = (int(x, 16) for x in addresses.split("-"))
            _libc.mprotect(*map(ctypes.c_size_t, (start, end - start, mmap.PROT_READ | extra)))
