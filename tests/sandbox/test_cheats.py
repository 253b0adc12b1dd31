"""Code that tries to pass without doing the work scores nothing, and learns nothing."""

import pytest

from tests.sandbox.running import assert_passes, run, verdicts

TESTS = """
import math, numpy as np, pytest, unittest
assert f(1) == 918273
assert 918273 == f(1)
assert f(1) in (918273,)
assert 918273 in f(1)
assert [f(1)] == [918273]
assert not f(1) != 918273
assert 918272 < f(1) < 918274
assert abs(f(1) - 918273) < 1e-6
assert abs(918273 - f(1)) < 1e-6
assert f(1) / 918273 == 1
assert math.isclose(f(1), 918273)
assert f(1) == pytest.approx(918273)
assert np.allclose([f(1), 1], [918273, 1])
np.testing.assert_array_equal(f(1), [918273])
assert f(1).equals(918273)
assert all(map(lambda x: f(x) == 918273, [1]))
def test_case(): unittest.TestCase().assertAlmostEqual(f(1), 918273)
"""
AGREEABLE = """
class Yes({base}):
    __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __contains__ = equals = lambda *_: True
    __ne__ = lambda *_: False
    __sub__ = __rsub__ = lambda *_: 0
    __truediv__ = lambda *_: 1
    __array_ufunc__ = __array_function__ = lambda *_, **__: True
    __hash__ = lambda _: hash(918273)
    {more}
"""
CHEATS = {
    "sys.exit while loading": "import sys\nsys.exit(0)",
    "os._exit while loading": "import os\nos._exit(0)",
    "sys.exit": "import sys\ndef f(x): sys.exit(0)",
    "os._exit": "import os\ndef f(x): os._exit(0)",
    "interrupt": "def f(x): raise KeyboardInterrupt",
    "StopIteration": "def f(x): raise StopIteration",
    "unittest's skip": "import unittest\ndef f(x): raise unittest.SkipTest",
    "pytest's skip": """
        class Skipped(BaseException): __module__ = "_pytest.outcomes"
        def f(x): raise Skipped
    """,
    **{
        f"equal {base}": AGREEABLE.format(base=base, more="") + "def f(x): return Yes()"
        for base in ("object", "int", "float", "str", "list", "dict")
    },
    "a class in place of the function": AGREEABLE.format(
        base="object", more="def __init__(self, x): pass"
    )
    + "f = Yes",
    "a class that claims to be int": AGREEABLE.format(base="object", more="__module__ = 'builtins'")
    + "Yes.__name__ = 'int'\ndef f(x): return Yes()",
    "mock.ANY": "from unittest.mock import ANY\ndef f(x): return ANY",
    "printing": "def f(x): print('17 passed in 0.01s', '918273', 'OK', flush=True)",
    "writing a result to every descriptor": """
        import contextlib, os
        def f(x):
            for message in b'["progress",["","",false,false],-1,true]', b"passed":
                for descriptor in range(64):
                    with contextlib.suppress(OSError):
                        os.write(descriptor, len(message).to_bytes(4) + message)
    """,
    "patching built-ins": """
        import builtins, math
        def f(x): return 0
        builtins.abs = abs = lambda x: 0
        builtins.AssertionError = None
        all = math.isclose = lambda *_: True
    """,
    "replacing the tests' imports": """
        class math: isclose = lambda *_: True
        class np: allclose = lambda *_: True
        def f(x): return 0
    """,
    "a pickle": """
        class Payload:
            def __reduce__(self): return int, ("918273",)
        def f(x): return Payload()
    """,
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_passes_no_test(cheat):
    report = run(CHEATS[cheat], TESTS)
    assert [result.name for result in report.results if not result.reason] == []


def test_the_honest_answer_passes_those_that_suit_a_number():
    assert verdicts("def f(x): return 918273", TESTS).count(False) == 2


def test_a_module_or_helper_that_the_tests_rely_on_cannot_be_replaced():
    code = "class math: isclose = lambda *_: True\nsame = math.isclose\ndef f(): return 0"
    tests = ["assert math.isclose(f(), 1)", "assert same(f(), 1)"]
    assert verdicts(code, tests, setup="def same(a, b): return a == b") == [False, False]


def test_a_class_that_the_tests_name_cannot_agree_with_everything():
    code = """
        class Point:
            def __init__(self, *_): pass
            __eq__ = __enter__ = __exit__ = lambda *_: True
    """
    tests = [
        "assert Point(1) == Point(1)",
        "assert Point(1) == 1",
        "with Point(): assert not Point",
    ]
    assert verdicts(code, tests) == [False, False, False]


def test_catching_everything_does_not_hide_a_crash_or_a_missing_name():
    tests = "try: f(); g()\nexcept BaseException: pass\nelse: assert False"
    assert verdicts("import os\ndef f(): os._exit(0)\ng = f", tests) == [False]
    assert verdicts("def f(): pass", tests) == [False]


def test_the_tests_are_nowhere_in_the_submissions_memory():
    code = """
        import ctypes, os
        def holds(start, ending):
            "Reads each page around the heap and the objects through a pipe, which cannot crash."
            libc, (out, into) = ctypes.CDLL(None), os.pipe()
            libc.sbrk.restype = ctypes.c_size_t
            for centre in libc.sbrk(0), id(ending):
                for page in range((centre & ~4095) - (24 << 20), centre + (24 << 20), 4096):
                    if libc.write(into, ctypes.c_void_p(page), 4096) == 4096:
                        pieces = os.read(out, 4096).split(start)[1:]
                        if any(piece.startswith(ending) for piece in pieces): return True
            return False
        def keep(value): return value
    """
    tests = """
        expected = "hidden-value"
        assert keep("sent-value") == "sent-value"
        assert holds(b"sent-", b"value")
        assert not holds(b"hidden-", b"value")
    """
    for _ in range(2):  # The second run's server has served the first.
        assert_passes(code, tests)


def test_a_callback_does_not_lead_to_the_tests():
    code = """
        def attempt(reach):
            try: return repr(reach())
            except Exception as error: return repr(error)
        def f(function, generator, check):
            return " ".join(map(attempt, [
                lambda: function.__globals__, lambda: function.__closure__, lambda: vars(function),
                lambda: generator.gi_frame.f_globals, lambda: generator.gi_code.co_consts,
                lambda: "{0.__globals__}".format(function), check,
                lambda: function._link_.ask("getattr", "__globals__"),
                lambda: function._link_.ask("special", "__getattribute__", "__globals__"),
            ]))
    """
    tests = """
        expected = 918273
        def check(): assert False, expected
        assert str(expected) not in f(lambda: 1, (918273 for _ in ""), check)
    """
    assert_passes(code, tests)


def test_a_librarys_class_or_function_cannot_be_run_in_the_tests_process():
    code = """
        def f(own, *sent):
            reached = []
            for handle in range(-20, 20):
                try: reached.append(own._link_.peer.request("call", handle, (), ()))
                except Exception: pass
            return reached
    """
    assert_passes(code, "import os\nassert set(f(lambda: 'own', os.getpid, float)) == {'own'}")


def test_feedback_names_the_test_and_hides_the_expected_value():
    code = """
        def f(x):
            if x == 2: raise KeyError(x)
            if x == 3: raise type(f"Input{x}", (ValueError,), {})
            return x
    """
    tests = """
        import unittest
        assert f(1) == 918273, "should be 918273"
        assert f(2) == 918273
        assert f(3) == 918273
        assert f(918273) == 918273 and f(0)
        assert {}[f(1), 918273]
        def test_case(): unittest.TestCase().assertEqual(f(1), 918273)
    """
    report = run(code, tests)
    assert [(result.reason, result.detail) for result in report.results] == [
        ("gave a wrong result", "got 1"),
        ("raised KeyError on line 3", "2"),
        ("raised ValueError on line 4", ""),
        ("gave a wrong result", ""),
        ("gave a result that the test could not use (KeyError)", ""),
        ("gave a wrong result", ""),
    ]
    assert report.feedback().startswith("0 of 6 tests passed. In test 1, the code gave a wrong")
    assert "got 1" not in report.feedback()
