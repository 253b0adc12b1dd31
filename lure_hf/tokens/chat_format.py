"""What a tokenizer's chat template writes around the assistant's turn."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, groupby
from typing import Any

from lure_hf.parsing.reasoning import TagPairs

_QUESTION, _ANSWER = "Which way?", "This way."
_USER = {"role": "user", "content": _QUESTION}
_ASSISTANT = {"role": "assistant", "content": _ANSWER}
_THINKING_OPTION = re.compile(r"enable_thinking|thinking_mode|\bthinking is\b")
_STARTS_A_TURN = re.compile(r"[ \t]*|.*\bassistant\W*", re.IGNORECASE)


def text_tokenizer(processing_class: Any) -> Any:
    """The tokenizer itself, or the one inside a multimodal processor."""
    if hasattr(processing_class, "convert_ids_to_tokens"):
        return processing_class
    return getattr(processing_class, "tokenizer", processing_class)


def opener_ending(prompt: str, tags: TagPairs) -> str | None:
    """The opening tag that a rendered prompt ends with, if its template began the reasoning."""
    return next((opener for opener, _ in tags if prompt.rstrip().endswith(opener)), None)


class ChatFormat:
    """Finds each prompt's lead-in: the part of the assistant's turn that the prompt wrote.

    With no tokenizer, it can do so only for text prompts.

    Attributes:
        header: What starts every assistant turn, up to any reasoning tag; "" if there is none.
        usual_lead_in: The lead-in after a plain question; None without a template.
    """

    def __init__(
        self,
        processing_class: Any,
        tags: TagPairs,
        template: str | None = None,
        template_options: Mapping[str, Any] | None = None,
    ) -> None:
        self._processing_class = processing_class
        self._options = {"chat_template": template, **(template_options or {})}
        self._tags = tags
        self._openers = [opener for opener, _ in tags]
        self.source = str(template or getattr(processing_class, "chat_template", None) or "")
        self.header = ""
        self.usual_lead_in: str | None = None
        if self.source:
            asked, prompted = self._render([_USER], False), self._render([_USER], True)
            added = prompted.removeprefix(asked) if prompted.startswith(asked) else ""
            # Some templates start the turn whether or not they are asked to.
            self.usual_lead_in = header = added or prompted.rpartition(_QUESTION)[2]
            for tag in chain.from_iterable(tags):
                header = header.partition(tag)[0]
            self.header = header.strip()
        self._may_open = any(opener in self.source + str(self._options) for opener in self._openers)

    def lead_ins(self, prompts: Sequence[Any]) -> list[str | None]:
        """Each prompt's lead-in. A group's rows are adjacent, so each prompt is rendered once."""
        groups = ((self._lead_in(prompt), rows) for prompt, rows in groupby(prompts))
        return [lead_in for lead_in, rows in groups for _ in rows]

    def opens_unless_told(self) -> bool:
        """Whether the usual prompt opens reasoning, and a template option can change that."""
        opener = opener_ending(self.usual_lead_in or "", self._tags)
        return bool(opener and _THINKING_OPTION.search(self.source))

    def after_answer(self) -> str:
        """What the template writes after a finished answer, which holds the end-of-turn token."""
        if not self.source:
            return ""
        ending = self._render([_USER, _ASSISTANT], False).partition(_ANSWER)[2]
        if ending.strip():
            return ending
        # GLM has no such token: the model stops by starting the user's next turn.
        continued = self._render([_USER, _ASSISTANT, _USER], False)
        return continued.partition(_ANSWER)[2].partition(_QUESTION)[0]

    def _lead_in(self, prompt: Any) -> str | None:
        if not isinstance(prompt, str):
            if not (self._may_open and self.source and prompt):
                return self.usual_lead_in
            # A template may decide from the messages, as SmolLM3's does on "/no_think".
            prompt = self._render(prompt, True)
        # Only a header made of markup can be told from the user's own words.
        if self.header[:1] in ("<", "[") and (start := prompt.rfind(self.header)) >= 0:
            return str(prompt[start:])
        start, opener = max(((prompt.rfind(tag), tag) for tag in self._openers), default=(-1, ""))
        if start < 0:
            return ""
        # An instruction that names the tag in passing opens nothing.
        line = prompt[prompt.rfind("\n", 0, start) + 1 : start]
        is_last = not prompt[start + len(opener) :].strip()
        return prompt[start:] if is_last or _STARTS_A_TURN.fullmatch(line) else ""

    def _render(self, messages: Sequence[Mapping[str, Any]], prompted: bool) -> str:
        if text_tokenizer(self._processing_class) is not self._processing_class:
            messages = [_with_parts(message) for message in messages]
        options = {**self._options, "add_generation_prompt": prompted, "tokenize": False}
        return str(self._processing_class.apply_chat_template(messages, **options))


def _with_parts(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """A processor's template takes content as a list of parts."""
    if isinstance(message.get("content"), str):
        return {**message, "content": [{"type": "text", "text": message["content"]}]}
    return message
