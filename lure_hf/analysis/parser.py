"""CPython's parser, made silent and safe to call from any thread or depth of stack."""

import ast
import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import TypeVar

_Result = TypeVar("_Result")


def parse_quietly(code: str, file_name: str) -> ast.Module:
    """`ast.parse` without its warnings. It raises what `ast.parse` raises."""
    silence_warnings(file_name)
    while True:
        try:
            return call_with_enough_stack(ast.parse, code, file_name)  # type: ignore[no-any-return]
        except SystemError as error:
            # Before 3.11.8 and 3.12.2, threads that build trees at once upset a shared counter.
            if "recursion depth mismatch" not in str(error):
                raise


def silence_warnings(file_name: str) -> None:
    """Ignore the warnings about code of this name. `catch_warnings` is not safe in threads."""
    wanted = _ignoring(file_name)
    for rule in warnings.filters:
        if rule == wanted:
            return
        if rule[0] != "ignore":
            break
    warnings.filterwarnings("ignore", module=re.escape(file_name))


@cache
def _ignoring(file_name: str) -> object:
    return "ignore", None, Warning, re.compile(re.escape(file_name)), 0


def call_with_enough_stack(work: Callable[..., _Result], *arguments: object) -> _Result:
    """Call `work`. If it runs out of stack, call it again on a new thread, whose stack is empty."""
    try:
        return work(*arguments)
    except RecursionError:
        from concurrent.futures import ThreadPoolExecutor  # Slow to import, and rarely needed.

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work, *arguments).result()
