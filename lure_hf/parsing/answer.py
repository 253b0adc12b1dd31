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
    # The response was cut off and has no reasoning tag, so all of it is taken to be reasoning.
    emptied: bool = False
    _found: tuple[Source, ...] | None = None
    _kept: tuple[Source, ...] | None = None

    @property
    def all_blocks(self) -> tuple[Source, ...]:
        if self._found is None:
            self._found = find_blocks(self.text, self.truncated)
        return self._found

    @property
    def blocks(self) -> tuple[Source, ...]:
        """The blocks to score: all of them, unless `keeping` has picked one."""
        return self.all_blocks if self._kept is None else self._kept

    def keeping(self, code: str) -> "Answer":
        """The same answer, with only the block that holds this code left to score."""
        return replace(self, _kept=tuple(x for x in self.all_blocks if x.code == code)[-1:])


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
        text, separate_reasoning = turns[0]
        if not separate_reasoning and not may_hold_reasoning(text, tags):
            return Answer("", text.removeprefix("\ufeff"), truncated)
    tag_splitter, texts = styled_splitter(tags, [turn.text for turn in turns])
    opener = tag_splitter.left_open(lead_in) if lead_in else None
    reasoning: list[str] = []
    answer: list[str] = []
    has_reasoned = False
    for turn, written in zip(turns, texts, strict=True):
        if turn.reasoning:
            # The server has already split the reasoning off, so none is open in the text.
            if not tag_splitter.holds_only_tags(turn.reasoning):
                reasoning.append(turn.reasoning)
            opener, has_reasoned = None, True
            if truncated and turn.text.strip() == turn.reasoning:
                continue  # Some servers send cut-off reasoning as the content too.
        split = tag_splitter.split(written, opener, has_reasoned)
        opener = split.still_open
        has_reasoned = has_reasoned or split.closed or opener is not None
        reasoning.append(split.reasoning)
        answer.append(split.answer)
    text = "\n\n".join(filter(None, answer))
    if require_reasoning and truncated and not has_reasoned and lead_in is None and text.strip():
        return Answer(text.strip(), "", truncated, emptied=True)
    return Answer("\n\n".join(filter(None, reasoning)), text, truncated)
