"""Creates the reward that a command line or a configuration file names."""

import sys
from collections.abc import Callable
from inspect import signature
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.rewards.base import Reward

FACTORIES = {
    "library": "create_library_reward",
    "jaccard": "create_jaccard_reward",
    "syntax": "create_syntax_reward",
    "quality": "create_quality_reward",
    "tests": "create_test_reward",
    "reuse": "create_reuse_reward",
    "rewrites": "create_rewrite_reward",
}


def reward_by_name(name: str, options: dict[str, Any]) -> Reward:
    """A packaged reward such as "reuse", or the reward or its factory at a dotted path."""
    if name in FACTORIES:
        found = resolve_name(f"lure_hf:{FACTORIES[name]}")
    elif "." in name or ":" in name:
        found = _imported(name)
    else:
        raise ValueError(f"{unknown_name('reward', name, FACTORIES)} Or give a dotted path.")
    if isinstance(found, Reward):
        if options:
            raise ValueError(
                f"{name} is a finished reward, so {', '.join(options)} cannot be set here. "
                "Set it where the reward is created, or name a function that creates it."
            )
        return found
    reward = _created(name, found, options) if callable(found) else found
    if not isinstance(reward, Reward):
        raise TypeError(f"{name} gives {type(reward).__name__}, and not a lure_hf.Reward.")
    return reward


def _imported(path: str) -> Any:
    # As with `python -m`. It goes last, so that a file here cannot stand in for a package.
    sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(path)
    except Exception as error:  # The user's module may raise anything.
        raise ValueError(
            f"The reward {path} could not be imported ({type(error).__name__}: {error}). "
            "Give module.name, for a module in this folder or an installed one."
        ) from None


def _created(name: str, create: Callable[..., Any], options: dict[str, Any]) -> Any:
    accepted = signature(create)
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in accepted.parameters.values()):
        for option in options:
            if option not in accepted.parameters:
                kind = f"option of the {name} reward:"
                raise ValueError(unknown_name(kind, option, accepted.parameters))
    try:
        accepted.bind(**options)
    except TypeError as error:
        raise TypeError(
            f"{name} is not a lure_hf.Reward, and calling it to create one failed: {error}."
        ) from None
    return create(**options)
