"""Any installed library is imported once, confined, and shows only in code that imports it."""

import os
import subprocess
import sys

import pytest

from lure_hf.sandbox import Limits, Sandbox, read_suite, shut_down
from lure_hf.sandbox.guest import first_use
from lure_hf.sandbox.host import servers
from lure_hf.sandbox.host.pool import current_pool
from tests.sandbox.running import is_running, verdicts, wait_until

NOTES_ITS_PROCESS = "import os\nPID = os.getpid()\n"


@pytest.fixture
def install(tmp_path):
    """Writes libraries, and returns a function that evaluates an expression in the sandbox."""
    folder = tmp_path / "libraries"

    def write(files, **limits):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        sandbox = Sandbox(Limits(**limits), library_paths=[folder])

        def evaluate(imports, expression):
            code = f"import os, sys\n{imports}\ndef f(): return {expression}"
            result = sandbox.run(code, read_suite("assert f() == ...")).results[0]
            return result.detail.removeprefix("got ") if "wrong" in result.reason else result.reason

        return evaluate

    yield write
    trees = current_pool().trees
    for environment in [x for x in trees if str(folder) in x.libraries]:
        trees.pop(environment).kill()


def test_a_library_and_its_submodules_are_imported_ahead(install):
    lazy = "import importlib\ndef __getattr__(name): return importlib.import_module('lazy.' + name)"
    evaluate = install(
        {
            "plain/__init__.py": NOTES_ITS_PROCESS,
            "plain/part.py": NOTES_ITS_PROCESS,
            "lazy/__init__.py": lazy,
            "lazy/part.py": NOTES_ITS_PROCESS,
        }
    )
    for imports, pid in [
        ("import plain", "plain.PID"),
        ("import plain.part as p", "p.PID"),
        ("from plain import part", "part.PID"),
        ("from plain.part import (\n    PID,\n)", "PID"),
        ("import lazy", "lazy.part.PID"),
    ]:
        assert evaluate(imports, f"{pid} != os.getpid()") == "True"


def test_one_answers_imports_do_not_show_in_anothers(install):
    evaluate = install({"a/__init__.py": "", "a/part.py": "import math\nmath.e = 3", "b.py": ""})
    assert evaluate("import a.part, b, math", "math.e, a.part.__name__") == "(3, 'a.part')"
    assert evaluate("import a, b, math", "math.e < 3") == "True"
    assert evaluate("import a", "a.part").startswith("raised AttributeError")
    assert verdicts("import xml.dom\ndef f(): return xml.dom.Node", "assert f()") == [True]
    assert verdicts("import xml\ndef f(): return xml.dom.Node", "assert f()") == [False]


def test_a_library_is_confined_while_it_is_imported(install, tmp_path):
    (secret := tmp_path / "secret").write_text("x")
    library = f"""
import os, socket, subprocess, sys
DONE, FIRST = [], open(f"/proc/{{os.getppid()}}/stat").read().split()[3]
for action in (
    lambda: open({str(secret)!r}), lambda: open({str(tmp_path / "new")!r}, "w"), socket.socket,
    lambda: subprocess.run([sys.executable, "-V"]), lambda: os.kill({os.getpid()}, 0), int,
    lambda: open("/proc/{os.getpid()}/environ"), lambda: open("/proc/{os.getpid()}/root{secret}"),
    lambda: open(f"/proc/{{os.getppid()}}/root{secret}"),
    lambda: open(f"/proc/{{FIRST}}/root{secret}"),
):
    try: DONE.append(action())
    except OSError: pass
PID = os.getpid()
"""
    evaluate = install({"nosy.py": library})
    assert evaluate("import nosy", "nosy.DONE, nosy.PID != os.getpid()") == "([0], True)"


@pytest.mark.parametrize(
    ("library", "outcome"),
    [
        ("raise KeyError", "raised KeyError on line 2"),
        ("import os\nos.abort()", "ended its process or crashed"),
        ("import threading\nT = threading.Timer(9, int)\nT.start()", "True"),
    ],
)
def test_a_library_that_cannot_be_imported_ahead_is_left_to_the_code(install, library, outcome):
    evaluate = install({"odd.py": library})
    assert [evaluate("import odd", "odd.T.is_alive()") for _ in range(2)] == [outcome] * 2


def test_importing_is_not_charged_to_the_code(install):
    evaluate = install({"slow.py": "import time\ntime.sleep(0.5)"}, wall_seconds=0.1)
    assert evaluate("import slow", "1") == "1"


@pytest.mark.parametrize(("limit", "value"), [("MAX_SERVERS", 4), ("MAX_SERVER_BYTES", 70 << 20)])
def test_the_servers_are_bounded(install, monkeypatch, limit, value):
    monkeypatch.setattr(servers, limit, value)
    text = NOTES_ITS_PROCESS + "DATA = b'x' * (20 << 20)"
    evaluate = install({f"library{n}.py": text for n in range(6)})
    pids = [int(evaluate(f"import library{n} as x", "x.PID")) for n in (0, 1, 2, 3, 4, 5, 0)]
    wait_until(lambda: sum(map(is_running, pids)) <= 3)
    assert is_running(pids[-1])


def test_the_bound_covers_every_tree_and_keeps_the_costly_server(install, monkeypatch):
    shut_down()
    monkeypatch.setattr(servers, "MAX_SERVERS", 4)
    costly = NOTES_ITS_PROCESS + "sum(range(10**7))"
    evaluate = install({"costly.py": costly} | {f"cheap{n}.py": "" for n in range(3)})
    pid = evaluate("import costly", "costly.PID")
    for n, standard in enumerate(("wave", "uuid", "sched")):
        assert evaluate(f"import cheap{n}", "1") == "1"
        assert verdicts(f"import {standard}\ndef f(): return 1", "assert f()") == [True]
        assert sum(len(tree.servers) for tree in current_pool().trees.values()) <= 4
    assert evaluate("import costly", "costly.PID") == pid


@pytest.mark.parametrize("failure", ["", "raise ImportError"])
def test_libraries_share_one_copy_of_a_large_library(install, failure):
    user = NOTES_ITS_PROCESS + "try: from numpy import PID as SHARED\nexcept: SHARED = 0"
    numpy = {"numpy/__init__.py": f"{NOTES_ITS_PROCESS}nan = 0\n{failure}"}
    evaluate = install({**numpy, "numpy/random.py": "seed = int", "a.py": user, "b.py": user})
    assert evaluate("import a", "a.SHARED") == evaluate("import b", "b.SHARED")
    assert evaluate("import a", "len({a.SHARED, a.PID, os.getpid()})") == "3"


@pytest.mark.parametrize("module", first_use._not_yet_done)
def test_first_use_loads_no_submodule_that_code_would_have_to_import(module):
    package = module.partition(".")[0]
    script = f"""
import os, sys, {module}
from lure_hf.sandbox.guest import first_use
before, (reader, writer) = set(sys.modules), os.pipe()
if not os.fork():
    first_use._not_yet_done[{module!r}](sys.modules[{module!r}])
    os.write(writer, " ".join(sys.modules.keys() - before).encode() + b" ")
    os._exit(0)
os.close(writer)
names = [x for x in open(reader).read().split() if x.startswith("{package}.") and "._" not in x]
for name in names: getattr({package}, name.split(".")[1], None)
print([name for name in names if name not in sys.modules])"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_each_unit_registry_is_new():
    code = """
import pint
first, second = pint.UnitRegistry(), pint.UnitRegistry()
def knows_hands(): return ["handful" in x for x in (first, second, pint.Quantity(1)._REGISTRY)]
def define(): first.define("handful = 3 * hand")
def system(): return pint.UnitRegistry(system="imperial").default_system"""
    tests = [
        "assert not any(knows_hands())",
        "define()\nassert knows_hands() == [True, False, False]",
    ]
    for _ in range(2):
        assert all(verdicts(code, "\n".join([*tests, "assert system() == 'imperial'"])))
