"""Runs one submission against one suite, starting again after a test that hangs or crashes."""

import errno
import marshal
import os
import socket
from dataclasses import dataclass, replace
from pathlib import Path
from time import monotonic
from typing import Any

from lure_hf.sandbox import plan, scratch
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.host.monitor import OUT_OF_TIME, TICK_SECONDS, Monitor
from lure_hf.sandbox.host.pool import Slot
from lure_hf.sandbox.host.processes import Child, LostError, Server
from lure_hf.sandbox.limits import MAX_RESTARTS, Limits
from lure_hf.sandbox.plan import ENDED, JUDGE, LOADING, STARTING, SUBMISSION, Job
from lure_hf.sandbox.report import Report, TestResult
from lure_hf.sandbox.suite import Suite
from lure_hf.sandbox.wire.channel import MessageTooLargeError

_JUDGE_ENDED = "gave a result that crashed the test"
_PASSED, _NOT_RUN = TestResult(""), TestResult("", "was not run, as it had been stopped for good")
_NO_SPACE = os.strerror(errno.ENOSPC)
_NEARLY_FULL_BYTES = 1 << 20


@dataclass
class SuiteRun:
    job: Job
    suite: Suite
    limits: Limits
    slot: Slot
    servers: dict[str, Server]  # By role.
    is_last_try: bool

    def run(self) -> Report:
        """Raises `LostError` where a failure may not be the submission's."""
        self.monitor = Monitor(self.limits, self.slot.scratch)
        self.outcomes: dict[int, TestResult] = {}  # By the position of their step.
        self.refused: set[str] = set()
        self.changed_files = False
        if self.suite.is_for_program:
            self._run_program()
        else:
            self._run_tests()
        return self._report()

    def _run_tests(self) -> None:
        stopped: list[int] = []
        done: list[int] = []
        while reason := self._attempt(frozenset(done + stopped)):
            if self.position != LOADING or not stopped:
                self.outcomes[self.position] = TestResult("", reason)
            stopped.append(self.position)
            done = [x for x in range(max(stopped)) if self.suite.kinds[x] in plan.TEST_KINDS]
            is_last = self.position in (LOADING, len(self.suite.kinds) - 1)
            is_spent = self.monitor.is_spent or len(stopped) > MAX_RESTARTS
            if is_last or is_spent or self.job.stop_early:
                break

    def _run_program(self) -> None:
        """A process runs one input after another until one fails, as forking for each is slow.

        What an earlier input left behind may be the cause, so that input gets a fresh process.
        """
        first = 0
        while first < len(self.suite.kinds) and not self.monitor.is_spent:
            if reason := self._attempt(frozenset(range(first))):
                self.outcomes[self.position] = TestResult("", reason)
            last = self.position
            if last > first and self.outcomes[last].reason and reason not in OUT_OF_TIME:
                del self.outcomes[last]
                first = last
            elif last == LOADING or (self.job.stop_early and self.outcomes[last].reason):
                return
            else:
                first = last + 1

    def _attempt(self, omitted: frozenset[int]) -> str | None:
        """Run the steps that are left. Returns why they were cut short, if they were."""
        self.position, self.judge_is_reusable = STARTING, False
        plan.set_position(self.slot.marker, STARTING)
        children: list[Child] = []
        try:
            children += (self.slot.take(role, self.servers[role]) for role in (JUDGE, SUBMISSION))
            judge, submission = children
            self._hand_over(judge, submission, self.job._replace(omitted=omitted))
            self._fork_ahead()
            reason = self._follow(judge, submission)
            for position in {LOADING, *range(self.position + 1)} - omitted:
                self.outcomes.setdefault(position, _PASSED)  # The judge reports no plain pass.
            if reason in (ENDED, _JUDGE_ENDED):
                self._check_not_killed(submission if reason == ENDED else judge)
            if reason or any(outcome.reason for outcome in self.outcomes.values()):
                self._check_disk(submission, reason or "")
        finally:
            self._clear_up(children)
        if reason and self.position == STARTING:
            if reason in (ENDED, _JUDGE_ENDED):
                raise LostError("the process that runs the tests ended")
            raise TestsError(f"Before the submission was loaded, the tests {reason}.")
        return reason

    def _hand_over(self, judge: Child, submission: Child, job: Job) -> None:
        judge.greet()
        submission.greet()
        with submission.channel.connection as theirs:
            try:
                descriptors = [theirs.fileno(), self.slot.marker]
                socket.send_fds(judge.channel.connection, [b"\0"], descriptors)
                judge.channel.send_bytes(marshal.dumps(tuple(job)))
            except (EOFError, ConnectionError):
                raise LostError("a waiting process was ended") from None

    def _fork_ahead(self) -> None:
        """After two runs from one server, a third is likely, so its processes are forked now.

        A run that stops early only tries a variant of the last code, and predicts nothing.
        """
        if self.slot.last_server is self.servers[SUBMISSION] and not self.job.stop_early:
            for role in [SUBMISSION] if self.suite.leaves_no_trace else [JUDGE, SUBMISSION]:
                self.slot.keep(role, self.slot.take(role, self.servers[role]))
        self.slot.last_server = self.servers[SUBMISSION]

    def _follow(self, judge: Child, submission: Child) -> str | None:
        self.monitor.follow(judge.pid, submission.pid)
        last_tick = monotonic()
        said: Any
        while True:
            try:
                verb, said = judge.channel.receive() if judge.has_spoken(TICK_SECONDS) else ("", "")
            except (EOFError, ValueError, MessageTooLargeError):
                verb, said = plan.BROKEN, _JUDGE_ENDED
            self.position = plan.get_position(self.slot.marker)
            if verb == plan.MISTAKE and self.position == STARTING:
                self._check_disk(submission, said)
                raise TestsError(said)
            if verb in (plan.MISTAKE, plan.BROKEN):
                return str(said)
            if verb == plan.FINISHED:
                self.judge_is_reusable = said
                return None
            if verb == plan.REFUSED:
                self.refused.add(said)
            elif verb == plan.OUTCOME and not self.outcomes.get(said[0], _PASSED).reason:
                self.outcomes[said[0]] = TestResult(**said[1])
            waited = monotonic() - last_tick
            # Read every waiting message first, or an earlier step's failure could be missed.
            if waited >= TICK_SECONDS and not judge.has_spoken(0):
                last_tick += waited
                reason = self.monitor.tick(self.position, waited)
                if reason and not (reason == ENDED and judge.has_spoken(1)):
                    return reason
            if verb == plan.CHANGE_FILE:  # After the tick, so that many requests cannot delay it.
                self.changed_files = True
                try:
                    judge.channel.send(scratch.change_file(self.slot.scratch, *said))
                except EOFError:
                    return _JUDGE_ENDED

    def _check_not_killed(self, child: Child) -> None:
        # Unconfined code can kill itself, and nothing that code does may raise in the caller.
        if child.was_killed() and (child.server.environment.confined or not self.is_last_try):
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
        for child in children[1:] if self.judge_is_reusable else reversed(children):
            child.end()
        left_files = self._empty_scratch()
        if self.judge_is_reusable and left_files:  # The tests may have imported one of those.
            children[0].end()
        elif self.judge_is_reusable:
            self.slot.keep(JUDGE, children[0])

    def _empty_scratch(self) -> bool:
        if self.changed_files:
            Path(self.slot.scratch).chmod(0o700)
        return scratch.empty_folder(self.slot.scratch)

    def _report(self) -> Report:
        loading, load_error = self.outcomes[LOADING], None
        outcomes = self._outcomes_of_tests()
        if loading.reason and len(self.outcomes) == 1:
            detail = f" ({loading.detail})" if loading.detail else ""
            when = "" if loading.reason.startswith("does not") else "while loading, "
            load_error = f"{when}the code {loading.reason}{detail}."
            outcomes = [loading] * len(outcomes)
        named = zip(self.suite.tests, outcomes, strict=True)
        results = tuple(replace(outcome, name=test.name) for test, outcome in named)
        return Report(results, load_error, tuple(sorted(self.refused)))

    def _outcomes_of_tests(self) -> list[TestResult]:
        """A statement that fails between tests fails the test after it, or else the last one."""
        outcomes, pending = [], None
        for position, kind in enumerate(self.suite.kinds):
            outcome = self.outcomes.get(position)
            if kind in plan.TEST_KINDS:
                outcomes.append(pending or outcome or _NOT_RUN)
                pending = None
            elif outcome and outcome.reason:
                pending = pending or outcome
        if pending and not outcomes[-1].reason:
            outcomes[-1] = pending
        return outcomes
