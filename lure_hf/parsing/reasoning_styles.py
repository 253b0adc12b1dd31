"""The marks that some models put round their reasoning, in place of `<think>`."""

import re
from typing import NamedTuple

TagPairs = tuple[tuple[str, str], ...]


class Style(NamedTuple):
    """`headers` stand between the parts of a turn, and belong to neither."""

    pairs: TagPairs
    headers: tuple[str, ...] = ()


_CHANNEL_HEADERS = ("<|start|>assistant", "<|start|>", "<|constrain|>")
# Only the final channel is the answer.
GPT_OSS = Style(
    (("<|channel|>analysis", "<|channel|>final"), ("<|channel|>commentary", "<|channel|>final")),
    (*_CHANNEL_HEADERS, "<|message|>", "<|end|>"),
)
MUSE = Style(
    ((" to=self<|message|>", "<|eom|>"), (" to=self<|message|>", " to=user<|message|>")),
    _CHANNEL_HEADERS,
)
GEMMA = Style((("<|channel>thought", "<channel|>"), ("<|channel>", "<channel|>")))
INKLING = Style((("<|content_thinking|>", "<|content_text|>"),))
_STYLES = (
    Style((("[THINK]", "[/THINK]"),)),  # Mistral
    Style((("\u25c1think\u25b7", "\u25c1/think\u25b7"),)),  # Kimi
    GPT_OSS,
    MUSE,
    GEMMA,
    INKLING,
    Style(
        (("<|START_THINKING|>", "<|END_THINKING|>"),), ("<|START_RESPONSE|>", "<|END_RESPONSE|>")
    ),
    Style(
        (("<|begin_of_thought|>", "<|end_of_thought|>"),),
        ("<|begin_of_solution|>", "<|end_of_solution|>"),
    ),
    Style((("<|inner_prefix|>", "<|inner_suffix|>"),)),
    Style((("<seed:think>", "</seed:think>"),)),
)
# Every style in angle brackets matches this, so one search rules them all out for most texts.
_MAY_HAVE_ANGLE_TAGS = re.compile(r"<(?:\||channel\|>|/?seed:)")

# With its special tokens skipped, gpt-oss reads "analysisWe need...assistantfinalHere is...".
_BARE_FINAL = "assistantfinal"
_BARE_CHANNEL = re.compile(r"\s*+(?:assistant)?(?:analysis|commentary)")
_GLUED_SENTENCE = re.compile(r"[A-Z](?!\w*+ *+(?:[=(.\[]|: *+\w++ *+=))")


def find_style(text: str) -> Style | None:
    """The style whose opener begins the text, or whose closer is in it.

    An opener further on is not enough: `state[THINK]` is Python.
    """
    has_angle_tag = (first := text.find("<")) >= 0 and _MAY_HAVE_ANGLE_TAGS.search(text, first)
    if not (has_angle_tag or "\u25c1" in text or ("[" in text and "THINK]" in text)):
        return None
    start = text[:200].lstrip("\ufeff \t\r\n")
    for style in _STYLES:
        for opener, closer in style.pairs:
            if start.startswith(opener.lstrip()) or closer in text:
                return style
    return None


def with_channel_tokens(text: str) -> str:
    """Put back the tokens between gpt-oss's channels, if the text is its output without them."""
    channel = _BARE_CHANNEL.match(text)
    if not channel or not (_BARE_FINAL in text or _GLUED_SENTENCE.match(text, channel.end())):
        return text
    opener, closer = GPT_OSS.pairs[0]
    return opener + text[channel.end() :].replace(_BARE_FINAL, closer, 1)
