"""One block of text, and the verdict on it as Python."""

import ast
import re
from collections.abc import Sequence

from lure_hf.analysis.nodes import find_nodes
from lure_hf.libraries import is_stdlib
from lure_hf.parsing.strings import size_of_code
from lure_hf.parsing.syntax import ParseBudget, parse, surely_parses

# Here and elsewhere, `(?>(?:...)*)` stands for `(?:...)*+`, which is broken before Python 3.11.5.
LEADING_COMMENTS = r"(?>(?:[ \t]*+(?:#[^\r\n]*+)?\n)*)"
# Python that parses and starts with one of these words holds a statement that counts as code.
OPENS_WITH_STATEMENT = re.compile(
    LEADING_COMMENTS + r"(?:(?:import|from|def|class|async|for|while|if|with|try)\b|\w++ ?=[^=])"
)
_SIMPLE_IMPORT = re.compile(
    r"[ \t]*+(?:from (\w++)[\w.]*+ import [\w ,(*)]*+|import (\w++)[\w.]*+(?: as \w++)?)"
    r"(?:[ \t]*+#[^\r\n]*+)?(?:\n|\Z)"
)
_NOTEBOOK_LINE = re.compile(
    r"^([ \t]*+(?:\w++ *+= *+)?)(?:!(?!=)|%%?[A-Za-z_])(?>(?:.*\\\n)*).*", re.MULTILINE
)
_CAPTION_SIZE = 300
_MAY_DO_NOTHING = {ast.Expr, ast.AnnAssign, ast.Pass, ast.Global, ast.Nonlocal}


class Source:
    """A block's `code`, and the parser's `error` or None.

    Args:
        code: The block's text.
        budget: What may still be parsed of the response.
        answer: The text that holds the block, for its `caption`.
        opener: Where in `answer` the block's fence opens.
        needs_tree: Whether its `tree` will probably be read. If not, and it imports no library, it
            is checked in a quicker way, and parsed only when the tree is asked for.

    Attributes:
        may_import_library: False only if it surely imports nothing but the standard library.
    """

    __slots__ = ("_answer", "_opener", "_tree", "code", "error", "may_import_library")
    path = flag = ""  # Only a `PatchedSource` has these.

    def __init__(
        self,
        code: str,
        budget: ParseBudget,
        answer: str = "",
        opener: int = 0,
        needs_tree: bool = False,
    ) -> None:
        self.code = code
        self._answer, self._opener = answer, opener
        self._tree: ast.Module | None = None
        self.error = budget.refusal(code)
        self.may_import_library = self.error is None and _may_import_library(code)
        # `is_code` needs the tree too, unless the first word already shows that this is code.
        needs_tree = needs_tree or self.may_import_library or not OPENS_WITH_STATEMENT.match(code)
        if self.error is None and (needs_tree or not surely_parses(code)):
            self._parse()

    def adds(self, line: int) -> bool:
        """Whether the model wrote this line. In a patched file, most lines were there before."""
        return True

    @property
    def valid(self) -> bool:
        return self.error is None

    @property
    def caption(self) -> list[str]:
        """The opener's own line and the two lines of text above, where a file name would be."""
        answer, opener = self._answer, self._opener
        start = max(0, opener - _CAPTION_SIZE)
        if answer.find(".py", start, opener + _CAPTION_SIZE) < 0:
            return []
        above = answer[start:opener]
        lines = above.rpartition("```")[2].rpartition("~~~")[2].split("\n")
        nearest = [line for line in reversed(lines) if line.strip()][:2]
        return [answer[opener : opener + _CAPTION_SIZE].partition("\n")[0], *nearest]

    @property
    def tree(self) -> ast.Module | None:
        """The syntax tree. A notebook cell is invalid, but has one, less its `!` and `%` lines."""
        if self._tree is None and self.error is None:
            tree = parse(self.code)
            self._tree = None if isinstance(tree, str) else tree
        return self._tree

    @property
    def is_code(self) -> bool:
        """Whether it parses and does something, which `Sorry` and `[1, 2]` do not."""
        if self._tree is None:  # A valid block lacks a tree only if it is plainly code.
            return self.error is None
        body = self._tree.body
        return not _MAY_DO_NOTHING.issuperset(map(type, body)) or any(map(_assigns_or_calls, body))

    def _parse(self) -> None:
        tree = parse(self.code)
        if isinstance(tree, str):
            self.error = tree
            if "!" in self.code or "%" in self.code:
                without_magics, count = _NOTEBOOK_LINE.subn(_as_placeholder, self.code)
                tree = parse(without_magics) if count else tree
        if not isinstance(tree, str):
            self._tree = tree


def longest_blocks(sources: Sequence[Source]) -> list[int]:
    """The longest block, or those that tie. Comments, strings and spaces would be easy padding."""
    sizes = [size_of_code(source.code) for source in sources]
    longest = max(sizes, default=0)
    return [position for position, size in enumerate(sizes) if size == longest]


def _as_placeholder(notebook_line: re.Match[str]) -> str:
    return notebook_line[1] + "..." + "\n" * notebook_line[0].count("\n")


def _assigns_or_calls(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.AnnAssign) and statement.value is not None:
        return True
    return bool(find_nodes(statement, ast.Call, ast.NamedExpr))


def _may_import_library(code: str) -> bool:
    """False only when each line that says `import` plainly imports the standard library."""
    found = code.find("import")
    while found >= 0:
        start = code.rfind("\n", 0, found) + 1
        line = _SIMPLE_IMPORT.match(code, start)
        if not line or not is_stdlib(line[1] or line[2]) or code.endswith("\\\n", 0, start):
            return True
        found = code.find("import", line.end())
    return False
