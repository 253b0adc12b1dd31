"""The pool inside the kinds of program that break `multiprocessing`."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.parallel.rewards import HAS_TWO_CORES, is_running

pytestmark = pytest.mark.skipif(not HAS_TWO_CORES, reason="One core gets no workers.")

PRELUDE = f"""
import os, sys, warnings
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
warnings.simplefilter("error", RuntimeWarning)
from lure_hf.parallel import measure_samples
from tests.parallel.rewards import Witness, samples_of, texts, until_shared, workers_in

def shared(reward):
    samples = samples_of(reward, texts(40))
    measurements = until_shared(lambda: measure_samples(reward, samples, 2), 2)
    assert [round(m.values["length"] * reward.scale) for m in measurements] == list(range(40))
    print("workers", *workers_in(measurements), flush=True)
    return measurements
"""


def run_script(folder, body, status=0):
    script = folder / "scripts" / "script.py"
    script.parent.mkdir()
    script.write_text(PRELUDE + body)
    done = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, timeout=300, cwd=folder
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert status or not done.stderr
    return done.stdout


def workers_of(output):
    lines = [line.split() for line in output.splitlines()]
    return [set(map(int, words[1:])) for words in lines if words[:1] == ["workers"]]


def assert_they_end(groups):
    assert groups
    for _ in range(600):
        if not any(is_running(pid) for group in groups for pid in group):
            return
        time.sleep(0.05)
    pytest.fail("A worker outlived its caller.")


def test_a_script_with_no_main_guard_and_its_own_class(tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit('A file in the working folder ran.')")
    output = run_script(
        tmp_path,
        """
print("the script ran")
class Own(Witness):
    def measure(self, sample):
        measurement = super().measure(sample)
        measurement.flags = (LABEL, "numpy" in sys.modules)
        return measurement
reward = Own()
for LABEL in ("first", "second", "first"):
    assert {m.flags for m in shared(reward)} == {(LABEL, False)}
""",
    )
    assert output.count("the script ran") == 1
    assert not any(map(psutil.pid_exists, workers_of(output)[0]))


def test_daemonic_forks_of_a_process_with_threads_and_a_pool(tmp_path):
    output = run_script(
        tmp_path,
        """
import multiprocessing, threading
reward = Witness()
shared(reward)
finished = threading.Event()
def keep_scoring():
    while not finished.is_set():
        measure_samples(reward, samples_of(reward, texts(40)), 2)
thread = threading.Thread(target=keep_scoring)
thread.start()
child = multiprocessing.get_context("fork").Process(target=lambda: shared(Witness()), daemon=True)
child.start()
child.join()
finished.set()
thread.join()
assert child.exitcode == 0
shared(reward)
""",
    )
    before, forked, after = workers_of(output)
    assert before == after
    assert not forked & before
    assert_they_end([before, forked])


def test_a_thread_that_outlives_the_main_one_still_gets_its_scores(tmp_path):
    output = run_script(
        tmp_path,
        """
import threading
def score_late():
    threading.main_thread().join()
    reward = Witness()
    with warnings.catch_warnings(record=True, action="always") as warned:
        print(len(measure_samples(reward, samples_of(reward, texts(200)), 2)), warned[0].message)
threading.Thread(target=score_late).start()
""",
    )
    assert output.startswith("200 Workers cannot run")


def test_joblib_keeps_its_own_way_to_start_processes(tmp_path):
    pytest.importorskip("joblib")
    run_script(
        tmp_path,
        """
import joblib, multiprocessing
shared(Witness())
assert type(multiprocessing.get_context("loky")).__module__.startswith("joblib.")
""",
    )


def test_a_killed_caller_takes_busy_workers_with_it(tmp_path):
    output = run_script(
        tmp_path,
        """
reward = Witness(".")
shared(reward)
measure_samples(reward, samples_of(reward, ["signal the caller 9", *texts(40)]), 2)
""",
        status=-signal.SIGKILL,
    )
    assert not (tmp_path / "outlived").exists()
    assert_they_end(workers_of(output))


def test_a_notebook_with_a_class_that_is_redefined(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    for variable in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.defpath]))
    definition = """
class Own(Witness):
    def measure(self, sample):
        import edited
        measurement = super().measure(sample)
        measurement.flags = ({0!r}, edited.label())
        return measurement
assert {{m.flags for m in shared(Own())}} == {{({0!r}, {0!r})}}
"""
    edit = "%%writefile edited.py\ndef label():\n    return {!r}"
    cells = ["%load_ext autoreload\n%autoreload 2", PRELUDE]
    for label in ("old", "newer"):
        cells += [edit.format(label), definition.format(label)]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=str(tmp_path), kernel_name="python3", timeout=300)
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.outputs)
    assert len(workers_of(printed)) == 2
    assert_they_end(workers_of(printed))
