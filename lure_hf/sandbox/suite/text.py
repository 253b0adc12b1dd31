"""From the text of tests, as data sets hold it, to syntax trees and code."""

import ast
import io
import re
import textwrap
import tokenize
from contextlib import suppress
from decimal import Decimal
from typing import Any

from lure_hf.analysis.parser import parse_quietly
from lure_hf.sandbox.errors import TestsError
from lure_hf.sandbox.plan import TESTS_FILE

_MOST_DIGITS = 640  # Python may be set to refuse a longer decimal number.
_LONG_NUMBER = re.compile(rf"(?<![\d_])[\d_]{{{_MOST_DIGITS}}}")


def as_module(pieces: str | tuple[str, ...]) -> str:
    texts = []
    for piece in [pieces] if isinstance(pieces, str) else pieces:
        text = piece.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        # Only when it must be, as dedenting also empties blank lines inside strings.
        texts.append(textwrap.dedent(text) if text.lstrip("\n")[:1] in (" ", "\t") else text)
    return _with_long_numbers_in_hex("\n".join(texts))


def _with_long_numbers_in_hex(text: str) -> str:
    if len(text) < _MOST_DIGITS or not _LONG_NUMBER.search(text):
        return text
    lines = text.split("\n")
    with suppress(tokenize.TokenError, SyntaxError):  # The parser will say what is wrong.
        for token in reversed(list(tokenize.generate_tokens(io.StringIO(text).readline))):
            digits = token.string.replace("_", "")
            if token.type == tokenize.NUMBER and len(digits) > _MOST_DIGITS and digits.isdigit():
                (row, start), end = token.start, token.end[1]
                line = lines[row - 1]
                lines[row - 1] = f"{line[:start]}{int(Decimal(digits)):#x}{line[end:]}"
    return "\n".join(lines)


def parsed(text: str, what: str) -> ast.Module:
    """This also silences the compiler, as data sets are full of bad escapes and `is 1`."""
    try:
        return parse_quietly(text, TESTS_FILE)
    except (SyntaxError, ValueError) as error:
        raise TestsError(f"{what} must be valid Python: {error}.") from None


def compiled(*body: ast.stmt) -> Any:
    return compile(ast.Module(list(body), []), TESTS_FILE, "exec", dont_inherit=True, optimize=0)
