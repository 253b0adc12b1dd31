"""Turns tests, an entry point and set-up code into a suite, or says what is wrong with them."""

import ast
import marshal
import re
import textwrap
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from lure_hf.analysis.nodes import DEFINITIONS
from lure_hf.sandbox import plan
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.plan import Plan, Step
from lure_hf.sandbox.suite import layout, names
from lure_hf.sandbox.suite.emptiness import guard_comparisons
from lure_hf.sandbox.suite.names import BUILT_INS, names_in, run_at_once
from lure_hf.sandbox.suite.refusals import check_separable
from lure_hf.sandbox.suite.suite import Suite, Test, program_suite
from lure_hf.sandbox.suite.text import as_module, compiled, parsed

# The parts of identifiers that change how the judge runs the tests.
_TELLING_WORDS = re.compile(
    r"StopIteration|patch|seed|chdir|environ|pyplot|plt|logging|Logs|caplog"
)
_PATCH_TARGET = re.compile(r"""\bpatch\(\s*['"]([\w.]+)""")


def read_suite(
    tests: str | Sequence[str] | Mapping[str, Any],
    entry_point: str | None = None,
    setup: str | None = None,
) -> Suite:
    """Read assert lines, a `check(candidate)` function, test functions or test classes.

    A mapping holds a program's "inputs", "outputs" and perhaps "strip".
    """
    if isinstance(tests, Mapping):
        if setup:
            raise TestsError("A program's tests take no set-up code. Leave setup out.")
        return _read_program(
            tuple(tests["inputs"]), tuple(tests["outputs"]), bool(tests.get("strip"))
        )
    return _read(tests if isinstance(tests, str) else tuple(tests), entry_point or "", setup or "")


_read_program = lru_cache(maxsize=64)(program_suite)  # Fewer, as their inputs can be megabytes.


@lru_cache(maxsize=1024)
def _read(tests: str | tuple[str, ...], entry_point: str, setup: str) -> Suite:
    try:
        return _Reader(as_module(tests), entry_point.strip(), as_module(setup)).suite()
    except (RecursionError, MemoryError):
        raise TestsError("The tests are nested too deeply for Python to compile.") from None
    except SyntaxError as error:
        raise TestsError(f"The tests do not compile: {error.msg} (line {error.lineno}).") from None


class _Reader:
    def __init__(self, text: str, entry_point: str, setup: str) -> None:
        self.text, self.lines = text, text.split("\n")
        trees = parsed(setup, "The set-up code"), parsed(text, "The tests")
        guard_comparisons(trees[1], text)
        self.setup, self.body = trees[0].body, layout.without_main_guard(trees[1].body)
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

        self.imports = names.imports_in(self.everything.body)
        self.imported = {x.name for x in self.imports}

        self.check = layout.find_check(self.body)
        self.functions = layout.find_test_functions(self.body)
        if self.check:
            call = self.check.call
            self.functions = {path: x for path, x in self.functions.items() if x is not call}
        self.steps: list[Step] = []
        self.tests: list[Test] = []
        self.groups: list[frozenset[str]] = []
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
        return self._compiled_suite()

    def _compiled_suite(self) -> Suite:
        body, tested = self.everything.body, self._tested_names()
        setup = compiled(*self.setup) if self.setup else None
        mentioned = names.identifiers(filter(None, [setup, *(step.code for step in self.steps)]))
        check_separable(self.everything, tested, mentioned)
        # Only identifiers say what the tests do. String literals and the tested names are left out.
        identifiers = " ".join(mentioned - tested)
        modules = {x.path for x in self.imports} | set(_PATCH_TARGET.findall(self.text))
        modules |= {f"{path}.{x}" for path, members in self.modules.values() for x in members}
        paths = {name: path for name, (path, _) in self.modules.items()}
        paths |= {x.name: x.stands_for for x in self.imports}
        imports = (
            x for x in names.statements(body, into_try=False) if isinstance(x, names.IMPORTS)
        )
        made = Plan(
            steps=tuple(map(tuple, self.steps)),
            leading=self.leading or 0,
            wanted=tuple(sorted(self.wanted)),
            forced=tuple(self.forced),
            modules=tuple((name, *found) for name, found in self.modules.items()),
            groups=(*self.groups, frozenset(self.wanted)) if "*" in self.imported else (),
            assigned=tuple(names.assigned_attributes(body, paths)),
            imports=tuple((compiled(statement), statement.lineno) for statement in imports),
            words=frozenset(_TELLING_WORDS.findall(identifiers)),
            setup=setup,
            leaves_no_trace=names.leaves_no_trace(identifiers, body, modules),
        )
        return Suite(
            tests=tuple(self.tests),
            kinds=tuple(step.kind for step in self.steps),
            plan=marshal.dumps(tuple(made)),
            leaves_no_trace=made.leaves_no_trace,
            tested_names=frozenset(tested),
            entry_names=frozenset(self.entry_names),
            modules=frozenset(modules),
            setup_modules=frozenset(x.path for x in names.imports_in(self.setup)),
            text=self.text,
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
        code = compile(ast.Expression(argument), plan.TESTS_FILE, "eval")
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
            self.steps.append(Step(plan.STATEMENT, compiled(function, *call), (), 1, True))
            self._add_test(function, "check")

    def _add_statement(self, statement: ast.stmt, in_check: bool = False) -> None:
        is_assert = isinstance(statement, ast.Assert)
        nodes = list(run_at_once(getattr(statement, "test") if is_assert else statement))  # noqa: B009
        read = names_in(nodes)
        if not self.may_use_submission.isdisjoint(read):
            self._reach_submission()
        kind = plan.PREPARE
        # Do not count `assert True`, or an assert about the tests' own data: any code passes them.
        if read and self.leading is not None and layout.asserts(statement, self.helpers):
            self._add_test(statement, f"test {len(self.tests) + 1}")
            if read - BUILT_INS <= self.wanted | self.imported:
                self.groups.append(frozenset(read & self.wanted))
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
        if names.is_star_import(statement):
            binds = ("*",)
        self.steps.append(Step(kind, compiled(statement), binds, statement.lineno, in_check))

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
    match parsed(text, "entry_point").body:
        case [ast.Expr(ast.Name() | ast.Attribute() as expression)]:
            return expression
    raise TestsError(
        f"entry_point must be a name, such as 'add' or 'Solution().add', not {text!r}."
    )


def _called_name(node: ast.expr) -> str:
    return getattr(node.func, "id", "") if isinstance(node, ast.Call) else ""
