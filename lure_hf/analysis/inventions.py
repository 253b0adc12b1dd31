"""Checks imports and references against the table of members, and says which still count.

An invention is a member that never existed, or one that is misused. Without a guard it would crash
the code, so no use of that library counts. With a guard, only the uses in the guarded code are
lost.
"""

import ast
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Literal, NamedTuple

from lure_hf.analysis.analysis import Analysis, analyse
from lure_hf.analysis.guards import find_guard, lies_within, names_tested
from lure_hf.analysis.imports import Import
from lure_hf.analysis.nodes import find_nodes, last_name, literal_name
from lure_hf.analysis.references import DottedPath, Reference
from lure_hf.libraries.members import can_import, first_unknown, is_module

Kind = Literal["missing", "not a module", "called", "indexed"]

_SUFFIXES = {"called": "()", "indexed": "[...]"}
# A search for a guard reads a whole block, so inventions past this many count as unguarded.
_MOST_GUARDED = 50


class Invention(NamedTuple):
    """A place where code asks a library for something that it never had.

    Attributes:
        member: The path up to the first part that is wrong, or the module that is misused.
        place: The import or the reference.
        excused: Whether the code is prepared for it. A handler that only hides it is no excuse.
    """

    member: DottedPath
    kind: Kind
    place: Import | Reference
    excused: bool = False

    @property
    def name(self) -> str:
        """Such as `numpy.sun`, or `numpy()` for a call of the module."""
        return ".".join(self.member) + _SUFFIXES.get(self.kind, "")


def invented_names(tree: ast.Module) -> tuple[str, ...]:
    """The members that live code asks for, that never existed, and that no guard excuses."""
    _, inventions = check_members(analyse(tree))
    return tuple(sorted({each.name for each in inventions if not each.excused}))


def check_members(
    analysis: Analysis, is_listed: Callable[[str], bool] = lambda path: False
) -> tuple[Analysis, list[Invention]]:
    """The imports and references that work, and the inventions. `is_listed` admits more members."""
    imports, references, trees = analysis
    found = []
    for imported in imports:
        if fault := _fault_of_import(imported.path, imported.is_module):
            found.append(Invention(*fault, imported))
    for reference in references:
        if fault := _fault_of_reference(reference.parts, reference.role):
            found.append(Invention(*fault, reference))
    if not found:
        return analysis, []
    found = [each for each in found if each.kind != "missing" or not is_listed(each.name)]

    # One bad name fails its whole statement, so nothing else is imported from that library.
    failing = {(x.place.node, x.member[0]) for x in found if isinstance(x.place, Import)}
    imports = [each for each in imports if (each.node, each.root) not in failing]
    # Setting a new member on a library's class counts as a use. Setting one on a module does not.
    lost = {x.place for x in found if not _is_patch(x) or is_module(x.member[:-1])}
    lost.update(x for x in references if (x.imported.node, x.imported.root) in failing)
    references = [each for each in references if each not in lost]

    nodes = [x for tree in trees.values() for x in find_nodes(tree, ast.Call, ast.Compare)]
    inventions, crashing_roots, tested = [], set(), names_tested(nodes)
    for count, (member, kind, place, _) in enumerate(_certain_failures(found, nodes)):
        error = "AttributeError" if kind == "missing" else "TypeError"
        error = "ImportError" if isinstance(place, Import) else error
        guard, excused = None, False
        if count < _MOST_GUARDED:
            tree = trees[place.block]
            guard = find_guard(place.node, tree, member[-1], error, member[-1] in tested)
        if guard is None:
            crashing_roots.add(member[0])
        else:
            # The guarded code is skipped or abandoned, so its uses of the library do not count.
            nearby = [x for x in references if x.parts[0] == member[0] and x.block == place.block]
            lost.update(each for each in nearby if lies_within(each.node, guard.protected))
            # It is usual to catch every error around an import. Around a reference, doing so only
            # hides a bug, unless the handler goes on to use the library.
            is_hidden = guard.catches_everything and isinstance(place, Reference)
            excused = not is_hidden or any(lies_within(x.node, guard.fallback) for x in nearby)
        inventions.append(Invention(member, kind, place, excused))
    references = [x for x in references if x not in lost and x.parts[0] not in crashing_roots]
    return Analysis(imports, references, trees), inventions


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


def _certain_failures(found: list[Invention], nodes: list[ast.AST]) -> list[Invention]:
    """Drop the inventions that are patched, quoted, reported elsewhere or valid on some branch."""
    calls = [node for node in nodes if type(node) is ast.Call]
    adders = [call for call in calls if last_name(call.func).startswith(("setattr", "register_"))]
    added = {literal_name(argument) for call in adders for argument in call.args[:2]}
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
        if invention.member[-1] not in added:
            asked.append(invention)
    return asked
