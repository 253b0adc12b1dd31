"""The base of the rewards that run a model's code."""

from collections.abc import Mapping, Sequence

from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags
from lure_hf.rewards.base import Reward
from lure_hf.sample import Sample
from lure_hf.sandbox import Sandbox, SandboxError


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
        super().__init__(weights, reasoning_tags, require_reasoning)
        self.sandbox = sandbox

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        try:
            self.sandbox.check()
        except SandboxError as error:
            return [str(error)]
        return []
