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


def is_skip(error: BaseException) -> bool:
    return type(error).__name__ in ("SkipTest", "Skipped")  # unittest's and pytest's.


class FunctionRunner:
    """Keeps the set-up of the module and of the current class, and the running test's fixtures."""

    def __init__(self, namespace: dict[str, Any], replay: Replay) -> None:
        self.namespace, self.replay = namespace, replay
        self._module_is_set_up = False
        self._class: Any = None
        self._lasting: dict[str, Any] = {}  # The values of fixtures that outlast one test.
        self._lasting_cleanups = ExitStack()

    def run(self, path: tuple[str, ...]) -> None:
        """Return if the test passes, and raise what ended it if not."""
        module, found = SimpleNamespace(**self.namespace), self.namespace[path[0]]
        if not self._module_is_set_up:
            _call_first(module, "setUpModule", "setup_module")
            self._module_is_set_up = True
        kind = found if len(path) > 1 else None
        self._enter_class(kind)
        if hasattr(kind, "addCleanup"):
            _run_unittest(found(path[1]))
            return
        holders = getattr(kind or module, path[-1]), kind
        for parameters in _cases([x for each in holders for x in getattr(each, "pytestmark", ())]):
            owner = kind() if kind else SimpleNamespace(**self.namespace)
            members = {**self.namespace, **{name: getattr(owner, name) for name in dir(owner)}}
            self._fixtures = {name: x for name, x in members.items() if _options(x)}
            varied = {name: _options(x).params for name, x in self._fixtures.items()}
            varied = {name: values for name, values in varied.items() if values}
            for chosen in product(*varied.values()):
                self._chosen, self._values = dict(zip(varied, chosen, strict=True)), {**parameters}
                with ExitStack() as self._cleanups:
                    self._run_case(owner, getattr(owner, path[-1]))

    def _enter_class(self, entered: Any) -> None:
        if entered is self._class:
            return
        left, self._class = self._class, None
        _call_first(left, "tearDownClass", "teardown_class")
        _call_first(left, "doClassCleanups")
        if not getattr(entered, "__unittest_skip__", False):
            _call_first(entered, "setUpClass", "setup_class")
            self._class = entered

    def _run_case(self, owner: Any, test: Callable[..., Any]) -> None:
        for name, fixture in self._fixtures.items():
            if _options(fixture).autouse:
                self._value(name)
        _call_first(owner, "setup_method", "setup_function", test=test)
        hooks = ("teardown_method", "teardown_function")
        self._cleanups.callback(_call_first, owner, *hooks, test=test)
        result = self._call(test)
        if inspect.iscoroutine(result):
            resolve_name("asyncio:run")(result)
        elif inspect.isgenerator(result):
            list(result)

    def _call(self, function: Callable[..., Any], fixture: str = "") -> Any:
        given = inspect.signature(function).parameters.values()
        needed = [x for x in given if x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD]
        # Each `@patch` without a value of its own fills in one of the first parameters.
        patches = getattr(function, "patchings", ())
        mocks = sum(x.new is sys.modules["unittest.mock"].DEFAULT for x in patches)
        return function(**{x.name: self._value(x.name, fixture) for x in needed[mocks:]})

    def _value(self, name: str, asker: str = "") -> Any:
        if name == "request":
            finalise = self._cleanups.callback
            return SimpleNamespace(param=self._chosen.get(asker), addfinalizer=finalise)
        if name not in self._values:
            self._values[name] = (self._defined if name in self._fixtures else self._given)(name)
        return self._values[name]

    def _defined(self, name: str) -> Any:
        fixture = self._fixtures[name]
        lasts = _options(fixture).scope != "function" and name not in self._chosen
        if lasts and name in self._lasting:
            return self._lasting[name]
        unwrap = getattr(fixture, "_get_wrapped_function", None)
        value = self._call(unwrap() if unwrap else fixture.__wrapped__, name)
        if inspect.isgenerator(value):
            (self._lasting_cleanups if lasts else self._cleanups).callback(next, value, None)
            value = next(value)
        if lasts:
            self._lasting[name] = value
        return value

    def _given(self, name: str) -> Any:
        if name in ("tmp_path", "tmpdir"):
            folder = resolve_name("tempfile:mkdtemp")()
            return Path(folder) if name == "tmp_path" else resolve_name("py:path.local")(folder)
        if name in ("capsys", "capfd"):
            out = self._cleanups.enter_context(redirect_stdout(io.StringIO()))
            err = self._cleanups.enter_context(redirect_stderr(io.StringIO()))
            return SimpleNamespace(readouterr=lambda: _Captured(_drain(out), _drain(err)))
        if name == "caplog":
            return self._caplog()
        return self._monkeypatch() if name == "monkeypatch" else self.namespace[name]

    def _caplog(self) -> Any:
        """pytest's own fixture, on a stand-in for the test item whose handler it reads."""
        plugin = resolve_name("_pytest.logging")
        handler = plugin.LogCaptureHandler()
        handler.setFormatter(plugin.logging.Formatter(plugin.DEFAULT_LOG_FORMAT))
        self._cleanups.enter_context(plugin.catching_logs(handler))
        item = SimpleNamespace(stash={plugin.caplog_handler_key: handler})
        fixture = plugin.LogCaptureFixture(item, _ispytest=True)
        self._cleanups.callback(fixture._finalize)
        return fixture

    def _monkeypatch(self) -> Any:
        patcher = self._cleanups.enter_context(resolve_name("pytest:MonkeyPatch").context())
        set_here = patcher.setattr

        def set_on_both_sides(target: Any, *arguments: Any, **keywords: Any) -> None:
            set_here(target, *arguments, **keywords)
            owner, _, name = target.rpartition(".") if type(target) is str else ("", "", "")
            target, name = (resolve_name(owner), name) if owner else (target, arguments[0])
            self.replay.send("patch", target, name, getattr(target, name))
            self._cleanups.callback(self.replay.send, "unpatch", target, name)

        patcher.setattr = set_on_both_sides
        return patcher


class _Captured(NamedTuple):
    out: str
    err: str


def _drain(stream: io.StringIO) -> str:
    text = stream.getvalue()
    stream.truncate(stream.seek(0))
    return text


def _options(value: Any) -> Any:
    """What `@pytest.fixture` was given, or None if the value is no fixture."""
    names = ("_fixture_function_marker", "_pytestfixturefunction")  # The second until pytest 8.4.
    return next(filter(None, (inspect.getattr_static(value, x, None) for x in names)), None)


def _call_first(owner: Any, *names: str, test: Any = None) -> None:
    for name in names:
        if hook := getattr(owner, name, None):
            hook(*[test or owner][: len(inspect.signature(hook).parameters)])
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
        resolve_name("pytest:skip")()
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
    result = case.defaultTestResult()
    # One list gets the errors and failures in order, as exceptions and not as text.
    result.failures, result._exc_info_to_string = result.errors, lambda error, _: error[1]
    case.run(result)
    if result.errors or result.unexpectedSuccesses:
        raise result.errors[0][1] if result.errors else AssertionError()
    if result.skipped:
        case.skipTest("")
