"""The library reward: credit for reusing real libraries, measured without running the code."""

from lure_hf.rewards.library.reward import COMPONENTS, LibraryReward, create_library_reward

__all__ = ["COMPONENTS", "LibraryReward", "create_library_reward"]
