"""Turns tests, an entry point and set-up code into a suite, or says what is wrong with them."""

import ast
import marshal
import re
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import Any

from lure_hf.sandbox import plan
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.plan import Plan, Step
from lure_hf.sandbox.suite import layout, names
from lure_hf.sandbox.suite.names import BUILT_INS, DEFINITIONS, names_in, run_at_once

_FILE_NAME = "<tests>"
_TELLING_WORDS = re.compile(r"StopIteration|patch|seed|chdir|environ|pyplot|plt")


@dataclass(frozen=True)
class Test:
    """One test: its name in reports, its first line in the tests, and its text."""

    __test__ = False  # For pytest, which would collect it by its name.

    name: str
    line: int
    source: str


@dataclass(frozen=True)
class Suite:
    """Tests that are ready to run.

    Attributes:
        tested_names: What the submission is to define.
        entry_names: Those of them that the entry point names.
        modules: The top-level modules that the tests and the set-up code use.
        setup_modules: Those of the set-up code alone, which the submission's process needs too.
        kinds: The kind of each step of the `plan`, which is marshalled for the judge.
    """

    tests: tuple[Test, ...]
    tested_names: frozenset[str]
    entry_names: frozenset[str]
    modules: frozenset[str]
    setup_modules: frozenset[str]
    kinds: tuple[str, ...] = field(repr=False)
    plan: bytes = field(repr=False)


def read_suite(
    tests: str | Sequence[str], entry_point: str | None = None, setup: str | None = None
) -> Suite:
    """Read assert lines, a `check(candidate)` function, test functions or test classes."""
    return _read(tests if isinstance(tests, str) else tuple(tests), entry_point or "", setup or "")


@lru_cache(maxsize=1024)
def _read(tests: str | tuple[str, ...], entry_point: str, setup: str) -> Suite:
    _silence_compiler()
    try:
        return _Reader(_as_module(tests), entry_point.strip(), _as_module(setup)).suite()
    except SystemError as error:
        # Before 3.11.8 and 3.12.2, threads that build trees at once upset a shared counter.
        if "recursion depth mismatch" not in str(error):
            raise
        return _read(tests, entry_point, setup)
    except (RecursionError, MemoryError):
        raise TestsError("The tests are nested too deeply for Python to compile.") from None
    except SyntaxError as error:
        raise TestsError(f"The tests do not compile: {error.msg} (line {error.lineno}).") from None


def _silence_compiler() -> None:
    """Data sets are full of bad escapes and `is 1`. Unlike `catch_warnings`, this suits threads."""
    leading = takewhile(lambda rule: rule[0] == "ignore", warnings.filters)
    if not any(rule[3] == re.compile(_FILE_NAME) for rule in leading):
        warnings.filterwarnings("ignore", module=_FILE_NAME)


def _as_module(pieces: str | tuple[str, ...]) -> str:
    texts = []
    for piece in [pieces] if isinstance(pieces, str) else pieces:
        text = piece.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        # Only when it must be, as dedenting also empties blank lines inside strings.
        texts.append(textwrap.dedent(text) if text.lstrip("\n")[:1] in (" ", "\t") else text)
    return "\n".join(texts)


def _parse(text: str, what: str) -> ast.Module:
    try:
        return ast.parse(text, _FILE_NAME)
    except (SyntaxError, ValueError) as error:
        raise TestsError(f"{what} must be valid Python: {error}.") from None


def _compile(*body: ast.stmt) -> Any:
    return compile(ast.Module(list(body), []), _FILE_NAME, "exec", dont_inherit=True, optimize=0)


class _Reader:
    def __init__(self, text: str, entry_point: str, setup: str) -> None:
        self.lines = text.split("\n")
        self.setup = _parse(setup, "The set-up code").body
        self.body = layout.without_main_guard(_parse(text, "The tests").body)
        self.entry = _read_entry_point(entry_point)
        self.entry_names = names_in(ast.walk(self.entry)) if self.entry else set()

        free, bound = names.free_and_bound(text)
        setup_free, setup_bound = names.free_and_bound(setup) if self.setup else (set(), set())
        stubs = {x.name for x in self.setup if isinstance(x, DEFINITIONS) and names.is_stub(x)}
        self.preamble: list[ast.stmt] = []
        if self._setup_needs_submission(setup_free - BUILT_INS):
            self.preamble, self.setup = self.setup, []
        self.forced = self.entry_names | layout.take_solution_imports(self.body) | (stubs & free)
        self.wanted = ((free | setup_free) - setup_bound - bound - BUILT_INS) | self.forced
        self.everything = ast.Module([*self.setup, *self.preamble, *self.body], [])
        self.modules = names.unimported_modules(self.everything, self.wanted - self.forced)

        self.check = layout.find_check(self.body)
        self.functions = layout.find_test_functions(self.body)
        if self.check:
            call = self.check.call
            self.functions = {path: x for path, x in self.functions.items() if x is not call}
        self.steps: list[Step] = []
        self.tests: list[Test] = []
        self.leading: int | None = None

    def suite(self) -> Suite:
        layout.check_fixtures(self.body, self.functions)
        self._settle_tested_names()
        self._add_statements()
        for path, function in self.functions.items():
            self._reach_submission()
            self.steps.append(Step(plan.FUNCTION, None, path, function.lineno))
            self._add_test(function, ".".join(path))
        if not self.tests:
            raise TestsError(
                "The tests hold no test. Give assert lines, a check(candidate) function, test_* "
                "functions or a unittest class, and let them use the submission."
            )
        body = self.everything.body
        modules = names.imported_modules(names.statements(body))
        modules |= {module.partition(".")[0] for module, _ in self.modules.values()}
        needed = [
            (_compile(statement), statement.lineno)
            for statement in names.statements(body, into_try=False)
            if isinstance(statement, ast.Import | ast.ImportFrom)
        ]
        setup = _compile(*self.setup) if self.setup else None
        # Words inside string literals, and the submission's own names, do nothing to the judge.
        codes = filter(None, [setup, *(step.code for step in self.steps)])
        identifiers = " ".join(names.identifiers(codes) - self._tested_names())
        compiled = Plan(
            steps=tuple(map(tuple, self.steps)),
            leading=self.leading or 0,
            wanted=tuple(sorted(self.wanted)),
            forced=tuple(self.forced),
            modules=self.modules,
            imports=tuple(needed),
            words=frozenset(_TELLING_WORDS.findall(identifiers)),
            setup=setup,
            leaves_no_trace=names.leaves_no_trace(identifiers, body, modules),
        )
        return Suite(
            tuple(self.tests),
            frozenset(self._tested_names()),
            frozenset(self.entry_names),
            frozenset(modules),
            frozenset(names.imported_modules(names.statements(self.setup))),
            tuple(step.kind for step in self.steps),
            marshal.dumps(tuple(compiled)),
        )

    def _setup_needs_submission(self, lacking: set[str]) -> bool:
        """MBPP's set-up code builds the tests' inputs from the submission's classes."""
        return any(not lacking.isdisjoint(names_in(run_at_once(x))) for x in self.setup)

    def _tested_names(self) -> set[str]:
        tested = self.wanted - set(self.modules)
        if layout.SOLUTION in tested:
            tested |= {
                node.attr
                for node in ast.walk(self.everything)
                if isinstance(node, ast.Attribute) and names_in([node.value]) == {layout.SOLUTION}
            }
        return tested

    def _settle_tested_names(self) -> None:
        if self.check and self.check.argument is None and self.entry is None:
            raise TestsError(
                "The tests define check(candidate) and never call it. Give entry_point, the name "
                "of the function to check."
            )
        if self.entry and "candidate" in self.wanted - self.entry_names:
            self.wanted.discard("candidate")
            alias = ast.Assign([ast.Name("candidate", ast.Store())], self.entry, lineno=1)
            self.preamble.append(ast.fix_missing_locations(alias))
        own = {x.name for x in self.body if isinstance(x, DEFINITIONS)} & self.entry_names
        if own and not self.check:
            raise TestsError(
                f"The tests define the entry point {min(own)!r} themselves, so they would never "
                "run the submission's. Take that definition out."
            )
        self.forced -= own
        if self.wanted - set(self.modules):
            return
        # A task may ask for a function that is named like a built-in, as MBPP's `sum` is.
        checks = [x.test for x in self.body if isinstance(x, ast.Assert)]
        called = {_called_name(getattr(test, "left", test)) for test in checks}
        if len(called) == 1 and called <= BUILT_INS:
            self.wanted |= called
            self.forced |= called
        elif self.functions or any(layout.asserts(x, set()) for x in names.statements(self.body)):
            raise TestsError(
                "The tests use no name that the submission must define, so any code would pass. "
                "Give entry_point, the name of the function to test."
            )

    def _add_statements(self) -> None:
        check = self.check
        self.helpers = layout.asserting_helpers(self.everything.body)
        defined = (x for x in names.statements(self.everything.body) if isinstance(x, DEFINITIONS))
        self.may_use_submission = (self.wanted - set(self.modules)) | {x.name for x in defined}
        starters = {path[0] for path in self.functions}
        if check and isinstance(check.call, ast.FunctionDef):
            starters.add(check.call.name)
        for statement in [*self.preamble, *layout.without_runners(self.body, starters)]:
            if check and statement is check.call:
                self._add_check(check)
            elif not check or statement is not check.function:
                self._add_statement(statement)
        if check and check.call is None:
            self._add_check(check)

    def _add_check(self, check: layout.Check) -> None:
        self._reach_submission()
        argument = check.argument or self.entry
        assert argument is not None
        code = compile(ast.Expression(argument), _FILE_NAME, "eval")
        function = check.function
        self.steps.append(Step(plan.CANDIDATE, code, (check.parameter,), function.lineno))
        body = function.body[:-1] if isinstance(function.body[-1], ast.Return) else function.body
        steps, tests = len(self.steps), len(self.tests)
        try:
            for statement in body:
                self._add_statement(statement, in_check=True)
        except SyntaxError:  # With `return` or `nonlocal`, it runs only as a whole.
            del self.steps[steps:], self.tests[tests:]
            call = ast.parse(f"check({check.parameter})").body
            self.steps.append(Step(plan.STATEMENT, _compile(function, *call), (), 1, True))
            self._add_test(function, "check")

    def _add_statement(self, statement: ast.stmt, in_check: bool = False) -> None:
        is_assert = isinstance(statement, ast.Assert)
        nodes = list(run_at_once(getattr(statement, "test") if is_assert else statement))  # noqa: B009
        read = names_in(nodes)
        if not self.may_use_submission.isdisjoint(read):
            self._reach_submission()
        kind = plan.PREPARE
        # `assert True`, or an assert about the tests' own data, would be credit for nothing.
        if read and self.leading is not None and layout.asserts(statement, self.helpers):
            self._add_test(statement, f"test {len(self.tests) + 1}")
            match statement:
                case ast.Assert(ast.Compare(ops=[ast.Eq()])):
                    kind = plan.COMPARISON
                case ast.Assert(
                    ast.Call(ast.Name("matches"), [ast.Call(ast.Name(tested)), *_])
                ) if sum(getattr(x, "id", "") in self.wanted for x in nodes) == 1:
                    kind = plan.MATCH if tested in self.wanted else plan.STATEMENT
                case _:
                    kind = plan.STATEMENT
        binds = tuple(names_in(nodes, ast.Store)) if kind == plan.PREPARE else ()
        self.steps.append(Step(kind, _compile(statement), binds, statement.lineno, in_check))

    def _reach_submission(self) -> None:
        if self.leading is None:
            self.leading = len(self.steps)

    def _add_test(self, node: ast.stmt, name: str) -> None:
        first = min(x.lineno for x in [node, *getattr(node, "decorator_list", ())])
        source = "\n".join(self.lines[first - 1 : node.end_lineno])
        self.tests.append(Test(name, first, textwrap.dedent(source) if node.col_offset else source))


def _read_entry_point(text: str) -> ast.expr | None:
    if not text:
        return None
    match _parse(text, "entry_point").body:
        case [ast.Expr(ast.Name() | ast.Attribute() as expression)]:
            return expression
    raise TestsError(
        f"entry_point must be a name, such as 'add' or 'Solution().add', not {text!r}."
    )


def _called_name(node: ast.expr) -> str:
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
