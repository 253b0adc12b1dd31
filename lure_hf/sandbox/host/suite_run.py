"""Runs one submission against one suite, starting again after a test that hangs or crashes."""

import errno
import marshal
import os
import socket
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

from lure_hf.sandbox import plan, scratch
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.host.launch import Environment
from lure_hf.sandbox.host.monitor import OUT_OF_TIME, TICK_SECONDS, Monitor
from lure_hf.sandbox.host.pool import Slot
from lure_hf.sandbox.host.processes import Child, LostError, Server, wait_for_message
from lure_hf.sandbox.limits import MAX_RESTARTS, Limits
from lure_hf.sandbox.plan import ENDED, JUDGE, SUBMISSION, Job, Outcome
from lure_hf.sandbox.report import Report, TestResult
from lure_hf.sandbox.suite import Suite
from lure_hf.sandbox.wire.channel import MessageTooLargeError

_JUDGE_ENDED = "gave a result that crashed the test"
_NOT_RUN = Outcome("was not run, as it had been stopped for good")
_NO_SPACE = os.strerror(errno.ENOSPC)
_NEARLY_FULL_BYTES = 1 << 20


class SuiteRun:
    def __init__(
        self,
        code: str,
        suite: Suite,
        limits: Limits,
        slot: Slot,
        environment: Environment,
        servers: dict[str, Server],
        imports: bytes,
    ) -> None:
        self.code, self.suite, self.limits, self.imports = code, suite, limits, imports
        self.refused: set[str] = set()
        self.slot, self.environment, self.servers = slot, environment, servers
        self.monitor = Monitor(limits, slot.scratch)
        self.outcomes: dict[int, Outcome] = {}
        self.position = plan.STARTING
        self.judge_is_reusable = self.changed_files = False
        self.stop_early = self.is_last_try = False

    def run(self, stop_early: bool, explain: bool, is_last_try: bool) -> Report:
        """Raises `LostError` where a failure may not be the submission's."""
        self.stop_early, self.is_last_try = stop_early, is_last_try
        self.explained_tests = self.suite.text if explain else None
        if self.suite.is_for_program:
            self._run_program()
        else:
            self._run_tests()
        return replace(self._report(), refused_imports=tuple(sorted(self.refused)))

    def _run_tests(self) -> None:
        stopped: list[int] = []
        while reason := self._attempt(max(stopped, default=0), stopped):
            if self.position != plan.LOADING or not stopped:
                self.outcomes[self.position] = Outcome(reason)
            stopped.append(self.position)
            is_last = self.position in (plan.LOADING, len(self.suite.kinds) - 1)
            if is_last or self.stop_early or self.monitor.is_spent or len(stopped) > MAX_RESTARTS:
                break

    def _run_program(self) -> None:
        """A process runs one input after another until one fails, as forking for each is slow.

        What an earlier input left behind may be the cause, so that input gets a fresh process.
        """
        first = 0
        while first < len(self.suite.kinds) and not self.monitor.is_spent:
            if reason := self._attempt(first):
                self.outcomes[self.position] = Outcome(reason)
            last = max(self.outcomes)
            if self.outcomes[plan.LOADING].reason:
                return
            if last > first and self.outcomes[last].reason and reason not in OUT_OF_TIME:
                del self.outcomes[last]
                first = last
            elif self.stop_early and self.outcomes[last].reason:
                return
            else:
                first = last + 1

    def _attempt(self, first_test: int, omitted: Sequence[int] = ()) -> str | None:
        """Run the steps that are left. Returns why they were cut short, if they were."""
        self.position, self.judge_is_reusable = plan.STARTING, False
        children: list[Child] = []
        reason: str | None = None
        try:
            children += map(self._take, (JUDGE, SUBMISSION))
            judge, submission = children
            judge.greet()
            submission.greet()
            self._hand_over(judge, submission, first_test, omitted)
            server = self.servers[SUBMISSION]
            # After two runs from one server, a third is likely, so its processes are forked now.
            # A run that stops early only tries a variant of the last code, and predicts nothing.
            if self.slot.last_server is server and not self.stop_early:
                for role in [SUBMISSION] if self.suite.leaves_no_trace else [JUDGE, SUBMISSION]:
                    self.slot.keep(role, self._take(role))
            self.slot.last_server = server
            reason = self._follow(judge, submission)
            if reason in (ENDED, _JUDGE_ENDED):
                self._check_not_killed(submission if reason == ENDED else judge)
            if reason or any(outcome.reason for outcome in self.outcomes.values()):
                self._check_disk(submission, reason or "")
        finally:
            self._clear_up(children)
        if reason and self.position == plan.STARTING:
            if reason in (ENDED, _JUDGE_ENDED):
                raise LostError("the process that runs the tests ended")
            raise TestsError(f"Before the submission was loaded, the tests {reason}.")
        return reason

    def _take(self, role: str) -> Child:
        return self.slot.take(role, self.servers[role], self.environment)

    def _hand_over(
        self, judge: Child, submission: Child, first_test: int, omitted: Sequence[int]
    ) -> None:
        limits = (self.limits.memory_bytes, self.limits.disk_bytes)
        rest = (first_test, tuple(omitted), self.stop_early, self.imports, self.explained_tests)
        job = Job._make((self.code, self.suite.plan, *limits, *rest))
        with submission.channel.connection as theirs:
            try:
                socket.send_fds(judge.channel.connection, [b"\0"], [theirs.fileno()])
                judge.channel.send_bytes(marshal.dumps(tuple(job)))
            except (EOFError, ConnectionError):
                raise LostError("a waiting process was ended") from None

    def _follow(self, judge: Child, submission: Child) -> str | None:
        self.monitor.follow(judge.pid, submission.pid)
        last_tick = monotonic()
        while True:
            file_change = None
            if wait_for_message(judge.channel, TICK_SECONDS):
                try:
                    verb, *said = judge.channel.receive()
                except (EOFError, ValueError, MessageTooLargeError):
                    return _JUDGE_ENDED
                if verb == plan.MISTAKE and self.position == plan.STARTING:
                    self._check_disk(submission, said[0])
                    raise TestsError(said[0])
                if verb == plan.CHANGE_FILE:
                    file_change = said
                elif verb == plan.REFUSED:
                    self.refused.add(said[0])
                elif verb != plan.PROGRESS:
                    return str(said[0])
                elif self._note_progress(*said) == plan.FINISHED:
                    return None
            waited = monotonic() - last_tick
            # Read every waiting message first, or a later step's time is charged to this one.
            if waited >= TICK_SECONDS and not wait_for_message(judge.channel, 0):
                last_tick += waited
                reason = self.monitor.tick(self.position, waited)
                if reason and not (reason == ENDED and wait_for_message(judge.channel, 1)):
                    return reason
            if file_change:  # After the tick, so that many requests cannot delay it.
                self.changed_files = True
                try:
                    judge.channel.send(scratch.change_file(self.slot.scratch, *file_change))
                except EOFError:
                    return _JUDGE_ENDED

    def _note_progress(
        self, outcome: list[str] | None, position: int, reusable: bool = False
    ) -> int:
        if outcome and not self.outcomes.get(self.position, Outcome()).reason:
            self.outcomes[self.position] = Outcome._make(outcome)
        self.position, self.judge_is_reusable = position, reusable
        return position

    def _check_not_killed(self, child: Child) -> None:
        # Unconfined code can kill itself, and nothing that code does may raise in the caller.
        if child.was_killed() and (self.environment.confined or not self.is_last_try):
            raise LostError("its process was killed from outside, as when memory runs out")

    def _check_disk(self, submission: Child, reason: str) -> None:
        """A failure is not the submission's if the disk lacks the room that it was promised."""
        folder = self.slot.scratch
        said = " ".join([reason, *(outcome.detail for outcome in self.outcomes.values())])
        if scratch.free_bytes(folder) < _NEARLY_FULL_BYTES or _NO_SPACE in said:
            submission.end()
            self._empty_scratch()
            self.judge_is_reusable = False
            if scratch.free_bytes(folder) < self.limits.disk_bytes:
                raise LostError(
                    f"the temporary folder {Path(folder).parents[1]} is full. Make room there, or "
                    "set TMPDIR to another"
                )

    def _clear_up(self, children: list[Child]) -> None:
        kept = children[:1] if self.judge_is_reusable else []
        ending = children[len(kept) :]
        for child in ending:
            child.kill()
        for child in ending:
            child.end()
        left_files = self._empty_scratch()
        for judge in kept:
            if left_files:  # The tests may have imported one of those files.
                judge.end()
            else:
                self.slot.keep(JUDGE, judge)

    def _empty_scratch(self) -> bool:
        if self.changed_files:
            Path(self.slot.scratch).chmod(0o700)
        return scratch.empty_folder(self.slot.scratch)

    def _report(self) -> Report:
        names = [test.name for test in self.suite.tests]
        loading = self.outcomes.get(plan.LOADING, Outcome())
        if loading.reason and len(self.outcomes) == 1:
            detail = f" ({loading.detail})" if loading.detail else ""
            results = tuple(TestResult(name, *loading) for name in names)
            when = "" if loading.reason.startswith("does not") else "while loading, "
            return Report(results, f"{when}the code {loading.reason}{detail}.")
        # A statement that fails between tests fails the test after it, or else the last one.
        outcomes: list[Outcome] = []
        pending = None
        for number, kind in enumerate(self.suite.kinds):
            outcome = self.outcomes.get(number)
            if kind in plan.TEST_KINDS:
                outcomes.append(pending or outcome or _NOT_RUN)
                pending = None
            elif outcome and outcome.reason:
                pending = pending or outcome
        if pending and not outcomes[-1].reason:
            outcomes[-1] = pending
        return Report(tuple(TestResult(x, *y) for x, y in zip(names, outcomes, strict=True)))
