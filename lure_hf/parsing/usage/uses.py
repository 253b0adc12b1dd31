"""Decides which mentions put an import to work."""

import ast
import builtins
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from lure_hf.parsing.usage.reach import Reach
from lure_hf.parsing.usage.readers import IsLibrary, LibraryObjects
from lure_hf.parsing.usage.scopes import Alias, Annotation, Import, Mention, Record, Scope

# The same in a notebook, which adds built-ins of its own, and on every platform.
_BUILTINS = (
    {
        name
        for name, value in vars(builtins).items()
        if getattr(value, "__module__", "builtins") in ("builtins", "io", "_io") and name != "_"
    }
    | {"copyright", "credits", "exit", "help", "license", "quit"}
    | {"PythonFinalizationError", "WindowsError", "reveal_type"}
)


class Use(NamedTuple):
    """A reference that reaches an import. `path` runs on into the members that it names."""

    path: str
    line: int
    imported: Import


class Uses:
    """The uses in the record of one walk."""

    def __init__(self, record: Record, tree: ast.Module, is_library: IsLibrary) -> None:
        self._record, self._tree, self._is_library = record, tree, is_library
        self.reach = Reach(record)
        self._unreported = record.import_bits

    def __iter__(self) -> Iterator[Use]:
        record = self._record
        working: list[Mention] = []
        aliased: dict[int, list[Mention]] = {}
        for mention in record.mentions:
            role = mention.role
            if "__version__" in mention.attributes:
                continue
            if type(role) is Alias:
                for bit in _each_bit(role.bits):
                    aliased.setdefault(bit, []).append(mention)
            elif role in ("active", "tested") or (type(role) is Annotation and self._is_read(role)):
                working.append(mention)
        unread = sum(aliased)
        for mention in working:
            reached, scope = self.reach.resolve(mention.name, mention)
            if read := reached & unread:
                unread ^= read
                for bit in _each_bit(read):
                    working += aliased[bit]
            if reached & record.import_bits:
                yield from self._through_imports(mention, reached)
            elif not reached and scope is record.module and self._one_star_library:
                yield from self._through_star(mention)
            elif mention.attributes and mention.attributes[0] in record.class_imports:
                yield from self._through_class(mention)

    def _through_imports(self, mention: Mention, reached: int) -> Iterator[Use]:
        """Each import is reported once, and then one for each mention, to stay linear."""
        imports = reached & self._record.import_bits
        for bit in _each_bit(imports & self._unreported or imports & -imports):
            imported = self._record.imports[bit]
            only_asks_for_it = mention.role == "tested" and imported.is_module
            if imported.path.endswith(".__version__") or (
                only_asks_for_it and not mention.attributes
            ):
                continue
            self._unreported &= ~bit
            yield Use(".".join([imported.stands_for, *mention.attributes]), mention.line, imported)

    def _through_star(self, mention: Mention) -> Iterator[Use]:
        name = mention.name
        if name not in _BUILTINS and not name.startswith("__"):
            stars = self.reach.resolve("*", mention)[0] & self._record.import_bits
            yield from self._through_imports(
                mention._replace(attributes=[name, *mention.attributes]), stars
            )

    def _through_class(self, mention: Mention) -> Iterator[Use]:
        """An import in a class body is reached as `self.np`."""
        name, *rest = mention.attributes
        bits = self._record.class_imports[name]
        yield from self._through_imports(mention._replace(attributes=rest), bits)

    @cached_property
    def _one_star_library(self) -> bool:
        stars = {each.root for each in self._record.live_imports if each.name == "*"}
        return len(stars) == 1 and "*" in self._record.unbound

    def _is_read(self, annotation: Annotation) -> bool:
        if (annotation.name, annotation.scope) in self._driven:
            return True
        return bool(annotation.readers) and self._library_objects.any_in(annotation.readers)

    @cached_property
    def _library_objects(self) -> LibraryObjects:
        return LibraryObjects(self._tree, self._record.live_imports, self._is_library)

    @cached_property
    def _driven(self) -> set[tuple[str | None, Scope | None]]:
        """The variables, and with no scope the attributes, of which an attribute is taken."""
        record = self._record
        driven: set[tuple[str | None, Scope | None]] = {(x, None) for x in record.driven_attributes}
        for mention in record.mentions:
            if mention.attributes and mention.role not in ("dead", "idle"):
                reached, scope = self.reach.resolve(mention.name, mention)
                driven.add((mention.name, scope))
                if not reached & record.import_bits:  # `os.path` is no field called `path`.
                    driven.update((attribute, None) for attribute in mention.attributes[:-1])
        return driven


def _each_bit(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest
        bits ^= lowest
