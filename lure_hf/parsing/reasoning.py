"""Separates a model's reasoning from its answer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

from lure_hf.parsing.quoted_text import QuotedText
from lure_hf.parsing.reasoning_styles import TagPairs as TagPairs
from lure_hf.parsing.reasoning_styles import find_style, with_channel_tokens

ReasoningTags = Sequence[str] | Iterable[Sequence[str]]

DEFAULT_REASONING_TAGS: TagPairs = (
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<thought>", "</thought>"),
)


@dataclass(slots=True)
class Split:
    reasoning: str
    answer: str  # With its indentation, which code needs.
    closed: bool  # Some reasoning ended with a closer.
    still_open: str | None  # The opener of reasoning that runs to the end.


def split_reasoning(
    response: str, reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS
) -> tuple[str, str]:
    """The reasoning and the answer in a text; `("", response)` where there is no reasoning."""
    tag_splitter, (text,) = styled_splitter(tag_pairs(reasoning_tags), [response])
    split = tag_splitter.split(text)
    if not split.closed and split.still_open is None:
        return "", response
    return split.reasoning, split.answer.strip()


def tag_pairs(reasoning_tags: ReasoningTags | None) -> TagPairs:
    """One `(opening, closing)` pair or several, checked and made hashable."""
    if reasoning_tags is None or reasoning_tags is DEFAULT_REASONING_TAGS:
        return DEFAULT_REASONING_TAGS
    items: list[Any] = list(reasoning_tags) if isinstance(reasoning_tags, Iterable) else [None]
    pairs = [items] if items and all(isinstance(item, str) for item in items) else items
    if isinstance(reasoning_tags, str) or not all(
        isinstance(pair, list | tuple)
        and len(pair) == 2
        and all(isinstance(tag, str) and tag.strip() for tag in pair)
        for pair in pairs
    ):
        raise ValueError(
            "reasoning_tags must be an (opening, closing) pair of texts, or a list of pairs, "
            f"such as ('[THINK]', '[/THINK]'); got {reasoning_tags!r}."
        )
    return tuple(map(tuple, pairs))


class Splitter:
    """Splits texts at one set of tags. It drops `headers`, tokens that stand beside a tag."""

    def __init__(self, pairs: TagPairs, headers: tuple[str, ...] = ()) -> None:
        self._headers = headers
        self._closers_of: dict[str, list[str]] = {}
        for opener, closer in pairs:
            self._closers_of.setdefault(opener, []).append(closer)
        self._closers = {closer for _, closer in pairs}
        # Each tag's usual spelling, by its lower case.
        self._names = {tag.lower(): tag for pair in pairs for tag in pair}
        self.pattern = any_of(chain.from_iterable(pairs), re.IGNORECASE | re.ASCII)

    def left_open(self, text: str) -> str | None:
        """The opener that is the last tag in the text, if it ends with reasoning open."""
        tags = self.pattern.findall(text)
        name = self._names[tags[-1].lower()] if tags else None
        return name if name in self._closers_of else None

    def holds_only_tags(self, text: str) -> bool:
        return bool(self.pattern.match(text)) and not self.pattern.sub("", text).strip()

    def split(self, text: str, opener: str | None = None, has_reasoned: bool = False) -> Split:
        """Split `text`, which starts inside reasoning if `opener` came before it.

        Text before the first opener is a preamble to reasoning, unless the model `has_reasoned`.
        """
        text = text.removeprefix("\ufeff")
        tags = [(*tag.span(), self._names[tag[0].lower()]) for tag in self.pattern.finditer(text)]
        last_start = {name: start for start, _, name in tags}
        quoted = QuotedText(text)
        reasoning: list[str] = []
        answer: list[str] = []
        thought: list[str] = []  # The open reasoning, less any openers within it.
        offset, closed = 0, False  # The text before `offset` has been dealt with.
        for start, end, name in tags:
            is_opener = name in self._closers_of
            if opener is None:
                # Once reasoning has closed, a stray closer is only text.
                if (closed and not is_opener) or quoted.covers(start, offset):
                    continue
                if closed or (has_reasoned and is_opener):
                    answer.append(text[offset:start])
                    offset = start
                opener, closes = name, not is_opener
            else:  # Another pair's closer ends the reasoning only if none of its own follows.
                own = self._closers_of[opener]
                is_own_to_come = any(last_start.get(closer, -1) > start for closer in own)
                closes = name in own or (name in self._closers and not is_own_to_come)
            if closes or is_opener:
                thought.append(text[offset:start])
                offset = end
            if closes:
                reasoning.append("".join(thought).strip())
                thought, opener, closed = [], None, True
        if opener:
            reasoning.append("".join([*thought, text[offset:]]).strip())
        else:
            answer.append(text[offset:])
        if self._headers:
            reasoning = [self._without_headers(piece).strip() for piece in reasoning]
            answer = list(map(self._without_headers, answer))
        # Each piece of the answer starts a line, so that a fence right after a closer still opens.
        said = "\n".join(piece for piece in answer if piece and not piece.isspace())
        return Split("\n\n".join(filter(None, reasoning)), said, closed, opener)

    def _without_headers(self, piece: str) -> str:
        """Strip the headers from both ends. One in the middle may be quoted in code, and stays."""
        for _ in self._headers:
            for header in self._headers:
                if piece.lstrip().startswith(header):
                    piece = piece.lstrip().removeprefix(header)
                piece = piece.rstrip().removesuffix(header)
        return piece


splitter = lru_cache(maxsize=32)(Splitter)


def styled_splitter(tags: TagPairs, texts: list[str]) -> tuple[Splitter, list[str]]:
    """The splitter for one response's texts, and those texts as it needs them.

    The default tags are joined by the model's own, if it has a style that we know.
    """
    if tags == DEFAULT_REASONING_TAGS:
        texts = list(map(with_channel_tokens, texts))
        for style in filter(None, map(find_style, texts)):
            return splitter(tags + style.pairs, style.headers), texts
    return splitter(tags), texts


def may_hold_reasoning(text: str, tags: TagPairs) -> bool:
    """False only if the text has none of these tags, and none of a model's own style."""
    if tags != DEFAULT_REASONING_TAGS or find_style(text) or with_channel_tokens(text) != text:
        return True
    return "<" in text and bool(splitter(tags).pattern.search(text))


def any_of(texts: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """A pattern for any of these texts. One wins over another that it starts with."""
    longest_first = sorted(set(texts), key=len, reverse=True)
    return re.compile("|".join(map(re.escape, longest_first)) or r"\A(?!)", flags)
