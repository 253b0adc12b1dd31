"""The judge's process. It holds the tests and runs their assertions, and runs no submitted code."""

import builtins
import marshal
import os
import reprlib
import socket
import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from lure_hf.sandbox import plan
from lure_hf.sandbox.guest import process
from lure_hf.sandbox.guest.echo import Echo
from lure_hf.sandbox.guest.examiner import Examiner
from lure_hf.sandbox.guest.functions import FunctionRunner, is_skip
from lure_hf.sandbox.plan import Job, Outcome, Plan, Step
from lure_hf.sandbox.wire.channel import Channel
from lure_hf.sandbox.wire.objects import OWN_MODULES, TESTS_MODULE, loaded_class
from lure_hf.sandbox.wire.peer import NO_TARGET

_SEED = 0
_DETAIL_SIZE = 200
_MOST_GROWTH = 64 << 20  # A judge that has grown by more would have less room for the next job.
_exit = os._exit  # A test may patch it.


def serve_as_judge(caller: Channel) -> None:
    peak_at_start = process.peak_memory()
    while True:
        _, descriptors, _, _ = socket.recv_fds(caller.connection, 1, 1)
        if not descriptors:
            return
        with socket.socket(fileno=descriptors[0]) as connection:
            job = Job(*marshal.loads(caller.receive_bytes()))
            _Hearing(job, caller, Channel(connection)).run(peak_at_start)


class _Undefined:
    """A name that the submission lacks. A test that uses it fails, whatever it catches."""

    def __init__(self, name: str, examiner: Examiner) -> None:
        self._fail = partial(examiner.fail, f"does not define {name}")

    def __call__(self, *_: Any, **__: Any) -> Any:
        self._fail()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        self._fail()

    __bool__ = __eq__ = __ne__ = __call__


class _Hearing:
    """One job. Before each step it tells the caller, who keeps the time, how the last one went."""

    def __init__(self, job: Job, caller: Channel, submission: Channel) -> None:
        self.job, self.caller = job, caller
        self.plan = Plan(*marshal.loads(job.plan))
        self.examiner = Examiner(submission, self._give_up, "StopIteration" in self.plan.words)
        self.module = ModuleType(TESTS_MODULE)
        self.module.__file__ = f"{os.environ['HOME']}/tests.py"
        sys.modules.update(dict.fromkeys(OWN_MODULES, self.module))
        self.namespace = self.check_namespace = vars(self.module)
        self.fetched: dict[str, Any] = {}

    def run(self, peak_at_start: int) -> None:
        process.set_limits(self.job.memory_bytes, self.job.disk_bytes, for_good=False)
        steps = [Step(*fields) for fields in self.plan.steps]
        self._prepare(steps[: self.plan.leading])
        self.caller.send([plan.PROGRESS, None, plan.LOADING])
        outcome = self._load()
        for number in range(self.plan.leading, 0 if outcome.reason else len(steps)):
            is_done = steps[number].kind in plan.TEST_KINDS and number < self.job.first_test
            if self.job.stand_ins and outcome.reason:
                break
            if is_done or number in self.job.omitted:
                continue
            self.caller.send([plan.PROGRESS, outcome, number])
            outcome = self._attempt(steps[number])
        has_swollen = process.peak_memory() - peak_at_start > _MOST_GROWTH
        reusable = self.plan.leaves_no_trace and not (self.examiner.touched or has_swollen)
        self.caller.send([plan.PROGRESS, outcome, plan.FINISHED, reusable])

    def _give_up(self, reason: str, verb: str = plan.BROKEN) -> NoReturn:
        """End at once, so that no `except` in a test can carry on."""
        with suppress(EOFError):
            self.caller.send([verb, reason])
        _exit(0)

    def _prepare(self, leading: list[Step]) -> None:
        """Run all that does not need the submission, before it can have any say in the matter."""
        where = "The tests fail"
        try:
            for code, line in self.plan.imports:
                where = f"The import on line {line} of the tests or set-up code fails"
                exec(code, {})
            for name, (path, members) in self.plan.modules.items():
                if module := _module_with(path, members):
                    self.namespace[name] = module
            process.seed_generators(_SEED)
            self.echo = Echo(self.examiner, self.plan.words)
            self.functions = FunctionRunner(self.namespace, self.echo)
            if self.plan.setup:
                where = "The set-up code fails"
                exec(self.plan.setup, self.namespace)
            self.common = [
                name
                for name, value in self.namespace.items()
                if isinstance(value, type)
                and (value.__module__, value.__name__) == (TESTS_MODULE, name)
                and name not in self.plan.wanted
            ]
            self.examiner.common.update((name, self.namespace[name]) for name in self.common)
            for step in leading:
                where = f"Line {step.line} of the tests fails before the submission is used"
                exec(step.code, self.namespace)
        except BaseException as error:
            self._give_up(f"{where}: {type(error).__name__}: {error}", plan.MISTAKE)

    def _load(self) -> Outcome:
        job, forced = self.job, self.plan.forced
        defined = [x for x in self.plan.wanted if x in self.namespace and x not in forced]
        wanted = tuple(
            x for x in self.plan.wanted if x not in self.plan.modules or x not in defined
        )
        setup = marshal.dumps(self.plan.setup) if self.plan.setup else None
        limits = (job.memory_bytes, job.disk_bytes)
        try:
            arguments = (job.code, setup, tuple(self.common), wanted, limits, job.stand_ins)
            found = dict(self.examiner.request("load", NO_TARGET, *arguments))
            if not found:  # Or a test that asks nothing of the code would be credit for any code.
                return Outcome(f"does not define {' or '.join(wanted)}")
            for name in wanted:
                undefined = _Undefined(name, self.examiner)
                self.fetched[name] = self.examiner.adopt(name, found.get(name, undefined))
            self.namespace.update(x for x in self.fetched.items() if x[0] not in defined)
            if "patch" in self.plan.words:
                self.namespace["__getattr__"] = self._look_up
            self.echo.start()
        except BaseException as error:
            return self._failure(error)
        return Outcome()

    def _look_up(self, name: str) -> Any:
        """Lets a test patch any of the submission's globals as if it were one of its own."""
        if not name.startswith("__") and not hasattr(builtins, name):
            for _, value in self.examiner.request("look_up", NO_TARGET, name):
                return self.examiner.adopt(name, value)
        raise AttributeError(name)

    def _attempt(self, step: Step) -> Outcome:
        examiner = self.examiner
        examiner.begin_test()
        namespace = self.check_namespace if step.in_check else self.namespace
        try:
            if step.kind == plan.FUNCTION:
                self.functions.run(step.names)
            elif step.kind == plan.CANDIDATE:
                self.check_namespace = namespace = dict(self.namespace)
                namespace[step.names[0]] = eval(step.code, self.namespace, dict(self.fetched))
            else:
                exec(step.code, namespace)
        except BaseException as error:
            if step.kind == plan.PREPARE:
                for name in step.names:  # Or a later test could pass on an earlier result.
                    namespace.pop(name, None)
            if is_skip(error) and not (examiner.calls or examiner.raised or examiner.foul):
                return Outcome(skipped=True)
            return self._failure(error, step.kind)
        return Outcome(examiner.foul)

    def _failure(self, error: BaseException, kind: str = plan.STATEMENT) -> Outcome:
        """Say how a step failed. The text of the test's own errors may hold an expected value."""
        examiner = self.examiner
        if examiner.foul:
            return Outcome(examiner.foul)
        for raised, line in examiner.raised:
            if raised is error or raised is error.__cause__:
                return self._raised(raised, line)
        if type(error).__name__ == "Failed" or "not raised" in _text(str, error)[-60:]:
            return Outcome("did not raise or warn as it should")
        if not isinstance(error, AssertionError):
            return Outcome(f"gave a result that the test could not use ({self._kind(error)})")
        # `matches` may make calls of its own, on the result.
        if examiner.calls and (
            kind == plan.MATCH or (kind, examiner.calls) == (plan.COMPARISON, 1)
        ):
            return Outcome(
                "gave a wrong result", f"got {_text(reprlib.repr, examiner.first_result)}"
            )
        return Outcome("gave a wrong result")

    def _raised(self, error: BaseException, line: int | None) -> Outcome:
        if isinstance(error, MemoryError):
            return Outcome("ran out of memory")
        where = f" on line {line}" if line and 0 < line <= self.job.code.count("\n") + 1 else ""
        reason = f"raised {self._kind(error)}{where}"
        return Outcome(reason, _text(str, error), import_failed=isinstance(error, ImportError))

    def _kind(self, error: BaseException) -> str:
        """The name of its class, unless that was made up on the spot to carry a test's input."""
        for kind in type(error).__mro__:
            name = kind.__name__
            if loaded_class(str(kind.__module__), name) is kind or f"class {name}" in self.job.code:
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
