"""CPython's parser, made silent and safe to call from any thread or depth of stack."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import TypeVar

_Result = TypeVar("_Result")
_pattern = cache(re.escape)


def parse_quietly(code: str, file_name: str) -> ast.Module:
    """`ast.parse` without its warnings. It raises what `ast.parse` raises."""
    silence_warnings(file_name)
    while True:
        try:
            return at_any_depth(ast.parse, code, file_name)  # type: ignore[no-any-return]
        except SystemError as error:
            # Before 3.11.8 and 3.12.2, threads that build trees at once upset a shared counter.
            if "recursion depth mismatch" not in str(error):
                raise


def silence_warnings(file_name: str) -> None:
    """Ignore the warnings about code of this name. `catch_warnings` is not safe in threads."""
    pattern = _pattern(file_name)
    for action, _, _, module, _ in warnings.filters:
        if action != "ignore":
            break
        if getattr(module, "pattern", None) == pattern:
            return
    warnings.filterwarnings("ignore", module=pattern)


def at_any_depth(work: Callable[..., _Result], *arguments: object) -> _Result:
    """Call `work`, again on a new thread's empty stack if the caller's was too deep for it."""
    try:
        return work(*arguments)
    except RecursionError:
        from concurrent.futures import ThreadPoolExecutor  # Slow to import, and rarely needed.

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work, *arguments).result()
