"""Rewards simple code, and an explanation that covers the row's keywords."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from lure_hf.inputs import text_list
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.fences import ScanBudget, find_fences
from lure_hf.parsing.marks import find_marks
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.parsing.source import Source
from lure_hf.rewards.base import Measurement, Reward, checked_weight
from lure_hf.rewards.complexity import Complexity, computes_something, highest_complexity
from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.syntax import why_unparsed
from lure_hf.sample import Sample

SIMPLE_UP_TO = 5  # radon's rank A.
WORTHLESS_FROM = 30  # The end of its rank D.

_FENCE_LABEL = re.compile(r"(?<=```|~~~)\w++")
_WORD_GAP = re.compile(r"[\s-]+")


def clean_keywords(value: object) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text_list(value, "keywords")))


class QualityReward(Reward):
    """A reward for code with low cyclomatic complexity, and for how the answer explains it.

    `simplicity` is 1 where no function's complexity is over 5, and falls evenly to 0 at 30. Code
    that is missing, does not parse or computes nothing scores 0, however it is explained.

    Args:
        keyword_share: In a row with `keywords`, the part of the reward that is paid for the share
            of them found in the text around the code. Other rows are scored on simplicity alone.
        reasoning_tags: The tags around reasoning, which is neither code nor explanation.
        require_reasoning: Whether a cut-off response with no closing tag is all reasoning.

    >>> reward = create_quality_reward()
    >>> code = "def add(a, b):\\n    return a + b"
    >>> reward(code), reward(code, keywords=["operator"]), reward("def add(a, b): pass")
    (1.0, 0.75, 0.0)
    """

    name = "quality"
    fields = (RowField("keywords", clean_keywords),)

    def __init__(
        self,
        *,
        keyword_share: float = 0.25,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        # The mix differs between rows with and without keywords, so it is a component itself.
        weights = {"overall": 1.0, "simplicity": 0.0, "keyword_coverage": 0.0}
        super().__init__(weights, reasoning_tags, require_reasoning)
        self.keyword_share = checked_weight("keyword_share", keyword_share)
        if not 0 <= self.keyword_share <= 1:
            raise ValueError(f"keyword_share must be from 0 to 1, not {keyword_share!r}.")

    def measure(self, sample: Sample) -> Measurement:
        answer, keywords = self.read(sample), sample.fields.get("keywords", ())
        return self.measure_blocks(answer.blocks, prose_of(answer) if keywords else "", keywords)

    def measure_blocks(
        self, blocks: Sequence[Source], explanation: str, keywords: Sequence[str]
    ) -> Measurement:
        simplicity, reason = _simplicity(blocks)
        overall, coverage, feedback = simplicity or 0.0, 0.0, reason.text
        if keywords:
            covered = sum(_mentions(explanation, keyword) for keyword in keywords)
            coverage = covered / len(keywords)
            # Naming the missing keywords would let the model copy them.
            feedback += f" The explanation covers {covered} of {len(keywords)} key points."
            if simplicity is not None:
                overall += self.keyword_share * (coverage - simplicity)
        values = {"overall": overall, "simplicity": simplicity or 0.0, "keyword_coverage": coverage}
        return Measurement(values, feedback=feedback)

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        answer = self.read(sample)
        prose = prose_of(answer)
        coverage = [
            Evidence(f"{keyword!r} is {'' if _mentions(prose, keyword) else 'not '}mentioned")
            for keyword in sample.fields.get("keywords", ())
        ]
        return {
            "simplicity": [_simplicity(answer.blocks)[1]],
            "keyword_coverage": coverage or [Evidence("The row has no keywords.")],
        }


create_quality_reward = QualityReward


def _simplicity(blocks: Sequence[Source]) -> tuple[float | None, Evidence]:
    """The blocks' simplicity, or None where they hold nothing to judge, and the reason."""
    if fault := why_unparsed(blocks):
        return None, Evidence("There is no valid code to judge.", fault.block)
    trees = [source.tree for source in blocks if source.tree]
    if not any(map(computes_something, trees)):
        return None, Evidence("The code computes nothing.")
    counts: list[Complexity] = list(map(highest_complexity, trees))
    worst = max(counts, key=lambda found: found.paths)
    simplicity = (WORTHLESS_FROM - worst.paths) / (WORTHLESS_FROM - SIMPLE_UP_TO)
    text = f"The highest cyclomatic complexity is {worst.paths}, in {worst.name[:100]}."
    return min(1.0, max(0.0, simplicity)), Evidence(text, counts.index(worst), (worst.line,))


def prose_of(answer: Answer) -> str:
    """The answer's text without its code. A keyword in a name or a comment does not count."""
    text = answer.text
    if len(answer.all_blocks) == 1:
        before, code, after = text.partition(answer.all_blocks[0].code)
        if code:
            return f"{_FENCE_LABEL.sub('', before)}\n{after}"
    pieces, start = [], 0
    for fence in find_fences(text, find_marks(text), ScanBudget()):
        pieces.append(text[start : fence.start])
        start = fence.end
    return "\n".join([*pieces, text[start:]]) if pieces else ""


def _mentions(text: str, keyword: str) -> bool:
    return _keyword_pattern(keyword).search(text) is not None


@lru_cache(maxsize=1024)
def _keyword_pattern(keyword: str) -> re.Pattern[str]:
    """Whole words in any case, with an ending such as -s or -ing. `|` separates alternatives."""
    spellings = filter(None, map(str.strip, keyword.split("|")))
    phrases = [r"[\s-]++".join(map(re.escape, _WORD_GAP.split(words))) for words in spellings]
    either = "|".join(phrases) or re.escape(keyword)
    return re.compile(rf"(?<!\w)(?:{either})(?:e?[sd]|ing)?(?!\w)", re.IGNORECASE)
