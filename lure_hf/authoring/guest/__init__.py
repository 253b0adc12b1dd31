"""Runs one of this folder's modules in the sandbox, and gets a value out of it."""

import inspect
import json
from types import ModuleType
from typing import Any

from lure_hf.sandbox import Sandbox, read_suite


def call_guest(
    sandbox: Sandbox, guest: ModuleType, argument: Any, code: str = "", setup: str | None = None
) -> Any:
    """Load `code`, and return `guest.main(the code's globals, argument)`.

    Raises `ValueError` with the sandbox's feedback if that fails.
    """
    caller = f"""
def _call_guest():
    scope = {{}}
    exec({inspect.getsource(guest)!r}, scope)
    return __import__("json").dumps(scope["main"](globals(), {argument!r}))
"""
    # The sandbox hands back whatever text a test leaves in `__detail__`.
    suite = read_suite("assert (__detail__ := _call_guest())", None, setup)
    report = sandbox.run(f"{code}\n{caller}", suite)
    [result] = report.results
    if not result.passed:
        detail = f" ({result.detail})" if result.detail else ""
        raise ValueError(report.load_error or f"the code {result.reason}{detail}.")
    return json.loads(result.detail)
