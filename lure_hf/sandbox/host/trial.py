"""Runs one submission against one suite, starting again after a test that hangs or crashes."""

import marshal
import socket
from time import monotonic

from lure_hf.sandbox import plan
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.host.pool import Lane
from lure_hf.sandbox.host.processes import Child, LostError, ServerKind, wait_for_message
from lure_hf.sandbox.host.watch import ENDED, TICK_SECONDS, Watch
from lure_hf.sandbox.limits import MAX_RESTARTS, Limits
from lure_hf.sandbox.plan import JUDGE, SUBMISSION, Job, Outcome
from lure_hf.sandbox.report import Report, TestResult
from lure_hf.sandbox.scratch import empty_folder
from lure_hf.sandbox.suite import Suite
from lure_hf.sandbox.wire.channel import MessageTooLargeError

_JUDGE_ENDED = "gave a result that crashed the test"
_NOT_RUN = Outcome("was not run, as it had been stopped for good")


class Trial:
    def __init__(
        self,
        code: str,
        suite: Suite,
        limits: Limits,
        stand_ins: bool,
        lane: Lane,
        kinds: dict[str, ServerKind],
    ) -> None:
        self.code, self.suite, self.limits, self.stand_ins = code, suite, limits, stand_ins
        self.lane, self.kinds = lane, kinds
        self.watch = Watch(limits, lane.scratch)
        self.outcomes: dict[int, Outcome] = {}
        self.position = plan.STARTING
        self.judge_is_reusable = False

    def run(self, may_retry: bool) -> Report:
        """With `may_retry`, a judge that ends unexplained is not yet blamed on the submission."""
        stopped: list[int] = []
        while reason := self._attempt(stopped):
            if self.position == plan.STARTING and reason not in (ENDED, _JUDGE_ENDED):
                raise TestsError(f"Before the submission was loaded, the tests {reason}.")
            if self.position == plan.STARTING or (reason == _JUDGE_ENDED and may_retry):
                raise LostError("the process that runs the tests ended")
            if self.position != plan.LOADING or not stopped:
                self.outcomes[self.position] = Outcome(reason)
            stopped.append(self.position)
            is_last = self.position in (plan.LOADING, len(self.suite.kinds) - 1)
            if is_last or self.stand_ins or self.watch.is_spent or len(stopped) > MAX_RESTARTS:
                break
        return self._report()

    def _attempt(self, stopped: list[int]) -> str | None:
        """Run the steps that are left. Returns why they were cut short, if they were."""
        lane, kinds = self.lane, self.kinds
        self.position, self.judge_is_reusable = plan.STARTING, False
        children: list[Child] = []
        try:
            children += (lane.take(role, kinds[role]) for role in (JUDGE, SUBMISSION))
            judge, submission = children
            try:
                judge.greet()
                submission.greet()
                self._hand_over(judge, submission, stopped)
                lane.order(SUBMISSION, kinds[SUBMISSION])  # It is forked while this one runs.
                reason = self._follow(judge, submission)
            except LostError:
                self._check_servers(children)
                raise
            if reason:
                judge.kill()
                submission.kill()
                self._check_servers(children)
            return reason
        finally:
            self._clear_up(children)

    def _hand_over(self, judge: Child, submission: Child, stopped: list[int]) -> None:
        memory, disk = (int(mb * (1 << 20)) for mb in (self.limits.memory_mb, self.limits.disk_mb))
        first_test = max(stopped, default=0)
        job = Job(self.code, self.suite.plan, memory, disk, self.stand_ins, first_test, (*stopped,))
        with submission.channel.connection as theirs:
            try:
                socket.send_fds(judge.channel.connection, [b"\0"], [theirs.fileno()])
                judge.channel.send_bytes(marshal.dumps(tuple(job)))
            except (EOFError, ConnectionError):
                raise LostError("a waiting process was ended") from None

    def _follow(self, judge: Child, submission: Child) -> str | None:
        self.watch.follow(judge.pid, submission.pid)
        last_tick = monotonic()
        while True:
            if wait_for_message(judge.channel, TICK_SECONDS):
                try:
                    verb, *said = judge.channel.receive()
                except (EOFError, ValueError, MessageTooLargeError):
                    return _JUDGE_ENDED
                if verb == plan.MISTAKE and self.position == plan.STARTING:
                    raise TestsError(said[0])
                if verb != plan.PROGRESS:
                    return str(said[0])
                outcome, position, *reusable = said
                if outcome and not self.outcomes.get(self.position, Outcome()).reason:
                    self.outcomes[self.position] = Outcome(*outcome)
                self.position = position
                if position == plan.FINISHED:
                    self.judge_is_reusable = reusable[0]
                    return None
            waited = monotonic() - last_tick
            # With news waiting, `position` is stale, and a later step's time would count for it.
            if waited >= TICK_SECONDS and not wait_for_message(judge.channel, 0):
                last_tick += waited
                reason = self.watch.tick(self.position, waited)
                if reason and not (reason == ENDED and wait_for_message(judge.channel, 1)):
                    return reason

    def _check_servers(self, children: list[Child]) -> None:
        """A server takes its children with it, and that is no fault of the submission's."""
        servers = {child.server for child in children}
        if [server for server in servers if not self.lane.pool.is_sound(server)]:
            raise LostError("its server was ended")

    def _clear_up(self, children: list[Child]) -> None:
        kept = children[:1] if self.judge_is_reusable else []
        ending = children[len(kept) :]
        for child in ending:
            child.kill()
        if not kept and self.position == plan.FINISHED:
            self.lane.order(JUDGE, self.kinds[JUDGE])
        for child in ending:
            child.end()
        left_files = empty_folder(self.lane.scratch)
        for judge in kept:
            if left_files:  # The tests may have loaded one.
                judge.end()
            else:
                self.lane.waiting[JUDGE, self.kinds[JUDGE]] = judge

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
