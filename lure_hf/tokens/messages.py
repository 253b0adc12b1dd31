"""Separates reasoning from answer again, where a trainer's decoding or parsing has merged them."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise, takewhile
from typing import Any

from lure_hf.parsing.messages import Turn, assistant_turns
from lure_hf.parsing.reasoning import TagPairs, any_of, splitter
from lure_hf.tokens.dialects import Dialect

Messages = list[dict[str, str]]

_NEIGHBOURS = 12  # So many tokens on each side of a dropped one usually locate it in the text.


def added_tokens(tokenizer: Any) -> dict[str, bool]:
    """Each added token, and whether it is special, so that decoding drops it."""
    if tokenizer is None:
        return {}
    table = tokenizer.added_tokens_decoder  # mistral-common has none: all of its are special.
    tokens = table.values() if isinstance(table, Mapping) else ()
    added = {token.content: token.special for token in tokens}
    return added | dict.fromkeys(tokenizer.all_special_tokens, True)


class MessageBuilder:
    """Rewrites completions as assistant messages whose reasoning every reward can find.

    Ids are decoded again only for a completion whose text cannot show where its reasoning is.
    """

    def __init__(
        self, tokenizer: Any, dialect: Dialect, reward_tags: TagPairs, stop_ids: Collection[Any]
    ) -> None:
        self._tokenizer = tokenizer
        self._dialect = dialect
        self._stop_ids = stop_ids
        self._own_tags = splitter(dialect.pairs)
        self._reward_tags = splitter(reward_tags)
        # Decoding drops the special tokens. The "lost" ones mark reasoning, and must be put back.
        special = [name for name, is_special in added_tokens(tokenizer).items() if is_special]
        lost = [name for name in special if name in dialect.tokens]
        self._lost = dict(zip(tokenizer.convert_tokens_to_ids(lost), lost, strict=True))
        self._dropped = any_of(name for name in special if name not in lost)
        # The stop tokens that decoding drops, except any that also marks reasoning.
        stops = tokenizer.convert_ids_to_tokens([at for at in stop_ids if at < len(tokenizer)])
        self._stops = any_of(name for name in stops if name in special and name not in lost)
        self._headers = any_of(dialect.headers)
        self._tags = any_of(tag for pair in dialect.pairs for tag in pair)

    def from_text(self, completion: Any, ids: list[int], lead_in: str) -> Messages:
        """For a completion that was decoded with its special tokens skipped."""
        turns = assistant_turns(completion)
        if len(turns) != 1 or turns[0].reasoning or _calls_tools(completion):
            return self.from_parsed(completion, ids, lead_in)
        return [self._message(Turn(self._with_lost_tokens(ids, turns[0].text)), lead_in)]

    def from_parsed(self, completion: Any, ids: list[int], lead_in: str) -> Messages:
        """For messages that a response template parsed.

        A turn that came with its reasoning is taken as it is. Any other is checked against the ids,
        because its text may be reasoning that was never closed, or that the parser failed on.
        """
        turns = assistant_turns(completion)
        in_doubt = [bool(turn.text.strip()) and not turn.reasoning for turn in turns]
        if not any(in_doubt) or not (self._lost or self._opens(lead_in)):
            return [self._message(turn, "") for turn in turns]
        written = self._tokenizer.decode(ids, skip_special_tokens=False)
        if len(turns) == 1 and not _calls_tools(completion):
            return [self._message(Turn(self._dropped.sub("", written)), lead_in)]
        messages = []
        for turn, doubtful in zip(turns, in_doubt, strict=True):
            start = written.rfind(turn.text.strip())
            unsafe = doubtful and (start < 0 or self._opens(lead_in + written[:start]))
            messages.append(self._message(Turn("", turn.text) if unsafe else turn, ""))
        return messages

    def from_transcript(self, ids: list[int], header: str) -> Messages | None:
        """The assistant's turns, if a custom rollout put a whole conversation in these ids."""
        if not header or all(at not in self._stop_ids for at in ids[:-1]):
            return None
        turns = self._tokenizer.decode(ids, skip_special_tokens=False).split(header)
        if len(turns) == 1:
            return None
        spoken = (self._stops.split(turn, maxsplit=1)[0] for turn in turns)
        return [self._message(Turn(self._dropped.sub("", text)), "") for text in spoken]

    def _opens(self, text: str) -> bool:
        return bool(self._own_tags.left_open(text) or self._reward_tags.left_open(text))

    def _message(self, turn: Turn, lead_in: str) -> dict[str, str]:
        # A response template leaves in the text any stop token but the one that it expects.
        text, reasoning = self._stops.sub("", turn.text), turn.reasoning
        opener = self._own_tags.left_open(lead_in)
        if self._dialect.pairs:
            split = self._own_tags.split(self._headers.sub("\n", text), opener)
            text = self._tags.sub("", split.answer)
            reasoning = f"{reasoning}\n\n{split.reasoning}".strip()
        if opener is None:
            text = (self._reward_tags.left_open(lead_in) or "") + text
        return {"role": "assistant", "reasoning_content": reasoning, "content": text}

    def _with_lost_tokens(self, ids: list[int], text: str) -> str:
        """The text with its reasoning tokens put back. It is decoded again only if need be."""
        if not self._lost:
            return text
        places = [at for at, token in enumerate(ids) if token in self._lost]
        offsets = list(
            takewhile(lambda at: at >= 0, (self._offset(ids, at, text) for at in places))
        )
        if len(offsets) == len(places):
            pieces = [text[start:end] for start, end in pairwise([0, *offsets, len(text)])]
        else:
            bounds = pairwise([-1, *places, len(ids)])
            pieces = [self._decode(ids[start + 1 : end]) for start, end in bounds]
        tokens = [*(self._lost[ids[at]] for at in places), ""]
        return "".join(piece + token for piece, token in zip(pieces, tokens, strict=True))

    def _offset(self, ids: list[int], place: int, text: str) -> int:
        """Where in `text` the token at `place` stood, or -1 if its neighbours cannot tell."""
        if place == 0:
            return 0
        start = max(0, place - _NEIGHBOURS)
        around = self._decode(ids[start : place + _NEIGHBOURS])
        found = text.find(around)
        # A character whose bytes were cut in two decodes as U+FFFD, and could match elsewhere.
        if found < 0 or "\ufffd" in around or text.find(around, found + 1) >= 0:
            return -1
        return found + len(self._decode(ids[start:place]))

    def _decode(self, ids: Sequence[int]) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=True)) if ids else ""


def _calls_tools(completion: Any) -> bool:
    return isinstance(completion, list) and any(turn.get("tool_calls") for turn in completion)
