"""Reads completions as the model made them: where each stopped, and where its reasoning is."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise, takewhile
from typing import Any

from lure_hf.inputs import plain
from lure_hf.parsing.messages import Turn, assistant_turns
from lure_hf.parsing.reasoning import TagPairs, any_of, splitter
from lure_hf.tokens.chat_format import ChatFormat, text_tokenizer
from lure_hf.tokens.dialects import added_tokens, find_dialect, lost_tokens

Messages = list[dict[str, str]]

_NEIGHBOURS = 12  # So many tokens on each side of a dropped one usually locate it in the text.


class CompletionReader:
    """Everything about one run's tokens, worked out once.

    Args:
        processing_class: A tokenizer, a processor or None.
        reward_tags: The reasoning tags that the reward looks for.
        stop_ids: A completion that ends on none of these was cut off.
        template: The chat template, where it is not the tokenizer's own.
        template_options: What prompts are rendered with.
        parsed: Whether a response template may have split completions into messages.
        custom_rollout: Whether custom code renders the prompts. A completion may hold many turns.

    Attributes:
        lost: The tokens that mark reasoning and that decoding drops, so they must be put back.
        alters_completions: Whether responses may differ from the trainer's completions. They are
            then assistant messages, whose reasoning every reward can find.
    """

    def __init__(
        self,
        processing_class: Any,
        reward_tags: TagPairs,
        stop_ids: Iterable[int | None],
        *,
        template: str | None = None,
        template_options: Mapping[str, Any] | None = None,
        parsed: bool = False,
        custom_rollout: bool = False,
    ) -> None:
        self.tokenizer = text_tokenizer(processing_class)
        added = added_tokens(self.tokenizer)
        self.dialect = find_dialect(added, reward_tags)
        self.lost = lost_tokens(added, self.dialect)
        tags = reward_tags + self.dialect.pairs
        self.format = ChatFormat(processing_class, tags, template, template_options)
        self.stop_ids = frozenset(at for at in stop_ids if at is not None)
        self._parsed, self._custom_rollout = parsed, custom_rollout
        self.alters_completions = bool(parsed or custom_rollout or self.dialect.pairs)
        if not self.alters_completions:
            return
        self._own_tags, self._reward_tags = splitter(self.dialect.pairs), splitter(reward_tags)
        ids = self.tokenizer.convert_tokens_to_ids(self.lost)
        self._lost_by_id = dict(zip(ids, self.lost, strict=True))
        dropped = {name for name in added if added[name] and name not in self.lost}
        stops = [at for at in self.stop_ids if at < len(self.tokenizer)]
        self._dropped = any_of(dropped)
        self._stops = any_of(dropped.intersection(self.tokenizer.convert_ids_to_tokens(stops)))
        self._headers = any_of(self.dialect.headers)
        self._tags = any_of(chain(*self.dialect.pairs))

    def stop_reasons(self, completion_ids: Sequence[Sequence[int]]) -> list[str]:
        return [
            "stop" if len(ids) and int(ids[-1]) in self.stop_ids else "length"
            for ids in completion_ids
        ]

    def read(
        self, prompts: Sequence[Any] | None, completions: Sequence[Any], ids: Sequence[Any]
    ) -> tuple[Sequence[Any], list[str | None]]:
        """Each completion's response and lead-in."""
        lead_ins: list[str | None] = [None] * len(completions)
        # A custom rollout renders its own prompts, in a way that the trainer is not told.
        if prompts is not None and not self._custom_rollout:
            lead_ins = self.format.lead_ins(prompts)
        if not self.alters_completions:
            return completions, lead_ins
        responses = list(map(self._as_messages, completions, map(plain, ids), lead_ins))
        # The messages now show whatever the prompt had opened.
        return responses, [None if lead_in is None else "" for lead_in in lead_ins]

    def _as_messages(self, completion: Any, ids: list[int], lead_in: str | None) -> Messages:
        """Ids are decoded again only where the text cannot show where its reasoning is."""
        if self._custom_rollout and (messages := self._from_transcript(ids)):
            return messages
        turns, lead_in = assistant_turns(completion), lead_in or ""
        calls_tools = isinstance(completion, list) and any(x.get("tool_calls") for x in completion)
        is_one_text = len(turns) == 1 and not calls_tools
        is_decoded = not self._parsed or isinstance(completion, str)
        if is_one_text and is_decoded and not turns[0].reasoning:
            return [self._message(Turn(self._with_lost_tokens(ids, turns[0].text)), lead_in)]
        # A turn that came with its reasoning is taken as it is. Any other is checked against the
        # ids, as its text may be reasoning that was never closed, or that the parser failed on.
        in_doubt = [turn for turn in turns if turn.text.strip() and not turn.reasoning]
        if not in_doubt or not (self.lost or self._opens(lead_in)):
            return [self._message(turn) for turn in turns]
        written = self.tokenizer.decode(ids, skip_special_tokens=False)
        if is_one_text:
            return [self._message(Turn(self._dropped.sub("", written)), lead_in)]
        starts = {turn: written.rfind(turn.text.strip()) for turn in in_doubt}
        unsafe = [x for x, at in starts.items() if at < 0 or self._opens(lead_in + written[:at])]
        return [self._message(Turn("", turn.text) if turn in unsafe else turn) for turn in turns]

    def _from_transcript(self, ids: list[int]) -> Messages | None:
        """The assistant's turns, if a custom rollout put a whole conversation in these ids."""
        if not self.format.header or self.stop_ids.isdisjoint(ids[:-1]):
            return None
        turns = self.tokenizer.decode(ids, skip_special_tokens=False).split(self.format.header)
        spoken = (self._dropped.sub("", self._stops.split(turn, maxsplit=1)[0]) for turn in turns)
        return [self._message(Turn(text)) for text in spoken] if len(turns) > 1 else None

    def _opens(self, text: str) -> bool:
        return bool(self._own_tags.left_open(text) or self._reward_tags.left_open(text))

    def _message(self, turn: Turn, lead_in: str = "") -> dict[str, str]:
        # A response template leaves in the text any stop token but the one that it expects.
        text, reasoning = self._stops.sub("", turn.text), turn.reasoning
        opener = self._own_tags.left_open(lead_in)
        if self.dialect.pairs:
            split = self._own_tags.split(self._headers.sub("\n", text), opener)
            text = self._tags.sub("", split.answer)
            reasoning = f"{reasoning}\n\n{split.reasoning}".strip()
        if opener is None:
            text = (self._reward_tags.left_open(lead_in) or "") + text
        return {"role": "assistant", "reasoning_content": reasoning, "content": text}

    def _with_lost_tokens(self, ids: list[int], text: str) -> str:
        """The text with its reasoning tokens put back. It is decoded again only if need be."""
        if not self.lost:
            return text
        places = [at for at, token in enumerate(ids) if token in self._lost_by_id]
        found = (self._offset(ids, at, text) for at in places)
        offsets = list(takewhile(lambda at: at >= 0, found))
        if len(offsets) == len(places):
            pieces = [text[start:end] for start, end in pairwise([0, *offsets, len(text)])]
        else:
            bounds = pairwise([-1, *places, len(ids)])
            pieces = [self._decode(ids[start + 1 : end]) for start, end in bounds]
        tokens = [*(self._lost_by_id[ids[at]] for at in places), ""]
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
        return str(self.tokenizer.decode(ids, skip_special_tokens=True)) if ids else ""
