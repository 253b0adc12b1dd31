"""A library's result gets the verdict from `matches` that it would get in one process."""

from decimal import Decimal

import mpmath
import numpy
import pandas
import pytest
import sympy

from lure_hf.sandbox.host.pool import current_pool
from lure_hf.sandbox.matching import matches
from tests.sandbox.running import run

HEAD = "from lure_hf.sandbox.matching import matches"
# For each import: a result, and the plain value that it matches.
RESULTS = {
    "import collections as c, decimal, fractions, types, array, ipaddress, enum": """
        fractions.Fraction(1, 3) -> 0.3333333333
        decimal.Decimal("1.10") -> 1.1
        (x * x for x in range(3)) -> [0, 1, 4]
        map(str, range(2)) -> ["0", "1"]
        zip("a", [[1]]) -> [["a", [1]]]
        reversed([1, 2]) -> [2, 1]
        {1: 2}.items() -> [[1, 2]]
        {1: 2}.keys() -> {1}
        c.OrderedDict(a=1).values() -> [1]
        c.OrderedDict(a=1).items() -> [["a", 1]]
        c.Counter("aab") -> {"a": 2, "b": 1}
        c.ChainMap({"a": 1}, {"b": 2}) -> {"a": 1, "b": 2}
        c.ChainMap({"a": 1}).keys() -> ["a"]
        c.defaultdict(lambda: 1, a=2) -> {"a": 2}
        types.MappingProxyType({"a": [1]}) -> {"a": [1]}
        c.deque([1, 2]) -> [1, 2]
        c.namedtuple("P", "columns tolist_")(1, 2.0) -> [1, 2]
        frozenset({(1, 2)}) -> {(1, 2)}
        array.array("i", [1]) -> [1]
        bytearray(b"a") -> b"a"
        memoryview(b"a") -> [97]
        enum.IntEnum("E", "A").A -> 1
        c.UserString("a") -> "a"
    """,
    "import numpy as np, pandas as pd": """
        np.float32(0.5) -> 0.5
        np.eye(2, dtype=bool) -> [[True, False], [False, True]]
        {np.str_("a"): np.int64(1)} -> {"a": 1}
        {np.int64(1)} -> {1}
        np.linalg.eigh([[2.0]]) -> [[2], [[1]]]
        np.arange(2).flat -> [0, 1]
        np.longdouble(0.5) -> 0.5
        pd.Series([1.5, None]) -> [1.5, float("nan")]
        pd.Series({"a": 1}) -> {"a": 1}
        pd.DataFrame({"a": [1], "b": ["x"]}) -> [{"a": 1, "b": "x"}]
        pd.DataFrame({"a": [1, 2]}).itertuples(index=False) -> [[1], [2]]
        pd.cut([1], [0, 2], labels=["low"]) -> ["low"]
        pd.Series(["a"]).unique() -> ["a"]
    """,
    "import sympy as s, mpmath as m": """
        s.Rational(1, 4) -> 0.25
        s.sqrt(2) -> 1.41421356237
        s.factorint(12) -> {2: 2, 3: 1}
        s.Matrix([[1, 2]]) -> [[1, 2]]
        s.Integer(2) > 1 -> True
        s.primerange(6) -> [2, 3, 5]
        s.I * 2 -> 2j
        s.Poly(s.Symbol("x") + 2).all_coeffs() -> [1, 2]
        s.CRootOf(s.Symbol("x") ** 5 - s.Symbol("x") - 1, 0).n() -> 1.16730397826
        s.Tuple(1, 2) -> [1, 2]
        s.FiniteSet(1, 2) -> {1, 2}
        m.sqrt(2) -> 1.41421356237
        m.pi -> 3.14159265359
        m.mpc(1, 2) -> 1 + 2j
        m.matrix([[1, 2]]) -> [[1, 2]]
        m.inf -> float("inf")
    """,
    "import bs4, lxml.html": """
        bs4.BeautifulSoup("<p>a</p>", "html.parser").p.string -> "a"
        bs4.BeautifulSoup("<p>a</p>", "html.parser").find_all(string=True) -> ["a"]
        bs4.BeautifulSoup("<p class='a b'>", "html.parser").p.attrs -> {"class": ["a", "b"]}
        {bs4.BeautifulSoup("a", "html.parser").string: 1} -> {"a": 1}
        lxml.html.fromstring("<p>a</p>").xpath("//text()") -> ["a"]
        set(lxml.html.fromstring("<p>a</p>").xpath("//text()")) -> {"a"}
        lxml.html.fromstring("<p id='a'/>").attrib -> {"id": "a"}
    """,
    "import pyparsing, shapely, sortedcontainers": """
        pyparsing.Word("ab")[...].parse_string("a b") -> ["a", "b"]
        shapely.LineString([(0, 0), (1, 2)]).coords -> [[0, 0], [1, 2]]
        sortedcontainers.SortedList([2, 1]) -> [1, 2]
        sortedcontainers.SortedDict(a=1) -> {"a": 1}
    """,
    "import networkx as nx": """
        nx.path_graph(2).nodes -> {0, 1}
        nx.path_graph(2).edges -> [[0, 1]]
        nx.path_graph(2).adj -> {0: {1: {}}, 1: {0: {}}}
        nx.connected_components(nx.path_graph(2)) -> [{0, 1}]
    """,
}


@pytest.mark.parametrize("imports", RESULTS)
def test_a_librarys_result_matches_its_plain_value_and_no_other(imports):
    cases = [line.strip().split(" -> ") for line in RESULTS[imports].strip().splitlines()]
    code = f"{imports}\nRESULTS = [{', '.join(f'lambda: {made}' for made, _ in cases)}]\n"
    code += "def f(at): return RESULTS[at]()"

    def verdicts(expected_values):
        tests = [f"assert matches(f({at}), {x})" for at, x in enumerate(expected_values)]
        results = run(code, [HEAD, *tests]).results
        return {made: result.passed for (made, _), result in zip(cases, results, strict=True)}

    assert [made for made, passed in verdicts(x for _, x in cases).items() if not passed] == []
    assert not any(verdicts(["[7, 7, 7, 7]"] * len(cases)).values())


@pytest.mark.parametrize("result", ["ab", {"a", "b"}, {"a": 1, "b": 2}, None])
def test_text_sets_and_mappings_are_no_lists(result):
    assert not matches(result, list(result or ()))


@pytest.mark.parametrize("kind", [float, complex, Decimal, numpy.float64, mpmath.mpf, sympy.Float])
def test_whole_numbers_are_exact(kind):
    assert not matches(kind(float(3**40)), 3**40)
    assert matches(kind(float(2**70)), 2**70)
    assert matches(kind(2.9999999999), 3)


def test_a_frames_float_column_does_not_round_its_whole_numbers():
    assert matches(pandas.DataFrame({"a": [3**39], "b": [0.5]}), [[3**39, 0.5]])


def test_feedback_shows_the_result():
    code = "class Row:\n    def tolist(self): return [1]\n    __repr__ = lambda _: 'R'\n"
    tests = [HEAD, "assert matches(f(0), [2])", "assert matches(f(1), [2])"]
    results = run(code + "def f(x): return Row() if x else [3]", tests).results
    assert [result.detail for result in results] == ["got [3]", "got R"]


def test_the_tests_process_is_reused_whatever_their_text_says():
    tests = [HEAD, "assert matches(apply_patch('seed mock settings'), 1)"]

    def waiting_pids():
        run("def apply_patch(text): return 1", tests)
        return {child.pid for child in current_pool().children} - {0}

    assert waiting_pids() == waiting_pids() != set()
