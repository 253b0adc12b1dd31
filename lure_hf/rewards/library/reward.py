"""The components, and the options that decide them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.libraries import LibraryPolicy
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.libraries_used import find_library_use
from lure_hf.parsing.messages import Response
from lure_hf.parsing.origins import Names, Origins, checked_policy, library_names, module_names
from lure_hf.parsing.patched_file import PARTIAL
from lure_hf.parsing.patches import with_patch
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.repository import Folder, Repository
from lure_hf.parsing.source import longest_blocks
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.library.evidence import library_evidence
from lure_hf.rewards.library.list_options import (
    NamesOption,
    checked_option,
    item_key,
    names_for_row,
)
from lure_hf.rewards.library.problems import list_problems
from lure_hf.rewards.library.summaries import library_summaries
from lure_hf.sample import Sample

COMPONENTS = (
    "correct_format",
    "passes_syntax_check",
    "external_lib_imported",
    "external_lib_used",
    "appropriate_lib_used",
)
_ALL_COMPONENTS = (
    *COMPONENTS,
    "appropriate_lib_imported",
    "inappropriate_lib_used",
    "unknown_lib_imported",
    "main_block_uses_lib",
    "unknown_member_used",
    "has_code",
)
_ALL_FALSE: dict[str, bool | float] = dict.fromkeys(_ALL_COMPONENTS, False)
_NEED_A_LIST = ("appropriate_lib_used", "appropriate_lib_imported", "inappropriate_lib_used")
# An answer with no code is left out of these rates, as it would count as free of faults.
_FAULTS = ("inappropriate_lib_used", "unknown_lib_imported", "unknown_member_used")
# Where the first of a pair is true, so is the second.
_IMPLICATIONS = (
    ("external_lib_used", "external_lib_imported"),
    ("appropriate_lib_used", "external_lib_used"),
    ("appropriate_lib_used", "appropriate_lib_imported"),
    ("appropriate_lib_imported", "external_lib_imported"),
    ("inappropriate_lib_used", "external_lib_used"),
    ("main_block_uses_lib", "external_lib_used"),
    ("passes_syntax_check", "has_code"),
    ("external_lib_imported", "has_code"),
    ("unknown_lib_imported", "has_code"),
    ("unknown_member_used", "has_code"),
)
_origins_of = lru_cache(maxsize=256)(Origins)


class LibraryReward(Reward):
    """Pays for code that reuses real libraries. `create_library_reward` explains the options."""

    name = "lure"
    yes_or_no = _ALL_COMPONENTS
    name_lists = ("external_imports", "external_used", "unknown_imports", "unknown_members")

    def __init__(
        self,
        weights: Mapping[str, float],
        local_modules: NamesOption = None,
        appropriate_libraries: NamesOption = None,
        require_reasoning: bool = True,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        *,
        library_policy: LibraryPolicy = "published",
        known_libraries: Iterable[str] | None = None,
        repository: Folder | None = None,
    ) -> None:
        for name in weights:
            if name not in _ALL_COMPONENTS:
                raise ValueError(unknown_name("component", name, _ALL_COMPONENTS))
        weights = dict.fromkeys(_ALL_COMPONENTS, 0.0) | dict(weights)
        super().__init__(weights, reasoning_tags, require_reasoning)
        self.local_modules = checked_option("local_modules", local_modules, module_names)
        self.appropriate_libraries = checked_option(
            "appropriate_libraries", appropriate_libraries, library_names
        )
        self.library_policy = checked_policy(library_policy)
        self.known_libraries = library_names(known_libraries, "known_libraries")
        self.repository = None if repository is None else Repository(repository)
        self._per_item = dict in (type(self.local_modules), type(self.appropriate_libraries))
        self.fields = (
            RowField("local_modules", module_names),
            RowField("appropriate_libraries", library_names),
            RowField("item_id", item_key, aliases=("id",) if self._per_item else ()),
        )
        self.summaries = library_summaries(self.weights["correct_format"])

    def read(self, sample: Sample) -> Answer:
        answer = sample.answer(self.reasoning_tags, self.require_reasoning)
        return with_patch(answer, self.repository)

    def check_row(self, sample: Sample) -> None:
        if self._per_item:
            self._origins(sample)

    def measure(self, sample: Sample) -> Measurement:
        answer = self.read(sample)
        sources = answer.blocks
        lacks_reasoning = self.require_reasoning and not answer.reasoning
        has_answer = bool(answer.text) and not answer.text.isspace()
        values = _ALL_FALSE.copy()
        values["correct_format"] = has_answer and not (lacks_reasoning or answer.truncated)
        values["has_code"] = bool(sources)
        values["passes_syntax_check"] = {source.error for source in sources} == {None}
        origins = self._origins(sample)
        names: dict[str, Names] = dict.fromkeys(self.name_lists, ())
        if any(source.may_import_library for source in sources):
            found = find_library_use(sources, origins)
            invented = {each.name for each in found.inventions if not each.excused}
            for component, name_list, entries in (
                ("external_lib_imported", "external_imports", {x.root for x in found.external}),
                ("external_lib_used", "external_used", {x.root for x in found.uses}),
                ("unknown_lib_imported", "unknown_imports", {x.root for x in found.unknown}),
                ("unknown_member_used", "unknown_members", invented),
            ):
                values[component], names[name_list] = bool(entries), tuple(sorted(entries))
            if using := {each.block for each in found.uses}:
                main = using if len(using) == len(sources) else longest_blocks(sources)
                values["main_block_uses_lib"] = not using.isdisjoint(main)
            if listed := origins.appropriate:
                is_listed = set(map(listed.matches, {each.path for each in found.uses}))
                values["appropriate_lib_used"] = True in is_listed
                values["inappropriate_lib_used"] = False in is_listed
                is_listed.update(listed.matches(each.path) for each in found.external)
                values["appropriate_lib_imported"] = True in is_listed
        flags: Names = ("emptied",) if answer.emptied else ("no_reasoning",) * lacks_reasoning
        unjudged: Names = () if sources else _FAULTS
        if sources and sources[0].path:
            flags += tuple(sorted({source.flag for source in sources} - {""}))
            unjudged = () if any(source.tree for source in sources) else _FAULTS
            if any(source.error and source.flag == PARTIAL for source in sources):
                unjudged += ("passes_syntax_check",)
        unjudged = (() if origins.appropriate else _NEED_A_LIST) + unjudged
        return Measurement(values, names, flags=flags, inapplicable=unjudged)

    def components(
        self, response: Response, stop_reason: str | None = None, **fields: Any
    ) -> dict[str, bool | float]:
        """The five of `COMPONENTS`, and each further component that has a weight."""
        values = super().components(response, stop_reason, **fields)
        return {name: values[name] for name in values if name in COMPONENTS or self.weights[name]}

    @property
    def max_reward(self) -> float:
        """The highest possible reward, given that some components bring others with them."""
        return max(
            self.score(outcome)
            for outcome in _possible_outcomes()
            if not (outcome.values["unknown_lib_imported"] and self.library_policy == "any")
        )

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        origins = self._origins(sample)
        return library_evidence(sample, self.read(sample), self.require_reasoning, origins)

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        lists = [
            names_for_row("appropriate_libraries", self.appropriate_libraries, sample.fields)
            for sample in samples
        ]
        return list_problems(self.weights, lists, self.known_libraries, self.library_policy)

    def _origins(self, sample: Sample) -> Origins:
        local = names_for_row("local_modules", self.local_modules, sample.fields)
        names = names_for_row("appropriate_libraries", self.appropriate_libraries, sample.fields)
        if self.repository:
            local = (*(local or ()), *self.repository.modules)
        return _origins_of(local, names, self.known_libraries, self.library_policy)


def create_library_reward(
    *,
    correct_format: float = 0.25,
    passes_syntax_check: float = 0.25,
    external_lib_imported: float = 0.5,
    external_lib_used: float = 1.0,
    appropriate_lib_used: float = 0.0,
    appropriate_lib_imported: float = 0.0,
    inappropriate_lib_used: float = 0.0,
    unknown_lib_imported: float = 0.0,
    main_block_uses_lib: float = 0.0,
    unknown_member_used: float = 0.0,
    has_code: float = 0.0,
    local_modules: NamesOption = None,
    appropriate_libraries: NamesOption = None,
    require_reasoning: bool = True,
    reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
    library_policy: LibraryPolicy = "published",
    known_libraries: Iterable[str] | None = None,
    repository: Folder | None = None,
    **misspelt: object,
) -> LibraryReward:
    """A reward that is the sum of the weights of the components that a response satisfies.

    The first eleven arguments are those weights, and may be negative.

    Args:
        local_modules: The project's own modules, which are never libraries. A list, or a dict of
            lists by the `item_id` that each call then gives. A row's own list comes first.
        appropriate_libraries: The libraries that suit the task, as import names, PyPI names or
            requirements. A list or a dict, likewise.
        require_reasoning: Whether `correct_format` needs reasoning before the answer.
        reasoning_tags: `(opening, closing)` pairs to use in place of `<think>` and its like.
        library_policy: Which imports are real libraries: "published", "popular" or "any".
        known_libraries: Further real libraries, such as private packages, and members that are
            newer than the table, such as `"numpy.matvec"`.
        repository: The project's folder. Its modules are local, and a patch is read within it.

    Example:
        >>> reward = create_library_reward(require_reasoning=False)
        >>> reward("import numpy as np\\nprint(np.mean([1, 2]))")
        2.0
    """
    options = dict(locals())
    for name in options.pop("misspelt"):
        raise TypeError(unknown_name("option", name, options))
    weights = {name: options.pop(name) for name in _ALL_COMPONENTS}
    return LibraryReward(weights, **options)


@cache
def _possible_outcomes() -> list[Measurement]:
    choices = product((False, True), repeat=len(_ALL_COMPONENTS))
    outcomes = (Measurement(dict(zip(_ALL_COMPONENTS, x, strict=True))) for x in choices)
    return [x for x in outcomes if all(x.values[b] for a, b in _IMPLICATIONS if x.values[a])]
