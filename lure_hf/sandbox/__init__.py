"""Runs untrusted code against tests, confined, with the assertions in another process.

One run takes two confined processes. The *submission* loads the code, and never sees a test. The
*judge* runs the tests, and calls the code through a socket. So no code can read an expected value,
or fake a verdict.

- `suite/` reads the tests into a `plan.Plan` of compiled steps, in the caller's process.
- `host/` is the caller's side. It builds the rules that confine processes, gets the two processes,
  holds them to their limits, and turns what the judge says into a `Report`.
- `guest/` is what runs inside: the fork servers, the judge and the submission.
  `guest/dependencies.py` keeps the submission to the row's `Project`.
- `wire/` carries values between judge and submission. Data is copied. Any other object stays where
  it is, and the other side gets a *mirror* that forwards each operation to it.

Starting Python and importing a library is slow, so both processes are forked from a *server* that
has done so already. A submission's process is used once. A judge is kept for later runs if the
tests plainly change nothing in it (`leaves_no_trace`). Each run that is going on has a *slot*: a
scratch folder, and the processes that wait in it. `runner.Sandbox.run` is the place to start.
"""

from lure_hf.sandbox.errors import CannotConfineError, SandboxError, TestsError
from lure_hf.sandbox.host.pool import shut_down
from lure_hf.sandbox.limits import Limits
from lure_hf.sandbox.project import Project
from lure_hf.sandbox.report import Report, TestResult
from lure_hf.sandbox.runner import Sandbox
from lure_hf.sandbox.suite import Suite, Test, read_suite

__all__ = [
    "CannotConfineError",
    "Limits",
    "Project",
    "Report",
    "Sandbox",
    "SandboxError",
    "Suite",
    "Test",
    "TestResult",
    "TestsError",
    "read_suite",
    "shut_down",
]
