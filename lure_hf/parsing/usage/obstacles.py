"""Why an import earns nothing, worked out only when someone asks."""

import ast

from lure_hf.libraries import is_stdlib
from lure_hf.parsing.usage.focus import as_parsed
from lure_hf.parsing.usage.imports import import_statements, imported_names
from lure_hf.parsing.usage.reach import Reach
from lure_hf.parsing.usage.scopes import Alias, Annotation, Mention
from lure_hf.parsing.usage.search import walk_everything


class Obstacles:
    def __init__(self, tree: ast.Module, code: str) -> None:
        self._record = walk_everything(tree, code)
        self._reach = Reach(self._record)
        live = set(self._record.live_imports)
        self.dead_imports = [
            imported
            for node in import_statements(tree, as_parsed(code))
            for imported in imported_names(node)
            if imported not in live and imported.root and not is_stdlib(imported.root)
        ]

    def to_use_of(self, root: str) -> tuple[str, int | None]:
        """What an unused library's first mention comes to, and the line that shows it."""
        imports = {bit: each for bit, each in self._record.imports.items() if each.root == root}
        names, bits = {each.name for each in imports.values()}, sum(imports)
        for mention in self._record.mentions:
            if mention.name in names:
                return self._about(mention, bits)
        return "is imported, but never referred to in this block", None

    def _about(self, mention: Mention, imports: int) -> tuple[str, int]:
        if mention.role == "dead":
            return "is referred to only in dead code", mention.line
        reached, scope = self._reach.resolve(mention.name, mention)
        if not reached & imports:
            for name, line, home, bit in self._record.bindings:
                if (
                    name == mention.name
                    and not bit & imports
                    and (bit & reached or (home is scope and not reached))
                ):
                    return "is rebound", line
            return "is out of reach of the reference", mention.line
        if type(mention.role) is Alias:
            return "is only given another name, never put to work,", mention.line
        if type(mention.role) is Annotation:
            return "is only a type annotation", mention.line
        return "is only mentioned, to no effect,", mention.line
