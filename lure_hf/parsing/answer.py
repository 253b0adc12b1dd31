"""Reads a response into its reasoning, its answer and the answer's code."""

from dataclasses import dataclass, replace

from lure_hf.parsing.blocks import find_blocks
from lure_hf.parsing.messages import Turn
from lure_hf.parsing.reasoning import TagPairs, may_hold_reasoning, styled_splitter
from lure_hf.parsing.source import Source
from lure_hf.parsing.syntax import ParseBudget


@dataclass(slots=True)
class Answer:
    """What a model said, with the reasoning set apart. Its code is parsed on first need."""

    reasoning: str
    text: str  # With its indentation, which code needs.
    truncated: bool
    emptied: bool = False  # Taken to be all reasoning, only because it was cut off with no closer.
    _found: tuple[Source, ...] | None = None
    _kept: tuple[str, ...] | None = None

    @property
    def all_blocks(self) -> tuple[Source, ...]:
        if self._found is None:
            self._found = find_blocks(self.text, self.truncated)
        return self._found

    @property
    def blocks(self) -> tuple[Source, ...]:
        """The blocks to score: all of them, unless `keeping` has picked some."""
        if self._kept is None:
            return self.all_blocks
        by_code = {source.code: source for source in self.all_blocks}
        return tuple(by_code[code] for code in self._kept if code in by_code)

    def keeping(self, codes: tuple[str, ...]) -> "Answer":
        return replace(self, _found=self.all_blocks, _kept=codes)


def code_as_answer(code: str) -> Answer:
    """An answer that is one block, or none if the text parses and does nothing."""
    source = Source(code.removeprefix("\ufeff"), ParseBudget())
    blocks = () if source.valid and not source.is_code else (source,)
    return Answer("", source.code, False, _found=blocks)


def read_answer(
    turns: tuple[Turn, ...],
    truncated: bool,
    tags: TagPairs,
    require_reasoning: bool,
    lead_in: str | None = None,
) -> Answer:
    """Split each turn at the tags. `lead_in` is how the prompt began the first one, if known."""
    if len(turns) == 1 and not (truncated or lead_in):
        text, moved = turns[0]
        if not moved and not may_hold_reasoning(text, tags):
            return Answer("", text.removeprefix("\ufeff"), truncated)
    split_at, texts = styled_splitter(tags, [turn.text for turn in turns])
    opener = split_at.left_open(lead_in) if lead_in else None
    reasoning: list[str] = []
    answer: list[str] = []
    marked = False
    for turn, written in zip(turns, texts, strict=True):
        if turn.reasoning:
            # Whoever moved the reasoning to a field of its own also found its end.
            if not split_at.holds_only_tags(turn.reasoning):
                reasoning.append(turn.reasoning)
            opener, marked = None, True
        split = split_at.split(written, opener, marked)
        opener = split.still_open
        marked = marked or split.closed or opener is not None
        if split.reasoning:
            reasoning.append(split.reasoning)
        if split.answer:
            answer.append(split.answer)
    text = "\n\n".join(answer)
    if require_reasoning and truncated and not marked and lead_in is None and text.strip():
        return Answer(text.strip(), "", truncated, emptied=True)
    return Answer("\n\n".join(reasoning), text, truncated)
