"""What crosses between the two processes behaves as it would in one."""

import pytest

from tests.sandbox.running import assert_passes, verdicts

ECHO = "def echo(value): return value"
STANDARD_VALUES = """
    None; True; -0.0; 10**5000; float("inf"); 1 + 2j; "é\\ud83d\\ude00\\0"; b"\\xff"
    bytearray(b"a"); ...
    (1, [2, {3: {4}}]); frozenset({(1, 2)}); {(1, 2): "a", 1.5: None}; range(1, 9, 2); slice(1, 2)
    Counter("aab"); OrderedDict(b=1, a=2); defaultdict(list, a=[1]); deque([1, 2], 2); {1: 2}.keys()
    {1: [2]}.items(); Decimal("1.10"); Fraction(1, 3); date(2020, 1, 2); time(1, 2)
    timedelta(-1, 5)
    datetime(2020, 1, 2, 3, tzinfo=timezone.utc); Path("a/b"); UUID(int=7); re.compile("a+", re.I)
    array("i", [1]); SimpleNamespace(a=[1]); int; ValueError; len; HTTPStatus.OK; ip_address("::1")
"""
ARRAYS = """
    np.arange(6).reshape(2, 3).T; np.array(1.5); np.zeros((0, 3)); np.array(["a", "bc"]); np.int8(3)
    np.array([[1], None, "a"], dtype=object); np.array([(1, 2.5)], dtype=[("a", "i4"), ("b", "f8")])
    np.array(["2020-01-01"], dtype="M8[D]"); np.float32(0.1); np.True_; np.str_("a"); np.str_("")
    np.ma.masked_less([1, 2], 2); np.dtype("f4"); np.float64("nan"); np.datetime64("2020-01")
    pd.Timestamp("2020-01-01 01:00", tz="Europe/Paris"); pd.Timedelta("1 day"); pd.NA; pd.NaT
    pd.Period("2020-03"); pd.Interval(0, 1); pd.Categorical(["b", "a"]); pd.Index(["a"], name="n")
"""
FRAMES = """
    pd.DataFrame(); pd.DataFrame(columns=["a", "b"]); pd.DataFrame(index=[3, 3])
    pd.DataFrame({"n": [1, 2], "x": [0.5, None], "s": ["a", None], "o": [[1], {2: 3}]}, [5, 5])
    pd.DataFrame([[1, 2]], columns=["a", "a"]); pd.DataFrame({"s": ["a", "b"]}, dtype=object)
    pd.DataFrame({"n": [1, None], "s": ["a", None], "b": [True, None]}).convert_dtypes()
    pd.DataFrame({"t": pd.date_range("2020", periods=2, tz="UTC"), "c": pd.cut([1, 5], 2)})
    pd.DataFrame({"a": [1, 1], "b": ["x", "y"], "v": [1, 2]}).groupby(["a", "b"]).agg(["sum"])
    pd.DataFrame({"v": [1, 2]}, index=pd.date_range("2020", periods=2, freq="MS", name="t"))
    pd.DataFrame({"d": pd.to_timedelta([1, 2], "s")}, pd.period_range("2020", "2021", freq="Y"))
"""


def each(table):
    return [source.strip() for line in table.strip().splitlines() for source in line.split(";")]


def test_the_standard_librarys_values_come_back_the_same():
    head = """
from array import array
from collections import *
from datetime import *
from decimal import Decimal
from fractions import Fraction
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace
from uuid import UUID
import re
def assert_same(got, sent):
    assert got == sent and type(got) is type(sent) and repr(got) == repr(sent)
"""
    assert_passes(ECHO, [head, *(f"assert_same(echo({x}), {x})" for x in each(STANDARD_VALUES))])


def test_numpy_and_pandas_values_come_back_the_same():
    head = """
import numpy as np, pandas as pd
def assert_same(got, sent):
    assert type(got) is type(sent) and repr(got) == repr(sent)
"""
    values = [f"assert_same(echo({x}), {x})" for x in each(ARRAYS)]
    frames = [f"pd.testing.assert_frame_equal(echo({x}), {x})" for x in each(FRAMES)]
    series = "pd.testing.assert_series_equal(echo(s := pd.Series([1.5], ['a'], name=(1, 2))), s)"
    copying = """
        import copy
        def echo(value): return copy.deepcopy(value)
    """
    assert_passes(copying, [head, *values, *frames, series])


def test_other_libraries_values_come_back_the_same():
    tests = """
        import scipy.sparse, sympy, torch
        x = sympy.Symbol("x", positive=True)
        for value in (
            sympy.factor(2 * x + 2), sympy.sin(x) ** 2 / 3 + sympy.pi, sympy.Float("0.1", 30) * x,
            sympy.Matrix([[x, 1]]), sympy.Eq(x, 2), sympy.FiniteSet(1, -x), sympy.Function("f")(x),
        ):
            assert echo(value) == value
        matrix = scipy.sparse.csr_matrix([[0, 1.5]])
        assert (echo(matrix) != matrix).nnz == 0 and type(echo(matrix)) is type(matrix)
        assert torch.equal(echo(torch.eye(2)), torch.eye(2))
    """
    assert_passes(ECHO, tests)


CASES = {
    "changed in place": (
        """
        def tidy(rows, seen, counts):
            rows.sort(); rows[0].append(9); seen.add(1); counts["a"] = float(counts["a"])
        """,
        """
        inner = [1]
        rows, seen, counts = [[2], inner], set(), {"a": 1}
        tidy(rows, seen, counts)
        assert rows == [[1, 9], [2]] and rows[0] is inner
        assert seen == {1} and type(counts["a"]) is float
        """,
    ),
    "changed before an error": (
        "def f(items): items.pop(); raise KeyError('k')",
        """
        items = [1, 2]
        try: f(items)
        except KeyError as error: assert error.args == ("k",) and items == [1]
        else: assert False
        """,
    ),
    "frames and arrays changed in place": (
        """
        def f(frame, array, untouched):
            frame["b"] = frame.a * 2; frame.drop(index=0, inplace=True); array *= 2
            return frame
        """,
        """
        import numpy as np, pandas as pd
        frame, whole, untouched = pd.DataFrame({"a": [1, 2]}), np.ones(3), pd.Series([1])
        assert f(frame, whole[1:], untouched) is frame
        assert frame.to_dict() == {"a": {1: 2}, "b": {1: 4}} and whole.tolist() == [1, 2, 2]
        """,
    ),
    "identity and cycles": (
        "def same(x): return x\ndef copied(x): return list(x)\ndef rows(): return [[0]] * 2",
        """
        loop = []; loop.append(loop)
        assert same(loop) is loop and copied(loop) is not loop and copied(loop)[0] is loop
        first, second = rows()
        assert first is second
        """,
    ),
    "deep nesting": (
        """
        def depth(nest):
            count = 0
            while nest: nest, count = nest[0], count + 1
            return count
        """,
        "nest = []\nfor _ in range(5000): nest = [nest]\nassert depth(nest) == 5000",
    ),
    "iterators": (
        """
        import itertools
        def doubled(items):
            for item in items: yield item * 2
        def naturals(): return itertools.count()
        def failing():
            yield from range(1000)
            raise ValueError
        def total():
            running = 0
            while True: running += yield running
        """,
        """
        import inspect, itertools, pytest
        from collections.abc import Iterator
        source = iter([1, 2, 3])
        lazy = doubled(source)
        assert inspect.isgenerator(lazy) and isinstance(lazy, Iterator) and not callable(lazy)
        assert next(lazy) == 2 and list(source) == [2, 3] and list(lazy) == []
        assert list(itertools.islice(naturals(), 20000)) == list(range(20000))
        assert 4 in doubled([1, 2]) and doubled([1]) != [2]
        got = []
        with pytest.raises(ValueError): got.extend(failing())
        assert len(got) == 1000
        adder = total(); next(adder)
        assert adder.send(2) == 2 and adder.send(3) == 5
        """,
    ),
    "exceptions": (
        """
        import json
        class Overdrawn(ValueError):
            def __init__(self, by): super().__init__(f"short by {by}"); self.by = by
        def withdraw(): raise Overdrawn(3) from KeyError()
        def read(path): return json.loads(open(path).read() if path else "{")
        def leave(): raise SystemExit(2)
        """,
        """
        import json, pytest
        with pytest.raises(Overdrawn, match="short by 3") as caught: withdraw()
        assert caught.value.by == 3 and isinstance(caught.value.__cause__, KeyError)
        assert issubclass(Overdrawn, ValueError)
        with pytest.raises(json.JSONDecodeError, match="line 1"): read("")
        with pytest.raises(FileNotFoundError, match="absent"): read("absent")
        with pytest.raises(SystemExit) as caught: leave()
        assert caught.value.code == 2
        """,
    ),
    "instances": (
        """
        from dataclasses import dataclass, field
        @dataclass(order=True)
        class Bag:
            "Holds things."
            items: list = field(default_factory=list)
            def add(self, item): self.items.append(item); return self
            def __len__(self): return len(self.items)
            def __getitem__(self, at): return self.items[at]
            def __contains__(self, item): return item in self.items
            def __add__(self, other): return Bag(self.items + other.items)
            def __mul__(self, times): return Bag(self.items * times)
            def __enter__(self): return self
            def __exit__(self, *error): self.items.clear()
            @classmethod
            def of(cls, *items): return cls(list(items))
        class Sack(Bag): pass
        """,
        """
        import copy, dataclasses
        bag = Bag()
        assert bag.add(1) is bag and len(bag) == 1 and list(bag) == [1] and 1 in bag and not Bag()
        assert type(bag) is Bag and isinstance(Sack(), Bag) and not isinstance(bag, Sack)
        assert bag.__class__.__name__ == "Bag" and repr(bag) == "Bag(items=[1])"
        assert bag + bag == Bag.of(1, 1) == bag * 2 and bag != Bag() and Bag() < bag and bag != 1
        bag.items.append(2)
        assert len(bag) == 2 and vars(bag) == {"items": [1, 2]} and not hasattr(bag, "size")
        mine = [7]
        bag.items = mine
        twin = copy.deepcopy(bag)
        bag.add(8)
        assert mine == [7, 8] and twin.items == [7]
        assert dataclasses.asdict(twin) == {"items": [7]} and dataclasses.is_dataclass(Bag)
        with bag as same: assert same is bag
        assert not bag
        """,
    ),
    "subclasses of built-ins": (
        """
        import collections, enum
        Entry = collections.namedtuple("Entry", "word count")
        class Colour(enum.Enum): RED = 1; BLUE = 2
        class Level(enum.IntEnum): LOW = 1
        class Settings(dict):
            def size(self): return len(self)
        def entry(): return Entry("a", 2)
        def settings(): return Settings(a=1)
        """,
        """
        assert entry() == ("a", 2) == entry() and entry().count == 2 and isinstance(entry(), Entry)
        assert entry()._asdict() == {"word": "a", "count": 2} and {entry()} == {("a", 2)}
        assert Colour(1) is Colour.RED is Colour["RED"]
        assert [x.name for x in Colour] == ["RED", "BLUE"]
        assert Level.LOW == 1 and Level.LOW + 1 == 2 and Level.LOW.name == "LOW"
        assert settings() == {"a": 1} == settings() and isinstance(settings(), dict)
        assert settings().size() == 1 and "a" in settings() and dict(settings()) == {"a": 1}
        """,
    ),
    "libraries' objects": (
        "import re\ndef find(text): return re.search('b+', text)",
        """
        import re
        assert find("abb").span() == (1, 3) and isinstance(find("b"), re.Match) and not find("a")
        assert type(find("b")) == re.Match != type(iter(find("b").groups()))
        """,
    ),
    "the test's functions and objects": (
        """
        import functools
        from concurrent.futures import ThreadPoolExecutor
        def logged(function):
            @functools.wraps(function)
            def wrapper(*arguments): return function(*arguments) + 1
            return wrapper
        def grow(node): node.value += 1; return node
        def ordered(items, key=None): return sorted(items, key=key)
        def in_threads(function): return list(ThreadPoolExecutor(4).map(function, range(20)))
        def write(file): file.write("hello")
        """,
        """
        import io
        @logged
        def double(x): return 2 * x
        class Node:
            def __init__(self, value): self.value = value
            def __lt__(self, other): return self.value < other.value
        a, b = Node(2), Node(1)
        assert double(2) == 5 and double.__name__ == "double"
        assert grow(a) is a and a.value == 3 and ordered([a, b]) == [b, a]
        assert ordered(["bb", "c"], len) == ordered(["bb", "c"], lambda x: len(x)) == ["c", "bb"]
        assert in_threads(lambda x: -x) == [-x for x in range(20)]
        seen = []
        assert ordered([1], seen.append) == seen == [1]
        file = io.StringIO()
        write(file)
        assert file.getvalue() == "hello"
        """,
    ),
    "coroutines": (
        "import asyncio\nasync def late(x): await asyncio.sleep(0); return x",
        "import asyncio\nasync def test_late(): assert await late(1) == 1\n"
        "assert asyncio.run(late(2)) == 2",
    ),
    "output and warnings": (
        "import warnings\ndef f(): print('hi'); warnings.warn('old', DeprecationWarning)",
        """
        import contextlib, io, pytest
        with contextlib.redirect_stdout(io.StringIO()) as out, pytest.warns(DeprecationWarning): f()
        assert out.getvalue() == "hi\\n"
        """,
    ),
    "counted operations": (
        "def slow(xs): return [x for i, x in enumerate(xs) if x in xs[:i]]\n"
        "def fast(xs): return len(set(xs)) < len(xs)",
        """
        from lure_hf.sandbox.meter import count_operations
        assert count_operations(slow, range(200)) == ([], 19900)
        assert count_operations(fast, range(200)) == (False, 200)
        assert type(count_operations(slow, "aba")[0][0]) is str
        """,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_behaves_as_in_one_process(name):
    assert_passes(*CASES[name])


def test_a_change_that_a_test_forbids_is_seen():
    tests = "items = [2, 1]\nassert f(items) == [1, 2]\nassert items == [2, 1]"
    assert verdicts("def f(x): x.sort(); return x", tests) == [True, False]


def test_types_are_not_blurred():
    tests = ["assert f() == [1, 2]", "assert f() == (1, 2)", "assert f()[0] is True"]
    assert verdicts("def f(): return 1, 2", tests) == [False, True, False]
