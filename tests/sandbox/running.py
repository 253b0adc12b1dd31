import time
from textwrap import dedent

import psutil

from lure_hf.sandbox import Limits, Sandbox, read_suite
from lure_hf.sandbox.host.confinement import why_no_landlock

# Landlock refuses a file that is out of reach. In bubblewrap's mounts it is not there at all.
HIDDEN = "FileNotFoundError" if why_no_landlock() else "PermissionError"


def run(code, tests, entry_point=None, setup=None, **limits):
    return Sandbox(Limits(**limits)).run(dedent(code), read_suite(tests, entry_point, setup))


def verdicts(*arguments, **keywords):
    return [result.passed for result in run(*arguments, **keywords).results]


def assert_passes(*arguments, **keywords):
    report = run(*arguments, **keywords)
    assert report.all_passed, report.feedback(details=True)


def is_running(pid):
    try:
        return psutil.Process(pid).status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
    except psutil.NoSuchProcess:
        return False


def wait_until(condition):
    for _ in range(2000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("It never happened")
