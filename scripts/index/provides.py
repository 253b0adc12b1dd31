"""Works out which import names each project really provides.

pigar's table lists whatever a wheel has at its top level, with stray folders (`tests`) and vendored
copies (`six`). It misses single-file modules and namespace packages unless setuptools built the
wheel, and it names a namespace only by its root (`google`).
"""

import keyword
import re
from collections import Counter, defaultdict
from difflib import SequenceMatcher

from lure_hf.libraries.tables import project_key

from .sources import Corrections, Release
from .vocabulary import COMMON, NOT_A_WORD, Vocabulary

# Words in a project's name that are no part of its import name.
_LANGUAGE = re.compile(r"^(python3?|py)-|-(python3?|py3?)$")
_BUILD = re.compile(r"(-(bin|binary|cpu|gpu|headless|nightly|skinny|slim|cu\d+|cuda\d+x?))+$")
_STUBS = re.compile(r"types-(.+)|(.+)-stubs?")


def squash(name: str) -> str:
    return re.sub(r"[-_.]", "", name).lower()


def root(path: str) -> str:
    return path.partition(".")[0]


def is_related(project: str, name: str) -> bool:
    """Whether one name holds the other, as `python-dateutil` holds `dateutil`."""
    project, name = squash(without_language(project)), squash(name)
    return name in project or project in name


def without_language(project: str) -> str:
    return _LANGUAGE.sub("", project)


def without_build(project: str) -> str:
    """`psycopg2-binary` is a build of `psycopg2`."""
    return _BUILD.sub("", project)


class Provides:
    """`imports` maps each project's key to its import paths, the main one first."""

    def __init__(
        self,
        releases: dict[str, Release],
        vocabulary: Vocabulary,
        corrections: Corrections,
        stdlib: frozenset[str],
    ) -> None:
        self._releases = releases
        self._vocabulary = vocabulary
        self._stdlib = stdlib
        self._shipped = {key: self._top_levels(release) for key, release in releases.items()}
        self.shippers: dict[str, list[str]] = defaultdict(list)
        for key, names in self._shipped.items():
            for name in names:
                self.shippers[name].append(key)
        self.namespaces = {*corrections.namespaces, *self._dotted_namespaces()}
        self._namespace_by_key = {project_key(path): path for path in self.namespaces}
        self.stubbed: set[str] = set()
        self._add_stubbed_names()
        self._add_names_of_forks()

        self._main = {key: self._main_name(key) for key in releases}
        self.imports = {key: self._import_paths(key) for key in releases} | corrections.imports

    def strays(self, name: str) -> int:
        """How many projects ship this name although it is nothing like their own."""
        return sum(not is_related(key, name) for key in self.shippers.get(name, ()))

    def _is_usable(self, name: str) -> bool:
        return (
            name.isidentifier()
            and name.isascii()
            and not keyword.iskeyword(name)
            and not name.startswith("__")
            and name not in self._stdlib
        )

    def _top_levels(self, release: Release) -> list[str]:
        # A Windows path names a module in a folder that a .pth file adds: win32\lib\win32con.
        names = (root(name.rpartition("\\")[2]).strip() for name in release.shipped)
        return [name for name in dict.fromkeys(names) if self._is_usable(name)]

    def _dotted_namespaces(self) -> set[str]:
        """Roots that several projects named `root.something` ship, as `zope` is."""
        counts = Counter(
            root(release.name)
            for key, release in self._releases.items()
            if "." in release.name and root(release.name) in self._shipped[key]
        )
        return {
            name
            for name, count in counts.items()
            if count >= 3 and count * 2 > len(self.shippers[name])
        }

    def _add_stubbed_names(self) -> None:
        """`PyGObject-stubs` ships `gi-stubs`, so PyGObject provides `gi`."""
        for key, release in self._releases.items():
            if not (match := _STUBS.fullmatch(key)):
                continue
            names = [n.removesuffix("-stubs") for n in release.shipped if n.endswith("-stubs")]
            names = [name for name in names if self._is_usable(name)]
            self.stubbed.update(names)
            self._shipped[key] = []
            original = match[1] or match[2]
            shipped = self._shipped.get(original)
            if names and shipped is not None and not set(names) & set(shipped):
                self._shipped[original] = names

    def _add_names_of_forks(self) -> None:
        """Forks of matplotlib ship `pylab` beside `matplotlib`, which the table missed."""
        for key, release in self._releases.items():
            own = key.replace("-", "_")
            if not release.ranked:
                break
            forks = [fork for fork in self.shippers.get(own, ()) if fork.startswith(key + "-")]
            counts = Counter(name for fork in forks for name in self._shipped[fork])
            for name, count in counts.items():
                if count >= 2 and count * 2 >= len(forks) and name not in self._shipped[key]:
                    self._shipped[key].append(name)

    def _main_name(self, key: str) -> str | None:
        """The shipped name that the project exists for."""
        candidates = [
            name
            for name in self._shipped[key]
            if squash(name) == squash(key)
            or (
                not name.startswith("_")
                and not self._is_vendored(key, name)
                and (self._vocabulary.is_distinctive(name) or self._is_named_after(key, name))
            )
        ]
        return max(
            candidates,
            key=lambda name: (
                not name.startswith("_"),
                SequenceMatcher(None, squash(key), squash(name)).ratio(),
            ),
            default=None,
        )

    def _is_vendored(self, key: str, name: str) -> bool:
        """Whether the name is a more popular project's, of which this one is no fork or build."""
        owner = self.shippers.get(name, [key])[0]
        if owner == key or not self._releases[owner].ranked or is_related(key, name):
            return False
        ours, theirs = (squash(without_language(project)) for project in (key, owner))
        return SequenceMatcher(None, ours, theirs).find_longest_match().size < 4

    def _is_named_after(self, key: str, name: str) -> bool:
        # A popular project may well own a generic name, as factory-boy does, unless all ship it.
        return self._releases[key].ranked and is_related(key, name) and self.strays(name) < 100

    def _is_second_name(self, key: str, name: str) -> bool:
        """Whether a name beside the main one is the project's own, as `gridfs` is pymongo's."""
        main = self._main[key] or ""
        if name == main.lower():
            return True  # SimPEG became simpeg.
        if not self._vocabulary.is_distinctive(name) or name in self._vocabulary.generic_names:
            return False
        if self._vocabulary.level(name) <= COMMON and not is_related(main, name):
            return False
        shippers = self.shippers.get(name) or [key]
        first = min(key, shippers[0], key=lambda other: self._releases[other].rank)
        if self._main[first] != main:
            return False
        # A name with a project of its own is vendored, unless it has long been part of this one.
        owner = self._releases.get(project_key(name))
        if owner and owner.ranked and self._main[project_key(name)] == name:
            return self._releases[first].rank < 500
        unrelated = sum(main not in self._shipped[other] for other in shippers)
        return unrelated <= 10

    def _namespace_path(self, key: str) -> str | None:
        """`google-cloud-bigquery-storage` is `google.cloud.bigquery_storage`."""
        words = without_build(without_language(key)).removeprefix("apache-").split("-")
        for cut in range(len(words), 0, -1):
            if namespace := self._namespace_by_key.get("-".join(words[:cut])):
                return ".".join(filter(None, [namespace, "_".join(words[cut:])]))
        return None

    def _guess(self, key: str) -> list[str]:
        """The imports of a project for which the table has none."""
        if _STUBS.fullmatch(key):
            return []
        if not self._releases[key].ranked:
            return list(filter(self._is_usable, [key.replace("-", "_")]))
        bare = without_build(without_language(key))
        if bare != key and (main := self._main.get(bare)) and self._releases[bare].ranked:
            return [main]
        guesses = [bare.replace("-", "_")]
        first, dash, rest = bare.partition("-")
        # Either a single file or part of a namespace, as orbax-checkpoint is.
        has_owner = first in self._releases and self._releases[first].ranked
        if (
            dash
            and not has_owner
            and len(first) > 3
            and self._vocabulary.level(first) == NOT_A_WORD
        ):
            guesses.append(f"{first}.{rest.replace('-', '_')}")
        return [path for path in dict.fromkeys(guesses) if self._is_usable(root(path))]

    def _import_paths(self, key: str) -> list[str]:
        main = self._main[key]
        path = self._namespace_path(key)
        if path and (main is None or root(path) in self._shipped[key]):
            name = self._releases[key].name
            return [name if name.startswith(root(path) + ".") and "-" not in name else path]
        if main is None:
            return self._guess(key)
        if main in self.namespaces and not is_related(main, key.partition("-")[0]):
            # Some part of the namespace, and its name is all that we have to go by.
            return [f"{main}.{key.replace('-', '_')}"]
        others = (name for name in self._shipped[key] if name != main)
        return [main, *(name for name in others if self._is_second_name(key, name))]
