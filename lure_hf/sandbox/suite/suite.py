"""Tests that are ready to run."""

import marshal
from dataclasses import dataclass, field

from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.plan import PROGRAM, Plan, Step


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
        kinds: The kind of each step of the `plan`, which is marshalled for the judge.
        leaves_no_trace: Whether the judge's process can be used again afterwards.
        tested_names: What the submission is to define.
        entry_names: Those of them that the entry point names.
        modules: The dotted paths that the tests and the set-up code import or patch.
        setup_modules: Those of the set-up code alone, which the submission's process needs too.
        text: The tests as one module, to which line numbers refer.
    """

    tests: tuple[Test, ...]
    kinds: tuple[str, ...] = field(repr=False)
    plan: bytes = field(repr=False)
    leaves_no_trace: bool = True
    tested_names: frozenset[str] = frozenset()
    entry_names: frozenset[str] = frozenset()
    modules: frozenset[str] = frozenset()
    setup_modules: frozenset[str] = frozenset()
    text: str = field(default="", repr=False)

    @property
    def is_for_program(self) -> bool:
        return self.kinds[0] == PROGRAM


def program_suite(inputs: tuple[str, ...], outputs: tuple[str, ...], strip: bool) -> Suite:
    """One test for each standard input, with the output that the program is to print.

    `strip` asks for LibReuseBench's rule: leading space is ignored, and numbers are only text.
    """
    if len(inputs) != len(outputs) or not inputs:
        raise TestsError(
            f"The tests have {len(inputs)} inputs and {len(outputs)} outputs. Give one output for "
            "each input, and at least one of each."
        )
    cases = list(enumerate(zip(inputs, outputs, strict=True), 1))
    tests = tuple(Test(f"test {at}", at, f"input {x!r} prints {y!r}") for at, (x, y) in cases)
    steps = tuple(tuple(Step(PROGRAM, (*case, strip), (), at)) for at, case in cases)
    return Suite(tests, (PROGRAM,) * len(steps), marshal.dumps(tuple(Plan(steps))))
