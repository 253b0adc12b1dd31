"""The judge's process. It holds the tests and runs their assertions, and runs no submitted code."""

import builtins
import marshal
import os
import reprlib
import socket
import sys
from _thread import RLock
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from lure_hf.sandbox import plan
from lure_hf.sandbox.guest import emptiness, files, process
from lure_hf.sandbox.guest.explaining import ExplainingPeer, explanation, shown
from lure_hf.sandbox.guest.finders import ProjectFinder
from lure_hf.sandbox.guest.functions import FunctionRunner, is_skip
from lure_hf.sandbox.guest.judge_peer import JudgePeer
from lure_hf.sandbox.guest.program import is_same_output
from lure_hf.sandbox.guest.randomness import TESTS_SEED, seed_generators
from lure_hf.sandbox.guest.replay import Replay
from lure_hf.sandbox.plan import Job, Plan, Step, Submitted
from lure_hf.sandbox.report import TestResult
from lure_hf.sandbox.wire.channel import Channel
from lure_hf.sandbox.wire.copies import COPIED_MODULES
from lure_hf.sandbox.wire.objects import OWN_MODULES, TESTS_MODULE, loaded_class
from lure_hf.sandbox.wire.peer import NO_TARGET

_DETAIL_SIZE = 200
_MOST_GROWTH = 64 << 20  # A judge that grew more is dropped, so the next job has its full memory.
_PASSED = TestResult("")
_outcome = partial(TestResult, "")  # The caller gives each its name.


def serve_as_judge(caller: Channel) -> None:
    peak_at_start, turn = process.peak_memory(), RLock()

    def change_file(*arguments: Any) -> int:
        with turn:
            caller.send([plan.CHANGE_FILE, arguments])
            return int(caller.receive())

    files.ask = change_file
    while descriptors := socket.recv_fds(caller.connection, 1, 2)[1]:
        submission, marker = Channel(socket.SocketType(fileno=descriptors[0])), descriptors[1]
        run = _JobRun(Job(*marshal.loads(caller.receive_bytes())), caller, submission, marker)
        sys.meta_path.insert(0, run.finder)
        is_unchanged = run.run()
        has_swollen = process.peak_memory() - peak_at_start > _MOST_GROWTH
        caller.send([plan.FINISHED, is_unchanged and not has_swollen])
        # The sockets stay open until the next job, so that the submission is not woken just to end.
        caller.connection.recv(1, socket.MSG_PEEK)
        sys.meta_path.remove(run.finder)
        submission.connection.close()
        os.close(marker)


class _Undefined:
    """A name that the submission lacks. A test that uses it fails, whatever it catches."""

    def __init__(self, name: str, peer: JudgePeer) -> None:
        self._fail = partial(peer.fail, f"does not define {name}")

    def __call__(self, *_: Any, **__: Any) -> Any:
        self._fail()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._fail()

    __bool__ = __eq__ = __ne__ = __call__


class _JobRun:
    """One job. It marks its position before each step, so that the caller can time the steps."""

    def __init__(self, job: Job, caller: Channel, submission: Channel, marker: int) -> None:
        self.job, self.caller, self.marker = job, caller, marker
        self.plan = Plan(*marshal.loads(job.plan))
        self.submitted = Submitted(*marshal.loads(job.submitted))
        self.code = self.submitted.code
        kind = JudgePeer if job.explained_tests is None else ExplainingPeer
        self.peer = kind(submission, caller, self.plan, self.submitted.stand_ins)
        self.finder = ProjectFinder(self.submitted.files)
        self.module = ModuleType(TESTS_MODULE)
        self.module.__file__ = f"{files.scratch}/tests.py"
        sys.modules.update(dict.fromkeys(OWN_MODULES, self.module))
        self.namespace = self.check_namespace = vars(self.module)
        self.namespace[plan.CHECKED_OPERANDS] = emptiness.checked_operands
        self.namespace[plan.CHECKED_OPERATOR] = emptiness.checked_operator
        self.fetched: dict[str, Any] = {}
        self.starred: dict[str, Any] = {}  # The wanted names that a star import binds too.
        self.forced = set(self.plan.forced)

    def run(self) -> bool:
        """Run the steps, and say whether this process is as they found it."""
        process.set_limits(self.submitted, for_good=False)
        steps = [Step(*fields) for fields in self.plan.steps]
        self._prepare(steps[: self.plan.leading])
        libraries_at_start = COPIED_MODULES & sys.modules.keys()
        is_program = steps[0].kind == plan.PROGRAM
        has_loaded = self._passes(plan.LOADING, self._load, is_program)
        for number in range(self.plan.leading, len(steps) if has_loaded else 0):
            if number in self.job.omitted:
                continue
            has_passed = self._passes(number, self._attempt, steps[number])
            if not has_passed and (self.job.stop_early or is_program):
                break
            if is_program and os.listdir():  # noqa: PTH208 - The next input needs an empty folder.
                break
        has_imported = COPIED_MODULES & sys.modules.keys() != libraries_at_start
        has_changed = self.peer.touched or self.finder.was_used or has_imported
        return self.plan.leaves_no_trace and not has_changed

    def _passes(self, position: int, work: Callable[[Any], TestResult], argument: Any) -> bool:
        plan.set_position(self.marker, position)
        outcome = work(argument)
        if outcome is not _PASSED:
            self.caller.send([plan.OUTCOME, [position, vars(outcome)]])
        return not outcome.reason

    def _prepare(self, leading: list[Step]) -> None:
        """Run the steps that come before the submission. A failure here is the user's mistake."""
        where = "The tests fail"
        try:
            for code, line in self.plan.imports:
                where = f"The import on line {line} of the tests or set-up code fails"
                imported: dict[str, Any] = {}
                exec(code, imported)
                self.starred.update((x, imported[x]) for x in self.plan.wanted if x in imported)
            for name, path, members in self.plan.modules:
                if module := _module_with(path, members):
                    self.namespace[name] = module
            seed_generators(TESTS_SEED)
            self.replay = Replay(self.peer, self.plan)
            self.peer.before_call = self.replay.before_call
            self.functions = FunctionRunner(self.namespace, self.replay)
            if self.plan.setup:
                where = "The set-up code fails"
                exec(self.plan.setup, self.namespace)
            for name, value in self.namespace.items():
                is_class = isinstance(value, type) and name not in self.plan.wanted
                if is_class and (value.__module__, value.__name__) == (TESTS_MODULE, name):
                    self.peer.common[name] = value
            for step in leading:
                where = f"Line {step.line} of the tests fails before the submission is used"
                exec(step.code, self.namespace)
        except BaseException as error:
            self.peer.give_up(f"{where}: {type(error).__name__}: {error}", plan.MISTAKE)
        self._claim_starred_names()

    def _claim_starred_names(self) -> None:
        """If a star import binds every name in a test, take the function from the submission."""
        modules = {name for name, _, _ in self.plan.modules}
        for group in sorted(self.plan.groups, key=len):
            names = group - modules
            if names <= self.starred.keys() - self.forced:
                candidates = sorted(name for name in names if callable(self.starred[name]))
                if len(candidates) > 1:
                    self.peer.give_up(
                        f"A star import defines {' and '.join(candidates)}, so it is unclear which "
                        "the submission is to define. Give entry_point, or import by name.",
                        plan.MISTAKE,
                    )
                self.forced.update(candidates)

    def _load(self, is_program: bool) -> TestResult:
        own = self.namespace.keys() - self.forced
        imported = (self.starred.keys() - self.forced) | (own & {x[0] for x in self.plan.modules})
        wanted = tuple(name for name in self.plan.wanted if name not in imported)
        setup = marshal.dumps(self.plan.setup) if self.plan.setup else None
        try:
            if is_program:
                self.peer.request("load_program", NO_TARGET, self.job.submitted)
                return _PASSED
            arguments = (setup, tuple(self.peer.common), wanted, self.plan.reads_logs)
            found = dict(self.peer.request("load", NO_TARGET, self.job.submitted, *arguments))
            if self.peer.violation:
                return _outcome(self.peer.violation)
            if not found:  # Fail every test, even one that never calls the submission.
                return _outcome(f"does not define {' or '.join(wanted)}")
            for name in wanted:
                undefined = _Undefined(name, self.peer)
                self.fetched[name] = self.peer.adopt(name, found.get(name, undefined))
            self.namespace.update(x for x in self.fetched.items() if x[0] not in own)
            if "patch" in self.plan.words:
                self.namespace["__getattr__"] = self._look_up
            self.replay.start()
        except BaseException as error:
            return self._failure(error)
        return _PASSED

    def _look_up(self, name: str) -> Any:
        """Lets a test patch any of the submission's globals as if it were one of its own."""
        if not name.startswith("__") and not hasattr(builtins, name):
            for _, value in self.peer.request("look_up", NO_TARGET, name):
                return self.peer.adopt(name, value)
        raise AttributeError(name)

    def _attempt(self, step: Step) -> TestResult:
        peer = self.peer
        peer.begin_test()
        namespace = self.check_namespace if step.in_check else self.namespace
        try:
            if step.kind == plan.FUNCTION:
                self.functions.run(step.names)
            elif step.kind == plan.CANDIDATE:
                self.check_namespace = namespace = dict(self.namespace)
                namespace[step.names[0]] = eval(step.code, self.namespace, dict(self.fetched))
            elif step.kind == plan.PROGRAM:
                return self._run_program(*step.code)
            else:
                exec(step.code, namespace)
                if step.names == ("*",):
                    namespace.update(x for x in self.fetched.items() if x[0] in self.starred)
        except BaseException as error:
            if step.kind == plan.PREPARE:
                for name in step.names:  # A later test must not pass on a stale value.
                    namespace.pop(name, None)
            if is_skip(error) and not (peer.calls or peer.raised or peer.violation):
                return _outcome(skipped=True)
            outcome = self._failure(error, step.kind)
            if isinstance(peer, ExplainingPeer):
                text = peer.explain(error, self.job.explained_tests or "")
                outcome = replace(outcome, explanation=text)
            return outcome
        # A test can hand text to the caller by assigning it to this name.
        detail = str(namespace.pop("__detail__", ""))
        return _outcome(peer.violation, detail) if peer.violation or detail else _PASSED

    def _run_program(self, given: str, expected: str, strip: bool) -> TestResult:
        printed = self.peer.request("run_program", NO_TARGET, given)
        if self.peer.violation:
            return _outcome(self.peer.violation)
        if is_same_output(printed, expected, strip):
            return _PASSED
        outcome = _outcome("printed a wrong result", f"got {printed[:_DETAIL_SIZE]!r}")
        if isinstance(self.peer, ExplainingPeer):
            text = explanation(f"the input {shown(given)}", shown(expected), shown(printed))
            outcome = replace(outcome, explanation=text)
        return outcome

    def _failure(self, error: BaseException, kind: str = plan.STATEMENT) -> TestResult:
        """Say how a step failed. The text of the test's own errors may hold an expected value."""
        peer = self.peer
        if peer.violation:
            return _outcome(peer.violation)
        for raised, line in peer.raised:
            if id(raised) in (id(error), id(error.__cause__)):
                return self._raised(raised, line)
        if type(error).__name__ == "Failed" or "not raised" in _text(str, error)[-60:]:
            return _outcome("did not raise or warn as it should")
        if not isinstance(error, AssertionError):
            return _outcome(f"gave a result that the test could not use ({self._kind(error)})")
        # `matches` may make calls of its own, on the result.
        if peer.calls and (kind == plan.MATCH or (kind, peer.calls) == (plan.COMPARISON, 1)):
            return _outcome("gave a wrong result", f"got {_text(reprlib.repr, peer.first_result)}")
        return _outcome("gave a wrong result")

    def _raised(self, error: BaseException, line: int | None) -> TestResult:
        if isinstance(error, MemoryError):
            return _outcome("ran out of memory")
        where = f" on line {line}" if line and 0 < line <= self.code.count("\n") + 1 else ""
        reason = f"raised {self._kind(error)}{where}"
        return _outcome(reason, _text(str, error), import_failed=isinstance(error, ImportError))

    def _kind(self, error: BaseException) -> str:
        """The error's class name. One made at run time is skipped, as it could leak an input."""
        for kind in type(error).__mro__:
            name = kind.__name__
            if loaded_class(str(kind.__module__), name) is kind or f"class {name}" in self.code:
                return name
        return "an exception"


def _module_with(path: str, members: tuple[str, ...]) -> ModuleType | None:
    try:
        module = import_module(path)
        for member in members:
            if not hasattr(module, member):
                import_module(f"{path}.{member}")
    except ImportError:
        return None
    return module


def _text(show: Any, value: object) -> str:
    try:
        return " ".join(show(value)[:_DETAIL_SIZE].split())
    except BaseException:
        return ""
