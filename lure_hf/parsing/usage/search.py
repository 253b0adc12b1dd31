"""Walks as little of a block as settles each of its libraries."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from lure_hf.libraries import is_stdlib
from lure_hf.parsing.syntax import at_any_depth
from lure_hf.parsing.usage import focus
from lure_hf.parsing.usage.imports import ImportStatement, import_statements, imported_names
from lure_hf.parsing.usage.readers import IsLibrary
from lure_hf.parsing.usage.scopes import Import
from lure_hf.parsing.usage.statements import Walker
from lure_hf.parsing.usage.uses import Use, Uses

# Each name costs a search of the text, so past this many it is quicker to read everything.
_MOST_NAMES = 100


class Usage(NamedTuple):
    """A block's live absolute imports, and uses of them."""

    imports: list[Import]
    uses: list[Use]


def walk_everything(tree: ast.Module, code: str) -> Walker:
    text = focus.as_parsed(code)
    return at_any_depth(_walk, tree, focus.every_name(text), focus.every_line(text), {})


def find_usage(tree: ast.Module, code: str, is_library: IsLibrary) -> Usage:
    """Every import, and every path through which one is used."""
    walker = walk_everything(tree, code)
    return Usage(
        [each for each in walker.live_imports if each.root], list(Uses(walker, tree, is_library))
    )


def find_library_usage(tree: ast.Module, code: str, is_library: IsLibrary) -> Usage:
    """The imports from outside the standard library, and at least one use of each used library.

    Reading fewer names or lines can miss a use but never invent one. So a walk that follows one
    name of each library to its first call settles most blocks, and only the rest need more.
    """
    text = focus.as_parsed(code)
    imports: dict[ImportStatement, list[Import]] = {}
    unsettled: dict[str, list[str]] = {}
    lines = []
    for node in import_statements(tree, text):
        if isinstance(node, ast.ImportFrom):
            if node.level or is_stdlib((node.module or "").partition(".")[0]):
                continue
        elif len(node.names) == 1 and is_stdlib(node.names[0].name):
            continue
        lines.append(node.lineno)
        imports[node] = imported_names(node)
        for imported in imports[node]:
            if not is_stdlib(imported.root):
                unsettled.setdefault(imported.root, []).append(imported.name)
    if not unsettled:
        return Usage([], [])

    libraries, uses = set(unsettled), []
    followed = {names[0] for names in unsettled.values()}
    for every_mention in (False, True):
        if "*" in followed or len(followed) > _MOST_NAMES:
            break
        in_focus = focus.lines_naming(text, followed, every_mention, lines)
        walker = at_any_depth(_walk, tree, followed, in_focus, imports)
        for use in Uses(walker, tree, is_library):
            if unsettled.pop(use.imported.root, None):
                uses.append(use)
        followed = {name for names in unsettled.values() for name in names}
        if not unsettled or (every_mention and not _may_be_used(followed, walker)):
            return Usage([each for each in walker.live_imports if each.root in libraries], uses)
    everything = find_usage(tree, code, is_library)
    return Usage(
        [each for each in everything.imports if each.root in libraries],
        [use for use in everything.uses if use.imported.root in libraries],
    )


def _may_be_used(names: set[str], walker: Walker) -> bool:
    return bool(walker.class_imports) or any(each.name in names for each in walker.mentions)


def _walk(
    tree: ast.Module,
    names: Iterable[str],
    lines: list[int],
    imports: dict[ImportStatement, list[Import]],
) -> Walker:
    walker = Walker(names, lines, imports)
    walker.walk(tree)
    return walker
