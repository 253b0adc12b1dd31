"""Finds the files that an answer presents, whose modules are its own and not libraries.

A file is *presented* by a header comment in its block, or by a title or instruction above it. A
mere mention is not enough, because some libraries are spoken of like files (`discord.py`).
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter

from lure_hf.analysis import Import
from lure_hf.parsing.origins import is_within
from lure_hf.parsing.repository import module_of
from lure_hf.parsing.source import Source

_PATH = r"(?P<path>[\w./\\-]{1,200}?)\.py(?![\w-]|\.\w)"
_FILE_WORD = r"(?:file ?(?:name|path)?|path|module|script|title|contents? of)"
_NO_SENTENCE_FOLLOWS = r"[`*_'\"]*+[ \t]*+(?:[-\u2013\u2014:(|]|[^\w\n]{0,200}+$)"
# `# utils.py`, `# File: app/db.py`, `# --- models.py (new) ---`, or a docstring's first words
_HEADER = re.compile(
    r"(?:#|\"{3}\n?|'{3}\n?)[^\w\n]{0,80}+(?:\d{1,2}[.)] ++)?"
    rf"(?:(?:{_FILE_WORD}|in|save (?:this )?as)(?>(?: \d)?):? ++[`'\"]?)?"
    rf"{_PATH}{_NO_SENTENCE_FOLLOWS}",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_LINES = 3  # A header this near the top names the block, whatever its caption says.
_SUFFIX = re.compile(r"\.py\b")
_NAMED = re.compile(rf"(?<![\w./\\-]){_PATH}")
_ENDS_TITLE = re.compile(_NO_SENTENCE_FOLLOWS)
_STARTS_TITLE = re.compile(r"[\W\d_]*+\Z|\s*+(?:#|(?:\d++\. ++)?\*\*)|.*[`*(]\Z")
_WORDS_BEFORE_LIBRARY = re.compile(
    r"(?i)\b(?:with|using|uses?|via|for|like|of|to|install\w*+)\W*+\Z"
)
_WORDS_BEFORE_FILE = re.compile(
    rf"(?i)\b(?:(?:{_FILE_WORD}|named|called|create|update|edit)\W*+"
    r"|(?:save|put|add|place|paste)\b.*\b(?:as|in|to|into)\W*+|(?:python|py)3?[: ])\Z"
)
_WORDS_AFTER_FILE = re.compile(r"(?i)\W*+(?:file|module|script)\b|\W*+(?:define|add|put|write)\b")


class PresentedFiles:
    """The modules that an answer's files provide, and where each file starts."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._starts: list[list[tuple[int, str]]] = [[]]  # For each block, what `_files` gives.
        self.modules: set[str] = set()
        # A file cannot import itself, so the name above a lone block changes nothing.
        if len(sources) != 1 or sources[0].path or ".py" in sources[0].code:
            self._starts = list(map(_files, sources))
            self.modules = {module for starts in self._starts for _, module in starts}
            self.modules |= {module_of(x.path).partition(".")[0] for x in sources if x.path}

    def module_at(self, block: int, line: int) -> str | None:
        """The module of the file that holds a line of a block. The first file holds the top."""
        starts = self._starts[block]
        position = bisect_right(starts, line, key=itemgetter(0))
        return starts[max(0, position - 1)][1] if starts else None

    def provides(self, path: str, imported: Import) -> bool:
        """Whether a path lies in one of the files, other than the one that holds its import."""
        return is_within(path, self.modules, self.module_at(imported.block, imported.line))

    def blocks_by_file(self) -> Iterable[Sequence[int]]:
        """The positions of each file's blocks. A block with no file name continues the last."""
        groups: dict[str | None, list[int]] = {}
        module = None
        for position, starts in enumerate(self._starts):
            groups.setdefault(starts[0][1] if starts else module, []).append(position)
            module = starts[-1][1] if starts else module
        return groups.values()


def _files(source: Source) -> list[tuple[int, str]]:
    """The first line and the module of each file in a block."""
    if source.path:
        return [(0, module_of(source.path) + ".py")]  # The suffix keeps its own package local.
    code, files = source.code, []
    for number, line in enumerate(code.split("\n") if _SUFFIX.search(code) else (), 1):
        # A name on the second line may follow the quotes that open a docstring.
        if header := _HEADER.match(line) or (number == 2 and _HEADER.match(code)):
            files.append((number, _module(header["path"])))
    if not files or files[0][0] > _HEADER_LINES:
        for text in source.caption:
            for name in _NAMED.finditer(text):
                if _is_presented(text[: name.start()], text[name.end() :]):
                    return [(0, _module(name["path"])), *files]
    return files


def _is_presented(before: str, after: str) -> bool:
    """A title or an instruction names a file; "a bot with discord.py" names a library."""
    if _WORDS_BEFORE_FILE.search(before):
        return True
    if _WORDS_BEFORE_LIBRARY.search(before):
        return False
    is_title = _STARTS_TITLE.match(before) and _ENDS_TITLE.match(after)
    return bool(is_title or _WORDS_AFTER_FILE.match(after))


def _module(path: str) -> str:
    parts = [part for part in re.split(r"[/\\]", path) if part.strip(".")]
    return ".".join(parts[:-1] if parts[-1:] == ["__init__"] else parts)
