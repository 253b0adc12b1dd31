"""A response as the library reward sees it, for users to look into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lure_hf.analysis import Import
from lure_hf.inputs import is_blank, plain
from lure_hf.libraries import LibraryPolicy, is_stdlib
from lure_hf.parsing.answer import read_answer
from lure_hf.parsing.libraries_used import find_library_use, uses_among
from lure_hf.parsing.messages import Response, read_response
from lure_hf.parsing.origins import Origins, checked_policy, is_within, library_names, module_names
from lure_hf.parsing.patches import with_patch
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags, tag_pairs
from lure_hf.parsing.source import Source
from lure_hf.parsing.stop_reasons import is_truncation
from lure_hf.parsing.syntax import ParseBudget


@dataclass(frozen=True)
class CodeBlock:
    """One block of Python. Libraries go by their top-level import names, such as `PIL`.

    Attributes:
        valid: Whether this interpreter's parser accepts it; `error` says why not.
        unknown_imports: Imports that name neither a library nor one of the project's modules.
        unknown_members: Dotted members, such as `numpy.sun`, that their library never had.
    """

    code: str
    valid: bool
    error: str | None
    external_imports: frozenset[str]
    external_used: frozenset[str]
    stdlib_imports: frozenset[str]
    stdlib_used: frozenset[str]
    unknown_imports: frozenset[str]
    unknown_members: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ParsedResponse:
    """A response's reasoning, answer and code. Each set of names is the union over its blocks."""

    reasoning: str
    answer: str
    stop_reason: str | None
    code_blocks: tuple[CodeBlock, ...]
    external_imports: frozenset[str]
    external_used: frozenset[str]
    stdlib_imports: frozenset[str]
    stdlib_used: frozenset[str]
    unknown_imports: frozenset[str]
    unknown_members: frozenset[str]

    @property
    def truncated(self) -> bool:
        return is_truncation(self.stop_reason)

    @property
    def valid(self) -> bool:
        """Whether there is code, and all of it parses."""
        return bool(self.code_blocks) and all(block.valid for block in self.code_blocks)

    @property
    def longest_block(self) -> CodeBlock | None:
        return max(self.code_blocks, key=lambda block: len(block.code), default=None)


def parse_response(
    response: Response,
    stop_reason: str | None = None,
    local_modules: Iterable[str] | None = (),
    reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
    *,
    require_reasoning: bool = False,
    library_policy: LibraryPolicy = "published",
    known_libraries: Iterable[str] | None = (),
) -> ParsedResponse:
    """Everything that the library reward is based on, given the same options."""
    origins = _origins(local_modules, library_policy, known_libraries)
    turns, stop_reason = read_response(response, stop_reason)
    tags = tag_pairs(reasoning_tags)
    answer = read_answer(turns, is_truncation(stop_reason), tags, require_reasoning)
    sources = with_patch(answer).blocks
    names = _names_by_block(sources, origins)
    blocks = tuple(
        CodeBlock(source.code, source.valid, source.error, **names[position])
        for position, source in enumerate(sources)
    )
    text = answer.text.strip()
    return ParsedResponse(answer.reasoning, text, stop_reason, blocks, **names[-1])


def analyse_code(
    code: str,
    local_modules: Iterable[str] | None = (),
    *,
    library_policy: LibraryPolicy = "published",
    known_libraries: Iterable[str] | None = (),
) -> CodeBlock:
    """Whether some Python parses, and the libraries that it imports and uses. It is never run."""
    if not isinstance(code, str):
        raise TypeError(f"code must be text, not {type(code).__name__}.")
    source = Source(code.removeprefix("\ufeff"), ParseBudget())
    names = _names_by_block([source], _origins(local_modules, library_policy, known_libraries))
    return CodeBlock(source.code, source.valid, source.error, **names[0])


def _origins(local_modules: object, policy: object, known_libraries: object) -> Origins:
    local = () if is_blank(plain(local_modules)) else module_names(local_modules)
    known = library_names(known_libraries, "known_libraries")
    return Origins(local, None, known, checked_policy(policy))


def _names_by_block(sources: Sequence[Source], origins: Origins) -> list[dict[str, frozenset[str]]]:
    """Each block's sets of names, and last their union over all blocks."""

    def is_standard(imported: Import) -> bool:
        is_own = is_within(imported.path, origins.local_modules)
        return is_stdlib(imported.root) and imported.root != "__future__" and not is_own

    found = find_library_use(sources, origins, stdlib=True)
    standard = [each for each in found.analysis.references if is_standard(each.imported)]
    entries = {
        "external_imports": [(x.block, x.root) for x in found.external],
        "external_used": [(x.block, x.imported.root) for x in found.uses],
        "stdlib_imports": [(x.block, x.root) for x in found.analysis.imports if is_standard(x)],
        "stdlib_used": [
            (x.block, x.imported.root) for x in uses_among(standard, found.analysis, origins)
        ],
        "unknown_imports": [(x.block, x.root) for x in found.unknown],
        "unknown_members": [(x.place.block, x.name) for x in found.inventions if not x.excused],
    }
    sets = [{field: set[str]() for field in entries} for _ in range(len(sources) + 1)]
    for field, pairs in entries.items():
        for block, name in pairs:
            sets[block][field].add(name)
            sets[-1][field].add(name)
    return [{field: frozenset(names) for field, names in each.items()} for each in sets]
