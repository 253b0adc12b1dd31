"""Reads completions as the model made them: where each stopped, and where its reasoning is."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lure_hf.inputs import plain
from lure_hf.parsing.reasoning import TagPairs
from lure_hf.tokens.chat_format import ChatFormat, text_tokenizer
from lure_hf.tokens.dialects import find_dialect
from lure_hf.tokens.messages import MessageBuilder, added_tokens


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
        alters_completions: Whether responses may differ from the trainer's completions.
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
        self.dialect = find_dialect(added_tokens(self.tokenizer), reward_tags)
        tags = reward_tags + self.dialect.pairs
        self.format = ChatFormat(processing_class, tags, template, template_options)
        self.stop_ids = frozenset(stop_ids) - {None}
        self._parsed, self._custom_rollout = parsed, custom_rollout
        self.alters_completions = bool(parsed or custom_rollout or self.dialect.pairs)
        if self.alters_completions:
            self._builder = MessageBuilder(self.tokenizer, self.dialect, reward_tags, self.stop_ids)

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

    def _as_messages(self, completion: Any, ids: list[int], lead_in: str | None) -> Any:
        if self._custom_rollout and (
            turns := self._builder.from_transcript(ids, self.format.header)
        ):
            return turns
        if self._parsed and not isinstance(completion, str):
            return self._builder.from_parsed(completion, ids, lead_in or "")
        return self._builder.from_text(completion, ids, lead_in or "")
