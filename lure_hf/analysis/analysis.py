"""Walks some blocks of code, and holds what their imported names turn out to mean."""

import ast
from collections.abc import Callable, Collection, Mapping
from operator import attrgetter
from typing import NamedTuple, Protocol

from lure_hf.analysis.accessors import ACCESSORS, accessor_references
from lure_hf.analysis.annotations import annotations_at_work
from lure_hf.analysis.imports import Import, ImportStatement, import_statements, imported_names
from lure_hf.analysis.lines import END, Words
from lure_hf.analysis.nodes import find_nodes
from lure_hf.analysis.parser import call_with_enough_stack
from lure_hf.analysis.references import Reference, Resolver
from lure_hf.analysis.statements import Walker, walk
from lure_hf.libraries import is_stdlib

# Each name costs a search of the text, so past this many it is quicker to read every line.
_MOST_SEARCHES = 100
_MOST_WALKS = 3
_ROOT = attrgetter("root")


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
        matters: Whether references to a top-level package are wanted. Its imports always are.

    Attributes:
        imports: The absolute imports in live code.
        references: Each place where live code names one of them, directly or through an alias.
        roots: The imported top-level packages that `matters` accepted.
        trees: The blocks that were read, which leaves out those that name no import.
    """

    def __init__(
        self,
        blocks: Mapping[int, Block],
        stdlib: bool = True,
        matters: Callable[[str], bool] = bool,
    ) -> None:
        self.trees: dict[int, ast.Module] = {}
        self._blocks, self._stdlib = blocks, stdlib
        self._words: dict[int, Words] = {}
        self._statements: dict[ImportStatement, list[Import]] = {}
        self._written: list[Import] = []  # Dead or alive.
        self._other_imports: dict[int, list[int]] = {}  # By block, the lines of those not followed.
        self._loaders: dict[str, bool] = {}  # As `ExpressionWalker` takes them.
        for position, block in blocks.items():
            if block.code is not None:
                self._words[position] = Words(block.code)
            if stdlib or block.may_import_library:
                self._read_imports(position)
        names, roots = set(), set()
        for each in self._written:
            if each.root in roots or matters(each.root):
                names.add(each.name)
                roots.add(each.root)
            else:
                self._other_imports.setdefault(each.block, []).append(each.line)
        has_accessors = not roots.isdisjoint(ACCESSORS)
        needs_every_name = has_accessors or "*" in names
        self._resolver = self._follow_everything() if needs_every_name else self._follow(names)
        record = self._resolver.record
        self.imports, self.references = record.imports, self._resolver.references
        if has_accessors:
            self.references += accessor_references(record)
        # The walk also meets relative and standard imports, and those that a call makes.
        if others := set(map(_ROOT, self.imports)) - roots:
            left_out = {root for root in others if not root or (not stdlib and is_stdlib(root))}
            roots.update(filter(matters, others - left_out))
            self.imports = [each for each in self.imports if each.root not in left_out]
            self.references = [each for each in self.references if each.parts[0] in roots]
        self.roots = roots

    def annotations_at_work(self, is_library: Callable[[Import], bool]) -> list[Reference]:
        """The references in annotations that show a library at work. This reads every line."""
        resolver = self._follow_everything()
        working = annotations_at_work(resolver, self.trees.values(), is_library)
        places = {(each.node, each.parts) for each in working}
        return [each for each in self.references if (each.node, each.parts) in places]

    def dead_imports(self) -> list[Import]:
        live = set(self.imports)
        return [each for each in self._written if each not in live]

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

    def _read_imports(self, position: int) -> None:
        tree, words = self._blocks[position].tree, self._words.get(position)
        if tree is None:
            return
        self.trees[position] = tree
        statements = import_statements(tree, words)
        for node in statements:
            module = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
            is_single = type(node) is ast.ImportFrom or len(node.names) == 1
            # Most imports are of one standard module. Only importlib can lead to a library.
            if is_single and not self._stdlib and module != "importlib" and is_stdlib(module or ""):
                continue
            self._statements[node] = names = imported_names(node, position)
            for each in names:
                if each.stands_for == "importlib":
                    self._loaders[f"{each.name}.import_module"] = False
                elif each.path == "importlib.import_module":
                    self._loaders[each.name] = False
                if each.root and (self._stdlib or not is_stdlib(each.root)):
                    self._written.append(each)
        code = self._blocks[position].code
        if not words or (words.imports > len(statements) and "__import__" in (code or "")):
            self._loaders["__import__"] = True

    def _follow(self, names: set[str]) -> Resolver:
        """Follow the imported names, and walk again with any names that are assigned from them."""
        for spelling in self._loaders:
            names.add(spelling.partition(".")[0])
        for _ in range(_MOST_WALKS):
            walker = self._walk(names, len(names) <= _MOST_SEARCHES)
            followed = len(names)
            for _, alias in walker.aliased:
                names.update(alias.names)
            if len(names) == followed:
                resolver = Resolver(walker)
                if not (resolver.reach.asked_about_calls or resolver.class_imports):
                    return resolver
                break
        return self._follow_everything()

    def _follow_everything(self) -> Resolver:
        """Follow every name, for the few questions that turn on names which nothing imports.

        Those are what a star provides, when a function is first called, `self.np` after an import
        in a class, accessors, and what an annotated name is used for.
        """
        for position in self._blocks.keys() - self.trees.keys():
            self._read_imports(position)
        names = {each.name for statement in self._statements.values() for each in statement}
        for tree in self.trees.values():
            names.update([node.id for node in find_nodes(tree, ast.Name)])
        return Resolver(self._walk(names, False))

    def _walk(self, names: Collection[str], search: bool) -> Walker:
        """Walk the lines that hold the names or an import, or without `search`, every line."""
        blocks = {}
        for position in self._blocks:
            words = self._words.get(position) if search else None
            lines = words.lines_with(names) if words else None
            if position not in self.trees and lines != [END]:
                self._read_imports(position)
            if tree := self.trees.get(position):
                if lines is None:
                    last = tree.body[-1].end_lineno if tree.body else None
                    lines = [*range(1, (last or 0) + 1), END]
                elif position in self._other_imports:
                    lines = sorted(lines + self._other_imports[position])
                blocks[position] = tree, lines
        return call_with_enough_stack(walk, blocks, names, self._statements, self._loaders)
