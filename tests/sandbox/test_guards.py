"""Each guard, tried on what the test itself made. Every flood is bounded, should its guard fail."""

import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import lure_hf
from lure_hf.sandbox import Limits, Sandbox, SandboxError, read_suite
from lure_hf.sandbox.host.pool import current_pool
from tests.sandbox.running import HIDDEN, assert_passes, is_running, run, verdicts, wait_until

REFUSALS = (HIDDEN, "PermissionError", "OSError")  # The last is for a read-only mount.


def attempt(action, confined=True):
    """The name of the error that the action meets, or "done"."""
    code = f"import ctypes, fcntl, os, resource, signal, socket, subprocess\ndef f(): {action}"
    result = Sandbox(confined=confined).run(code, read_suite("assert [f()]")).results[0]
    return "done" if result.passed else result.reason.split()[1]


def scratch_files():
    return [path for slot in Path(current_pool().root).glob("tmp*") for path in slot.iterdir()]


@pytest.mark.parametrize(
    "action",
    [
        "open({file!r}).read()",
        "os.listdir({folder!r})",
        "open({file!r}, 'a').write('x')",
        "open({folder!r} + '/new', 'w')",
        "os.truncate({file!r}, 0)",
        "os.open({file!r}, os.O_RDONLY | os.O_TRUNC)",
        "os.remove({file!r})",
        "os.rename({file!r}, 'mine')",
        "os.link({file!r}, 'mine')",
        "os.symlink({file!r}, 'mine')",
        "os.chown({file!r}, os.getuid(), -1)",
        "os.setxattr({file!r}, 'user.x', b'x')",
    ],
)
def test_the_users_files_are_out_of_reach(tmp_path, action):
    file = tmp_path / "tests.py"
    file.write_text("secret")
    assert attempt(action.format(file=str(file), folder=str(tmp_path))) in REFUSALS
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], "secret")


def test_modes_and_times_cannot_be_changed_elsewhere(tmp_path):
    file = tmp_path / "file"
    file.touch(0o600)
    before = file.stat()
    for path in (repr(str(file)), f"os.path.relpath({str(file)!r})", "'..'"):
        assert attempt(f"os.chmod({path}, 0o777)") in REFUSALS
        assert attempt(f"os.utime({path}, (0, 0))") in REFUSALS
        assert attempt(f"import posix; posix.chmod({path}, 0o777)") == "PermissionError"
    assert attempt("os.fchmod(os.open(os.__file__, 0), os.stat(os.__file__)[0])") in REFUSALS
    assert attempt("open('a', 'w'); os.chmod('a', 0o4755)") == "PermissionError"
    assert file.stat() == before


def test_modes_and_times_work_in_the_scratch_folder():
    code = """
        import os, pathlib, shutil
        def f():
            pathlib.Path("new").touch()
            shutil.copy2("a", "b")
            with open("new") as file: os.fchmod(file.fileno(), 0o604)
            os.mkdir("d"); open("d/e", "w"); os.chmod("e", 0o400, dir_fd=os.open("d", 0))
            os.chmod(".", 0o500)
    """
    tests = """
        import os, pathlib, pytest
        pathlib.Path("a").touch()
        os.chmod("a", 0o640)
        os.utime("a", (1.5, 2000))
        f()
        assert (os.stat("b").st_mode & 0o777, os.stat("b").st_mtime) == (0o640, 2000)
        assert os.stat("new").st_mode & 0o777 == 0o604
        assert os.stat("d/e").st_mode & 0o777 == 0o400
        with pytest.raises(FileNotFoundError): os.utime("/absent/file")
    """
    for _ in range(2):
        assert_passes(code, tests)


def test_a_malformed_change_to_a_file_only_fails():
    code = """
        import os
        from lure_hf.sandbox.guest import files
        def f(*arguments):
            try: return files.ask(*arguments)
            except TypeError: return -1
        def lock(): os.chmod(".", 0); raise OSError(28, os.strerror(28))
    """
    calls = ["", "'chmod'", "'chmod', [[]], 0, 0", "'chmod', 1, 0, 0", "'utime', '\\0', '', None"]
    tests = [*(f"assert f({arguments}) != 0" for arguments in calls), "assert lock()"]
    assert verdicts(code, tests) == [True] * len(calls) + [False]


@pytest.mark.skipif(HIDDEN != "PermissionError", reason="It needs Landlock")
def test_a_file_moves_between_folders_under_the_first_landlock(tmp_path, monkeypatch):
    import landlock

    access = landlock.FSAccess
    first_version = access.all() & (access.REFER - 1)
    monkeypatch.setattr(access, "all", lambda: access(first_version))
    code = """
import os, posix
def f(move):
    os.makedirs("d", exist_ok=True); open("a", "w")
    try: eval(move)("a", "d/b")
    except OSError as error: return error.errno
    return os.listdir("d"), os.listdir()
"""
    tests = ["assert f('posix.rename') == 18", "assert f('os.replace') == (['b'], ['d'])"]
    assert Sandbox(library_paths=[tmp_path]).run(code, read_suite(tests)).all_passed


def test_library_paths_can_be_imported_but_our_own_package_cannot(tmp_path):
    (tmp_path / "private_library.py").write_text("VALUE = 1")
    (tmp_path / "lure_hf").mkdir()
    (tmp_path / "lure_hf/tasks.py").write_text("hidden")
    code = "from private_library import VALUE\ndef read(path): return open(path).read()"
    hidden = (str(tmp_path / "lure_hf/tasks.py"), lure_hf.__file__)
    suite = read_suite(["assert VALUE == 1", *(f"assert read({path!r})" for path in hidden)])
    results = Sandbox(library_paths=[tmp_path]).run(code, suite).results
    assert [result.reason for result in results] == ["", *[f"raised {HIDDEN} on line 2"] * 2]
    assert "private_library" in Sandbox().run(code, suite).load_error


def test_nothing_but_the_scratch_folder_can_be_written(tmp_path):
    (tmp_path / "lure_hf").mkdir()
    code = "def f(folder): open(folder + '/new-file', 'x')"
    folders = [str(tmp_path), str(tmp_path / "lure_hf"), str(tmp_path.parent), "..", "../.."]
    suite = read_suite([f"assert [f({folder!r})]" for folder in [".", *folders]])
    results = Sandbox(library_paths=[tmp_path]).run(code, suite).results
    assert [result.passed for result in results] == [True] + [False] * len(folders)


@pytest.mark.parametrize(
    "action",
    [
        "os.chroot('.')",
        "os.listdir('..')[1]",
        "assert ctypes.CDLL(None).unshare(0x10020000) == 0",
        "assert ctypes.CDLL(None).umount2(b'..', 2) == 0",
        "assert any(os.path.isdir(descriptor) for descriptor in range(256))",
    ],
)
def test_code_cannot_leave_its_mounts(action):
    assert attempt(action) in ("PermissionError", "IndexError", "AssertionError")


def test_libraries_that_are_reached_through_links_can_be_imported(tmp_path):
    for folder in ("libraries/lure_hf", "store/linked"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "store/linked/__init__.py").write_text("VALUE = 1")
    (tmp_path / "alias").symlink_to("store")
    (tmp_path / "libraries/linked").symlink_to("../alias/linked")
    sandbox = Sandbox(library_paths=[tmp_path / "libraries"])
    assert sandbox.run("from linked import VALUE", read_suite("assert VALUE == 1")).all_passed


def test_code_finds_one_made_up_user():
    code = """
        import getpass, grp, os, pathlib, pwd
        def f():
            files = pathlib.Path(), pathlib.Path(os.__file__)
            names = {getpass.getuser(), os.getlogin(), os.environ["USER"]}
            names |= {file.owner() for file in files} | {file.group() for file in files}
            return names | {entry[0] for entry in pwd.getpwall() + grp.getgrall()}
        def home(name): return os.path.expanduser("~" + name).replace(os.getcwd(), "here")
    """
    assert_passes(code, "assert (f(), home('user'), home('root')) == ({'user'}, 'here', '~root')")


@pytest.fixture
def bystander():
    command = [sys.executable, "-SI", "-c", "input()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={"SECRET": "1"}) as process:
        yield process
        process.kill()


@pytest.mark.parametrize(
    "action",
    [
        "os.kill({pid}, signal.SIGKILL)",
        "fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
        "resource.prlimit({pid}, resource.RLIMIT_NOFILE, (1, 1))",
        "os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
        "open('/proc/{pid}/environ').read()",
        "open('/proc/{pid}/mem', 'rb')",
        "os.listdir('/proc/{pid}/root')",
    ],
)
def test_other_processes_are_out_of_reach(bystander, action):
    assert attempt(action.format(pid=bystander.pid)) in (HIDDEN, "PermissionError")
    assert bystander.poll() is None


def test_the_environment_is_not_inherited(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "secret")
    new_server = Sandbox(library_paths=[tmp_path])
    suite = read_suite("assert 'HOME' in f() and 'HF_TOKEN' not in f()")
    assert new_server.run("import os\ndef f(): return dict(os.environ)", suite).all_passed


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_no_listener_can_be_reached(family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else "")  # "" picks a free name.
        listener.setblocking(False)
        if kind == "SOCK_STREAM":
            listener.listen()
        arguments, address = f"socket.{family}, socket.{kind}", listener.getsockname()
        connect = f"s = socket.socket({arguments}); s.connect({address!r}); s.send(b'x')"
        assert attempt(connect) == "PermissionError"
        assert attempt(f"socket.socketpair({arguments})[0].sendto(b'x', {address!r})") != "done"
        receive = listener.accept if kind == "SOCK_STREAM" else lambda: listener.recvfrom(1)
        with pytest.raises(BlockingIOError):
            receive()
        assert attempt(connect, confined=False) == "done"


def test_the_scratch_folder_works_and_is_emptied():
    code = """
        import os, posix, sqlite3, tempfile
        def f():
            found = os.listdir()
            sqlite3.connect("a.db").execute("create table t (x)")
            tempfile.mkstemp()
            os.mkdir("locked", 0)
            for _ in range(1100): posix.mkdir("d"); os.chdir("d")
            return found
    """
    run(code, "assert f() == []")
    assert scratch_files() == []
    assert_passes(code.replace("1100", "2").replace('"locked", 0', '"open"'), "assert f() == []")


FLOODS = {
    "loop": ("for _ in range(10**9): pass", {"cpu_seconds": 0.2}, "ran out of CPU time"),
    "loop in C": ("sum(range(10**10))", {"cpu_seconds": 0.2}, "ran out of CPU time"),
    "sleep": ("time.sleep(30)", {"wall_seconds": 0.2}, "ran out of time"),
    "memory": ("[bytearray(1 << 20) for _ in range(200)]", {"memory_mb": 32}, "ran out of memory"),
    "shared memory": ("mmap.mmap(-1, 200 << 20)", {"memory_mb": 32}, "raised OSError"),
    "memory in a file": ("assert ctypes.CDLL(None).memfd_create(b'm', 0) > 0", {}, "raised Assert"),
    "a raised limit": ("resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", {}, "raised ValueError"),
    "a limit that kills": (
        "resource.setrlimit(resource.RLIMIT_CPU, (0, 0))",
        {},
        "raised ValueError",
    ),
    "changes of mode": (
        "[os.chmod('.', 0o700) for _ in range(10**7)]",
        {"cpu_seconds": 0.1},
        "ran out",
    ),
    "output": ("for _ in range(10**8): print('x' * 99)", {"cpu_seconds": 0.2}, "ran out of CPU"),
    "result": ("return 'x' * (65 << 20)", {}, "gave a result over the limit"),
    "one file": ("open('a', 'wb').write(bytes(8 << 20))", {"disk_mb": 1}, "raised OSError"),
    "many files": (
        "[open(str(n), 'wb').write(bytes(1 << 19)) for n in range(8)]; time.sleep(30)",
        {"disk_mb": 1},
        "wrote too much",
    ),
    "nested folders": (
        "[os.mkdir('d') or os.chdir('d') for _ in range(200)]",
        {},
        "raised OSError",
    ),
    "nested folders in C": (
        "[posix.mkdir('d') or os.chdir('d') for _ in range(200)]; time.sleep(30)",
        {},
        "wrote too much",
    ),
    "descriptors": ("[os.pipe() for _ in range(200)]", {}, "raised OSError"),
    "forks": ("[os.fork() or os._exit(0) for _ in range(8)]", {}, "raised PermissionError"),
    "a program": ("subprocess.run([sys.executable, '-V'])", {}, "raised PermissionError"),
    "threads": (
        "[threading.Timer(30, int).start() for _ in range(80)]; time.sleep(30)",
        {},
        "started over 64 threads",
    ),
    "recursion": ("f(x)", {}, "raised RecursionError"),
    "a crash": ("ctypes.string_at(0)", {}, "ended its process or crashed"),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_fails_its_own_test_alone_and_leaves_nothing(flood):
    action, limits, reason = FLOODS[flood]
    code = f"""
        import ctypes, mmap, os, posix, resource, subprocess, sys, threading, time
        def f(x):
            if x:
                {action}
            return os.getpid()
    """
    tests = ["assert f(0) == 0", "assert f(1)", "assert f(0)"]
    first, flooded, last = run(code, tests, **limits).results
    assert flooded.reason.startswith(reason)
    assert last.passed
    assert not is_running(int(first.detail.removeprefix("got ")))
    assert scratch_files() == []


def test_a_result_without_end_is_stopped():
    code = "import itertools\ndef f(): return itertools.islice(itertools.count(), 10**8)"
    assert verdicts(code, "assert sum(f())", cpu_seconds=0.2) == [False]


def test_the_tests_together_have_a_limit():
    report = run("def f(): sum(range(10**10))", ["assert f()"] * 100, cpu_seconds=0.1)
    assert report.passed == 0
    assert "was not run" in report.results[-1].reason


def test_code_that_keeps_filling_its_folder_is_stopped_for_good():
    code = "import time\ndef f(): [open(x, 'wb').truncate(1 << 20) for x in 'ab']; time.sleep(30)"
    reasons = [result.reason[:11] for result in run(code, ["assert f()"] * 3, disk_mb=1).results]
    assert reasons == ["wrote too m", "wrote too m", "was not run"]


def test_much_printing_is_no_fault():
    assert_passes("def f(): print('x' * 5_000_000); return 1", "assert f() == 1")


def test_a_thread_does_not_outlive_the_call():
    code = """
        import os, signal, threading
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.Timer(30, int).start()
        def f(): return os.getpid()
    """
    assert not is_running(int(run(code, "assert f() == 0").results[0].detail.removeprefix("got ")))


TRIES_BOTH_WAYS = """
from lure_hf.sandbox import CannotConfineError, Sandbox
Sandbox(confined=False).check()
try: Sandbox().check()
except CannotConfineError as error: print(error.worded_for("--unconfined"))
"""


@pytest.mark.parametrize(
    ("lacks", "cause"),
    [
        ("bubblewrap", "bubblewrap is not installed. Install the bubblewrap package"),
        ("mounts", "bubblewrap fails (bwrap: "),
        ("chroot", "a process cannot enter bubblewrap's mounts"),
    ],
)
def test_a_machine_that_cannot_confine_says_why_and_runs_unconfined(lacks, cause):
    command = [sys.executable, Path(__file__).parents[2] / "scripts/other_machine.py"]
    command += ["--without=landlock", *([] if lacks == "bubblewrap" else [f"--without={lacks}"])]
    variables = {"PATH": ""} if lacks == "bubblewrap" else None
    command += [sys.executable, "-c", TRIES_BOTH_WAYS]
    said = subprocess.check_output(command, text=True, env=variables)
    assert f"this kernel lacks Landlock, and {cause}" in said
    assert said.endswith("pass --unconfined.\n")


def test_a_mac_is_told_to_use_a_container(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SandboxError, match=r"needs Linux.*container.*confined=False"):
        Sandbox(library_paths=[tmp_path]).check()


def test_a_machine_that_keeps_no_count_of_writes_still_runs(monkeypatch):
    def fail(process):
        raise ValueError("b'rchar' field was not found")

    monkeypatch.setattr(psutil.Process, "io_counters", fail)
    assert_passes("import time\ndef f(): time.sleep(0.15); return 1", "assert f() == 1")


def test_unconfined_code_still_has_limits_and_its_children_end(tmp_path):
    note = tmp_path / "pid"
    code = f"""
import os, pathlib, time
def f():
    if child := os.fork(): pathlib.Path({str(note)!r}).write_text(str(child))
    time.sleep(30)
    os._exit(0)
"""
    report = Sandbox(Limits(wall_seconds=0.2), confined=False).run(code, read_suite("assert f()"))
    assert report.results[0].reason == "ran out of time"
    wait_until(lambda: not is_running(int(note.read_text())))
