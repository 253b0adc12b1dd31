"""Separates a model's reasoning from its answer."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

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


class _Tag(NamedTuple):
    """A tag in a text. `name` is its usual spelling, whatever case it was written in."""

    start: int
    end: int
    name: str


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
    items = list(reasoning_tags) if isinstance(reasoning_tags, Iterable) else [reasoning_tags]
    lone_pair = bool(items) and all(isinstance(item, str) for item in items)
    pairs: list[Any] = []
    for pair in [items] if lone_pair else items:
        if (
            isinstance(reasoning_tags, str)
            or not isinstance(pair, list | tuple)
            or len(pair) != 2
            or not all(isinstance(tag, str) and tag.strip() for tag in pair)
        ):
            raise ValueError(
                "reasoning_tags must be an (opening, closing) pair of texts, or a list of pairs, "
                f"such as ('[THINK]', '[/THINK]'); got {reasoning_tags!r}."
            )
        pairs.append((pair[0], pair[1]))
    return tuple(pairs)


class Splitter:
    """Splits texts at one set of tags. It drops `headers`, tokens that stand beside a tag."""

    def __init__(self, pairs: TagPairs, headers: tuple[str, ...] = ()) -> None:
        self._headers = headers
        self._closers_of: dict[str, list[str]] = {}
        for opener, closer in pairs:
            self._closers_of.setdefault(opener, []).append(closer)
        # Longest first, so that a tag wins over another that it starts with.
        self._tags = sorted({tag for pair in pairs for tag in pair}, key=lambda t: (-len(t), t))
        self._closers = {closer for _, closer in pairs}
        self._pattern = re.compile("|".join(map(_any_case, self._tags)) or "(?!)")
        self._first_character = "<" if all(tag[0] == "<" for tag in self._tags) else ""

    def left_open(self, text: str) -> str | None:
        """The opener that is the last tag in the text, if it ends with reasoning open."""
        tags = self._find_tags(text)
        return tags[-1].name if tags and tags[-1].name in self._closers_of else None

    def has_tag(self, text: str) -> bool:
        return bool(self._find_tags(text))

    def holds_only_tags(self, text: str) -> bool:
        return bool(self._pattern.match(text)) and not self._pattern.sub("", text).strip()

    def split(self, text: str, opener: str | None = None, has_reasoned: bool = False) -> Split:
        """Split `text`, which starts inside reasoning if `opener` came before it.

        Text before the first opener is a preamble to reasoning, unless the model `has_reasoned`.
        """
        text = text.removeprefix("\ufeff")
        tags = self._find_tags(text)
        if not tags:
            return (
                Split(text.strip(), "", False, opener) if opener else Split("", text, False, None)
            )

        places: dict[str, list[int]] = {}  # Where in `tags` each name occurs.
        for position, tag in enumerate(tags):
            places.setdefault(tag.name, []).append(position)
        quoted = QuotedText(text)
        reasoning: list[str] = []
        answer: list[str] = []
        closed = False
        # Each pass takes a stretch of answer and then one of reasoning. The text before `offset` is
        # done, and `position` is the last tag in it.
        offset, position = 0, -1
        while True:
            first = position + 1
            if opener is None:
                position = self._next_unquoted_tag(tags, first, offset, quoted, closed)
                if position == len(tags):
                    answer.append(text[offset:])
                    break
                if closed or (has_reasoned and tags[position].name in self._closers_of):
                    answer.append(text[offset : tags[position].start])
                    offset, first = tags[position].start, position
                if tags[position].name in self._closers_of:
                    opener = tags[position].name
            if opener is not None:
                position = self._closer(opener, position, places, len(tags))
            end = tags[position].start if position < len(tags) else len(text)
            reasoning.append(self._without_openers(text, offset, end, tags[first:position]))
            if position == len(tags):
                break
            offset, opener, closed = tags[position].end, None, True
        if self._headers:
            reasoning = [self._without_headers(piece).strip() for piece in reasoning]
            answer = list(map(self._without_headers, answer))
        thoughts = "\n\n".join(filter(None, reasoning))
        return Split(thoughts, _join_answer(answer), closed, opener)

    def _without_headers(self, piece: str) -> str:
        """Strip the headers from both ends. One in the middle may be quoted in code, and stays."""
        for _ in self._headers:
            for header in self._headers:
                if piece.lstrip().startswith(header):
                    piece = piece.lstrip().removeprefix(header)
                piece = piece.rstrip().removesuffix(header)
        return piece

    def _find_tags(self, text: str) -> list[_Tag]:
        # Finding one character is far faster than the pattern's own scan of a long trace.
        start = text.find(self._first_character)
        if start < 0:
            return []
        end = text.rfind(self._first_character) + 1
        return [
            _Tag(*match.span(), self._tags[(match.lastindex or 1) - 1])
            for match in self._pattern.finditer(
                text, start, end + len(self._tags[0]) if self._tags else 0
            )
        ]

    def _next_unquoted_tag(
        self,
        tags: list[_Tag],
        first: int,
        offset: int,
        quoted: QuotedText,
        closed: bool,
    ) -> int:
        """The next tag that is markup. Once reasoning has closed, a stray closer is only text."""
        for position in range(first, len(tags)):
            start, _, tag = tags[position]
            if (not closed or tag in self._closers_of) and not quoted.covers(start, offset):
                return position
        return len(tags)

    def _closer(self, opener: str, after: int, places: dict[str, list[int]], default: int) -> int:
        """The position of the opener's own next closer; failing that, of any."""
        for closers in (self._closers_of[opener], self._closers):
            found = [
                places[closer][bisect_right(places[closer], after)]
                for closer in closers
                if closer in places and places[closer][-1] > after
            ]
            if found:
                return min(found)
        return default

    def _without_openers(self, text: str, start: int, end: int, tags: list[_Tag]) -> str:
        pieces = []
        for tag_start, tag_end, tag in tags:
            if tag in self._closers_of:
                pieces.append(text[start:tag_start])
                start = tag_end
        pieces.append(text[start:end])
        return "".join(pieces).strip()


@lru_cache(maxsize=32)
def splitter(pairs: TagPairs, headers: tuple[str, ...] = ()) -> Splitter:
    return Splitter(pairs, headers)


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
    return "<" in text and splitter(tags).has_tag(text)


def _any_case(tag: str) -> str:
    # A literal first character, where it has no case, lets the pattern skip ahead quickly.
    if tag[0].lower() == tag[0].upper():
        return f"{re.escape(tag[0])}((?i:{re.escape(tag[1:])}))"
    return f"((?i:{re.escape(tag)}))"


def _join_answer(pieces: list[str]) -> str:
    """Each piece starts a line, so that a fence right after a closer still opens."""
    return "\n".join(piece for piece in pieces if piece and not piece.isspace())
