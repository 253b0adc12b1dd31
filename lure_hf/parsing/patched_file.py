"""A Python file that a patch adds to, and how much of it can be read from the patch alone."""

import ast
import re
from collections.abc import Iterator
from itertools import chain, islice

from unidiff.patch import PatchedFile

from lure_hf.analysis.nodes import BUILTINS, find_nodes
from lure_hf.parsing.source import Source
from lure_hf.parsing.syntax import ParseBudget, parse

PARTIAL, UNREAD = "partial_patch", "unread_patch"
PATCH_FLAGS = {
    PARTIAL: "the patch alone shows too little of the code around it to be judged in full. Give "
    "the project's folder as the option repository.",
    UNREAD: "the patch is broken, is too large or does not fit the repository. `explain` says why.",
}
_STARTS_STATEMENT = re.compile(r"(\s*+)(?!#|$|[)\]}]|(?:else|elif|except|finally)\b)")
_METHOD = re.compile(r"(?:\s*+@.*+\n)*\s*+(?:@staticmethod|def \w+\(\s*+(?:self|cls)\b)")
_LAST_LINE = 100_000


class PatchedSource(Source):
    """The file after the patch. Lines keep their numbers, and those that are unknown are blank.

    `added` has the numbers of the patch's own lines. `flag` is one of `PATCH_FLAGS`, or "".
    """

    def __init__(self, path: str, code: str, tree: ast.Module | str, added: set[int]) -> None:
        self.path, self.code, self.added, self.flag = path, code, added, ""
        self._tree, self.error = (None, tree) if isinstance(tree, str) else (tree, None)
        self.may_import_library = self._tree is not None

    def adds(self, line: int) -> bool:
        return line in self.added


def unread(path: str, reason: str) -> PatchedSource:
    source = PatchedSource(path, "", reason, set())
    source.flag = UNREAD
    return source


def from_hunks(file: PatchedFile, path: str, budget: ParseBudget) -> PatchedSource:
    """A new file whole, or else the statements that the hunks show whole."""
    hunks = [{x.target_line_no or 0: x.value.rstrip("\n") for x in h.target_lines()} for h in file]
    shown = {number: text for hunk in hunks for number, text in hunk.items()}
    if refusal := budget.refusal("\n".join(shown.values())):
        return unread(path, refusal)
    if not 0 < min(shown) <= max(shown) <= _LAST_LINE:
        return unread(path, f"Not parsed: line numbers must be from 1 to {_LAST_LINE:,}")
    budget.left -= max(shown) // 16  # The blank lines take time and memory too.
    code = "\n".join(shown.get(number, "") for number in range(1, max(shown) + 1))
    added = {line.target_line_no or 0 for hunk in file for line in hunk if line.is_added}
    if file.is_added_file:
        return PatchedSource(path, code, parse(code), added)
    missed = {x for x in added if _STARTS_STATEMENT.match(shown[x])}
    tree, retries = ast.Module([], []), ParseBudget()
    for statements, lines in chain.from_iterable(_statements(hunk, retries) for hunk in hunks):
        tree.body += statements
        missed.difference_update(lines)
    source = PatchedSource(path, code, tree, added)
    if missed:
        source.error = f"The patch shows no whole, valid statement here (line {min(missed)})"
    if missed or _reads_unknown_names(tree, added):
        source.flag = PARTIAL
    return source


def _statements(
    hunk: dict[int, str], budget: ParseBudget
) -> Iterator[tuple[list[ast.stmt], range]]:
    """Each whole statement with its lines. An indented one is put in a class or an `if`."""
    starts = [(n, len(x[1])) for n, text in hunk.items() if (x := _STARTS_STATEMENT.match(text))]
    done, last = 0, max(hunk, default=0)
    for at, (first, indent) in enumerate(starts):
        later = (starts[x][0] for x in range(at + 1, len(starts)) if starts[x][1] <= indent)
        # The nearest line that is no deeper usually ends it, but may be inside a string.
        for end in chain(islice(later, 8), [last + 1]) if first >= done else ():
            code = "\n".join(map(hunk.__getitem__, range(first, end)))
            header = "" if not indent else "class self:" if _METHOD.match(code) else "if _:"
            tree = budget.refusal(code) or parse(f"{header}\n{code}")
            if not isinstance(tree, str):
                yield ast.increment_lineno(tree, first - 2).body, range(first, done := end)
                break


def _reads_unknown_names(tree: ast.Module, added: set[int]) -> bool:
    names = find_nodes(tree, ast.Name)
    known = {x.id for x in names if not isinstance(x.ctx, ast.Load)} | BUILTINS | {"_", "self"}
    known |= {x.arg for x in find_nodes(tree, ast.arg)}
    for node in find_nodes(tree, ast.alias, ast.FunctionDef, ast.ClassDef, ast.ExceptHandler):
        known.add((getattr(node, "asname", None) or node.name or "").partition(".")[0])
    return any(x.lineno in added and x.id not in known for x in names)
