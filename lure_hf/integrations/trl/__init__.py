"""Any reward as a reward function for TRL's trainers. Nothing here imports TRL."""

from lure_hf.integrations.trl.adapter import create_trl_reward
from lure_hf.integrations.trl.components import create_trl_components
from lure_hf.integrations.trl.setup_check import check_setup
from lure_hf.rewards.library import create_library_reward

__all__ = [
    "check_setup",
    "create_trl_components",
    "create_trl_reward",
    "trl_reward",
    "trl_reward_no_reasoning",
]

# For TRL's command line, which takes a dotted path to an object: --reward_funcs lure_hf.trl_reward
trl_reward = create_trl_reward()
trl_reward_no_reasoning = create_trl_reward(create_library_reward(require_reasoning=False))
