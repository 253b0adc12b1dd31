"""Runs one test function or method as pytest or unittest would, without their start-up cost."""

import inspect
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any, NamedTuple

from lure_hf.sandbox.guest.replay import Replay
from lure_hf.sandbox.wire.objects import loaded_class


class SkippedError(Exception):
    pass


def is_skip(error: BaseException) -> bool:
    skips = (loaded_class("unittest", "SkipTest"), loaded_class("_pytest.outcomes", "Skipped"))
    return isinstance(error, (SkippedError, *filter(None, skips)))


class FunctionRunner:
    """Keeps what outlasts one test: the set-up of the module and of the current class."""

    def __init__(self, namespace: dict[str, Any], replay: Replay) -> None:
        self.namespace, self.replay = namespace, replay
        self._module_is_set_up = False
        self._class: Any = None
        self._lasting: dict[Any, Any] = {}
        self._lasting_cleanups = ExitStack()

    def run(self, path: tuple[str, ...]) -> None:
        """Return if the test passes, and raise what ended it if not."""
        if not self._module_is_set_up:
            _call_first(SimpleNamespace(**self.namespace), "setUpModule", "setup_module")
            self._module_is_set_up = True
        found = self.namespace[path[0]]
        self._enter_class(found if len(path) > 1 else None)
        if hasattr(found, "addCleanup"):
            _run_unittest(found(path[1]))
            return
        function = getattr(found, path[1]) if len(path) > 1 else found
        holders = [function, *([found] if len(path) > 1 else [])]
        marks = [mark for holder in holders for mark in getattr(holder, "pytestmark", ())]
        for parameters in _cases(marks):
            owner = found() if len(path) > 1 else SimpleNamespace(**self.namespace)
            self._run_case(owner, getattr(owner, path[-1]), parameters)

    def _enter_class(self, entered: Any) -> None:
        if entered is self._class:
            return
        left, self._class = self._class, None
        _call_first(left, "tearDownClass", "teardown_class")
        _call_first(left, "doClassCleanups")
        if not getattr(entered, "__unittest_skip__", False):
            _call_first(entered, "setUpClass", "setup_class")
            self._class = entered

    def _run_case(self, owner: Any, test: Callable[..., Any], parameters: dict[str, Any]) -> None:
        members = {**self.namespace, **{name: getattr(owner, name) for name in dir(owner)}}
        fixtures = {name: x for name, x in members.items() if _fixture_options(x) is not None}
        varied = {name: _fixture_options(x).params for name, x in fixtures.items()}
        varied = {name: values for name, values in varied.items() if values}
        for chosen in product(*varied.values()):
            with ExitStack() as cleanups:
                case = _Case(self, fixtures, dict(zip(varied, chosen, strict=True)), cleanups)
                case.values.update(parameters)
                for name, fixture in fixtures.items():
                    if _fixture_options(fixture).autouse:
                        case.value(name)
                _call_first(owner, "setup_method", "setup_function", argument=test)
                cleanups.callback(
                    _call_first, owner, "teardown_method", "teardown_function", argument=test
                )
                result = case.call(test)
                if inspect.iscoroutine(result):
                    import asyncio

                    asyncio.run(result)
                elif inspect.isgenerator(result):
                    list(result)


class _Case:
    """The fixtures of one call of a test."""

    def __init__(
        self,
        runner: FunctionRunner,
        fixtures: dict[str, Any],
        chosen: dict[str, Any],
        cleanups: ExitStack,
    ) -> None:
        self.runner, self.fixtures, self.chosen, self.cleanups = runner, fixtures, chosen, cleanups
        self.values: dict[str, Any] = {}

    def call(self, function: Callable[..., Any], fixture: str = "") -> Any:
        parameters = inspect.signature(function).parameters.values()
        needed = [
            x for x in parameters if x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD
        ]
        # Each `@patch` without a value of its own fills in one of the first parameters.
        patches = getattr(function, "patchings", ())
        mocks = sum(x.new is sys.modules["unittest.mock"].DEFAULT for x in patches)
        self.values["request"] = SimpleNamespace(
            param=self.chosen.get(fixture), addfinalizer=self.cleanups.callback
        )
        return function(**{x.name: self.value(x.name) for x in needed[mocks:]})

    def value(self, name: str) -> Any:
        if name not in self.values:
            self.values[name] = self._defined(name) if name in self.fixtures else self._given(name)
        return self.values[name]

    def _defined(self, name: str) -> Any:
        fixture, lasting = self.fixtures[name], self.runner._lasting
        lasts = _fixture_options(fixture).scope != "function" and name not in self.chosen
        if lasts and name in lasting:
            return lasting[name]
        unwrap = getattr(fixture, "_get_wrapped_function", None)
        value = self.call(unwrap() if unwrap else fixture.__wrapped__, name)
        if inspect.isgenerator(value):
            (self.runner._lasting_cleanups if lasts else self.cleanups).callback(next, value, None)
            value = next(value)
        if lasts:
            lasting[name] = value
        return value

    def _given(self, name: str) -> Any:
        if name in ("tmp_path", "tmpdir"):
            import tempfile

            folder = tempfile.mkdtemp()
            return Path(folder) if name == "tmp_path" else resolve_name("py:path.local")(folder)
        if name in ("capsys", "capfd"):
            out = self.cleanups.enter_context(redirect_stdout(io.StringIO()))
            err = self.cleanups.enter_context(redirect_stderr(io.StringIO()))
            return SimpleNamespace(readouterr=lambda: _Captured(_drain(out), _drain(err)))
        if name == "caplog":
            return self._caplog()
        if name == "monkeypatch":
            return self._monkeypatch()
        return self.runner.namespace[name]

    def _caplog(self) -> Any:
        """pytest's own fixture, on a stand-in for the test item whose handler it reads."""
        plugin = resolve_name("_pytest.logging")
        handler = plugin.LogCaptureHandler()
        handler.setFormatter(plugin.logging.Formatter(plugin.DEFAULT_LOG_FORMAT))
        self.cleanups.enter_context(plugin.catching_logs(handler))
        item = SimpleNamespace(stash={plugin.caplog_handler_key: handler})
        fixture = plugin.LogCaptureFixture(item, _ispytest=True)
        self.cleanups.callback(fixture._finalize)
        return fixture

    def _monkeypatch(self) -> Any:
        patcher = self.cleanups.enter_context(resolve_name("pytest:MonkeyPatch").context())
        set_here, replay = patcher.setattr, self.runner.replay

        def set_on_both_sides(target: Any, *arguments: Any, **keywords: Any) -> None:
            set_here(target, *arguments, **keywords)
            owner, _, name = target.rpartition(".") if type(target) is str else ("", "", "")
            target, name = (resolve_name(owner), name) if owner else (target, arguments[0])
            replay.patch(target, name, getattr(target, name))
            self.cleanups.callback(replay.unpatch, target, name)

        patcher.setattr = set_on_both_sides
        return patcher


class _Captured(NamedTuple):
    out: str
    err: str


def _drain(stream: io.StringIO) -> str:
    text = stream.getvalue()
    stream.seek(0)
    stream.truncate()
    return text


def _fixture_options(value: Any) -> Any:
    for name in ("_fixture_function_marker", "_pytestfixturefunction"):  # The second until 8.4.
        if options := inspect.getattr_static(value, name, None):
            return options
    return None


def _call_first(owner: Any, *names: str, argument: Any = None) -> None:
    for name in names:
        if hook := getattr(owner, name, None):
            hook(*[argument or owner][: len(inspect.signature(hook).parameters)])
            return


def _is_skipped(marks: Any) -> bool:
    for mark in marks:
        condition = mark.args[0] if mark.args else mark.kwargs.get("condition", True)
        if mark.name == "skip" or (mark.name in ("skipif", "xfail") and condition):
            return True
    return False


def _cases(marks: list[Any]) -> Iterator[dict[str, Any]]:
    """The arguments for each combination that the `parametrize` marks ask for."""
    choices = [list(_rows(*x.args, **x.kwargs)) for x in marks if x.name == "parametrize"]
    if _is_skipped(marks) or not all(choices):
        raise SkippedError
    for rows in product(*choices):
        yield {name: value for row in rows for name, value in row.items()}


def _rows(argnames: Any, argvalues: Any, *_: Any, **__: Any) -> Iterator[dict[str, Any]]:
    in_text = isinstance(argnames, str)
    names = argnames.replace(",", " ").split() if in_text else argnames
    for row in argvalues:
        if type(row).__name__ != "ParameterSet":
            yield dict(zip(names, [row] if in_text and len(names) == 1 else row, strict=True))
        elif not _is_skipped(row.marks):
            yield dict(zip(names, row.values, strict=True))


def _run_unittest(case: Any) -> None:
    import unittest

    errors: list[BaseException] = []

    class Result(unittest.TestResult):
        def addError(self, test: Any, err: Any) -> None:
            errors.append(err[1])

        addFailure = addError

        def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
            errors.extend(err[1:2] if err else ())

        def addSkip(self, test: Any, reason: str) -> None:
            errors.append(SkippedError())

        def addUnexpectedSuccess(self, test: Any) -> None:
            errors.append(AssertionError())

    case.run(Result())
    if errors:
        raise min(errors, key=is_skip)
