"""Walks some blocks of code, and holds what their imported names turn out to mean."""

import ast
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, Protocol

from lure_hf.analysis.accessors import ACCESSORS, accessor_references
from lure_hf.analysis.annotations import annotations_at_work
from lure_hf.analysis.imports import Import, ImportStatement, import_statements, imported_names
from lure_hf.analysis.lines import END, Words
from lure_hf.analysis.parser import at_any_depth
from lure_hf.analysis.references import Reference, Resolver
from lure_hf.analysis.scopes import Alias
from lure_hf.analysis.statements import Walker
from lure_hf.libraries import is_stdlib

# Each name costs a search of the text, so past this many it is quicker to read every line.
_MOST_SEARCHES = 100
_MOST_WALKS = 3


class Block(Protocol):
    """A block of code. Its `tree` is asked for only if the text holds a name that matters."""

    @property
    def code(self) -> str | None: ...
    @property
    def tree(self) -> ast.Module | None: ...
    @property
    def may_import_library(self) -> bool: ...


class _Tree(NamedTuple):
    tree: ast.Module
    code: None = None
    may_import_library: bool = True


def analyse(tree: ast.Module) -> "Analysis":
    """What the imported names in a module refer to, those of the standard library included."""
    return Analysis({0: _Tree(tree)})


class Analysis:
    """The imports and references of some blocks, read in order as a notebook's cells are.

    Args:
        blocks: Each block, by the position that its imports and references are to carry.
        stdlib: False leaves the standard library out, which saves time.

    Attributes:
        imports: The absolute imports in live code.
        references: Each place where live code names one of them, directly or through an alias.
    """

    def __init__(self, blocks: Mapping[int, Block], stdlib: bool = True) -> None:
        self._blocks, self._stdlib = blocks, stdlib
        self._words = {at: Words(each.code) for at, each in blocks.items() if each.code is not None}
        self._statements: dict[ImportStatement, list[Import]] = {}
        self._loaders: dict[str, bool] = {}
        self.trees: dict[int, ast.Module] = {}
        for position, block in blocks.items():
            if stdlib or block.may_import_library:
                self._read_imports(position)
        self._resolver = self._follow_imports()
        record = self._resolver.record
        self.imports = [each for each in record.imports if self._is_wanted(each)]
        self.references = [
            reference
            for reference in (*self._resolver.references, *accessor_references(record))
            if self._is_wanted(reference.imported)
        ]

    def annotations_at_work(self, is_library: Callable[[Import], bool]) -> list[Reference]:
        """The references in annotations that show a library at work. This reads every line."""
        resolver = self._follow_everything()
        working = annotations_at_work(resolver, self.trees.values(), is_library)
        places = {(each.node, each.parts) for each in working}
        return [each for each in self.references if (each.node, each.parts) in places]

    def dead_imports(self) -> list[Import]:
        live = set(self.imports)
        written = (each for names in self._statements.values() for each in names)
        return [each for each in written if self._is_wanted(each) and each not in live]

    def why_unreached(self, root: str) -> tuple[str, int, int] | None:
        """Why the first mention of a library's names misses it, with a block and line to show."""
        names = {each.name for each in self.imports if each.root == root}
        resolver = self._resolver
        for mention in resolver.record.mentions:
            if mention.name in names:
                if mention.role == "dead":
                    return "is referred to only in dead code", mention.block, mention.node.lineno
                reached, scope = resolver.reach.resolve(mention.name, mention)
                # A name that is unbound here is hidden by any binding in its scope.
                hiding = reached or scope.bits.get(mention.name, 0) & ~resolver.record.entry
                for binding in resolver.bindings(hiding):
                    if getattr(binding.value, "root", None) != root:
                        return "is rebound", binding.block, binding.line
                return "is out of reach of the reference", mention.block, mention.node.lineno
        return None

    def _is_wanted(self, imported: Import) -> bool:
        return bool(imported.root) and (self._stdlib or not is_stdlib(imported.root))

    def _read_imports(self, position: int) -> None:
        tree, words = self._blocks[position].tree, self._words.get(position)
        if tree is None:
            return
        self.trees[position] = tree
        for node in import_statements(tree, words):
            self._statements[node] = imported_names(node, position)
            for each in self._statements[node]:
                if each.stands_for == "importlib":
                    self._loaders[f"{each.name}.import_module"] = False
                elif each.path == "importlib.import_module":
                    self._loaders[each.name] = False
        if words is None or words.count("__import__"):
            self._loaders["__import__"] = True

    def _follow_imports(self) -> Resolver:
        """Follow the imported names, and walk again with any names that are assigned from them."""
        names = {spelling.partition(".")[0] for spelling in self._loaders}
        for statement in self._statements.values():
            for each in statement:
                if self._is_wanted(each):
                    if each.name == "*" or each.root in ACCESSORS:
                        return self._follow_everything()
                    names.add(each.name)
        for _ in range(_MOST_WALKS):
            walker = self._walk(names, len(names) <= _MOST_SEARCHES)
            roles = [each.role for each in walker.mentions if type(each.role) is Alias]
            aliases = {name for alias in roles for name in alias.names}
            if aliases <= names:
                resolver = Resolver(walker)
                if not (resolver.reach.asked_about_calls or resolver.class_imports):
                    return resolver
                break
            names |= aliases
        return self._follow_everything()

    def _follow_everything(self) -> Resolver:
        for position in self._blocks.keys() - self.trees.keys():
            self._read_imports(position)
        names = {each.name for statement in self._statements.values() for each in statement}
        for tree in self.trees.values():
            names.update([node.id for node in ast.walk(tree) if type(node) is ast.Name])
        return Resolver(self._walk(names, False))

    def _walk(self, names: Collection[str], search: bool) -> Walker:
        blocks = {}
        for position in self._blocks:
            words = self._words.get(position) if search else None
            lines = words.lines_with(names) if words else None
            if position not in self.trees and lines != [END]:
                self._read_imports(position)
            if tree := self.trees.get(position):
                last = tree.body[-1].end_lineno or 0 if tree.body else 0
                blocks[position] = tree, lines or [*range(1, last + 1), END]
        return at_any_depth(self._run_walker, names, blocks)

    def _run_walker(
        self, names: Collection[str], blocks: Mapping[int, tuple[ast.Module, list[int]]]
    ) -> Walker:
        walker = Walker(names, self._loaders)
        walker.walk(blocks, self._statements)
        return walker
