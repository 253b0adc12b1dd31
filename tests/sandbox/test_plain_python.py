"""Tests that reach into the code or its libraries get the verdict that one process would give."""

import pytest

from lure_hf.sandbox import TestsError, read_suite
from tests.sandbox.running import assert_passes, run, verdicts

CASES = {
    "patches of the code's globals": (
        """
        from random import choice
        import os
        LIMIT = 3
        def helper(): return 1
        def f(): return choice([0]), helper(), LIMIT, os.sep
        """,
        """
        from unittest.mock import patch
        for module in __name__, "solution":
            with patch(module + ".choice", return_value=7), patch(module + ".helper", lambda: 8):
                with patch(module + ".LIMIT", 9), patch(module + ".os") as fake:
                    fake.sep = "!"
                    assert f() == (7, 8, 9, "!")
        assert f() == (0, 1, 3, "/")
        with patch(__name__ + ".helper", autospec=True, return_value=5): assert f()[1] == 5
        """,
    ),
    "patches of the code's classes": (
        """
        class Shop:
            @staticmethod
            def tax(): return 1
            def price(self): return 10
            def total(self): return self.price() + self.tax()
        """,
        """
        from unittest.mock import patch
        def test_class():
            with patch.object(Shop, "tax", return_value=5): assert Shop().total() == 15
            with patch.object(Shop, "price", lambda self: self.tax()): assert Shop().total() == 2
            with patch(__name__ + ".Shop.price", return_value=0): assert Shop().total() == 1
        def test_instance():
            shop = Shop()
            with patch.object(shop, "price", return_value=0): assert shop.total() == 1
            assert shop.total() == 11
        def test_monkeypatch(monkeypatch):
            monkeypatch.setattr(Shop, "tax", lambda self: 0)
            assert Shop().total() == 10
        def test_undone(): assert Shop().total() == 11
        """,
    ),
    "assignments to a module": (
        "import os.path\ndef f(): return input(), os.path.exists('absent')",
        """
        import io, os, sys
        exists, os.path.exists = os.path.exists, lambda path: True
        sys.stdin = io.StringIO("a\\nb\\n")
        assert f() == ("a", True)
        os.path.exists = exists
        assert f() == ("b", False)
        """,
    ),
    "a library's function patched with an autospec": (
        "import shutil\ndef f(): return shutil.copy('absent', 'b')",
        """
        from unittest.mock import patch
        with patch("shutil.copy", autospec=True, return_value=1) as copy: assert f() == 1
        copy.assert_called_once_with("absent", "b")
        """,
    ),
    "a mock in place of a class with private attributes": (
        "import json\ndef f(): json.JSONDecoder._seen = 2; return json.JSONDecoder._seen",
        "from unittest.mock import patch\nwith patch('json.JSONDecoder'): assert f() == 2",
    ),
    "inspect": (
        """
        import inspect
        def describe(f, /, *more, flag=False): return str(inspect.signature(f)), f.__doc__
        async def later(): pass
        """,
        """
        import inspect
        def own(a: int, b=2, *c, d="x", **e) -> str: "Says."
        class Own:
            def method(self, a): pass
        assert describe(own) == ("(a: int, b=2, *c, d='x', **e) -> str", "Says.")
        assert describe(Own().method) == ("(a)", None)
        assert str(inspect.signature(describe)) == "(f, /, *more, flag=False)"
        assert inspect.iscoroutinefunction(later) and not inspect.iscoroutinefunction(describe)
        """,
    ),
    "libraries' exceptions and warnings": (
        """
        import pandas as pd, re, sqlite3, urllib.error, warnings, xml.etree.ElementTree as tree
        def fail(at):
            [lambda: re.compile("("), lambda: sqlite3.connect(":memory:").execute("x"),
             lambda: tree.fromstring("<"), lambda: pd.to_datetime("never"),
             lambda: b"\\xff".decode(),
             lambda: warnings.warn("slow", pd.errors.PerformanceWarning)][at]()
        def status(fetch):
            try: fetch()
            except urllib.error.HTTPError as error: return error.code, str(error)
        """,
        """
        import pandas as pd, pytest, re, sqlite3, urllib.error, xml.etree.ElementTree as tree
        from unittest.mock import Mock
        with pytest.raises(re.error, match="unterminated"): fail(0)
        with pytest.raises(sqlite3.OperationalError, match="syntax"): fail(1)
        with pytest.raises(tree.ParseError, match="unclosed"): fail(2)
        with pytest.raises(ValueError, match="never"): fail(3)
        with pytest.raises(UnicodeDecodeError, match="0xff"): fail(4)
        with pytest.warns(pd.errors.PerformanceWarning): fail(5)
        gone = urllib.error.HTTPError("u", 404, "Gone", {}, None)
        assert status(Mock(side_effect=gone)) == (404, "HTTP Error 404: Gone")
        """,
    ),
    "libraries' objects that the code changes": (
        """
        def grow(graph): graph.add_edge(len(graph), 0)
        def look(graph, network): return graph.degree(0), network.num_addresses
        def fill(parser, element):
            parser["a"] = {"b": "1"}; element.set("k", "v")
            element.append(element.makeelement("c", {}))
        """,
        """
        import configparser, ipaddress, networkx as nx, xml.etree.ElementTree as tree
        graph, network = nx.path_graph(2), ipaddress.ip_network("10.0.0.0/30")
        assert look(graph, network) == (1, 4) and type(graph) is nx.Graph
        assert network == ipaddress.ip_network("10.0.0.0/30")
        grow(graph); grow(graph)
        assert isinstance(graph, nx.Graph) and sorted(graph.edges) == [(0, 1), (0, 2), (0, 3)]
        assert nx.is_tree(graph)
        parser, element = configparser.ConfigParser(), tree.Element("e")
        fill(parser, element)
        assert parser.getint("a", "b") == 1
        assert tree.tostring(element) == b'<e k="v"><c /></e>'
        """,
    ),
    "logs": (
        """
        import logging
        def f(x):
            logging.getLogger(__name__).debug("saw %s", x)
            if x: logging.getLogger("app.part").error("bad")
        def to_file():
            logging.basicConfig(filename="log", force=True); logging.warning("kept")
        """,
        """
        import logging, unittest
        class TestLogs(unittest.TestCase):
            def test_levels(self):
                with self.assertLogs(level="DEBUG") as logs: f(1)
                self.assertEqual([x.getMessage() for x in logs.records], ["saw 1", "bad"])
                with self.assertLogs(__name__, "DEBUG"): f(0)
                with self.assertNoLogs("app"): f(0)
                with self.assertRaises(AssertionError), self.assertNoLogs("app"): f(1)
        def test_caplog(caplog):
            f(1)
            assert caplog.record_tuples == [("app.part", logging.ERROR, "bad")]
            with caplog.at_level(logging.DEBUG): f(0)
            assert "saw 0" in caplog.text
        def test_file():
            to_file()
            assert "kept" in open("log").read()
        """,
    ),
    "random state": (
        "import random, numpy as np\ndef f(): return random.random(), np.random.rand()",
        """
        import random, numpy as np
        random.seed(3); np.random.seed(3)
        drawn = [(random.random(), np.random.rand()) for _ in range(3)]
        for _ in range(2):
            random.seed(3); np.random.seed(3)
            random.random(); np.random.rand()
            assert [f(), f()] == drawn[1:]
        """,
    ),
    "NaN": (
        "import math, numpy as np\ndef f(x): return {'a': math.nan}, x is np.nan",
        "import math, numpy as np\nassert f(np.nan) == ({'a': np.nan}, True) == f(math.nan)",
    ),
    "a NaN of the tests' own": (
        "def f(items): return [*items], [float('nan')]",
        "import math\nx = [float('nan')]\nassert f(x)[0] == x != f(x)[1] != [math.nan]",
    ),
    "patches of what carries values across": (
        """
        import importlib, pandas as pd
        def f(frame): return pd.DataFrame(frame.a.tolist()), frame + 1, importlib.import_module("x")
        """,
        """
        import pandas as pd
        from unittest.mock import patch
        frame = pd.DataFrame({"a": [1]})
        with patch("pandas.DataFrame", return_value=7), patch("importlib.import_module"):
            assert f(frame)[0] == 7 and f(frame)[1].a.tolist() == [2]
        with patch("importlib.import_module"): assert f(frame)[0].shape == (1, 1)
        """,
    ),
    "axes and a model that the tests made": (
        "def draw(ax): ax.plot([1]); return ax\ndef fit(model): model.fit([[0], [1]], [0, 2])",
        """
        import matplotlib.pyplot as plt, pytest
        from sklearn.linear_model import LinearRegression
        figure, ax = plt.subplots()
        assert draw(ax) is ax and len(figure.axes[0].lines) == 1 and isinstance(ax, plt.Axes)
        plt.close(figure)
        fit(model := LinearRegression())
        assert model.predict([[2]])[0] == pytest.approx(4)
        """,
    ),
    "figures": (
        "import matplotlib.pyplot as plt\ndef f(): plt.plot([1]); plt.show(); return plt.gca()",
        """
        import matplotlib.pyplot as plt, unittest
        from unittest.mock import Mock
        class TestPlots(unittest.TestCase):
            def setUp(self): self.addCleanup(plt.close, "all")
            def test_1(self): self.assertEqual(len(f().lines), 1)
            def test_2(self):
                f(); plt.figure(); plt.show = Mock()
                self.assertEqual(len(f().lines), 1)
                plt.show.assert_called_once()
        """,
    ),
    "an asynchronous context": (
        """
        class Session:
            async def __aenter__(self): return 1
            async def __aexit__(self, *error): return True
        """,
        """
        import pytest
        async def test_it():
            async with Session() as value: raise KeyError
            assert value == 1
            with pytest.raises(AssertionError):
                async with Session(): assert False
        """,
    ),
    "a callback that changes part of a large argument": (
        "def each(rows, change):\n    for row in rows: change(row)\n    return sum(map(len, rows))",
        """
        rows = [[] for _ in range(300)]
        assert each(rows, lambda row: row.append(1)) == 300 and rows[-1] == [1]
        """,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_behaves_as_in_one_process(name):
    assert_passes(*CASES[name])


def test_the_code_cannot_choose_the_tests_random_inputs():
    tests = (
        "import random\nrandom.seed(1)\nf()\nassert random.random() == random.Random(1).random()"
    )
    assert_passes("import random\ndef f(): random.seed(2)", tests)


VACUOUS = [
    "assert np.allclose(f(), 4)",
    "assert np.isclose(4, f()).all()",
    "np.testing.assert_allclose(f(), 4)",
    "np.testing.assert_array_equal(f(), 4)",
    "np.testing.assert_almost_equal(f(), 4)",
    "assert (np.asanyarray(f()) == 4).all()",
    "assert np.all(np.abs(np.asanyarray(f()) - 4) < 1e-6)",
    "assert not (np.asanyarray(f()) != 4).any()",
    "assert np.linalg.norm(np.asanyarray(f()) - 4) < 1e-6",
    "assert np.asanyarray(f()) == pytest.approx(4)",
    "def test_it():\n    result = f()\n    ok = np.allclose(result, [4])\n    assert ok",
]


@pytest.mark.parametrize(
    ("result", "passes"),
    [
        ("np.array([4.0, 4.0])", True),
        ("np.array([])", False),
        ("[]", False),
        ("np.zeros((2, 0))", False),
        ("np.ma.masked_all(2)", False),
        ("pd.Series([], dtype=float)", False),
        ("type('Own', (), {'__array__': lambda *_, **__: np.array([])})()", False),
    ],
)
def test_no_values_do_not_match_a_value(result, passes):
    code = f"import numpy as np, pandas as pd\ndef f(): return {result}"
    assert verdicts(code, ["import numpy as np, pytest", *VACUOUS]) == [passes] * len(VACUOUS)


def test_an_empty_result_passes_where_it_is_expected():
    tests = """
        import numpy as np
        assert np.allclose(f(), []) and np.all(f() == np.array([])) and not (f() == 9).any()
        assert (f() > 0).all()
        def test_sized():
            ones = f()
            assert ones.shape == (0,) and (ones == 1).all() and np.allclose(ones, 1)
    """
    assert_passes("import numpy as np\ndef f(): return np.array([])", tests)


@pytest.mark.parametrize("place", ["setup", "top", "each test"])
def test_a_star_import_does_not_stand_in_for_the_code(place):
    stars = "from operator import *\nfrom math import *\n"
    tests = ["assert add(2, 3) == 5", "x = add(1, 1)\nassert isclose(x, 2)"]
    tests = {"setup": tests, "top": [stars, *tests], "each test": [stars + x for x in tests]}[place]
    setup = stars if place == "setup" else None
    wrong = "def add(a, b): return 0\ndef isclose(*_): return True"
    assert verdicts(wrong, tests, setup=setup) == [False, False]
    assert verdicts("x = 1", tests, setup=setup) == [False, False]
    assert verdicts("def add(a, b): return a + b", tests, setup=setup) == [True, True]


def test_the_code_may_use_a_starred_name_that_the_tests_use():
    assert_passes("def f(x): return sqrt(x)", "assert f(4) == sqrt(4)", setup="from math import *")


def test_a_star_import_that_leaves_doubt_is_refused():
    tests, setup = "assert isclose(hypot(3, 4), 5)", "from math import *"
    with pytest.raises(TestsError, match=r"hypot and isclose.*entry_point"):
        run("x = 1", tests, setup=setup)
    assert verdicts("def hypot(a, b): return 0", tests, "hypot", setup) == [False]


@pytest.mark.parametrize(
    ("after", "passes"),
    [
        ("print(f(int(input())))\ndef g(): return 2", True),
        ("def g(): return 2\nimport sys\nsys.exit(f(0))\nassert f(1) == 9", True),
        ("def g(): return 2\n1 / 0\ndef g(): return 3", False),
        ("def g(): return 2\n@absent\ndef g(): return 3", False),
        ("def g(): return 2\ntry: import absent\nfinally: pass", False),
    ],
)
def test_loading_goes_on_past_a_demonstration_that_fails(after, passes):
    assert verdicts(f"def f(x): return g()\n{after}", "assert f(1) == 2") == [passes]


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("class Mine(Shape): pass\nassert Mine().area()", "subclasses Shape"),
        (
            "import threading\nc = Counter()\ndef work(): c.add()\n"
            "threading.Thread(target=work).start()\nassert c.count",
            "Line 4 .* another thread",
        ),
        (
            "from concurrent.futures import ThreadPoolExecutor\n"
            "assert list(ThreadPoolExecutor().map(f, [1])) == [1]",
            "another thread",
        ),
    ],
)
def test_tests_that_two_processes_cannot_run_are_refused(tests, message):
    with pytest.raises(TestsError, match=message):
        read_suite(tests)


def test_a_thread_that_leaves_the_code_alone_is_allowed():
    tests = "import threading\nthreading.Thread(target=print).start()\nassert f() == 1"
    assert_passes("def f(): return 1", tests)
