"""The test reward: credit for code that passes its tests, which run in a sandbox."""

from lure_hf.rewards.execution.missing import MissingLibraryWarning
from lure_hf.rewards.execution.reward import Run, TestReward, create_test_reward, project_of

__all__ = ["MissingLibraryWarning", "Run", "TestReward", "create_test_reward", "project_of"]
