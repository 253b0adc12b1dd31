"""Holds a running submission to its limits, by what it uses and not by the clock."""

import sys
from contextlib import suppress
from typing import Any

import psutil

from lure_hf.sandbox.limits import MAX_THREADS, SHARE_AFTER_TIMEOUT, TOTAL_FACTOR, Limits
from lure_hf.sandbox.plan import ENDED, LOADING, STARTING
from lure_hf.sandbox.scratch import is_overfull

TICK_SECONDS = 0.05
OUT_OF_TIME = OUT_OF_CPU_TIME, OUT_OF_WALL_TIME = "ran out of CPU time", "ran out of time"

# The tests get this many times the limits to load their own imports and data.
_STARTING_FACTOR = 10
# However busy the machine, a step that has taken this many times its limit is stuck.
_STUCK_FACTOR = 60
# Emptying an overfull folder can take seconds, so the code is not started again after this many.
_MAX_OVERFILLS = 2


class Monitor:
    """The time that one submission has used, through all its attempts."""

    def __init__(self, limits: Limits, scratch: str) -> None:
        self.limits, self.scratch = limits, scratch
        self._share, self._overfills = 1.0, 0
        self._all_cpu = self._all_wall = 0.0

    @property
    def is_spent(self) -> bool:
        limits = self.limits
        used = max(self._all_cpu / limits.cpu_seconds, self._all_wall / limits.wall_seconds)
        return used > TOTAL_FACTOR or self._overfills >= _MAX_OVERFILLS

    def follow(self, judge: int, submission: int) -> None:
        self._pids = (judge, submission)
        self._processes: list[Any] = []
        self._cpu_seen: list[float] | None = None
        self._position: int | None = None
        self._was_asleep = False

    def tick(self, position: int, seconds: float) -> str | None:
        """Look at the processes, `seconds` after the last look. Returns why they must stop."""
        try:
            self._processes = self._processes or list(map(psutil.Process, self._pids))
            cpu = [sum(process.cpu_times()[:4]) for process in self._processes]
            if self._processes[1].status() == psutil.STATUS_ZOMBIE:
                return ENDED
            if self._processes[1].num_threads() > MAX_THREADS:
                return f"started over {MAX_THREADS} threads"
            if self._wrote_too_much():
                self._overfills += 1
                return "wrote too much to disk"
            asleep = all(map(_is_asleep, self._processes))
        except psutil.Error:
            return ENDED
        seen, self._cpu_seen = self._cpu_seen or cpu, cpu
        worked = sum(cpu) - sum(seen)
        # Both can seem asleep for an instant as they pass a message, so it must be seen twice.
        slept, self._was_asleep = asleep and self._was_asleep, asleep
        # A long gap between looks means that our own process was paused, so at most 1 s counts.
        passed = max(worked, min(seconds, 1) if slept else 0)
        if position != STARTING:
            self._all_cpu += worked
            self._all_wall += passed
        if position != self._position:
            self._position, self._cpu, self._wall, self._real = position, 0.0, 0.0, 0.0
        else:
            self._cpu += worked
            self._wall += passed
            self._real += min(seconds, 1)
        reason = self._overrun(position)
        if reason:
            self._share = SHARE_AFTER_TIMEOUT
        return reason

    def _overrun(self, position: int) -> str | None:
        factor = {STARTING: _STARTING_FACTOR, LOADING: 1}.get(position, self._share)
        cpu, wall = self.limits.cpu_seconds, self.limits.wall_seconds
        if self._cpu > cpu * factor or self._all_cpu > cpu * TOTAL_FACTOR:
            return OUT_OF_CPU_TIME
        if self._wall > wall * factor or self.is_spent or self._real > wall * _STUCK_FACTOR:
            return OUT_OF_WALL_TIME
        return None

    def _wrote_too_much(self) -> bool:
        most = self.limits.disk_bytes
        if is_overfull(self.scratch, most):
            return True
        # The count of bytes written catches files that were deleted while still open. It also
        # counts a file that is written again, hence the margin. gVisor and macOS keep no count.
        with suppress(AttributeError, OSError, RuntimeError, ValueError):
            return bool(self._processes[1].io_counters().write_bytes > 4 * most)
        return False


def _is_asleep(process: Any) -> bool:
    """Whether it chose to wait. Waiting for a core or a disk is not the code's fault."""
    threads = [process]
    held_up = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP, psutil.STATUS_STOPPED)
    try:
        if sys.platform == "linux" and process.num_threads() > 1:
            threads = [psutil.Process(thread.id) for thread in process.threads()]
        return all(x.status() not in held_up for x in threads)
    except psutil.NoSuchProcess:  # A thread has just ended.
        return False
