"""The judge's process. It holds the tests and runs their assertions, and runs no submitted code."""

import builtins
import marshal
import os
import reprlib
import socket
import sys
from _thread import RLock
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

from lure_hf.sandbox import plan
from lure_hf.sandbox.guest import emptiness, files, process
from lure_hf.sandbox.guest.explaining import ExplainingPeer, explanation, shown
from lure_hf.sandbox.guest.finders import ProjectFinder
from lure_hf.sandbox.guest.functions import FunctionRunner, is_skip
from lure_hf.sandbox.guest.judge_peer import JudgePeer
from lure_hf.sandbox.guest.program import is_same_output
from lure_hf.sandbox.guest.randomness import seed_generators
from lure_hf.sandbox.guest.replay import Replay
from lure_hf.sandbox.plan import Imports, Job, Outcome, Plan, Step
from lure_hf.sandbox.wire.channel import Channel
from lure_hf.sandbox.wire.copies import COPIED_MODULES
from lure_hf.sandbox.wire.objects import OWN_MODULES, TESTS_MODULE, loaded_class
from lure_hf.sandbox.wire.peer import NO_TARGET

_SEED = 0
_DETAIL_SIZE = 200
_MOST_GROWTH = 64 << 20  # A judge that grew more is dropped, so the next job has its full memory.
_exit = os._exit  # A test may patch it.


def serve_as_judge(caller: Channel) -> None:
    peak_at_start, turn = process.peak_memory(), RLock()

    def change_file(*arguments: Any) -> int:
        with turn:
            caller.send([plan.CHANGE_FILE, *arguments])
            return int(caller.receive())

    files.send_changes_to(change_file)
    while True:
        _, descriptors, _, _ = socket.recv_fds(caller.connection, 1, 1)
        if not descriptors:
            return
        with socket.socket(fileno=descriptors[0]) as connection:
            job = Job(*marshal.loads(caller.receive_bytes()))
            run = _JobRun(job, caller, Channel(connection))
            with run.finder.installed():
                run.run(peak_at_start)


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
    """One job. It reports to the caller before each step, so that the caller can time the steps."""

    def __init__(self, job: Job, caller: Channel, submission: Channel) -> None:
        self.job, self.caller = job, caller
        self.plan = Plan(*marshal.loads(job.plan))
        kind = JudgePeer if job.explained_tests is None else ExplainingPeer
        self.peer = kind(submission, self._give_up, self.plan)
        imports = Imports(*marshal.loads(job.imports)) if job.imports else Imports({}, None, (), ())
        self.finder, self.peer.stand_ins = ProjectFinder(imports.files), imports.stand_ins
        self.peer.on_refusal = lambda name: caller.send([plan.REFUSED, name])
        self.module = ModuleType(TESTS_MODULE)
        self.module.__file__ = f"{os.environ['HOME']}/tests.py"
        sys.modules.update(dict.fromkeys(OWN_MODULES, self.module))
        self.namespace = self.check_namespace = vars(self.module)
        self.namespace[plan.CHECKED_OPERANDS] = emptiness.checked_operands
        self.namespace[plan.CHECKED_OPERATOR] = emptiness.checked_operator
        self.fetched: dict[str, Any] = {}
        self.starred: dict[str, Any] = {}  # The wanted names that a star import binds too.
        self.forced = set(self.plan.forced)

    def run(self, peak_at_start: int) -> None:
        process.set_limits(self.job.memory_bytes, self.job.disk_bytes, for_good=False)
        steps = [Step(*fields) for fields in self.plan.steps]
        self._prepare(steps[: self.plan.leading])
        self.caller.send([plan.PROGRESS, None, plan.LOADING])
        libraries_at_start = COPIED_MODULES & sys.modules.keys()
        is_program = steps[0].kind == plan.PROGRAM
        outcome = self._load_program() if is_program else self._load()
        for number in range(self.plan.leading, 0 if outcome.reason else len(steps)):
            is_done = steps[number].kind in plan.TEST_KINDS and number < self.job.first_test
            if is_done or number in self.job.omitted:
                continue
            self.caller.send([plan.PROGRESS, outcome, number])
            outcome = self._attempt(steps[number])
            if outcome.reason and (self.job.stop_early or is_program):
                break
            if is_program and os.listdir():  # noqa: PTH208 - The next input needs an empty folder.
                break
        has_swollen = process.peak_memory() - peak_at_start > _MOST_GROWTH
        has_imported = COPIED_MODULES & sys.modules.keys() != libraries_at_start
        has_changed = self.peer.touched or self.finder.was_used or has_swollen or has_imported
        reusable = self.plan.leaves_no_trace and not has_changed
        self.caller.send([plan.PROGRESS, outcome, plan.FINISHED, reusable])

    def _give_up(self, reason: str, verb: str = plan.BROKEN) -> NoReturn:
        """End at once, so that no `except` in a test can carry on."""
        with suppress(EOFError):
            self.caller.send([verb, reason])
        _exit(0)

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
            seed_generators(_SEED)
            self.replay = Replay(self.peer, self.plan)
            self.peer.before_call = self.replay.before_call
            self.functions = FunctionRunner(self.namespace, self.replay)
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
            self.peer.common.update((name, self.namespace[name]) for name in self.common)
            for step in leading:
                where = f"Line {step.line} of the tests fails before the submission is used"
                exec(step.code, self.namespace)
        except BaseException as error:
            self._give_up(f"{where}: {type(error).__name__}: {error}", plan.MISTAKE)
        self._claim_starred_names()

    def _claim_starred_names(self) -> None:
        """If a star import binds every name in a test, take the function from the submission."""
        modules = {name for name, _, _ in self.plan.modules}
        for group in sorted(self.plan.groups, key=len):
            names = group - modules
            if names <= self.starred.keys() - self.forced:
                candidates = sorted(name for name in names if callable(self.starred[name]))
                if len(candidates) > 1:
                    self._give_up(
                        f"A star import defines {' and '.join(candidates)}, so it is unclear which "
                        "the submission is to define. Give entry_point, or import by name.",
                        plan.MISTAKE,
                    )
                self.forced.update(candidates)

    def _load_program(self) -> Outcome:
        job = self.job
        limits = (job.memory_bytes, job.disk_bytes)
        try:
            self.peer.request("load_program", NO_TARGET, job.code, limits, job.imports)
        except BaseException as error:
            return self._failure(error)
        return Outcome()

    def _load(self) -> Outcome:
        job, own = self.job, self.namespace.keys() - self.forced
        imported = (self.starred.keys() - self.forced) | (own & {x[0] for x in self.plan.modules})
        wanted = tuple(name for name in self.plan.wanted if name not in imported)
        setup = marshal.dumps(self.plan.setup) if self.plan.setup else None
        limits = (job.memory_bytes, job.disk_bytes)
        try:
            arguments = (setup, tuple(self.common), wanted, self.plan.reads_logs)
            loaded = self.peer.request("load", NO_TARGET, job.code, limits, job.imports, *arguments)
            found = dict(loaded)
            if self.peer.violation:
                return Outcome(self.peer.violation)
            if not found:  # Fail every test, even one that never calls the submission.
                return Outcome(f"does not define {' or '.join(wanted)}")
            for name in wanted:
                undefined = _Undefined(name, self.peer)
                self.fetched[name] = self.peer.adopt(name, found.get(name, undefined))
            self.namespace.update(x for x in self.fetched.items() if x[0] not in own)
            if "patch" in self.plan.words:
                self.namespace["__getattr__"] = self._look_up
            self.replay.start()
        except BaseException as error:
            return self._failure(error)
        return Outcome()

    def _look_up(self, name: str) -> Any:
        """Lets a test patch any of the submission's globals as if it were one of its own."""
        if not name.startswith("__") and not hasattr(builtins, name):
            for _, value in self.peer.request("look_up", NO_TARGET, name):
                return self.peer.adopt(name, value)
        raise AttributeError(name)

    def _attempt(self, step: Step) -> Outcome:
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
                return Outcome(skipped=True)
            outcome = self._failure(error, step.kind)
            if isinstance(peer, ExplainingPeer):
                text = peer.explain(error, self.job.explained_tests or "")
                outcome = outcome._replace(explanation=text)
            return outcome
        # A test can hand text to the caller by assigning it to this name.
        return Outcome(peer.violation, str(namespace.pop("__detail__", "")))

    def _run_program(self, given: str, expected: str, strip: bool) -> Outcome:
        printed = self.peer.request("run_program", NO_TARGET, given)
        if self.peer.violation:
            return Outcome(self.peer.violation)
        if is_same_output(printed, expected, strip):
            return Outcome()
        outcome = Outcome("printed a wrong result", f"got {printed[:_DETAIL_SIZE]!r}")
        if isinstance(self.peer, ExplainingPeer):
            text = explanation(f"the input {shown(given)}", shown(expected), shown(printed))
            outcome = outcome._replace(explanation=text)
        return outcome

    def _failure(self, error: BaseException, kind: str = plan.STATEMENT) -> Outcome:
        """Say how a step failed. The text of the test's own errors may hold an expected value."""
        peer = self.peer
        if peer.violation:
            return Outcome(peer.violation)
        for raised, line in peer.raised:
            if id(raised) in (id(error), id(error.__cause__)):
                return self._raised(raised, line)
        if type(error).__name__ == "Failed" or "not raised" in _text(str, error)[-60:]:
            return Outcome("did not raise or warn as it should")
        if not isinstance(error, AssertionError):
            return Outcome(f"gave a result that the test could not use ({self._kind(error)})")
        # `matches` may make calls of its own, on the result.
        if peer.calls and (kind == plan.MATCH or (kind, peer.calls) == (plan.COMPARISON, 1)):
            return Outcome("gave a wrong result", f"got {_text(reprlib.repr, peer.first_result)}")
        return Outcome("gave a wrong result")

    def _raised(self, error: BaseException, line: int | None) -> Outcome:
        if isinstance(error, MemoryError):
            return Outcome("ran out of memory")
        where = f" on line {line}" if line and 0 < line <= self.job.code.count("\n") + 1 else ""
        reason = f"raised {self._kind(error)}{where}"
        return Outcome(reason, _text(str, error), import_failed=isinstance(error, ImportError))

    def _kind(self, error: BaseException) -> str:
        """The error's class name. One made at run time is skipped, as it could leak an input."""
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
