"""The ways in which models mark reasoning with tokens of their own."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from lure_hf.parsing.reasoning_styles import GEMMA, GPT_OSS, INKLING, MUSE, TagPairs


class Dialect(NamedTuple):
    """Reasoning tags that decoding drops, or that are not among the reward's tags."""

    pairs: TagPairs
    tokens: tuple[str, ...]  # The added tokens that spell the tags and the headers.
    headers: tuple[str, ...] = ()  # What stands between two parts of a turn and belongs to neither.


_IRREGULAR = tuple(
    Dialect(style.pairs, tokens, style.headers)
    for style, tokens in (
        (GPT_OSS, ("<|channel|>", "<|message|>", "<|start|>", "<|end|>")),
        (MUSE, ("<|eom|>", "<|message|>", "<|start|>")),
        (GEMMA, ("<|channel>", "<channel|>")),
        (INKLING, ("<|content_thinking|>", "<|content_text|>")),
    )
)
_NAMES_REASONING = re.compile("think|thought|reason", re.IGNORECASE)
_OPENING_WORDS = (("begin", "end"), ("start", "end"), ("BEGIN", "END"), ("START", "END"))


def find_dialect(added: Mapping[str, bool], reward_tags: TagPairs) -> Dialect:
    """A tokenizer's dialects as one. `added` says of each added token whether decoding drops it."""
    found = [dialect for dialect in _IRREGULAR if all(token in added for token in dialect.tokens)]
    found += [Dialect((pair,), pair) for pair in _paired_tokens(added) if pair not in reward_tags]
    dropped = [token for token, is_dropped in added.items() if is_dropped]
    for pair in reward_tags:
        if lost := [token for token in dropped if any(token.lower() in t.lower() for t in pair)]:
            found.append(Dialect((pair,), tuple(lost)))
    return Dialect(
        tuple(dict.fromkeys(pair for dialect in found for pair in dialect.pairs)),
        tuple(dict.fromkeys(token for dialect in found for token in dialect.tokens)),
        tuple(dict.fromkeys(header for dialect in found for header in dialect.headers)),
    )


def _paired_tokens(added: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs such as `[THINK]` and `[/THINK]`, or `<|START_THINKING|>` and `<|END_THINKING|>`."""
    for opener in filter(_NAMES_REASONING.search, added):
        closers = [f"{opener[:at]}/{opener[at:]}" for at in (1, 2)]
        closers += [opener.replace(start, end) for start, end in _OPENING_WORDS if start in opener]
        yield from ((opener, closer) for closer in closers if closer in added)
