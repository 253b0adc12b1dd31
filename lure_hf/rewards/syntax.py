"""Rewards code that parses and is clean under pyflakes."""

from collections.abc import Mapping, Sequence

from lure_hf.errors import some_of
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.source import Source
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.flakes import Flake, find_flakes
from lure_hf.sample import Sample

_WARNINGS_IN_FEEDBACK = 5
_LONGEST_WARNING = 200


class SyntaxReward(Reward):
    """A reward for code that Python accepts and pyflakes has nothing to say about.

    Args:
        parses: The weight for an answer that has code, all of which parses.
        clean: The weight for 1 / (1 + the number of pyflakes warnings), in such an answer.
        reasoning_tags: The tags around reasoning, whose code does not count.
        require_reasoning: Whether a cut-off response with no closing tag is all reasoning.

    >>> reward = create_syntax_reward()
    >>> reward("import os\\nprint(os.sep)"), reward("import os"), reward("No.")
    (1.0, 0.75, 0.0)
    """

    name = "syntax"
    yes_or_no = ("parses",)

    def __init__(
        self,
        *,
        parses: float = 0.5,
        clean: float = 0.5,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        super().__init__({"parses": parses, "clean": clean}, reasoning_tags, require_reasoning)

    def measure(self, sample: Sample) -> Measurement:
        return self.measure_blocks(self.read(sample).blocks)

    def measure_blocks(self, blocks: Sequence[Source]) -> Measurement:
        if fault := why_unparsed(blocks):
            return Measurement({"parses": False, "clean": 0.0}, feedback=fault.text)
        flakes = _flakes(blocks)
        clean = 0.0 if flakes and flakes[0].fatal else 1 / (1 + len(flakes))
        listed = some_of(list(map(_describe, flakes)), _WARNINGS_IN_FEEDBACK, "; ")
        feedback = f"pyflakes: {listed}." if flakes else "The code is clean."
        return Measurement({"parses": True, "clean": clean}, feedback=feedback)

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        blocks = self.read(sample).blocks
        if fault := why_unparsed(blocks):
            return {"parses": [fault]}
        return {"clean": [Evidence(_describe(x), x.block, (x.line,)) for x in _flakes(blocks)]}


create_syntax_reward = SyntaxReward


def why_unparsed(blocks: Sequence[Source]) -> Evidence | None:
    """The first block's syntax error, or that there is no code. None if all is well."""
    for position, source in enumerate(blocks):
        if source.error is not None or source.tree is None:
            return Evidence(f"{source.error or 'The code is too deeply nested'}.", position)
    return None if any(source.is_code for source in blocks) else Evidence("There is no code.")


def _flakes(blocks: Sequence[Source]) -> list[Flake]:
    return find_flakes([(source.code, source.tree) for source in blocks if source.tree])


def _describe(flake: Flake) -> str:
    return flake.text if flake.fatal else f"line {flake.line}: {flake.text[:_LONGEST_WARNING]}"
