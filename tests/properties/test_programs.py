"""The analysis against CPython itself."""

import ast
import warnings

from lure_hf import analyse_code
from lure_hf.analysis import Analysis, analyse
from lure_hf.parsing.source import Source
from lure_hf.parsing.syntax import ParseBudget
from tests.properties.programs import LIBRARIES, Writer, libraries_called
from tests.properties.seeds import generators


def compiled_programs(count):
    for rng in generators(count):
        code = Writer(rng).program()
        try:
            with warnings.catch_warnings(action="ignore"):
                yield rng, code, compile(code, "program", "exec")
        except SyntaxError:
            continue


def test_the_libraries_that_runs_call_are_credited_and_few_others():
    called_count = others = others_credited = 0
    for rng, code, compiled in compiled_programs(1200):
        called = set().union(*(libraries_called(compiled, rng) for _ in range(6)))
        block = analyse_code(code, known_libraries=LIBRARIES)
        assert called <= block.external_used, code
        called_count += len(called)
        others += len(block.external_imports - called)
        others_credited += len(block.external_used - called)
    assert called_count > 50
    # A run that raises early misses honest uses, so some credit for the others is right.
    assert others_credited < 0.5 * others


def test_skipping_lines_and_names_changes_nothing():
    def described(references):
        return sorted(
            (each.line, each.node.col_offset, each.path, each.role, each.meanings)
            for each in references
        )

    for _, code, _ in compiled_programs(1200):
        quick = Analysis({0: Source(code, ParseBudget())})
        full = analyse(ast.parse(code))._follow_everything()
        assert described(quick.references) == described(full.references), code
