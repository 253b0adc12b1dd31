"""Reads a unified diff, raw or fenced, as one block for each Python file that it adds to."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile, PatchSet

from lure_hf.parsing.answer import Answer
from lure_hf.parsing.blocks import find_blocks
from lure_hf.parsing.patched_file import UNREAD, PatchedSource, from_hunks, unread
from lure_hf.parsing.repository import Repository
from lure_hf.parsing.source import Source
from lure_hf.parsing.syntax import ParseBudget, parse

_HEADER = re.compile(r"^( *+)(?:diff --git |--- .*+\n *+\+\+\+ )", re.MULTILINE)
_NAMES_PYTHON = re.compile(r"^\+\+\+ .*\.py\b", re.MULTILINE)
_ADDED_LINE = re.compile(r"^\+(?!\+\+ )", re.MULTILINE)
# unidiff's patterns for these headers are very slow on a long line.
_LONG_HEADER = re.compile(r"^(?:diff --git|Binary file).{1000}", re.MULTILINE)


def with_patch(answer: Answer, repository: Repository | None = None) -> Answer:
    """The answer, with the files of any patch in it as its first blocks."""
    if "@" not in answer.text or "@@" not in answer.text:
        return answer
    blocks = _blocks(answer.text, answer.blocks, repository)
    return replace(answer, _found=blocks, _kept=None)


@lru_cache(maxsize=4)  # A reward reads one answer several times.
def _blocks(
    text: str, blocks: tuple[Source, ...], repository: Repository | None
) -> tuple[Source, ...]:
    text = text.replace("\r\n", "\n").replace("\ufeff", "")
    header = _HEADER.search(text)
    if not header or any(x.valid and header[0].strip() in x.code for x in blocks):
        return blocks  # Any diff is a string in the code.
    before = text[: header.start()]
    if not re.search(r"(?:```|~~~)\w* *\n\Z", before[-40:]):
        blocks = find_blocks(before)  # Whatever looked like code after that is part of the patch.
    diff = re.sub(f"(?m)^{header[1]}", "", text[header.start() :])
    # A diff's last blank lines are often stripped, and unidiff ignores any that are too many.
    diff = re.sub(r"(?m)^```.*|\Z", "\n" * 4, diff)
    files = _read_files(diff, repository) if _NAMES_PYTHON.search(diff) else ()
    return (*files, *(x for x in blocks if header[0].strip() not in x.code))


def _read_files(diff: str, repository: Repository | None) -> Iterator[PatchedSource]:
    try:
        if _LONG_HEADER.search(diff):
            raise ValueError("a file's header is over 1,000 characters long")
        patch = PatchSet(diff)
        if len(_ADDED_LINE.findall(diff)) > patch.added:
            raise ValueError("it adds more lines than its @@ headers say")
    except (UnidiffParseError, ValueError) as error:
        yield unread("patch", f"This is not a valid unified diff: {str(error)[:100].strip()}")
        return
    changes = [file for file in patch if file.path.strip('"').endswith(".py")]
    removed = {x.value.strip() for file in changes for hunk in file for x in hunk if x.is_removed}
    project, budget = dict(repository.files if repository else {}), ParseBudget()
    for file in changes:
        path = file.path.strip('"').removeprefix("./")
        applied = _apply(file, path, project) if repository else None
        if file.added:
            source = from_hunks(file, path, budget)
            if applied and source.flag != UNREAD:
                source = PatchedSource(path, project[path], parse(project[path]), applied)
            elif repository and source.flag != UNREAD:
                source.flag = UNREAD
                source.error = "The repository lacks this file, or the patch does not fit it"
            # A line that the patch also removes was only moved or indented.
            lines = source.code.split("\n")
            source.added = {x for x in source.added if lines[x - 1].strip() not in removed}
            yield source


def _apply(file: PatchedFile, path: str, project: dict[str, str]) -> set[int] | None:
    """Bring the project's file to its state after the patch, and give the lines that were added."""
    old_path = re.sub(r"^a/", "", file.source_file) if file.is_rename else path
    old = project.pop(old_path, project.get(path, ""))
    if file.target_file == "/dev/null":
        return None
    lines = [] if file.source_file == "/dev/null" else old.split("\n")
    # Where both sides of the patch are found in the file, the longer side is the better evidence.
    for is_applied in (file.added >= file.removed, file.added < file.removed):
        if found := _place_hunks(file, lines, is_applied):
            project[path] = "\n".join(found[0])
            return found[1]
    project[path] = old
    return None


def _place_hunks(
    file: PatchedFile, lines: list[str], is_applied: bool
) -> tuple[list[str], set[int]] | None:
    """The patched lines, and the numbers of the added ones. A hunk may have drifted, as in git."""
    result, added, done = [], set(), 0
    for hunk in file:
        side = hunk.target_lines() if is_applied else hunk.source_lines()
        wanted = [line.value.removesuffix("\n") for line in side]
        stated = (hunk.target_start if is_applied else hunk.source_start) - bool(wanted)
        places = chain([max(stated, done)], range(done, len(lines)))
        start = next((at for at in places if lines[at : at + len(wanted)] == wanted), None)
        if start is None:
            return None
        result += lines[done:start]
        for line in hunk.target_lines():
            result.append(line.value.removesuffix("\n"))
            added |= {len(result)} if line.is_added else set()
        done = start + len(wanted)
    return result + lines[done:], added
