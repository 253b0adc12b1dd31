"""Parses a model's code within fixed limits, and returns errors as text in place of raising."""

import ast
import re
import symtable

from lure_hf.analysis.parser import call_with_enough_stack, parse_quietly, silence_warnings

MAX_BLOCK_SIZE = 64 * 1024
MAX_RESPONSE_SIZE = 256 * 1024
# The parser keeps every prefix of a dotted module name: a gigabyte for one that fills a block.
MAX_IMPORT_DOTS = 1000
_LEAST_CHARGE = 32  # Starting the parser takes time too, which adds up over many tiny blocks.

_IMPORT = re.compile(r"(?:^|[\r\n;:])[ \t\f]*+(?:import|from)\b(?:[^\n\\#'\"(;:=]++|\\\r?\n?)*")
_FILE_NAME = "<lure-hf response>"


class ParseBudget:
    """How much more of one response's code may go to the parser."""

    left = MAX_RESPONSE_SIZE

    def refusal(self, code: str) -> str | None:
        """Why `code` may not be parsed. If it may, this charges for it and returns None."""
        size = len(code) if code.isascii() else len(code.encode(errors="surrogatepass"))
        if size > MAX_BLOCK_SIZE:
            return f"Not parsed: the block is over the limit of {MAX_BLOCK_SIZE // 1024} KiB"
        has_many_dots = size > 2 * MAX_IMPORT_DOTS and code.count(".") > MAX_IMPORT_DOTS
        if has_many_dots and any(x.count(".") > MAX_IMPORT_DOTS for x in _IMPORT.findall(code)):
            return f"Not parsed: an import is over the limit of {MAX_IMPORT_DOTS} dots"
        if size > self.left:
            return (
                "Not parsed: the response's code is over the limit of "
                f"{MAX_RESPONSE_SIZE // 1024} KiB"
            )
        self.left -= max(size, _LEAST_CHARGE)
        return None


def parse(code: str) -> ast.Module | str:
    """The syntax tree of `code`, or the parser's complaint."""
    try:
        return parse_quietly(code, _FILE_NAME)
    except SyntaxError as error:
        where = f" (line {error.lineno})" if error.lineno else ""
        return f"{type(error).__name__}: {error.msg}{where}"
    except (MemoryError, RecursionError):  # The first is the parser's own stack overflowing.
        return "SyntaxError: too long or too deeply nested for Python's parser"
    except ValueError as error:  # A NUL or a lone surrogate.
        return f"SyntaxError: {error}"


def surely_parses(code: str) -> bool:
    """True only if `parse` would succeed. It is quicker, as it makes no objects for the tree.

    False means only "perhaps not", since `symtable` also rejects the likes of `def f(a, a)`.
    """
    silence_warnings(_FILE_NAME)
    try:
        call_with_enough_stack(symtable.symtable, code, _FILE_NAME, "exec")
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return False
    return True
