import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.degenerate import TEXTS
from lure_hf import analyse_code, create_library_reward, parse_response

LONG_SUM = "import numpy as np\nx = np.pi" + " + 1" * 1000


def test_a_block_over_the_limit_is_invalid_and_says_why():
    assert analyse_code("x = 1\n" * 10_000).valid
    assert "64 KiB" in analyse_code("x = 1\n" * 11_000).error
    assert "64 KiB" in analyse_code("x = '" + "é" * 40_000 + "'").error


def test_an_import_that_would_fill_memory_is_refused():
    assert analyse_code("import " + "a." * 900 + "a").valid
    assert "1000 dots" in analyse_code("import b, " + "a.\\\n" * 10_000 + "a").error


def test_blocks_past_the_responses_limit_are_invalid():
    blocks = parse_response(f"```python\nx = '{'a' * 60_000}'\n```\n" * 5).code_blocks
    assert [block.valid for block in blocks] == [True] * 4 + [False]
    assert "256 KiB" in blocks[-1].error


def test_a_tiny_block_counts_as_32_bytes_of_that_limit():
    blocks = parse_response("```python\nx = 1\n```\n" * 8193).code_blocks
    assert [block.valid for block in blocks] == [True] * 8192 + [False]


@pytest.mark.parametrize("code", ["wait " * 1500, "(" * 500, "x = '\ud800'", "x = 1\x00"])
def test_what_breaks_the_parser_is_only_invalid(code):
    assert analyse_code(code).error.startswith("SyntaxError")


@pytest.mark.parametrize("code", ["def f(a, a): return", "return 1", "x = 1\nglobal x"])
def test_validity_is_the_parsers_verdict_not_the_compilers(code):
    assert analyse_code(code).valid


@pytest.mark.parametrize("code", ["x = '\\d'", "import numpy\nx = '\\d' if 1else 2"])
def test_warning_filters_change_nothing(code):
    for action in ("error", "always"):
        with warnings.catch_warnings(record=True, action=action) as caught:
            assert analyse_code(code).valid
        assert not caught


def test_the_callers_stack_depth_changes_nothing():
    nested = "".join(" " * depth + "for y in x:\n" for depth in range(90)) + " " * 90 + "np.ones(1)"

    def with_frames_left(code):
        try:
            return with_frames_left(code)
        except RecursionError:
            frame, depth = sys._getframe(), 0
            while frame:
                frame, depth = frame.f_back, depth + 1
            if depth > sys.getrecursionlimit() - 60:
                raise
            return analyse_code(code).external_used

    analyse_code(LONG_SUM + "+1" * 1000)
    assert with_frames_left(LONG_SUM) == {"numpy"}
    assert with_frames_left(f"import numpy as np\n{nested}") == {"numpy"}


def test_threads_agree():
    with ThreadPoolExecutor(4) as threads:
        blocks = list(threads.map(analyse_code, [LONG_SUM] * 40))
    assert {block.external_used for block in blocks} == {frozenset({"numpy"})}


@pytest.mark.parametrize("kind", [kind for kind in TEXTS if not kind.startswith("dense")])
def test_degenerate_text_scores_in_silence(kind, capfd):
    assert 0 <= create_library_reward()(TEXTS[kind](20_000)) <= 2
    assert capfd.readouterr() == ("", "")
