"""Gets a value out of the sandbox, which otherwise only says whether tests pass."""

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
def _guest_piece(number, _kept=[]):
    if not _kept:
        scope = {{}}
        exec({inspect.getsource(guest)!r}, scope)
        _kept.append(__import__("json").dumps(scope["main"](globals(), {argument!r})))
    raise LookupError(f"{{len(_kept[0])}}:{{_kept[0][number * 90:][:90].encode().hex()}}")
"""
    count = 16
    while True:
        tests = [f"assert _guest_piece({n})" for n in range(count)]
        report = sandbox.run(f"{code}\n{caller}", read_suite(tests, None, setup))
        if not report.results[0].reason.startswith("raised LookupError"):
            raise ValueError(report.load_error or f"the code {report.results[0].reason}.")
        sizes, pieces = zip(*(x.detail.split(":") for x in report.results), strict=True)
        if int(sizes[0]) <= count * 90:
            return json.loads(bytes.fromhex("".join(pieces)))
        count = int(sizes[0]) // 90 + 8
