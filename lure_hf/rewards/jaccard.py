"""Rewards an answer for the words, or the Python tokens, that it shares with a ground truth."""

import re
from collections.abc import Mapping, Sequence, Set
from functools import lru_cache

from lure_hf.errors import some_of
from lure_hf.inputs import check_type, checked_switch
from lure_hf.parsing.blocks import find_blocks
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags, TagPairs, splitter
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.fields import RowField
from lure_hf.sample import Sample

# `tokenize` raises on the broken code that this reward is for, and splits f-strings only from
# Python 3.12 on. Here a string that is never closed runs to the end of its line, or of the text.
# No branch can fail after its first characters, so the time is linear.
_PYTHON_TOKEN = re.compile(
    r"""\s* (?: \#.* | \\\n | \Z | (
        (?: [rR][bBfFtT]? | [bBfFtT][rR]? | [uU] )?
        (?: '{3} (?: [^'\\]+ | \\[\s\S] | '(?!'') )* (?:'{3})?
          | "{3} (?: [^"\\]+ | \\[\s\S] | "(?!"") )* (?:"{3})?
          | ' (?: [^'\\\n]+ | \\[\s\S] )* '?
          | " (?: [^"\\\n]+ | \\[\s\S] )* "? )
      | (?: [0-9][0-9_]*\.? | \.[0-9] ) [0-9_]* (?: [eE][-+][0-9] )? \w*
      | \w+
      | (?: \*\* | // | << | >> ) =? | [-+*/%&|^@<>=!:]= | -> | \.\.\.
      | \S
    ))""",
    re.VERBOSE,
)
_ITEMS_IN_EVIDENCE = 12
_LONGEST_ITEM = 40


def jaccard(first: Set[str], second: Set[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0.0


def word_jaccard(prediction: str, ground_truth: str) -> float:
    """The similarity of two whole texts' sets of words."""
    return jaccard(set(prediction.split()), set(ground_truth.split()))


def python_token_set(code: str) -> set[str]:
    return set(_PYTHON_TOKEN.findall(code.replace("\r\n", "\n"))) - {""}


def checked_ground_truth(value: str) -> str:
    check_type("ground_truth", value, str, "one text, which is the reference answer")
    return value


GROUND_TRUTH = RowField(
    "ground_truth",
    checked_ground_truth,
    required=True,
    aliases=("reference", "references"),
    blank_is_missing=False,
)


class JaccardReward(Reward):
    """A reward of |A & B| / |A | B|, for the sets of words in the answer and in `ground_truth`.

    Words are split at white space and keep their case. Two empty sets score 0.

    Args:
        code_only: Compare only the Python code in each. A ground truth in which none is found is
            taken to be code as it stands.
        python_tokens: Compare Python's tokens in place of words. Layout and comments do not count.
        reasoning_tags: The tags around reasoning, which counts on neither side.
        require_reasoning: Whether a cut-off response with no closing tag is all reasoning.

    >>> create_jaccard_reward()("<think>a - b?</think>return a + b", ground_truth="return a - b")
    0.6
    >>> create_jaccard_reward(python_tokens=True)("f( x )", ground_truth="f(x)")
    1.0
    """

    name = "jaccard"
    fields = (GROUND_TRUTH,)

    def __init__(
        self,
        *,
        code_only: bool = False,
        python_tokens: bool = False,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        super().__init__({"similarity": 1.0}, reasoning_tags, require_reasoning)
        self.code_only = checked_switch("code_only", code_only)
        self.python_tokens = checked_switch("python_tokens", python_tokens)

    def measure(self, sample: Sample) -> Measurement:
        return Measurement({"similarity": jaccard(self._said(sample), self._expected(sample))})

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        said, expected = self._said(sample), self._expected(sample)
        unit = "tokens" if self.python_tokens else "words"
        found = [f"{len(said & expected)} of {len(said | expected)} distinct {unit} are in both"]
        for side, only in (("ground truth", expected - said), ("answer", said - expected)):
            if items := [item[:_LONGEST_ITEM] for item in sorted(only)]:
                found.append(f"only in the {side}: {some_of(items, _ITEMS_IN_EVIDENCE, ' ')}")
        return {"similarity": [Evidence(text) for text in found]}

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        empty = [row for row, sample in enumerate(samples) if not self._expected(sample)]
        if not empty:
            return []
        return [
            f"ground_truth has nothing to compare in {len(empty)} of {len(samples)} rows (the "
            f"first is row {empty[0]}), so every answer there scores 0. Fill or drop those rows."
        ]

    def _said(self, sample: Sample) -> Set[str]:
        answer = self.read(sample)
        texts = [source.code for source in answer.blocks] if self.code_only else [answer.text]
        return _items(texts, self.python_tokens)

    def _expected(self, sample: Sample) -> Set[str]:
        truth = sample.fields["ground_truth"]
        return _in_ground_truth(truth, self.reasoning_tags, self.code_only, self.python_tokens)


create_jaccard_reward = JaccardReward


@lru_cache(maxsize=1)  # Neighbouring rollouts share one ground truth.
def _in_ground_truth(truth: str, tags: TagPairs, code_only: bool, as_tokens: bool) -> Set[str]:
    text = splitter(tags).split(truth).answer
    blocks = find_blocks(text) if code_only else ()
    return _items([source.code for source in blocks] or [text], as_tokens)


def _items(texts: list[str], as_tokens: bool) -> Set[str]:
    """Each text is split alone, so that a string left open in one does not run into the next."""
    return set().union(*(python_token_set(x) if as_tokens else x.split() for x in texts))
