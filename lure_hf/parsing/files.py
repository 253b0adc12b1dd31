"""Finds the files that an answer presents, whose modules are its own and not libraries."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter

from lure_hf.parsing.source import Source

_PATH = r"(?P<path>[\w./\\-]{1,200}?)\.py(?![\w-]|\.\w)"
# `# utils.py`, `# File: app/db.py`, `# --- models.py (new) ---`
_HEADER = re.compile(
    rf"(?:#|\"{{3}}|'{{3}})[^\w\n]{{0,80}}+(?:\d{{1,2}}[.)] ++)?"
    rf"(?:(?:file(?: ?name)?+|path|module|in|save (?:this )?as)(?: \d)?+:? ++[`'\"]?)?{_PATH}"
    rf"(?![ ]++[^\W\d]++[ ])",
    re.IGNORECASE,
)
_HEADER_LINES = 3  # A header this near the top names the block, whatever its caption says.
_SUFFIX = re.compile(r"\.py\b")
_NAMED = re.compile(rf"(?<![\w./\\-]){_PATH}")
_ONLY_A_TITLE = re.compile(r"[\W\d_]*+")
_SAYS_FILE = re.compile(
    r"(?i)\b(?:(?:file(?: ?name)?|title|script|module|path|named|called|create|update|edit)\W*+"
    r"|(?:save|put|add|place|paste)\b.*\b(?:as|in|to|into)\W*+|(?:python|py)3?:)\Z"
)
_MARKED_UP = re.compile(r"(?:`|\*\*|\()\Z")


class PresentedFiles:
    """The modules that an answer's files provide, and where each file starts."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._starts = [_files(source) for source in sources]
        self.modules = {module for starts in self._starts for _, module in starts}

    def module_at(self, block: int, line: int) -> str | None:
        """The module of the file that a line of a block belongs to."""
        starts = self._starts[block]
        position = bisect_right(starts, line, key=itemgetter(0))
        return starts[position - 1][1] if position else None


def _files(source: Source) -> list[tuple[int, str]]:
    """The first line and the module of each file in a block."""
    code, files = source.code, []
    line, counted = 1, 0
    suffix = _SUFFIX.search(code)
    while suffix:
        start = code.rfind("\n", 0, suffix.start()) + 1
        if header := _HEADER.match(code, start):
            line, counted = line + code.count("\n", counted, start), start
            files.append((line, _module(header["path"])))
        suffix = _SUFFIX.search(code, code.find("\n", start) + 1 or len(code))
    if not files or files[0][0] > _HEADER_LINES:
        for text in source.caption:
            for name in _NAMED.finditer(text) if ".py" in text else ():
                if _is_presented(name, text):
                    return [(0, _module(name["path"])), *files]
    return files


def _is_presented(name: re.Match[str], line: str) -> bool:
    """A title or an instruction names a file; "a bot with discord.py" names a library."""
    before, after = line[: name.start()], line[name.end() :]
    if _SAYS_FILE.search(before) or _ONLY_A_TITLE.fullmatch(before):
        return True
    return bool(_MARKED_UP.search(before) and _ONLY_A_TITLE.fullmatch(after))


def _module(path: str) -> str:
    parts = [part for part in re.split(r"[/\\]", path) if part.strip(".")]
    return ".".join(parts[:-1] if parts[-1:] == ["__init__"] else parts)
