"""Walks as little of a block as settles each of its libraries."""

import ast
from typing import NamedTuple

from lure_hf.libraries import is_stdlib
from lure_hf.parsing.syntax import at_any_depth
from lure_hf.parsing.usage import focus
from lure_hf.parsing.usage.imports import import_statements, imported_names
from lure_hf.parsing.usage.scopes import Import
from lure_hf.parsing.usage.statements import Walker
from lure_hf.parsing.usage.uses import Use, Uses

_SAMPLED_REFERENCES = 2


class Usage(NamedTuple):
    """A block's live imports, and uses of them."""

    imports: list[Import]
    uses: list[Use]


def walk_everything(tree: ast.Module, code: str) -> Walker:
    text = focus.as_parsed(code)
    return _walk(tree, focus.every_name(text), focus.every_line(text))


def find_usage(tree: ast.Module, code: str) -> Usage:
    """Every import, and every path through which one is used."""
    walker = walk_everything(tree, code)
    imports = [found for node in walker.import_statements for found in imported_names(node)]
    return Usage(imports, list(Uses(walker, tree)))


def find_library_usage(tree: ast.Module, code: str) -> Usage:
    """The imports from outside the standard library, and at least one use of each used library.

    Reading fewer names or lines can miss a use but never invent one. So a walk that follows one
    name of each library to its first references settles most blocks, and only the rest need more.
    """
    text = focus.as_parsed(code)
    imports = {}
    for node in import_statements(tree, focus.import_lines(text)):
        if type(node) is ast.ImportFrom and is_stdlib((node.module or "").partition(".")[0]):
            continue
        if found := [each for each in imported_names(node) if not is_stdlib(each.root)]:
            imports[node] = found
    if not imports:
        return Usage([], [])
    names: dict[str, list[str]] = {}
    for found in imports.values():
        for imported in found:
            names.setdefault(imported.root, []).append(imported.name)
    import_lines = [node.lineno for node in imports]

    uses: list[Use] = []
    for count, references in ((1, _SAMPLED_REFERENCES), (None, len(text))):
        followed = {name for library in names.values() for name in library[:count]}
        if "*" in followed or len(followed) > focus.MOST_NAMES:
            break
        offsets = [at for name in followed for at in focus.offsets_of(text, name, references)]
        walker = _walk(tree, followed, focus.lines_at(text, offsets, import_lines))
        for use in Uses(walker, tree):
            if names.pop(use.imported.root, None):
                uses.append(use)
                if not names:
                    break
        if count is None and not walker.class_imports:
            mentioned = {mention.name for mention in walker.mentions}
            names = {
                root: bound for root, bound in names.items() if not mentioned.isdisjoint(bound)
            }
        if not names:
            return Usage(
                [each for node in walker.import_statements for each in imports.get(node, ())], uses
            )
    return find_usage(tree, code)


def _walk(tree: ast.Module, names: set[str] | list[str], lines: list[int]) -> Walker:
    return at_any_depth(lambda: Walker(names, lines).walk(tree))
