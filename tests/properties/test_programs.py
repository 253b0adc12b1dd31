"""The name-binding pass against CPython itself."""

import ast
import warnings

from lure_hf import analyse_code
from lure_hf.parsing.usage import find_library_usage, find_usage
from tests.properties.programs import Writer, libraries_called
from tests.properties.seeds import generators


def compiled_programs(count):
    for rng in generators(count):
        code = Writer(rng).program()
        try:
            with warnings.catch_warnings(action="ignore"):
                yield rng, code, compile(code, "program", "exec")
        except SyntaxError:
            continue


def test_a_library_that_a_run_calls_is_never_denied():
    programs_that_call = 0
    for rng, code, compiled in compiled_programs(1200):
        called = set().union(*(libraries_called(compiled, rng) for _ in range(6)))
        assert called <= analyse_code(code).external_used, code
        programs_that_call += bool(called)
    assert programs_that_call > 50


def test_a_partial_walk_agrees_with_a_full_one():
    def roots(usage):
        return {each.root for each in usage.imports}, {use.imported.root for use in usage.uses}

    for _, code, _ in compiled_programs(1200):
        tree = ast.parse(code)
        partial, full = (find(tree, code, bool) for find in (find_library_usage, find_usage))
        assert roots(partial) == roots(full), code
