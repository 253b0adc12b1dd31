"""Finds the tests in a module: its asserting statements, its `check` and its test functions."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from lure_hf.analysis.nodes import FUNCTIONS, last_name
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.suite.names import names_in, run_at_once, statements

SOLUTION = "solution"

_RUNNERS = frozenset({"main", "TextTestRunner", "TestLoader", "TestSuite", "makeSuite", "testmod"})
_GIVEN_FIXTURES = {"capfd", "caplog", "capsys", "monkeypatch", "request", "tmp_path", "tmpdir"}

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Check(NamedTuple):
    """HumanEval's `check(candidate)`, and the statement that calls it with `argument`, if any."""

    function: ast.FunctionDef
    call: ast.stmt | None
    argument: ast.expr | None

    @property
    def parameter(self) -> str:
        return self.function.args.args[0].arg


def without_main_guard(body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements, with those under `if __name__ == "__main__"` brought to the top level."""
    flat = []
    for statement in body:
        if isinstance(statement, ast.If) and "__name__" in names_in(ast.walk(statement.test)):
            flat += statement.body
        else:
            flat.append(statement)
    return flat


def take_solution_imports(body: list[ast.stmt]) -> set[str]:
    """Rewrite `from solution import f` to use the submission's `f`. Returns the names it needs."""
    taken: set[str] = set()
    for holder in (ast.Module(body, []), *statements(body)):
        inside = getattr(holder, "body", [])
        for position, statement in enumerate(inside):
            if isinstance(statement, ast.ImportFrom) and statement.module == SOLUTION:
                aliases = [alias for alias in statement.names if alias.name != "*"]
            elif isinstance(statement, ast.Import) and statement.names[0].name == SOLUTION:
                aliases = statement.names[:1]
            else:
                continue
            taken.update(alias.name for alias in aliases)
            renamed = [alias for alias in aliases if alias.asname not in (None, alias.name)]
            left = "".join(f"{alias.asname}," for alias in renamed)
            right = "".join(f"{alias.name}," for alias in renamed)
            replacement = ast.parse(f"{left} = {right}" if renamed else "pass")
            inside[position] = ast.increment_lineno(replacement, statement.lineno - 1).body[0]
    return taken


def find_check(body: list[ast.stmt]) -> Check | None:
    """Find `check(candidate)`. A `check` that the tests call more than once is only a helper."""
    defined = [x for x in body if isinstance(x, ast.FunctionDef) and x.name == "check"]
    if not defined or len(defined[-1].args.args) != 1:
        return None
    users = [x for x in body if x not in defined and "check" in names_in(ast.walk(x))]
    if not users:
        return Check(defined[-1], None, None)
    call = users[0]
    if isinstance(call, FUNCTIONS) and call.name.startswith("test") and len(call.body) == 1:
        call = call.body[0]
    match call:
        case ast.Expr(ast.Call(ast.Name("check"), [argument], [])) if len(users) == 1:
            return Check(defined[-1], users[0], argument)
    return None


def find_test_functions(body: list[ast.stmt]) -> dict[tuple[str, ...], Function]:
    """Each `test*` function and method by its path, in the order in which its runner takes them."""
    found: dict[tuple[str, ...], Function] = {}
    methods: dict[str, dict[str, Function]] = {}
    cases = set()
    for statement in body:
        if isinstance(statement, FUNCTIONS) and _is_test(statement):
            found[(statement.name,)] = statement
        elif isinstance(statement, ast.ClassDef):
            bases = [last_name(base) for base in statement.bases]
            own = methods[statement.name] = {
                name: method
                for base in bases[::-1]
                for name, method in methods.get(base, {}).items()
            } | {x.name: x for x in statement.body if isinstance(x, FUNCTIONS) and _is_test(x)}
            found = {path: x for path, x in found.items() if path[0] != statement.name}
            if any(base.endswith("TestCase") or base in cases for base in bases):
                cases.add(statement.name)
                found |= {(statement.name, name): own[name] for name in sorted(own)}
            elif statement.name.startswith("Test"):
                found |= {(statement.name, name): method for name, method in own.items()}
    # A `test_` function that the tests call with arguments, or for its value, is only a helper.
    helpers = {path[0] for path, x in found.items() if len(path) == 1 and _may_be_helper(x)}
    if helpers:
        helpers &= names_in(ast.walk(ast.Module(body, [])))
        found = {path: function for path, function in found.items() if path[0] not in helpers}
    return found


def check_fixtures(body: list[ast.stmt], tests: dict[tuple[str, ...], Function]) -> None:
    """Refuse a test that asks for a fixture that nothing gives."""
    if not tests:
        return
    functions = (x for x in statements(body) if isinstance(x, FUNCTIONS))
    known = _GIVEN_FIXTURES | {"candidate"} | {x.name for x in functions if _is_fixture(x)}
    decorated = {x.name for x in body if isinstance(x, ast.ClassDef) and x.decorator_list}
    for path, function in tests.items():
        if function.decorator_list or path[0] in decorated:
            continue  # A decorator may fill in any parameter.
        parameters = function.args.args
        for parameter in parameters[len(path) - 1 : len(parameters) - len(function.args.defaults)]:
            if parameter.arg not in known:
                raise TestsError(
                    f"{function.name} asks for the fixture {parameter.arg!r}. Define it in the "
                    f"tests, or use one of: {', '.join(sorted(_GIVEN_FIXTURES))}."
                )


def without_runners(body: list[ast.stmt], tests: set[str]) -> Iterator[ast.stmt]:
    """Leave out what only starts the test functions, such as `unittest.main()`."""
    starters = set(tests)
    for statement in body:
        if not tests or isinstance(statement, ast.Import | ast.ImportFrom | ast.ClassDef):
            yield statement
            continue
        nodes = list(ast.walk(statement))
        called = (x.func for x in nodes if isinstance(x, ast.Call))
        runs_tests = not starters.isdisjoint(names_in(nodes)) or any(
            isinstance(x, ast.Attribute) and x.attr in _RUNNERS and _is_framework(x.value)
            for x in called
        )
        if isinstance(statement, FUNCTIONS):
            starters.update([statement.name] if runs_tests else [])
            yield statement
        elif runs_tests:
            starters |= names_in(nodes, ast.Store)
        else:
            yield statement


def asserting_helpers(body: list[ast.stmt]) -> set[str]:
    """The functions that assert, themselves or through one another."""
    functions = {x.name: x for x in statements(body) if isinstance(x, FUNCTIONS)}
    asserting: set[str] = set()
    while more := {
        name
        for name, function in functions.items()
        if name not in asserting and any(asserts(x, asserting) for x in function.body)
    }:
        asserting |= more
    return asserting


def asserts(statement: ast.stmt, helpers: set[str]) -> bool:
    """Whether running this statement checks something."""
    for node in run_at_once(statement):
        if isinstance(node, ast.Assert | ast.Raise):
            return True
        if isinstance(node, ast.Call):
            name = last_name(node.func)
            if name.startswith("assert") or name in ("raises", "warns", "fail"):
                return True
            if name in helpers and not isinstance(statement, ast.Assign):
                return True
    return False


def _is_framework(node: ast.expr) -> bool:
    return last_name(node) in ("unittest", "pytest", "doctest")


def _is_fixture(function: Function) -> bool:
    marks = (getattr(mark, "func", mark) for mark in function.decorator_list)
    return any(last_name(mark) == "fixture" for mark in marks)


def _is_test(function: Function) -> bool:
    return function.name.startswith("test") and not _is_fixture(function)


def _may_be_helper(function: Function) -> bool:
    nodes = (node for statement in function.body for node in run_at_once(statement))
    gives = (x for x in nodes if isinstance(x, ast.Return | ast.Yield | ast.YieldFrom) and x.value)
    return bool(function.args.args) or any(gives)
