"""Runs the steps of the analysis on some blocks of code, and holds the results."""

import ast
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import NamedTuple, Protocol

from lure_hf.analysis.accessors import ACCESSORS, accessor_references
from lure_hf.analysis.annotations import annotations_at_work
from lure_hf.analysis.imports import Import, ImportStatement, import_statements, imported_names
from lure_hf.analysis.lines import END, WordSearch
from lure_hf.analysis.nodes import find_nodes
from lure_hf.analysis.parser import call_with_enough_stack
from lure_hf.analysis.references import Reference, ReferenceResolver
from lure_hf.analysis.statements import StatementWalker, walk
from lure_hf.libraries import is_stdlib

# Each name costs a search of the text, so past this many it is quicker to read every line.
_MOST_SEARCHES = 100
# Each walk follows a chain of aliases one step further. After this many, every name is followed.
_MOST_WALKS = 3


class Block(Protocol):
    """A block of code. Its `tree` is asked for only if the text holds a name that matters."""

    @property
    def code(self) -> str | None: ...
    @property
    def tree(self) -> ast.Module | None: ...
    @property
    def may_import_library(self) -> bool: ...


class _BlockWithoutText(NamedTuple):
    tree: ast.Module
    code: None = None
    may_import_library: bool = True


def analyse(tree: ast.Module) -> "Analysis":
    """What the imported names in a module refer to, those of the standard library included."""
    return Analysis({0: _BlockWithoutText(tree)})


class Analysis:
    """The imports and references of some blocks, read in order as a notebook's cells are.

    Live code is code that could run: all but the body of `if False`, what follows a `return`, and
    the like.

    Args:
        blocks: Each block, by the position that its imports and references are to carry.
        is_library: Saves time where only libraries matter. The standard library is then left out,
            and references are found only for the top-level packages that this accepts.

    Attributes:
        imports: The absolute imports in live code.
        references: Each place where live code names one of them, directly or through an alias.
        trees: The blocks that were read, which leaves out those that name no import.
    """

    def __init__(
        self, blocks: Mapping[int, Block], is_library: Callable[[str], bool] | None = None
    ) -> None:
        self.trees: dict[int, ast.Module] = {}
        self._blocks, self._with_stdlib = blocks, is_library is None
        self._words: dict[int, WordSearch] = {}
        self._statements: dict[ImportStatement, list[Import]] = {}
        self._written_imports: list[Import] = []  # Those in dead code too.
        # By block, the lines of imports whose names are not followed. The walk visits them all the
        # same, to learn whether they are live.
        self._unfollowed_lines: dict[int, list[int]] = {}
        self._import_functions: dict[str, bool] = {}  # As `ExpressionWalker` takes them.
        for position, block in blocks.items():
            if block.code is not None:
                self._words[position] = WordSearch(block.code)
            if self._with_stdlib or block.may_import_library:
                self._read_imports(position)

        is_wanted = is_library or (lambda root: True)
        names, roots = set(), set()
        for each in self._written_imports:
            if each.root in roots or is_wanted(each.root):
                names.add(each.name)
                roots.add(each.root)
            else:
                self._unfollowed_lines.setdefault(each.block, []).append(each.line)
        has_accessors = not roots.isdisjoint(ACCESSORS)
        needs_every_name = has_accessors or "*" in names
        resolver = self._follow_everything() if needs_every_name else self._follow(names)
        self.imports, self.references = resolver.record.imports, resolver.references
        if has_accessors:
            self.references += accessor_references(resolver.record)

        # The walk also meets relative and standard imports, and those that a call makes.
        if others := {each.root for each in self.imports} - roots:
            left_out = {root for root in others if self._is_left_out(root)}
            roots.update(filter(is_wanted, others - left_out))
            self.imports = [each for each in self.imports if each.root not in left_out]
            self.references = [each for each in self.references if each.parts[0] in roots]
        self._roots = roots  # The top-level packages whose references were found.

    def references_through_modules(self) -> list[Reference]:
        """The references that start from `import a`, even where `is_library` rejects `a`."""
        missed = {each.root for each in self.imports if each.is_module} - self._roots
        references = self.references
        if missed:
            references = references + Analysis(self._blocks, missed.__contains__).references
        return [each for each in references if each.imported.is_module]

    def annotations_at_work(self, is_library: Callable[[Import], bool]) -> list[Reference]:
        """The references in annotations that show a library at work. This reads every line."""
        working = annotations_at_work(self._follow_everything(), self.trees.values(), is_library)
        places = {(each.node, each.parts) for each in working}
        return [each for each in self.references if (each.node, each.parts) in places]

    def dead_imports(self) -> list[Import]:
        live = set(self.imports)
        return [each for each in self._written_imports if each not in live]

    def why_unreached(self, root: str) -> tuple[str, int, int] | None:
        """Why the first mention of a library's names does not mean it, with a block and a line."""
        names = {each.name for each in self.imports if each.root == root}
        resolver = self._full_walk
        for mention in resolver.record.mentions:
            if mention.name in names:
                if mention.role == "dead":
                    return "is referred to only in dead code", mention.block, mention.node.lineno
                reached, scope = resolver.reach.resolve(mention.name, mention)
                # A name that is unbound here is hidden by any binding in its scope.
                in_scope = scope.bindings_of.get(mention.name, 0) & ~resolver.record.entry_state
                for binding in resolver.bindings(reached or in_scope):
                    if getattr(binding.value, "root", None) != root:
                        return "is rebound", binding.block, binding.line
                return "is out of reach of the reference", mention.block, mention.node.lineno
        return None

    @cached_property
    def _full_walk(self) -> ReferenceResolver:
        """Only explanations keep a walk's record, which is large for code with many bindings."""
        return self._follow_everything()

    def _is_left_out(self, root: str) -> bool:
        return not root or (not self._with_stdlib and is_stdlib(root))

    def _read_imports(self, position: int) -> None:
        """Note a block's tree and imports, and its names for the functions that import."""
        block, words = self._blocks[position], self._words.get(position)
        if (tree := block.tree) is None:
            return
        self.trees[position] = tree
        statements = import_statements(tree, words)
        for node in statements:
            if not self._with_stdlib and _cannot_lead_to_library(node):
                continue
            self._statements[node] = names = imported_names(node, position)
            for each in names:
                if each.stands_for == "importlib":
                    self._import_functions[f"{each.name}.import_module"] = False
                elif each.path == "importlib.import_module":
                    self._import_functions[each.name] = False
                if not self._is_left_out(each.root):
                    self._written_imports.append(each)
        if not words or (
            words.import_count > len(statements) and "__import__" in (block.code or "")
        ):
            self._import_functions["__import__"] = True

    def _follow(self, names: set[str]) -> ReferenceResolver:
        """Follow the imported names, and walk again with any names that are assigned from them."""
        for spelling in self._import_functions:
            names.add(spelling.partition(".")[0])
        for _ in range(_MOST_WALKS):
            walker = self._walk(names, skip_lines=len(names) <= _MOST_SEARCHES)
            followed = len(names)
            for _, alias in walker.aliased:
                names.update(alias.names)
            if len(names) == followed:
                resolver = ReferenceResolver(walker)
                if not resolver.needs_every_name:
                    return resolver
                break
        return self._follow_everything()

    def _follow_everything(self) -> ReferenceResolver:
        """Follow every name, for the few questions that turn on names which nothing imports.

        Those are what a star provides, when a function is first called, `self.np` after an import
        in a class, accessors, and what an annotated name is used for.
        """
        for position in self._blocks.keys() - self.trees.keys():
            self._read_imports(position)
        names = {each.name for statement in self._statements.values() for each in statement}
        for tree in self.trees.values():
            names.update([node.id for node in find_nodes(tree, ast.Name)])
        return ReferenceResolver(self._walk(names, skip_lines=False))

    def _walk(self, names: Collection[str], skip_lines: bool) -> StatementWalker:
        """With `skip_lines`, only the lines that hold one of the names or an import are walked."""
        blocks = {}
        for position in self._blocks:
            words = self._words.get(position) if skip_lines else None
            lines = words.lines_with(names) if words else None
            if position not in self.trees and lines != [END]:
                self._read_imports(position)
            if tree := self.trees.get(position):
                if lines is None:
                    last = tree.body[-1].end_lineno if tree.body else None
                    lines = [*range(1, (last or 0) + 1), END]
                elif position in self._unfollowed_lines:
                    lines = sorted(lines + self._unfollowed_lines[position])
                blocks[position] = tree, lines
        return call_with_enough_stack(walk, blocks, names, self._statements, self._import_functions)


def _cannot_lead_to_library(node: ImportStatement) -> bool:
    """A quick yes for most imports, which are of one standard module other than importlib."""
    if isinstance(node, ast.ImportFrom):
        module = node.module or ""
    else:
        module = node.names[0].name if len(node.names) == 1 else ""
    return module != "importlib" and is_stdlib(module)
