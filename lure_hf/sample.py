"""One response with its row, parsed once however many rewards read it."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from lure_hf.parsing.answer import Answer, code_as_answer, read_answer
from lure_hf.parsing.messages import Response, Turn, read_response
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, TagPairs
from lure_hf.parsing.stop_reasons import is_truncation


class Sample:
    """A response, how its generation stopped, and its row's checked fields.

    `Reward.sample` builds one. `lead_in` is the part of the assistant's turn that the prompt wrote
    (the generation prompt and any prefill), or None where the rendered prompt is unknown. It
    decides whether the response starts inside reasoning. With `every_turn`, the answer is all that
    the assistant said, and not only what follows the last user message.
    """

    def __init__(
        self,
        response: Response,
        stop_reason: str | None = None,
        fields: Mapping[str, Any] | None = None,
        lead_in: str | None = None,
        every_turn: bool = False,
    ) -> None:
        self.turns, self.stop_reason = read_response(response, stop_reason, every_turn)
        self.truncated = is_truncation(self.stop_reason)
        self.fields = fields or {}
        self.lead_in = lead_in
        self._answers: dict[tuple[TagPairs, bool], Answer] = {}
        self._is_code = False
        self._only_code: str | None = None

    @classmethod
    def from_code(cls, code: str, fields: Mapping[str, Any] | None = None) -> "Sample":
        """A sample of plain code, in which no fence or reasoning tag is looked for.

        `fields` are taken as they are, so give them in the form that the reward's `clean` returns.
        """
        sample = cls("", None, fields)
        sample.turns, sample._is_code = (Turn(code),), True
        return sample

    def answer(
        self, reasoning_tags: TagPairs = DEFAULT_REASONING_TAGS, require_reasoning: bool = False
    ) -> Answer:
        """The reasoning, the answer's text and its parsed code blocks."""
        key = (reasoning_tags, require_reasoning and self.truncated)
        answer = self._answers.get(key)
        if answer is None:
            answer = self._answers[key] = (
                code_as_answer(self.turns[0].text)
                if self._is_code
                else read_answer(self.turns, self.truncated, *key, self.lead_in)
            )
        return answer if self._only_code is None else answer.keeping(self._only_code)

    def keeping(self, code: str) -> "Sample":
        """A view that shares this sample's parse, in which rewards see only the block of `code`."""
        view = copy(self)
        view._only_code = code
        return view

    def release(self) -> None:
        """Drop the syntax trees, which would slow the garbage collector through a long batch."""
        self._answers.clear()
