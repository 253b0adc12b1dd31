"""The reuse reward: credit for passing the tests with little code of one's own.

`reward` runs an answer's tests, and `judge` then decides who did the job. Start reading there.
"""

from lure_hf.rewards.reuse.reward import ReuseReward, create_reuse_reward

__all__ = ["ReuseReward", "create_reuse_reward"]
