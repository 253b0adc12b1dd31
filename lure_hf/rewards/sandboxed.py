"""The base of the rewards that run a model's code."""

from collections.abc import Mapping

from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.rewards.base import Reward
from lure_hf.sandbox import Sandbox


class SandboxedReward(Reward):
    """A reward that measures by running code in its `sandbox`."""

    works_in_processes = True

    def __init__(
        self,
        weights: Mapping[str, float],
        sandbox: Sandbox,
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        super().__init__(
            weights, reasoning_tags=reasoning_tags, require_reasoning=require_reasoning
        )
        self.sandbox = sandbox
