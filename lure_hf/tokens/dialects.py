"""The ways in which models mark reasoning with tokens of their own."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import Any

from lure_hf.parsing.reasoning_styles import GEMMA, GPT_OSS, INKLING, MUSE, Style, TagPairs

_NAMES_REASONING = re.compile("think|thought|reason", re.IGNORECASE)
_OPENING_WORDS = (("begin", "end"), ("start", "end"), ("BEGIN", "END"), ("START", "END"))


def added_tokens(tokenizer: Any) -> dict[str, bool]:
    """Each added token, and whether it is special, so that decoding drops it."""
    if tokenizer is None:
        return {}
    table = tokenizer.added_tokens_decoder  # mistral-common has none: all of its are special.
    tokens = table.values() if isinstance(table, Mapping) else ()
    added = {token.content: token.special for token in tokens}
    return added | dict.fromkeys(tokenizer.all_special_tokens, True)


def find_dialect(added: Mapping[str, bool], reward_tags: TagPairs) -> Style:
    """A tokenizer's reasoning tags that decoding drops, or that are not among the reward's."""
    found = [x for x in (GPT_OSS, MUSE, GEMMA, INKLING) if added.keys() >= _tokens_of(x)]
    pairs = [pair for style in found for pair in style.pairs]
    pairs += [pair for pair in _paired_tokens(added) if pair not in reward_tags]
    pairs += [pair for pair in reward_tags if lost_tokens(added, Style((pair,)))]
    headers = (header for style in found for header in style.headers)
    return Style(tuple(dict.fromkeys(pairs)), tuple(dict.fromkeys(headers)))


def lost_tokens(added: Mapping[str, bool], style: Style) -> list[str]:
    """The tokens in a style's tags and headers that decoding drops."""
    marks = [mark.lower() for mark in chain(*style.pairs, style.headers)]
    dropped = filter(added.get, added)
    return [token for token in dropped if any(token.lower() in mark for mark in marks)]


def _tokens_of(style: Style) -> set[str]:
    return set(re.findall("<[^>]+>", "".join(chain(*style.pairs))))


def _paired_tokens(added: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs such as `[THINK]` and `[/THINK]`, or `<|START_THINKING|>` and `<|END_THINKING|>`."""
    for opener in filter(_NAMES_REASONING.search, added):
        closers = [f"{opener[:at]}/{opener[at:]}" for at in (1, 2)]
        closers += [opener.replace(start, end) for start, end in _OPENING_WORDS if start in opener]
        yield from ((opener, closer) for closer in closers if closer in added)
