"""The test reward: credit for code that passes its tests, which run in a sandbox."""

from lure_hf.rewards.execution.reward import (
    MissingLibraryWarning,
    Run,
    TestReward,
    create_test_reward,
)

__all__ = ["MissingLibraryWarning", "Run", "TestReward", "create_test_reward"]
