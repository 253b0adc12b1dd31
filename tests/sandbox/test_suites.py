"""The forms in which data sets hold their tests."""

import pytest

from lure_hf.sandbox import TestsError, read_suite
from tests.sandbox.running import assert_passes, run, verdicts

# Right for equal numbers of 0 or 2, and wrong otherwise.
FLAWED_ADD = "def add(a, b): return a * b"
RIGHT, WRONG = "add(2, 2) == 4", "add(1, 2) == 3"

ONE_RIGHT_ONE_WRONG = {
    "list": [f"assert {RIGHT}", f"assert {WRONG}, 'message'"],
    "indented and with CRLF": f"\r\n    assert {RIGHT}\r\n    assert {WRONG}\r\n",
    "loops": f"for _ in 'ab':\n    assert {RIGHT}\nfor x in 2, 3:\n    assert add(x, x) == 2 * x",
    "results kept in a name": "x = add(2, 2)\nassert x == 4\nx = add(1, 2)\nassert x == 3",
    "raise": f"if not {RIGHT}: raise ValueError\nif not {WRONG}: raise ValueError",
    "helper": f"def check(ok): assert ok\ncheck({RIGHT})\ncheck({WRONG})",
    "helper named like a test": """
        def test_data(): return [(1, 2)]
        assert add(2, 2) == 4
        for a, b in test_data(): assert add(a, b) == a + b
    """,
    "filler": f"assert True\ncases = [1]\nassert cases\nassert {RIGHT}\nassert 1\nassert {WRONG}",
    "check that is called": f"def check(add):\n    assert {RIGHT}\n    assert {WRONG}\ncheck(add)",
    "check under a test function": """
        def check(candidate):
            assert candidate(2, 2) == 4
            assert candidate(1, 2) == 3
        def test_check():
            check(add)
        test_check()
    """,
    "functions and their calls": f"""
        def test_right(): assert {RIGHT}
        def test_wrong(): assert {WRONG}
        if __name__ == "__main__":
            for test in test_right, test_wrong: test()
    """,
    "a module named solution": """
        import solution
        from solution import add as plus
        def test_right(): assert plus(2, 2) == 4
        def test_wrong(): assert solution.add(1, 2) == 3
    """,
    "pytest": """
        import pytest
        @pytest.fixture(params=[0, 2])
        def number(request): yield request.param
        class TestAdd:
            def setup_method(self): self.twice = 2
            def test_right(self, number, tmp_path, capsys):
                assert add(number, number) == pytest.approx(self.twice * number + 1e-13)
                with pytest.raises(TypeError): add(None, None)
                assert tmp_path.is_dir() and capsys.readouterr().out == ""
        @pytest.mark.parametrize("a, b", [(2, 2), pytest.param(1, 2, id="odd")])
        def test_wrong(a, b): assert add(a, b) == a + b
    """,
    "unittest": """
        import unittest
        class TestCases(unittest.TestCase):
            @classmethod
            def setUpClass(cls): cls.two = 2
            def setUp(self): self.four = 4
            def test_2(self):
                for x in 3, 2:
                    with self.subTest(x=x): self.assertEqual(add(x, x), 2 * x)
            def test_1(self):
                self.assertAlmostEqual(add(self.two, 2), self.four)
                self.assertRaises(TypeError, add, None, None)
        def run_tests():
            suite = unittest.TestSuite()
            suite.addTest(unittest.makeSuite(TestCases))
            unittest.TextTestRunner().run(suite)
        if __name__ == "__main__":
            run_tests()
            unittest.main()
    """,
}


@pytest.mark.parametrize("form", ONE_RIGHT_ONE_WRONG)
def test_each_form_is_split_into_its_tests(form):
    assert verdicts(FLAWED_ADD, ONE_RIGHT_ONE_WRONG[form]) == [True, False]
    assert_passes("def add(a, b): return a + b", ONE_RIGHT_ONE_WRONG[form])


def test_check_gets_the_entry_point():
    tests = """
        import numpy as np
        def assertion(out, exp, atol):
            assert np.allclose(out, exp, atol=atol)
        def add(a, b): return a + b
        def check(candidate):
            assert True, "This prints if this assert fails"
            assert candidate(2, 2) == add(2, 2)
            inputs = [[2, 2], [1, 2]]
            for i, inp in enumerate(inputs):
                assertion(candidate(*inp), add(*inp), 0)
    """
    assert verdicts(FLAWED_ADD, tests, "add") == [True, False]
    method = "class Solution:\n    def add(self, a, b): return a + b"
    assert_passes(method, tests, "Solution().add")


def test_a_check_that_cannot_be_split_is_one_test():
    tests = (
        "def check(f):\n    if f(0, 0): return\n    assert f(2, 2) == 4\n    assert f(1, 2) == 3"
    )
    assert verdicts(FLAWED_ADD, tests, "add") == [False]
    assert verdicts("def add(a, b): return a + b", tests, "add") == [True]


def test_other_names_that_the_tests_lack_come_from_the_submission():
    code = """
        from collections import Counter
        from datetime import datetime
        SHIFT = 1
        def encode(x): return x + SHIFT
        def decode(x): return Counter([x - SHIFT])
    """
    tests = "assert decode(encode(3)) == {3: SHIFT}\nassert isinstance(decode(1), Counter)\n"
    assert_passes(code, tests + "assert datetime.now().year > math.floor(np.pi) + encode(0)")


@pytest.mark.parametrize("entry_point", ["sum", None])
def test_the_tested_function_may_be_named_like_a_built_in(entry_point):
    tests = ["assert sum(1, 2) == 3", "assert sum([1]) == 1"]
    assert verdicts("def sum(a, b): return a + b", tests, entry_point) == [True, False]
    assert verdicts("x = 1", tests, entry_point) == [False, False]


def test_set_up_code_runs_first_on_both_sides():
    setup = """
        from typing import List
        class Node:
            def __init__(self, value, next=None): self.value, self.next = value, next
        def chain(values):
            head = None
            for value in reversed(values): head = Node(value, head)
            return head
        def unchain(node):
            values = []
            while node: values, node = [*values, node.value], node.next
            return values
        def push(head: Node) -> List[Node]:
            "To be written."
    """
    tests = [
        "head = chain(range(2000))",
        "assert unchain(push(head)) == [9, 1, *range(1, 2000)]",
        "assert isinstance(push(head), Node) and push(head).next is head",
    ]
    code = "def push(head: List):\n    head.value = 1\n    return Node(9, head)"
    assert_passes(code, tests, setup=setup)
    assert_passes(
        "class Node:\n    def __init__(s, v, n): s.value, s.next = v, n\n" + code,
        tests,
        setup=setup,
    )
    assert verdicts("x = 1", tests, setup=setup) == [False, False]


def test_set_up_code_may_build_inputs_from_the_submissions_classes():
    code = """
        class Node:
            def __init__(self): self.left = None
        def height(node): return 1 + height(node.left) if node else 0
    """
    assert_passes(code, ["assert height(root) == 2"], setup="root = Node()\r\nroot.left = Node()")


def test_patches_seeds_and_files_reach_the_submission():
    code = """
        import os, random, shutil, subprocess, urllib.request
        from datetime import datetime
        def fetch(url):
            with urllib.request.urlopen(url) as reply: return reply.read().decode()
        def first_line(path):
            with open(path) as file: return next(iter(file))
        def roll(): return random.random()
        def year(): return datetime.now().year
        def ask(): print(input().upper(), os.environ.get("MOOD"))
        def back_up(): shutil.copy2("a.txt", "b.txt")
    """
    tests = """
        import io, os, random, tempfile, unittest
        from unittest.mock import MagicMock, mock_open, patch
        class TestCases(unittest.TestCase):
            @patch("urllib.request.urlopen")
            def test_mock(self, urlopen):
                urlopen.return_value.__enter__.return_value.read.return_value = b"page"
                self.assertEqual(fetch("u"), "page")
                urlopen.assert_called_once_with("u")
                urlopen.side_effect = TimeoutError("slow")
                self.assertRaisesRegex(TimeoutError, "slow", fetch, "u")
            def test_open(self):
                with patch("builtins.open", mock_open(read_data="a\\nb")):
                    self.assertEqual(first_line("absent"), "a\\n")
                self.assertRaises(FileNotFoundError, first_line, "absent")
            def test_global(self):
                with patch(__name__ + ".datetime") as clock:
                    clock.now.return_value.year = 1999
                    self.assertEqual(year(), 1999)
                self.assertGreater(year(), 1999)
            def test_seed(self):
                random.seed(42)
                self.assertEqual(roll(), random.Random(42).random())
            @patch.dict(os.environ, MOOD="good")
            @patch("builtins.input", return_value="hi")
            @patch("sys.stdout", new_callable=io.StringIO)
            def test_console(self, out, _):
                ask()
                self.assertEqual(out.getvalue(), "HI good\\n")
            def test_files(self):
                os.chdir(tempfile.mkdtemp())
                with open("a.txt", "w") as file: file.write("text")
                back_up()
                self.assertEqual(open("b.txt").read(), "text")
        def test_monkeypatch(monkeypatch):
            monkeypatch.setattr("random.random", lambda: 2)
            assert roll() == 2
        def test_undone(): assert roll() < 1
    """
    assert_passes(code, tests)


def test_one_row_leaves_nothing_behind_for_the_next():
    assert_passes("def f(): return 3", "import math\nmath.pi = 3\nassert f() == math.pi")
    assert_passes(
        "import math\nmath.e = 3\ndef f(): return 3", "import math\nassert f() != math.pi"
    )
    assert_passes("import math\ndef f(): return math.e", "assert f() != 3")


def test_a_kept_judge_sends_each_answer_a_graph_of_its_own():
    tests = "import networkx as nx\ngraph = nx.path_graph(2)\nassert f(graph) == len(graph) == 2"
    honest, grows = "def f(g): return len(g)", "def f(g): g.add_node(9); return 2"
    assert [verdicts(x, tests) for x in (honest, grows, honest)] == [[True], [False], [True]]


def test_each_of_many_quick_tests_keeps_its_verdict_round_a_crash():
    code = "import os\ndef f(x): return os.abort() if x == 500 else x % 3"
    tests = [f"assert f({x})" for x in range(1000)]
    assert verdicts(code, tests) == [x % 3 > 0 and x != 500 for x in range(1000)]


def test_random_tests_and_random_code_repeat():
    code = "import random\ndef f(): return random.random(), hash('a')"
    first, second = (run(code, "assert f() == 0").results[0].detail for _ in range(2))
    assert first == second != ""


def test_a_skipped_test_does_not_count():
    tests = f"""
        import pytest, unittest
        @pytest.mark.skip
        def test_marked(): assert {WRONG}
        @unittest.skip("no")
        def test_decorated(): assert {WRONG}
        def test_right(): assert {RIGHT}
        def test_gives_up():
            if not {WRONG}: pytest.skip()
    """
    report = run(FLAWED_ADD, tests)
    assert (report.passed, report.total) == (1, 2)


def test_a_statement_that_fails_costs_a_test():
    code = "def f(x): return 1 // x"
    stale = "y = f(1)\nassert y == 1\ny = f(0)\nassert y == 1\nassert y == 1\nassert f(1) == 1"
    assert verdicts(code, stale) == [True, False, False, True]
    assert verdicts(code, "assert f(1) == 1\nassert f(2) == 0\nf(0)") == [True, False]


@pytest.mark.parametrize(
    ("tests", "options", "message"),
    [
        ("assert f(1) ==", {}, "must be valid Python"),
        ("return 1", {}, "do not compile|hold no test"),
        ("f(1)\n# nothing", {}, "hold no test"),
        ([], {}, "hold no test"),
        ("assert 1 + 1 == 2", {}, "any code would pass"),
        ("def check(candidate): assert candidate()", {}, "Give entry_point"),
        ("def f(): return 1\nassert f()", {"entry_point": "f"}, "define the entry point"),
        ("assert f()", {"entry_point": "f(x"}, "entry_point must be"),
        ("def test_f(database): assert f()", {}, "fixture 'database'"),
        ("import not_installed\nassert f()", {}, "import on line 1.*not_installed"),
        ("def test_f():\n    from os import nothing\n    assert f()", {}, "import on line 2"),
        ("cases = [1 / 0]\nassert f()", {}, "Line 1 of the tests.*ZeroDivisionError"),
        ("assert f()", {"setup": "def g(:"}, "set-up code must be valid"),
        ("assert f()", {"setup": "x = 1 / 0"}, "set-up code fails"),
        ("while True: pass\nassert f()", {"cpu_seconds": 0.02}, "the tests ran out of CPU time"),
    ],
)
def test_broken_tests_are_the_users_error(tests, options, message):
    with pytest.raises(TestsError, match=message):
        run("def f(): return 1", tests, **options)


def test_a_suite_lists_its_tests():
    suite = read_suite("x = 1\nassert f(x)\n@mark\ndef test_more():\n    assert f(2)")
    assert [(test.name, test.line, test.source) for test in suite.tests] == [
        ("test 1", 2, "assert f(x)"),
        ("test_more", 3, "@mark\ndef test_more():\n    assert f(2)"),
    ]
