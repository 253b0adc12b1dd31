"""Runs untrusted code against tests, confined, with the assertions in another process."""

from lure_hf.sandbox.errors import SandboxError, TestsError
from lure_hf.sandbox.host.pool import shut_down
from lure_hf.sandbox.limits import Limits
from lure_hf.sandbox.report import Report, TestResult
from lure_hf.sandbox.runner import Sandbox
from lure_hf.sandbox.suite import Suite, Test, read_suite

__all__ = [
    "Limits",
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
