"""Tells strings and comments from the rest of some Python, even where it does not parse."""

import re

# Each branch starts with a plain character, which lets a search skip quickly to the next one.
_STRING_OR_COMMENT = r"""
    \#[^\n]*+
  | ' '{2} (?>(?: [^'\\]++ | \\. | '(?!'') )*) (?:'{3})%(unclosed)s
  | " "{2} (?>(?: [^"\\]++ | \\. | "(?!"") )*) (?:"{3})%(unclosed)s
  | ' (?!'{2}) (?>(?: [^'\\\n]++ | \\. )*) '?
  | " (?!"{2}) (?>(?: [^"\\\n]++ | \\. )*) "?
"""
_FLAGS = re.DOTALL | re.VERBOSE
_NOT_CODE = re.compile(_STRING_OR_COMMENT % {"unclosed": "?"}, _FLAGS)
_ALL_CLOSED = re.compile(
    r"""(?>(?: [^'"\#]++ |""" + _STRING_OR_COMMENT % {"unclosed": ""} + ")*)", _FLAGS
)


def ends_in_string(code: str) -> bool:
    """Whether a triple-quoted string is still open at the end."""
    return ('"""' in code or "'''" in code) and not _ALL_CLOSED.fullmatch(code)


def size_of_code(code: str) -> int:
    """The number of characters outside strings, comments and white space."""
    return len("".join(_NOT_CODE.sub("", code).split()))
