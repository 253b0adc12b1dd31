"""Resolves each mention of a name to the dotted paths that it can mean, through any aliases."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

from lure_hf.analysis.imports import Import
from lure_hf.analysis.reach import ReachingBindings
from lure_hf.analysis.scopes import Action, Alias, Annotation, Binding, Mention, WalkRecord
from lure_hf.analysis.static_facts import BUILTINS
from lure_hf.libraries.members import is_module, star_names

# Attributes that describe a module or a class, and do none of its work.
_METADATA = frozenset({"__dict__", "__doc__", "__file__", "__module__", "__name__", "__version__"})
# These keep the work linear in hostile code. Real code comes nowhere near them.
_MOST_MEANINGS = 8
_LONGEST_PATH = 16
_MOST_ROUNDS = 4

DottedPath = tuple[str, ...]


@dataclass(slots=True, eq=False)
class Reference:
    """One meaning of a name in live code, with the attributes that follow it.

    Attributes:
        parts: The full path, such as `("numpy", "linalg", "solve")`. It ends at a call or index.
        written: How many of the last parts are written here, and not in an import or an alias.
            It is 1 in `la.solve` after `la = np.linalg`.
        imported: The import that it starts from.
        role: What the code does with it.
        meanings: How many things the name may mean here, after branches that bind it differently.
            All the values that are not imported count as one.
        node: The name in the tree. A name with several meanings has a reference for each.
    """

    parts: DottedPath
    written: int
    imported: Import
    role: Action | Literal["alias", "annotation"]
    meanings: int
    block: int
    node: ast.expr

    @property
    def path(self) -> str:
        return ".".join(self.parts)

    @property
    def line(self) -> int:
        return self.node.lineno

    @property
    def does_work(self) -> bool:
        """Whether it puts the import to work. `Analysis.annotations_at_work` judges annotations."""
        if self.role == "examined":  # `print(np.pi)` is a use, and `print(np)` is not.
            is_imported_module = self.imported.is_module and self.path == self.imported.stands_for
            if is_imported_module or is_module(self.parts):
                return False
        elif self.role not in ("called", "indexed", "passed", "stored"):
            return False
        is_special = len(self.parts) > 1 and self.parts[1].startswith("__")  # As in `np.__path__`.
        return not is_special and _METADATA.isdisjoint(self.parts)


class _Meaning(NamedTuple):
    """One thing that a name may stand for."""

    parts: DottedPath
    imported: Import
    certain: bool = True  # False if the name may also hold something that is not imported.
    is_whole: bool = True  # False if the name holds more than this, as a tuple of functions does.


class ReferenceResolver:
    """The references in the record of one walk."""

    def __init__(self, record: WalkRecord) -> None:
        self.record = record
        self.reach = ReachingBindings(record)
        self._aliases: dict[Alias, dict[DottedPath, _Meaning]] = {}
        self._meanings_by_bindings: dict[tuple[int, int], list[_Meaning]] = {}
        # An import in a class body is reached as `self.np`.
        self._class_imports: dict[str, _Meaning] = {}
        for binding in record.bindings.values():
            if (
                binding.scope.kind == "class"
                and type(value := binding.value) is Import
                and value.root
            ):
                self._class_imports[binding.name] = _meaning_of(value, certain=False)
        if record.aliased:
            self._follow_aliases()
        self.references: list[Reference] = []
        self.annotations: list[tuple[Reference, Annotation]] = []
        self._add_references()

    @property
    def needs_every_name(self) -> bool:
        """Whether the references turn on names that a walk of only the imported ones skips."""
        return self.reach.asked_about_calls or bool(self._class_imports)

    def bindings(self, bits: int) -> Iterator[Binding]:
        """The bindings in a state, the latest first."""
        while bits:
            length = bits.bit_length()
            yield self.record.bindings[length]
            bits ^= 1 << length - 1

    def _follow_aliases(self) -> None:
        """Give each alias its meanings. In a loop, one can depend on an alias further down."""
        for _ in range(_MOST_ROUNDS):
            grew = False
            for mention, alias in self.record.aliased:
                meanings = self._aliases.setdefault(alias, {})
                found, attributes = self._meanings(mention)
                for parts, imported, certain, is_whole in found:
                    parts = (*parts, *attributes)[:_LONGEST_PATH] if is_whole else parts
                    if parts not in meanings and len(meanings) < _MOST_MEANINGS:
                        certain = certain and alias.kind == "same"
                        is_whole = is_whole and alias.kind in ("same", "choice")
                        meanings[parts] = _Meaning(parts, imported, certain, is_whole)
                        grew = True
                        self._meanings_by_bindings.clear()
            if not grew:
                break

    def _add_references(self) -> None:
        for mention in self.record.mentions:
            role: Any = mention.role
            if role == "dead":
                continue
            label = role if type(role) is str else "alias" if type(role) is Alias else "annotation"
            found, attributes = self._meanings(mention)
            for parts, imported, certain, is_whole in found:
                written = attributes if is_whole else ()
                reference = Reference(
                    (*parts, *written),
                    len(written),
                    imported,
                    label,  # type: ignore[arg-type]
                    len(found) + (not certain),
                    mention.block,
                    mention.node,
                )
                self.references.append(reference)
                if type(role) is Annotation:
                    self.annotations.append((reference, role))

    def _meanings(self, mention: Mention) -> tuple[list[_Meaning], list[str]]:
        """What a mention's name can mean, and the attributes that follow that."""
        attributes = mention.attributes
        if mention.imported:
            return [_meaning_of(mention.imported)], attributes
        reached, scope = self.reach.resolve(mention.name, mention)
        # Python hashes an int modulo 2**61 - 1, so single bits would collide without their length.
        key = reached.bit_length(), reached
        if (known := self._meanings_by_bindings.get(key)) is not None:
            return known, attributes
        if reached & self.record.library_bits:
            known = self._meanings_by_bindings[key] = self._meanings_of(reached)
            return known, attributes
        if not reached and scope is self.record.module and "*" in self.record.followed:
            return self._through_star(mention), attributes
        if attributes and attributes[0] in self._class_imports:
            return [self._class_imports[attributes[0]]], attributes[1:]
        return [], attributes

    def _meanings_of(self, reached: int) -> list[_Meaning]:
        """What a name can mean, given the bindings that may be in force."""
        only = self.record.bindings[reached.bit_length()].value
        if reached.bit_count() == 1 and type(only) is Import and only.root:
            return [_meaning_of(only)]
        meanings: list[_Meaning] = []
        others = reached & ~self.record.library_bits
        # A fallback such as `np = None` has no members, so it leaves the meaning certain.
        certain = not others or (
            others.bit_count() <= _MOST_MEANINGS
            and all(binding.value == "constant" for binding in self.bindings(others))
        )
        for count, binding in enumerate(self.bindings(reached ^ others)):
            if count == _MOST_MEANINGS:
                certain = False
                break
            value = binding.value
            if isinstance(value, Import) and value.root:
                meanings.append(_meaning_of(value))
            elif isinstance(value, Alias) and self._aliases.get(value):
                meanings += self._aliases[value].values()
            else:
                certain = False
        del meanings[_MOST_MEANINGS:]
        return meanings if certain else [each._replace(certain=False) for each in meanings]

    def _through_star(self, mention: Mention) -> list[_Meaning]:
        """What an unbound name means, if it is plain which library's star import provides it."""
        name = mention.name
        if name in BUILTINS or name.startswith("__"):
            return []
        stars = []  # The latest first, each with whether the table says that it has the name.
        reached = self.reach.resolve("*", mention)[0]
        for binding in islice(self.bindings(reached), _MOST_MEANINGS):
            star = binding.value
            assert isinstance(star, Import)
            module = tuple(star.path.split("."))
            provided = star_names(module) if star.root else None
            if provided is None or name in provided:
                stars.append((_Meaning((*module, name), star), provided is not None))
        # A later block's stars, and then a later star that surely has the name, hide the others.
        stars = [each for each in stars if each[0].imported.block == stars[0][0].imported.block]
        if stars and stars[0][1]:
            return [stars[0][0]]
        roots = {meaning.imported.root for meaning, _ in stars}
        if len(roots) != 1 or "" in roots:
            return []
        return [meaning._replace(certain=False) for meaning, _ in stars]


def _meaning_of(imported: Import, certain: bool = True) -> _Meaning:
    return _Meaning(tuple(imported.stands_for.split(".")), imported, certain, True)
