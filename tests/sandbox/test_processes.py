"""The sandbox from threads and forks, and when something outside it ends its processes."""

import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from lure_hf.sandbox import SandboxError, shut_down
from lure_hf.sandbox.host.pool import current_pool
from tests.sandbox.running import HIDDEN, assert_passes, is_running, run, wait_until

ROOT = Path(__file__).parents[2]
TESTS = [f"assert f({x}) == {x}" for x in range(4)]
# Tells the test that it is running, and goes on when the test removes the file.
WAITS = """
    import os, time
    def f():
        with open("starting", "w") as note: note.write(str(os.getpid()))
        os.rename("starting", "running")
        while os.path.exists("running"): time.sleep(0.01)
        return 1
"""


def share(right):
    return run(f"def f(x): return x if x < {right} else None", TESTS).share


def servers():
    trees = current_pool().trees.values()
    return [psutil.Process(server.pid) for tree in trees for server in tree.servers]


def running_note(root, other_than=None):
    def notes():
        return [x for x in Path(root).glob("**/running") if pid_in(x) not in (other_than, None)]

    wait_until(notes)
    return notes()[0]


def pid_in(note):
    try:
        return int(note.read_text())
    except FileNotFoundError:
        return None


@pytest.fixture(autouse=True)
def only_this_tests_servers():
    shut_down()
    assert share(4) == 1


def test_threads_get_their_own_scores_and_leak_nothing():
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(share, [0, 1, 2, 3, 4] * 20)) == [0, 0.25, 0.5, 0.75, 1] * 20
    share(4)
    descriptors = [process.num_fds() for process in (psutil.Process(), *servers())]
    for _ in range(20):
        share(4)
    assert psutil.Process().num_fds() <= descriptors[0]
    assert servers()[0].num_fds() <= descriptors[1] + 2  # It may be in the middle of a request.


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_forked_workers_start_their_own_servers():
    (server,) = servers()
    with multiprocessing.get_context("fork").Pool(2) as workers:
        assert workers.map(share, range(5)) == [0, 0.25, 0.5, 0.75, 1]
    assert share(2) == 0.5
    assert servers() == [server]


@pytest.mark.parametrize("victims", ["server", "waiting processes"])
def test_recovers_between_calls(victims):
    (server,) = servers()
    for process in [server] if victims == "server" else server.children():
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert share(3) == 0.75


def test_a_server_killed_during_a_call_does_not_fail_the_submission():
    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(run, WAITS, "assert f() == 1")
        first = pid_in(running_note(current_pool().root))
        servers()[0].kill()
        running_note(current_pool().root, other_than=first).unlink()
        assert report.result().all_passed
    assert not is_running(first)


@pytest.mark.parametrize("victim", ["submission", "judge"])
@pytest.mark.parametrize("cause", [signal.SIGKILL, signal.SIGTERM])
def test_a_process_killed_from_outside_does_not_fail_the_submission(victim, cause):
    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(run, WAITS, "assert f() == 1")
        first = pid_in(running_note(current_pool().root))
        (judge,) = {child.pid for child in current_pool().children} - {0, first}
        os.kill(first if victim == "submission" else judge, cause)
        running_note(current_pool().root, other_than=first).unlink()
        assert report.result().all_passed


def test_a_submission_that_is_killed_every_time_is_an_error():
    with ThreadPoolExecutor(1) as thread:
        report, pid = thread.submit(run, WAITS, "assert f() == 1"), None
        for _ in range(4):
            pid = pid_in(running_note(current_pool().root, other_than=pid))
            os.kill(pid, signal.SIGKILL)
        with pytest.raises(SandboxError, match="killed from outside"):
            report.result()


def test_a_full_disk_is_an_error_and_not_a_low_score(tmp_path):
    script = """
import os, pytest
from lure_hf.sandbox import SandboxError
from tests.sandbox.running import run
code = "def f(size):\\n    with open('a', 'wb') as file: return file.write(bytes(size))"
assert run(code, "assert f(9) == 0").share == 0
with pytest.raises(SandboxError, match="is full"): run(code, "assert f(5 << 20)")
with pytest.raises(OSError), open(os.environ["TMPDIR"] + "/filler", "wb") as filler:
    filler.write(bytes(5 << 20))
with pytest.raises(SandboxError, match="is full"): run(code, "assert f(9)")
os.remove(filler.name)
assert run(code, "assert f(9)").share == 1
"""
    private = ["unshare", "--user", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], check=False).returncode:
        pytest.skip("A small disk of the test's own needs a mount namespace")
    mounting = 'mount -t tmpfs -o size=4m none "$TMPDIR" && exec "$@"'
    environment = {**os.environ, "TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    command = [*private, "sh", "-c", mounting, "sh", sys.executable, "-c", script]
    subprocess.run(command, env=environment, check=True)


def test_a_slow_submission_holds_no_other_up():
    with ThreadPoolExecutor(1) as thread:
        report = thread.submit(run, WAITS, "assert f() == 1")
        note = running_note(current_pool().root)
        code = "def f(path): return open(path).read()"
        assert HIDDEN in run(code, f"assert f({str(note)!r})").results[0].reason
        note.unlink()
        assert report.result().all_passed


def test_time_spent_waiting_for_a_core_does_not_count():
    code = """
        import time
        def f():
            while time.process_time() < 0.15: pass
            return 1
    """
    (server,) = servers()
    core = server.cpu_affinity()[:1]
    for process in (server, *server.children()):
        with suppress(psutil.NoSuchProcess):  # The last submission may have just been reaped.
            process.cpu_affinity(core)
    # Eight on one core take over a second each, and each may take half a second.
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: assert_passes(code, "assert f()", wall_seconds=0.5), range(8)))


def test_the_callers_default_socket_timeout_does_no_harm():
    shut_down()
    socket.setdefaulttimeout(1e-6)
    try:
        assert share(3) == 0.75
    finally:
        socket.setdefaulttimeout(None)


def test_a_server_that_cannot_start_is_an_error(monkeypatch):
    shut_down()
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with pytest.raises(SandboxError, match="server did not start"):
        share(4)


def test_nothing_is_left_when_the_caller_is_killed(tmp_path):
    script = f"from tests.sandbox.running import run\nrun({WAITS!r}, 'assert f()')"
    environment = {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as caller:
        running_note(tmp_path)
        family = psutil.Process(caller.pid).children(recursive=True)
        caller.kill()
    assert len(family) >= 3
    wait_until(lambda: not any(is_running(process.pid) for process in family))
    assert list(tmp_path.iterdir()) == []
