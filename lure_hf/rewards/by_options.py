"""The reward that the annotator or the metric was given, or else the one its options create."""

from collections.abc import Mapping
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.rewards.base import Reward, checked_reward
from lure_hf.rewards.library import create_library_reward

LIBRARY_OPTIONS = tuple(create_library_reward.__kwdefaults__ or ())


def chosen_reward(
    reward: Reward | None, options: Mapping[str, Any], settings: tuple[str, ...]
) -> Reward:
    """`reward`, or else the library reward with `options`. `settings` are the caller's own."""
    for name in options:
        if name not in LIBRARY_OPTIONS:
            raise TypeError(unknown_name("option", name, [*settings, *LIBRARY_OPTIONS]))
    if reward is None:
        return create_library_reward(**options)
    if options:
        raise TypeError(
            f"{', '.join(options)} cannot change a reward that was given as reward=. "
            "Pass its options to the function that creates it."
        )
    return checked_reward(reward)
