"""Why a response scored as it did."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lure_hf.parsing.source import Source

# Control characters, those that reorder or break a line unseen, and lone surrogates.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)


@dataclass(frozen=True)
class Evidence:
    """A sentence, and the lines (from 1) of the code block (from 0) that it is about, if any."""

    text: str
    block: int | None = None
    lines: tuple[int, ...] = ()

    def naming_file(self, blocks: Sequence[Source]) -> "Evidence":
        path = "" if self.block is None else blocks[self.block].path
        return replace(self, text=f"{path}: {self.text}") if path else self


@dataclass(frozen=True)
class ComponentExplanation:
    value: bool | float
    weight: float
    evidence: tuple[Evidence, ...]

    @property
    def earned(self) -> float:
        return self.weight * self.value + 0.0  # Adding zero turns -0.0 into 0.0.


@dataclass(frozen=True, repr=False)
class Explanation:
    """A reward, each component's part in it, and the code blocks that the evidence points at."""

    reward: float
    max_reward: float
    components: dict[str, ComponentExplanation]
    blocks: tuple[str, ...]
    feedback: str = ""

    def sentences(self, component: str) -> list[str]:
        """A component's evidence, safe to print, naming the block where there are several."""
        is_alone = len(self.blocks) == 1
        return [
            printable(x.text if x.block is None or is_alone else f"block {x.block + 1}: {x.text}")
            for x in self.components[component].evidence
        ]

    def __repr__(self) -> str:
        width = max(map(len, self.components), default=0)
        lines = [f"Reward {self.reward:g} of {self.max_reward:g}"]
        for name, component in self.components.items():
            value, weight = component.value, component.weight
            shown = ("yes" if value else "no") if isinstance(value, bool) else f"{value:.2f}"
            earned = f"{component.earned:g} of {weight:g}" if weight else ""
            lines.append(f"  {name:<{width}}  {shown:<4}  {earned}".rstrip())
            lines.extend(f"      {sentence}" for sentence in self.sentences(name))
        if self.feedback:
            lines.append(printable(self.feedback))
        return "\n".join(lines)


def printable(text: str) -> str:
    """The text with escapes in place of the characters that could disturb a terminal or a page."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
