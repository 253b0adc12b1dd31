"""Judges a name by its words: is it what someone would call a module of their own?"""

import re
from collections import Counter
from collections.abc import Callable

from .sources import FAMOUS, Release

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Spellings that no word has: win32com, RPi.
_COINAGE = re.compile(r"[a-z]\d+[a-z]|^[A-Z]{2}[a-z]")
_PLACEHOLDER_STARTS = ("my", "your", "our", "some", "example", "sample", "dummy", "hello", "test")
_PLACEHOLDER_ENDS = ("app", "demo", "example", "module", "package", "pkg", "project", "test")
# A word glued to one of these names a part of a project: stringutils, orderservice.
_GENERIC_ENDS = (
    "app", "config", "controller", "functions", "handler", "helper", "helpers", "manager",
    "module", "package", "project", "service", "settings", "util", "utilities", "utils",
)  # fmt: skip

# What an invented name adds to a topic: quickplot, textkit, pandas_plus.
_FORMULAS = (
    re.compile(
        r"(?:py_?)?(?:auto|deep|easy|ez|fast|hyper|mega|micro|mini|nano|quick|rapid|simple|smart"
        r"|speedy|super|tiny|turbo|ultra)_?(.{2,}?)x?"
    ),
    re.compile(
        r"(?:py_?)?(.{3,}?)_?(?:craft|extras?|fast|flow|forge|genie|helpers?|kit|lib|magic|manager"
        r"|master|ninja|plus|pro|smith|toolbox|toolkit|tools?|utils?|wiz|wizard|x)"
    ),
)

EVERYDAY = 20
COMMON = 35
NOT_A_WORD = 100


def words_of(name: str) -> list[str]:
    """`DataLoader_v2` is data, loader and v."""
    return [word.lower() for word in _WORD.findall(name)]


def _splits_into(text: str, is_word: Callable[[str], bool]) -> bool:
    """Whether `text` is a word, or several glued together."""
    return is_word(text) or any(
        # Short words such as io would split real names: dataio.
        (cut > 2 or text[:cut] in ("my", "db"))
        and is_word(text[:cut])
        and _splits_into(text[cut:], is_word)
        for cut in range(2, len(text) - 2)
    )


class Vocabulary:
    def __init__(
        self,
        word_levels: dict[str, int],
        generic_words: frozenset[str],
        generic_names: frozenset[str],
        releases: dict[str, Release],
    ) -> None:
        self.generic_names = generic_names
        self._famous = {
            name.lower()
            for release in releases.values()
            if release.rank <= FAMOUS
            for name in release.shipped
        }
        terms = Counter(word for key in releases if "-" in key for word in set(key.split("-")))
        # A plug-in's name starts with its library (toga-gtk), and others end with their subject.
        self._subjects = Counter(key.rpartition("-")[2] for key in releases if "-" in key)
        # Terms such as csv and llm are as ordinary as any word, unless a famous project owns them.
        jargon = {term for term, n in terms.items() if n >= 150 and len(term) > 1}
        jargon -= self._famous
        plurals = {
            re.sub(r"(?<![aeo])y$", "ie", word) + ("es" if word.endswith(("s", "x")) else "s")
            for word in generic_words
            if len(word) > 1
        }
        self._generic = generic_words | plurals
        self._levels = (
            word_levels
            | {word: min(COMMON, word_levels.get(word, COMMON)) for word in jargon}
            | dict.fromkeys(self._generic, EVERYDAY)
        )

    def level(self, name: str) -> int:
        """The SCOWL level of the rarest word in a name."""
        if _COINAGE.search(name):
            return NOT_A_WORD
        return max((self._levels.get(word, NOT_A_WORD) for word in words_of(name)), default=0)

    def is_subject(self, name: str) -> bool:
        """What many projects are about, and so name a module after: `kmeans`, `tetris`."""
        return self._subjects[name.lower()] >= 6

    def is_role(self, name: str) -> bool:
        """An English word for a job or a process: `tagger`, `normalization`, `streaming`."""
        ending = re.search(r"(?:[^aeiou]er|[st]or|[st]ion|ment|ing)s?$", name)
        return ending is not None and ending.start() > 2 and self.level(name) < NOT_A_WORD

    def is_plural(self, name: str) -> bool:
        """A module of things is named so: `sprites`, `invoices`."""
        return name.endswith("s") and self.level(name[:-1]) <= self.level(name) < NOT_A_WORD

    def is_compound(self, name: str) -> bool:
        """Common words, glued or dressed up, as made-up names are: `pyquickplot`, `cachex`."""
        return all(
            any(
                _splits_into(text, lambda part: self._levels.get(part, NOT_A_WORD) <= COMMON)
                for text in (word, word.removeprefix("py").removesuffix("x"))
            )
            for word in words_of(name)
        )

    def _is_topic(self, text: str) -> bool:
        return all(
            _splits_into(
                word, lambda part: part in self._famous or self._levels.get(part, NOT_A_WORD) <= 50
            )
            for word in words_of(text)
        )

    def is_formulaic(self, name: str) -> bool:
        """A topic with a selling word or a job, as models invent: `fastcsv`, `url_shortener`."""
        words = words_of(name)
        if len(words) == 2 and words[1].endswith(("er", "or")) and self.level(name) < NOT_A_WORD:
            return True
        matches = (formula.fullmatch(name.lower()) for formula in _FORMULAS)
        return any(match and self._is_topic(match[1]) for match in matches)

    def is_generic(self, name: str) -> bool:
        """Made only of the words of project layout: `utils`, `db_config`, `dataloader2`."""
        return all(_splits_into(word, self._generic.__contains__) for word in words_of(name))

    def is_placeholder(self, name: str) -> bool:
        """Stands for the reader's own code: `your_thing`, `mycalendar`, `flask_app`."""
        words = words_of(re.sub(r"(?i)my(sql|py)", "coinage", name))
        if len(words) > 1 and (words[0] in _PLACEHOLDER_STARTS or words[-1] in _PLACEHOLDER_ENDS):
            return True
        glued = re.fullmatch(r"(?:my|your|hello|sample|example)(.{2,})", "".join(words))
        rest = glued[1] if glued else ""
        return rest in self._generic or (len(rest) > 2 and self.level(rest) <= COMMON)

    def names_project_part(self, name: str) -> bool:
        """Plain words that end as a project's own modules do: `order_service`, `stringutils`."""
        text = "_".join(words_of(name))
        return any(
            text.endswith(end) and self.level(text.removesuffix(end)) <= COMMON
            for end in _GENERIC_ENDS
        )

    def names_wrapper(self, name: str) -> bool:
        """A project's own layer over a library: `redis_client`, `numpy_utils`."""
        subject, _, end = name.lower().rpartition("_")
        return end in (*_GENERIC_ENDS, "client") and bool(subject) and self._is_topic(subject)

    def is_distinctive(self, name: str) -> bool:
        """Unlike the name of anyone's own module."""
        words = words_of(name)
        return not (
            self.is_generic(name)
            or self.is_placeholder(name)
            or self.names_project_part(name)
            or (len(words) > 1 and words[-1] in self._generic and self.level(name) <= COMMON)
        )
