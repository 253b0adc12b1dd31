"""The rewrite reward: finds functions that behave like a library's."""

from lure_hf.rewards.rewrites.reward import RewriteReward, create_rewrite_reward

__all__ = ["RewriteReward", "create_rewrite_reward"]
