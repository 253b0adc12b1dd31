"""Runs a submission as `__main__`, on real files as its standard streams, and checks its output."""

import atexit
import os
import re
import sys
from contextlib import suppress
from decimal import Decimal
from itertools import dropwhile
from operator import not_
from types import CodeType, ModuleType
from typing import NoReturn

from lure_hf.sandbox.guest.randomness import SUBMISSION_SEED, seed_generators

# Digits with a leading zero, such as the bits 0011, are text and not a number.
_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")


class Program:
    """Each run gets new globals and streams. The libraries' state carries over."""

    def __init__(self, code: CodeType, path: str) -> None:
        self.code, self.path = code, path
        self.recursion_limit = sys.getrecursionlimit()
        self.input, self.output = _nameless_file(), _nameless_file()
        atexit._clear()  # The libraries' handlers would shut them down after the first run.
        os._exit = _leave  # Programs use it to save time, and it would take their output along.
        sys.stderr = sys.__stderr__

    def run(self, text: str) -> str:
        """What the program prints for this input. Its exit status does not matter."""
        module = sys.modules["__main__"] = ModuleType("__main__")
        module.__file__, sys.argv = self.path, [self.path]
        os.chdir(self.path.rpartition("/")[0])
        sys.setrecursionlimit(self.recursion_limit)
        seed_generators(SUBMISSION_SEED)
        _connect(self.input, 0, text.encode(errors="surrogatepass"))
        _connect(self.output, 1, b"")
        stdin = open(0, encoding="utf-8", newline="\n", closefd=False)  # noqa: SIM115
        stdout = open(1, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
        vars(sys).update(stdin=stdin, __stdin__=stdin, stdout=stdout, __stdout__=stdout)
        with suppress(SystemExit):
            exec(self.code, vars(module))
        _finish_threads()
        atexit._run_exitfuncs()
        for stream in (sys.stdout, stdout):
            with suppress(ValueError, AttributeError):  # The code may have closed or replaced it.
                stream.flush()
        vars(module).clear()  # This flushes the streams that the code itself opened.
        return os.pread(self.output, os.fstat(self.output).st_size, 0).decode(errors="replace")


def is_same_output(printed: str, expected: str, strip: bool) -> bool:
    """Lines match as text or, unless `strip` asks for the exact rule, as rows of equal numbers."""
    lines, wanted = _lines(printed, strip), _lines(expected, strip)
    if lines == wanted or strip or len(lines) != len(wanted):
        return lines == wanted
    return all(x == y or _value(x) == _value(y) for x, y in zip(lines, wanted, strict=True))


def _lines(output: str, strip: bool) -> list[str]:
    """Without trailing space, and without the opening blank lines that data sets drop."""
    lines = (str.strip if strip else str.rstrip)(output).split("\n")
    return list(dropwhile(not_, map(str.rstrip, lines)))


def _value(line: str) -> list[Decimal] | str:
    words = line.split(" ")
    return list(map(Decimal, words)) if all(map(_NUMBER.fullmatch, words)) else line


def _leave(status: int) -> NoReturn:
    raise SystemExit(status)


def _nameless_file() -> int:
    descriptor = os.open("stream", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    os.unlink("stream")  # noqa: PTH108
    return descriptor


def _connect(file: int, standard: int, data: bytes) -> None:
    os.ftruncate(file, 0)
    written = 0
    while written < len(data):
        written += os.pwrite(file, data[written:], written)
    os.lseek(file, 0, os.SEEK_SET)
    os.dup2(file, standard)


def _finish_threads() -> None:
    """As Python does at exit. Deep recursion is often run on a thread with a larger stack."""
    if threading := sys.modules.get("threading"):
        for thread in threading.enumerate():
            # An idle pool's workers end only when Python itself does.
            is_pools = thread.name.startswith("ThreadPoolExecutor")
            if not (thread.daemon or is_pools or thread is threading.current_thread()):
                thread.join()
