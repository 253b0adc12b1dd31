"""The library reward: credit for reusing real libraries, measured without running the code.

`reward` turns what `parsing.libraries_used` finds into components, and `list_options` gives each
row its lists of names. `evidence` is for `explain`, `problems` for `check_setup`, and `summaries`
for reports.
"""

from lure_hf.rewards.library.reward import COMPONENTS, LibraryReward, create_library_reward

__all__ = ["COMPONENTS", "LibraryReward", "create_library_reward"]
