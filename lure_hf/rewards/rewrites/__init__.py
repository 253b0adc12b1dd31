"""The rewrite reward: finds functions that behave like a library's."""

from lure_hf.rewards.rewrites.reward import create_rewrite_reward

__all__ = ["create_rewrite_reward"]
