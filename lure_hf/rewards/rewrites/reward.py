"""Says which library functions an answer wrote again by hand."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lure_hf.libraries.tables import project_key
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.patched_file import PATCH_FLAGS
from lure_hf.parsing.patches import with_patch
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.repository import Folder, Repository, module_of
from lure_hf.parsing.source import Source
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.explanation import Evidence, printable
from lure_hf.rewards.rewrites.candidates import Candidate, find_candidates
from lure_hf.rewards.rewrites.catalogue import LibraryFunction, entries
from lure_hf.rewards.rewrites.own_work import is_rewrite, may_be_rewrite
from lure_hf.rewards.sandboxed import SandboxedReward
from lure_hf.rewards.summaries import Summaries
from lure_hf.sample import Sample
from lure_hf.sandbox import Limits, Sandbox, Suite, read_suite

_LIMITS = Limits(cpu_seconds=1, wall_seconds=1, memory_mb=256, disk_mb=1)
_GUEST_FOLDER = str(Path(__file__).with_name("guest"))
# A run's limits are shared, so a few stuck functions could use up the time of a larger batch.
_FUNCTIONS_IN_A_RUN = 8
_MOST_FUNCTIONS = 64
_IS_DEPENDENCY = "The project already depends on it."
_NO_CODE = "There is no new Python to judge. Binary files and other languages are not read."


class Rewrite(NamedTuple):
    function: Candidate
    entry: LibraryFunction

    def wraps(self, other: "Rewrite") -> bool:
        """Whether this function only has the behaviour because it calls the other."""
        code, inner = self.function.code, other.function
        definition = f"def {inner.target.rpartition('.')[2]}("
        return (
            self.entry == other.entry
            and len(inner.code) < len(code)
            and definition in code
            and inner.target != self.function.target
        )

    def evidence(self, repository: Repository | None) -> Evidence:
        function, entry = self
        source = f"pip install {entry.pip}" if entry.pip else "It comes with Python."
        if repository and entry.pip:
            names = {project_key(entry.pip), project_key(entry.library)}
            is_new = names.isdisjoint(repository.dependencies)
            source = f"It would be a new dependency: {source}" if is_new else _IS_DEPENDENCY
        text = f"{function.target} (line {function.line}) behaves like {entry.name}. {source}"
        return Evidence(text, function.block, (function.line,))


class RewriteReward(SandboxedReward):
    """A penalty for writing a function that a well-known library already has. It needs no task.

    Args:
        rewrote_library: The weight for defining a function that behaves like one in the catalogue.
        repository: The project's folder. A patch is read within its whole files, and a finding
            says whether the project already depends on the library.

    The other arguments are those of `create_test_reward`.

    >>> code = "def f(a, b):\\n    while b:\\n        a, b = b, a % b\\n    return a"
    >>> create_rewrite_reward().explain(code).feedback
    'f (line 1) behaves like math.gcd. It comes with Python.'
    """

    name = "rewrites"
    yes_or_no = ("rewrote_library",)
    name_lists = ("rewritten",)
    summaries = Summaries(
        titles={"rewritten": "Rewritten by hand"},
        flags={
            **PATCH_FLAGS,
            "many_functions": f"only the first {_MOST_FUNCTIONS} functions were tried.",
        },
    )

    def __init__(
        self,
        *,
        rewrote_library: float = -1.0,
        repository: Folder | None = None,
        confined: bool = True,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        sandbox = Sandbox(_LIMITS, confined, (_GUEST_FOLDER,))
        weights = {"rewrote_library": rewrote_library}
        super().__init__(weights, sandbox, reasoning_tags, require_reasoning)
        self.repository = None if repository is None else Repository(repository)

    def read(self, sample: Sample) -> Answer:
        return with_patch(super().read(sample), self.repository)

    def measure(self, sample: Sample) -> Measurement:
        blocks = self.read(sample).blocks
        found = self._rewrites(candidates := _candidates(blocks), blocks)
        flags = {x.flag for x in blocks if x.flag} if blocks else {"no_code"}
        if len(candidates) == _MOST_FUNCTIONS:
            flags.add("many_functions")
        said = [x.text for x in self._evidence(found, blocks)[:3]] if blocks else [_NO_CODE]
        is_judged = any(x.tree or not x.path for x in blocks)
        return Measurement(
            {"rewrote_library": bool(found)},
            {"rewritten": tuple(sorted({each.entry.name for each in found}))},
            "\n".join(map(printable, said)),
            tuple(sorted(flags)),
            inapplicable=() if is_judged else ("rewrote_library",),
        )

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        blocks = self.read(sample).blocks
        found = self._rewrites(_candidates(blocks), blocks)
        return {"rewrote_library": self._evidence(found, blocks)}

    def _evidence(self, found: list[Rewrite], blocks: Sequence[Source]) -> list[Evidence]:
        said = [each.evidence(self.repository) for each in found]
        said += [Evidence(x.error, at) for at, x in enumerate(blocks) if x.path and x.error]
        return [each.naming_file(blocks) for each in said]

    def _rewrites(self, candidates: list[Candidate], blocks: Sequence[Source]) -> list[Rewrite]:
        """The candidates that duplicate a library's function, in the order written."""
        found = []
        for start in range(0, len(candidates), _FUNCTIONS_IN_A_RUN):
            batch = candidates[start : start + _FUNCTIONS_IN_A_RUN]
            report = self.sandbox.run(_driver(batch), _suite(len(batch)))
            for candidate, result in zip(batch, report.results, strict=True):
                with suppress(RecursionError):
                    if (entry := entries().get(result.detail)) and is_rewrite(candidate, entry):
                        found.append(Rewrite(candidate, entry))
        # A patch to a library cannot be told to use that library.
        own = {module_of(x.path).partition(".")[0] for x in blocks}
        return [x for x in found if x.entry.library not in own and not any(map(x.wraps, found))]


create_rewrite_reward = RewriteReward


def _candidates(blocks: Sequence[Source]) -> list[Candidate]:
    if not any("def" in block.code or "lambda" in block.code for block in blocks):
        return []
    distinct: dict[tuple[str, str], Candidate] = {}
    with suppress(RecursionError):  # As from a thousand `elif`s.
        for candidate in filter(may_be_rewrite, find_candidates(blocks)):
            distinct.setdefault((candidate.target, candidate.code), candidate)
            if len(distinct) == _MOST_FUNCTIONS:
                break
    return list(distinct.values())


def _driver(candidates: list[Candidate]) -> str:
    """The code to run. It has its imports at the top, so that the sandbox preloads them."""
    jobs = [(each.code, each.target, each.fewest, each.most) for each in candidates]
    needs_numpy = any("numpy" in each.code for each in candidates)
    return (
        "import rewrite_probes\n"
        + "try: import numpy\nexcept ImportError: pass\n" * needs_numpy
        + f"def probe(number): return rewrite_probes.probe(*{jobs!a}[number])"
    )


@cache
def _suite(count: int) -> Suite:
    return read_suite([f"assert probe({number}) is None" for number in range(count)])
