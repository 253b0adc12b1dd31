"""The analysis against CPython itself."""

import ast
import warnings
from itertools import product

from lure_hf import analyse_code
from lure_hf.analysis import analyse, analyse_blocks
from tests.properties.programs import LIBRARIES, SafeWriter, Writer, libraries_called
from tests.properties.seeds import generators


def compiled_programs(count, writer=Writer):
    for rng in generators(count):
        code = writer(rng).program()
        try:
            with warnings.catch_warnings(action="ignore"):
                yield rng, code, compile(code, "program", "exec")
        except SyntaxError:
            continue


def credited(code):
    return analyse_code(code, known_libraries=LIBRARIES).external_used


def test_where_nothing_raises_exactly_the_libraries_that_some_run_calls_are_credited():
    called_count = uncalled_count = 0
    for _, code, compiled in compiled_programs(600, SafeWriter):
        every_run = product((False, True), repeat=code.count("coin()"))
        called = set().union(*(libraries_called(compiled, iter(x).__next__) for x in every_run))
        assert credited(code) == called, code
        called_count += len(called)
        uncalled_count += sum(name in code for name in set(LIBRARIES) - called)
    assert min(called_count, uncalled_count) > 200


def test_in_any_program_hardly_a_call_is_missed():
    """The walk does not follow a name round a loop or along with an exception."""
    called_count = missed_count = 0
    for rng, code, compiled in compiled_programs(1200):
        runs = (libraries_called(compiled, lambda rng=rng: rng.random() < 0.5) for _ in range(6))
        called = set().union(*runs)
        called_count += len(called)
        missed_count += len(called - credited(code))
    assert called_count > 50 and missed_count <= 0.03 * called_count


def test_skipping_lines_changes_nothing():
    def described(analysis):
        return [(x.node, x.path, x.role, x.meanings) for x in analysis.references]

    for _, code, _ in compiled_programs(1200):
        tree = ast.parse(code)
        assert described(analyse_blocks({0: tree}, {0: code}, bool)) == described(analyse(tree)), (
            code
        )
