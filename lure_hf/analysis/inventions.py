"""Checks imports and references against the table of members, and says which still count.

An invention is a request for something that a library never had. Without a guard it would crash
the code, so no use of that library counts. With a guard, only the uses in the guarded code are
lost.
"""

import ast
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from lure_hf.analysis.analysis import analyse
from lure_hf.analysis.guards import Guard, find_guard, lies_within, names_tested
from lure_hf.analysis.imports import Import
from lure_hf.analysis.nodes import find_nodes, last_name, literal_name
from lure_hf.analysis.references import DottedPath, Reference
from lure_hf.libraries.members import can_import, first_unknown, is_module

Kind = Literal["missing", "not a module", "called", "indexed"]

_SUFFIXES = {"called": "()", "indexed": "[...]"}
# A search for a guard may read a whole block, so inventions past this many count as unguarded.
_MOST_GUARDED = 50


class Invention(NamedTuple):
    """A place where code asks a library for something that it never had.

    Attributes:
        member: The path up to the first part that is wrong, or the module that is misused.
        place: The import or the reference.
    """

    member: DottedPath
    kind: Kind
    place: Import | Reference

    @property
    def name(self) -> str:
        """Such as `numpy.sun`, or `numpy()` for a call of the module."""
        return ".".join(self.member) + _SUFFIXES.get(self.kind, "")


class MemberCheck(NamedTuple):
    """The imports that work, the references that may earn a use, and the inventions.

    Attributes:
        inventions: The inventions to report. Each has no guard, or is only hidden by a handler
            that catches everything.
        guarded: The inventions that a guard excuses.
    """

    imports: Sequence[Import]
    references: Sequence[Reference]
    inventions: Sequence[Invention] = ()
    guarded: Sequence[Invention] = ()


def invented_names(tree: ast.Module) -> tuple[str, ...]:
    """The members that live code asks for, that never existed, and that no guard excuses."""
    analysis = analyse(tree)
    checked = check_members(analysis.imports, analysis.references, analysis.trees)
    return tuple(sorted({invention.name for invention in checked.inventions}))


def check_members(
    imports: Sequence[Import],
    references: Sequence[Reference],
    trees: Mapping[int, ast.Module],
    is_listed: Callable[[str], bool] = lambda path: False,
) -> MemberCheck:
    """Apply the rules for invented members. `is_listed` vouches for members not in the table."""
    found = [
        each
        for each in _find_inventions(imports, references)
        if each.kind != "missing" or not is_listed(each.name)
    ]
    if not found:
        return MemberCheck(imports, references)

    # One bad name fails its whole statement, so nothing else is imported from that library.
    failing = {(x.place.node, x.member[0]) for x in found if isinstance(x.place, Import)}
    wrong = {each.place for each in found}
    working = [
        each
        for each in references
        if each not in wrong and (each.imported.node, each.imported.root) not in failing
    ]
    # Setting a new member on a library's class counts as a use. Setting one on a module does not.
    working += [
        each.place
        for each in found
        if isinstance(each.place, Reference) and _is_patch(each) and not is_module(each.member[:-1])
    ]
    inventions: list[Invention] = []
    guarded: list[Invention] = []
    crashing_roots = set()
    for invention, guard in _with_guards(_certain_failures(found), trees):
        root, block = invention.member[0], invention.place.block
        if guard is None:
            crashing_roots.add(root)
            inventions.append(invention)
            continue
        # The guarded code is skipped or abandoned, so its uses of the library do not count.
        nearby = [each for each in working if each.parts[0] == root and each.block == block]
        abandoned = {each for each in nearby if lies_within(each.node, guard.protected)}
        working = [each for each in working if each not in abandoned]
        # It is usual to catch every error around an import. Around a reference, doing so only
        # hides a bug, unless the handler goes on to use the library.
        is_hidden = guard.catches_everything and isinstance(invention.place, Reference)
        has_fallback = any(lies_within(each.node, guard.fallback) for each in nearby)
        (inventions if is_hidden and not has_fallback else guarded).append(invention)
    return MemberCheck(
        [each for each in imports if (each.node, each.root) not in failing],
        [each for each in working if each.parts[0] not in crashing_roots],
        inventions,
        guarded,
    )


def _find_inventions(
    imports: Sequence[Import], references: Sequence[Reference]
) -> Iterator[Invention]:
    for imported in imports:
        if fault := _fault_of_import(imported.path, imported.is_module):
            yield Invention(*fault, imported)
    for reference in references:
        if fault := _fault_of_reference(reference.parts, reference.role):
            yield Invention(*fault, reference)


@lru_cache(maxsize=1024)
def _fault_of_import(path: str, must_be_module: bool) -> tuple[DottedPath, Kind] | None:
    parts = tuple(path.split("."))
    if (position := first_unknown(parts)) is not None:
        return parts[: position + 1], "missing"
    module = parts if must_be_module else parts[:-1]
    return None if can_import(module) else (module, "not a module")


@lru_cache(maxsize=2048)
def _fault_of_reference(parts: DottedPath, role: str) -> tuple[DottedPath, Kind] | None:
    if (position := first_unknown(parts)) is not None:
        return parts[: position + 1], "missing"
    if role in _SUFFIXES and is_module(parts):
        return parts, "called" if role == "called" else "indexed"
    return None


def _is_patch(invention: Invention) -> bool:
    """Whether the code sets the missing member itself, as in `pd.DataFrame.top = top`."""
    place = invention.place
    return (
        isinstance(place, Reference) and place.role == "stored" and place.parts == invention.member
    )


def _certain_failures(found: list[Invention]) -> list[Invention]:
    """The inventions that fail where they are written, whichever way the code has run."""
    patched = {each.member for each in found if _is_patch(each)}
    wrong_meanings = Counter(each.place.node for each in found)
    asked = []
    for invention in found:
        place = invention.place
        if isinstance(place, Reference):
            # If the wrong part was written in an import or an alias, it is reported there instead.
            inherited = len(invention.member) <= len(place.parts) - place.written
            if (inherited and invention.kind == "missing") or invention.member in patched:
                continue
            # A quoted annotation is never evaluated, and may name what only a type checker sees.
            if wrong_meanings[place.node] < place.meanings or type(place.node) is ast.Constant:
                continue
        asked.append(invention)
    return asked


def _with_guards(
    inventions: list[Invention], trees: Mapping[int, ast.Module]
) -> Iterator[tuple[Invention, Guard | None]]:
    """Pair each invention with its guard, leaving out the members that the code adds itself."""
    calls = [call for tree in trees.values() if inventions for call in find_nodes(tree, ast.Call)]
    adders = [call for call in calls if last_name(call.func).startswith(("setattr", "register_"))]
    added = {literal_name(argument) for call in adders for argument in call.args[:2]}
    tested = cache(lambda: names_tested(trees.values()))
    for count, invention in enumerate(each for each in inventions if each.member[-1] not in added):
        (*_, name), kind, place = invention
        error = "AttributeError" if kind == "missing" else "TypeError"
        error = "ImportError" if isinstance(place, Import) else error
        tree = trees[place.block]
        yield (
            invention,
            find_guard(place.node, tree, name, error, tested) if count < _MOST_GUARDED else None,
        )
