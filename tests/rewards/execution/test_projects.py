"""Rows that state a project's dependencies and files."""

import json
import sysconfig

import pandas
import pytest
from datasets import Dataset

from lure_hf import create_test_reward
from lure_hf.integrations.verl import compute_score, verl_tasks
from lure_hf.rewards.execution import MissingLibraryWarning
from lure_hf.sandbox.host.pool import current_pool

REWARD = create_test_reward()
SITE = sysconfig.get_path("purelib")
FILES = {
    "shop/__init__.py": "",
    "shop/prices.py": "from .rates import RATE\ndef gross(x): return x * RATE",
    "shop/rates.py": "RATE = 2",
}
CALLS_HELPER = "from shop.prices import gross as f"


def run(code, tests="assert f(1) == 2", **fields):
    sample = REWARD.sample("", None, {"tests": tests, **fields})
    return REWARD.run_code(code, sample)


def assert_passes(code, *arguments, **fields):
    found = run(code, *arguments, **fields)
    assert (found.report.share, found.refused_imports) == (1, ()), found.report.feedback(True)


BY_NAME = [
    "import six",
    "from six import PY3",
    "import six.moves",
    "__import__('s' + 'ix').PY3",
    "__import__('six', globals(), locals(), [], 0).PY3",
    "import importlib; importlib.import_module('six')",
    "import importlib; importlib.__import__('six')",
    "exec('import six', {})",
    "import pydoc; pydoc.locate('six.PY3').real",
    "import pkgutil; pkgutil.resolve_name('six:PY3')",
    "import importlib, concurrent.futures as c\n"
    "c.ThreadPoolExecutor().submit(importlib.import_module, 'six').result()",
    f"import sys; sys.path.insert(0, {SITE!r}); sys.meta_path[:-3] = []; import six",
]
BY_PATH = [
    f"import runpy; runpy.run_path('{SITE}/six.py')",
    f"exec(open('{SITE}/../site-packages/six.py').read(), {{'__name__': 'x'}})",
    f"import os, shutil; os.chdir({SITE!r}); shutil.copy('six.py', os.environ['HOME'])",
    f"import importlib.util as u; s = u.spec_from_file_location('x', '{SITE}/six.py')\n"
    "s.loader.exec_module(u.module_from_spec(s))",
    f"import json; json.__path__.append({SITE!r}); import json.six",
]


@pytest.mark.parametrize(
    "disguise", [*BY_NAME, *BY_PATH, "import pickle; pickle.loads(b'csix\\nPY3\\n.')"]
)
def test_an_import_that_the_project_lacks_fails_however_it_is_disguised(disguise):
    code = f"import dateutil\n{disguise}\ndef f(x): return 2"
    assert_passes(code, dependencies=["dateutil", "six"])
    found = run(code, dependencies=["dateutil"])
    assert (found.report.share, found.refused_imports, found.missing_libraries) == (0, ("six",), ())


@pytest.mark.parametrize(
    "numpy_function",
    [
        "__import__('numpy').add",
        "importlib.import_module('numpy').add",
        "sys.modules['numpy'].add",
        "sys.modules['numpy._core.umath'].add",
        "vars(sys.modules['numpy'])['add']",
        "getattr(sys.modules['numpy'], 'a' + 'dd')",
        "pandas.core.frame.np.add",
        "pandas.DataFrame.dot.__globals__['np'].add",
        "eval('np.add', vars(pandas.core.frame))",
    ],
)
def test_a_library_that_a_dependency_has_loaded_is_not_the_answers(numpy_function):
    code = f"import importlib, sys, pandas\ndef f(x): return {numpy_function}(x, 1)"
    assert_passes(code, dependencies=["pandas", "numpy"])
    found = run(code, dependencies=["pandas"])
    assert (found.report.share, found.refused_imports) == (0, ("numpy",))


def test_with_no_dependencies_the_libraries_files_cannot_be_read_at_all():
    code = f"import ctypes\ndef f(x): return ctypes.CDLL(None).open(b'{SITE}/six.py', 0)"
    assert_passes(code, "assert f(1) == -1", dependencies=[])
    assert run("import six\ndef f(x): return 2", dependencies=[]).refused_imports == ("six",)
    assert_passes("import six\ndef f(x): return 2", dependencies=None)


def test_a_refusal_is_reported_even_if_it_is_caught_and_is_never_a_missing_library():
    found = run("try: import numpy\nexcept ImportError: f = lambda x: 2", dependencies=["six"])
    assert (found.report.share, found.refused_imports) == (1, ("numpy",))
    found = run("import cupy\ndef f(x): return cupy.add(x, 1)", dependencies=[])
    assert (found.refused_imports, found.missing_libraries) == (("cupy",), ())
    program = run("import six\nprint(2)", {"inputs": [""], "outputs": ["2"]}, dependencies=[])
    assert (program.report.share, program.refused_imports) == (0, ("six",))


def test_a_dependency_that_is_not_installed_is_a_missing_library():
    with pytest.warns(MissingLibraryWarning):
        found = run("import our_own_tools\nf = our_own_tools.f", dependencies=["our_own_tools"])
    assert (found.refused_imports, found.missing_libraries) == ((), ("our_own_tools",))


@pytest.mark.parametrize(
    ("dependency", "body"),
    [
        ("pandas", "return int(pandas.Series([1, 3]).to_numpy().mean())"),
        ("pandas", "return pandas.Timestamp('Jan 2 2020', tz='Asia/Tokyo').asm8.item() and 2"),
        ("pandas", "return getattr(pandas, 'Timedelta')(days=2).to_numpy().astype(bool) + 1"),
        ("pandas", "import pickle; return len(pickle.loads(pickle.dumps(pandas.Series([1, 3]))))"),
        ("pandas", "import copy; return len(str(copy.deepcopy(pandas.Series([1]).values))) - 1"),
        ("pandas", "return pandas.Series([1, 2]).corr(pandas.Series([1, 2]), 'kendall') + 1"),
        ("networkx", "return len(networkx.pagerank(networkx.path_graph(2)))"),
        ("sympy", "x = sympy.Symbol('x'); return sympy.lambdify(x, x + 1, 'numpy')(1)"),
        ("six", "import zoneinfo, sysconfig, xml.sax; zoneinfo.ZoneInfo('UTC'); return 2"),
        ("six", "import importlib.util as u; return 3 if u.find_spec('numpy') else 2"),
        (
            "pandas",
            "import inspect, traceback; inspect.stack()\n"
            "    try: pandas.Series(['a', 1]).sum()\n"
            "    except TypeError: return traceback.format_exc() and 2",
        ),
    ],
)
def test_a_dependencys_own_imports_work(dependency, body):
    assert_passes(f"import {dependency}\ndef f(x):\n    {body}", dependencies=[dependency])


def test_the_imports_of_tests_setup_and_files_work_and_are_not_the_answers():
    tests = "import numpy as np\nassert f(np.arange(3)) == 3"
    assert_passes("def f(x): return x.sum()", tests, dependencies=[])
    assert run("import numpy\nf = numpy.sum", tests, dependencies=[]).refused_imports == ("numpy",)
    setup = "def two():\n    import six\n    return six.PY3 + 1"
    assert_passes("def f(x): return two()", setup=setup, dependencies=[])
    files = {"tools.py": "import numpy as np\ndef f(x): return np.add(x, 1)"}
    assert_passes("from tools import *", files=files, dependencies=[])
    found = run("import tools\ndef f(x): return tools.np.add(x, 1)", files=files, dependencies=[])
    assert found.refused_imports == ("numpy",)


def test_tests_can_import_and_patch_the_projects_files():
    tests = (
        "from unittest import mock\nimport shop.rates\n"
        "with mock.patch('shop.prices.RATE', 5): assert f(1) == shop.rates.RATE + 3"
    )
    assert_passes(CALLS_HELPER, tests, files=FILES, dependencies=[])


def test_one_rows_project_is_never_seen_from_another():
    for rate in (2, 3):
        files = {**FILES, "shop/rates.py": f"RATE = {rate}"}
        assert_passes(CALLS_HELPER, f"assert f(1) == {rate}", files=files)
        assert_passes("from shop import rates", f"assert rates.RATE == {rate}", files=files)
    assert run(CALLS_HELPER).report.share == 0
    assert_passes("from six import f", files={"six.py": "def f(x): return 2"})
    assert_passes("import six\ndef f(x): return six.PY3 + 1")


def test_projects_share_their_servers():
    def servers_after(number):
        files = {f"tools{number}.py": f"import {('csv', 'shlex')[number]}\ndef f(x): return 2"}
        assert_passes(f"from tools{number} import f", files=files, dependencies=[f"lib{number}"])
        return {server for tree in current_pool().trees.values() for server in tree.servers}

    assert servers_after(0) == servers_after(1)


LISTED = [{"path": path, "content": source} for path, source in FILES.items()]


@pytest.mark.parametrize(
    "files",
    [
        LISTED,
        json.dumps(LISTED),
        repr(FILES),
        {"path": list(FILES), "content": list(FILES.values())},
        Dataset.from_list([{"files": FILES}, {"files": {"other.py": ""}}])[0]["files"],
        Dataset.from_list([{"files": LISTED}]).to_pandas()["files"][0],
        {**FILES, "other.py": None},
    ],
)
def test_files_are_read_as_tables_hold_them(files):
    assert_passes(CALLS_HELPER, files=files, dependencies="[]")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        *(({"files": {x: ""}}, "inside the project") for x in ("../a.py", "/a.py", "a/../b.py")),
        ({"files": {"data.json": "{}"}}, "path of a module"),
        ({"files": {"json.py": ""}}, "the name json is taken"),
        ({"files": {"a.py": "def"}}, "a.py is not valid Python"),
        ({"files": {"a.py": "", "a/__init__.py": ""}}, "one module twice"),
        ({"files": ["a.py"]}, "a dict from path to source"),
        ({"dependencies": ["python-dateutil"]}, "Give import names"),
    ],
)
def test_a_project_that_cannot_be_read_is_refused(fields, message):
    with pytest.raises((TypeError, ValueError), match=message):
        REWARD("f = abs", tests="assert f(1)", **fields)


def test_verls_parquet_files_keep_each_rows_project(tmp_path):
    verl_tasks("test", "all").to_parquet(tmp_path / "test.parquet")
    rows = pandas.read_parquet(tmp_path / "test.parquet").drop_duplicates("data_source")
    assert {"lure_hf/reuse", "lure_hf/reuse/has_helper"} < set(rows["data_source"])
    settings = {"reward": REWARD, "opens_reasoning": False}
    for row in rows["extra_info"]:
        assert compute_score("", row["solution"], None, row, **settings)["score"] == 1
        score = compute_score("", f"import pytest\n{row['solution']}", None, row, **settings)
        assert score["score"] == (row["project"] == "unstated")
