"""Decides which import names are libraries. Being on PyPI is not enough: `utils` is."""

import re
from collections import defaultdict
from string import ascii_lowercase

from lure_hf.libraries.index import NAMESPACE, POPULAR, Library
from lure_hf.libraries.tables import project_key

from .provides import Provides, is_related, root, squash, without_build, without_language
from .sources import FAMOUS, WELL_KNOWN, Corrections, Release
from .vocabulary import COMMON, EVERYDAY, NOT_A_WORD, Vocabulary, words_of

NEVER = 99


def _maturity(version: str) -> int:
    """How far a project has come by its version alone, from 0 (0.1.0) to 3 (0.12, 2.2)."""
    major, minor, patch = map(int, [*re.findall(r"\d+", version), "0", "0", "0"][:3])
    if (major == 0 and (minor, patch) <= (0, 3)) or (major, minor, patch) == (0, 1, 0):
        return 0
    if (major == 0 and minor < 4) or (major == 1 and minor == 0):
        return 1
    # A major version in the thousands is a date, and says nothing of age.
    return 3 if minor >= 10 or (2 <= major < 100 and minor >= 2) else 2


def standing(release: Release) -> int:
    """The signs that a project is more than an upload, from 0 to 8: version, age and upkeep."""
    return _maturity(release.version) + max(0, min(release.age, 3) - 1) + min(release.updates, 3)


def _is_own_name(project: str, name: str) -> bool:
    """Whether the project is called `name`, but for a word such as python."""
    spellings = (
        project,
        without_language(project),
        re.sub(r"^(django-|py)|py$", "", project),
        project.replace("scikit-", "sk"),
    )
    return squash(name) in map(squash, spellings)


def _slips(name: str) -> set[str]:
    """The name with one letter dropped, doubled or (if it is long) wrong, or two swapped."""
    slips = set()
    for at in range(len(name)):
        before, letter, after = name[:at], name[at], name[at + 1 :]
        slips |= {before + after, before + letter * 2 + after}
        slips.add(before + after[:1] + letter + after[1:])
        if len(name) > 5:
            slips.update(before + other + after for other in ascii_lowercase)
    return slips - {name}


class Selection:
    """`libraries` holds the rows of imports.tsv by import name."""

    def __init__(
        self,
        releases: dict[str, Release],
        provides: Provides,
        vocabulary: Vocabulary,
        corrections: Corrections,
        stdlib: frozenset[str],
    ) -> None:
        self._releases = releases
        self._provides = provides
        self._vocabulary = vocabulary
        self._corrections = corrections
        providers = defaultdict(list)
        for key, paths in provides.imports.items():
            for path in dict.fromkeys([*paths, *map(root, paths)]):
                providers[path].append(key)
        names = {name: keys for name, keys in providers.items() if "." not in name}

        self.libraries: dict[str, Library] = {}
        self._taken = {name.lower() for name in stdlib}
        for name, keys in names.items():
            if releases[keys[0]].ranked and self._is_popular(name, keys[0]):
                self._add(name, keys, POPULAR)
        self._typos = {
            slip
            for name in self.libraries
            if len(name) > 4 and releases[names[name][0]].rank <= FAMOUS
            for slip in _slips(name.lower())
        }
        self._taken |= {name.lower() for name in self.libraries}
        # `scikit_learn` and `opencv` are projects, and whoever ships such a module is not they.
        self._taken |= {key.replace("-", "_") for key, r in releases.items() if r.ranked}
        self._taken |= {without_language(key) for key, r in releases.items() if r.rank <= FAMOUS}
        for name, keys in names.items():
            if name.lower() not in self._taken:
                needed = self._standing_needed(name)
                if keys := [key for key in keys if self._claim(name, key) >= needed]:
                    keys.sort(key=lambda key: (-self._claim(name, key), len(key)))
                    self._add(name, keys)
        for name in sorted(provides.stubbed):
            if (
                name.lower() not in self._taken
                and vocabulary.is_distinctive(name)
                and vocabulary.level(name) > COMMON
            ):
                self.libraries.setdefault(name, Library(name))
        for name in corrections.bundled:
            self.libraries.setdefault(name, Library(name))
        for key in corrections.notable:
            name = root(provides.imports[key][0])
            self._add(name, [key], POPULAR if releases[key].ranked else "")
        for path, keys in providers.items():
            if "." in path and root(path) in self.libraries and releases[keys[0]].ranked:
                self._add(path, keys, POPULAR)

    def _add(self, name: str, keys: list[str], flags: str = "") -> None:
        imports = self._provides.imports
        whole = [key for key in keys if name in imports[key] and self._releases[key].ranked]
        key = (whole or keys)[0]
        if without_build(key) in whole:
            key = without_build(key)
        project = self._corrections.install.get(name, self._releases[key].name)
        is_own = "." not in name and project_key(project) == project_key(name)
        if name in self._provides.namespaces:
            flags += NAMESPACE
            is_own = is_own or not whole
        self.libraries[name] = Library(name, flags, "" if is_own else project)

    def _is_popular(self, name: str, key: str) -> bool:
        """Whether a ranked project's claim on the name outweighs its everyday meaning."""
        rank, vocabulary = self._releases[key].rank, self._vocabulary
        if rank <= FAMOUS or name in self._corrections.namespaces:
            return True
        if name in vocabulary.generic_names:
            return False
        strays, level = self._provides.strays(name), vocabulary.level(name)
        is_own, words = _is_own_name(key, name), words_of(name)
        if vocabulary.is_placeholder(name):
            # samplerate and catkin_pkg only look like placeholders.
            return is_own and strays < 2 and level > COMMON and not vocabulary.is_generic(name)
        if level == NOT_A_WORD or not name.replace("_", "").isalpha():
            return strays < 8 or vocabulary.is_distinctive(name)
        if len(words) > 1:
            if len(words) == 2 and level <= EVERYDAY and vocabulary.names_project_part(name):
                return False
            if vocabulary.is_generic(name) and len(words) == 2:
                return is_own and strays == 0
            return strays < (8 if rank <= WELL_KNOWN else 3)
        if vocabulary.is_generic(name):
            return is_own and rank <= WELL_KNOWN / 2 and strays < 5
        if name in self._provides.namespaces or level > COMMON:
            return True
        if rank <= WELL_KNOWN:
            return is_own or strays < 8
        return strays < (8 if level == COMMON else 3)

    def _claim(self, name: str, key: str) -> int:
        """An unranked project's standing, less the doubt that the name is its own."""
        if _is_own_name(key, name):
            doubt = 0
        elif name != root(self._provides.imports[key][0]):
            doubt = NEVER
        else:
            doubt = 2 if is_related(key, name) else 3
        return standing(self._releases[key]) - doubt

    def _standing_needed(self, name: str) -> int:
        """The likelier a name is to be made up or someone's own module, the more it takes."""
        vocabulary, words = self._vocabulary, words_of(name)
        if name.startswith("_") or len(name) < 2 or name.lower() in vocabulary.generic_names:
            return NEVER
        if vocabulary.is_generic(name) or vocabulary.is_placeholder(name):
            return NEVER
        if len(words) == 2 and vocabulary.names_project_part(name):
            return NEVER
        level = vocabulary.level(name)
        is_word = len(words) == 1 and name.isalpha() and level < NOT_A_WORD
        doubts = (
            (8, is_word and level <= 50 and vocabulary.is_plural(name)),
            (8, is_word and (level <= EVERYDAY or vocabulary.is_role(name))),
            (7, len(name) == 2 or name.lower() in self._typos or vocabulary.names_wrapper(name)),
            (6, is_word and level <= COMMON),
            (6, vocabulary.is_subject(name) or not vocabulary.is_distinctive(name)),
            (5 if len(words) > 1 else 4, vocabulary.is_formulaic(name)),
            (4, level <= COMMON or (is_word and level <= 50)),
            (3, is_word or len(name) == 3 or len(words) > 1 or vocabulary.is_compound(name)),
        )
        needed = next((needed for needed, applies in doubts if applies), 2)
        # Unrelated projects that ship the name chose it for a module of their own.
        return needed + max(0, self._provides.strays(name).bit_length() - 1)
