"""Finds the trainer that is calling a reward function, in each release of TRL."""

import inspect
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from packaging.version import Version

OLDEST_TRL = "0.22.2"


def is_trainer(value: object) -> bool:
    return hasattr(value, "processing_class") and hasattr(value, "reward_funcs")


def find_trainer(passed: Mapping[str, Any]) -> Any:
    """The trainer that passed these arguments, or None. TRL never passes the trainer itself."""
    for logger in ("log_metric", "log_extra"):
        owner = getattr(passed.get(logger), "__self__", None)
        if is_trainer(owner):
            return owner
    # TRL 0.x passes no logger, only a state that does not point back at its trainer. So the trainer
    # is the calling frame's `self` that owns this very state.
    state = passed.get("trainer_state")
    frame = None if state is None else inspect.currentframe()
    while frame := frame and frame.f_back:
        caller: Any = frame.f_locals.get("self")
        if is_trainer(caller) and caller.state is state:
            return caller
    return None


def trl_older_than(release: str) -> str | None:
    """The installed TRL's version, if it comes before `release`."""
    try:
        installed = version("trl")
    except PackageNotFoundError:
        return None
    return installed if Version(installed).release < Version(release).release else None


def unsupported_trl() -> str | None:
    """What to do about the installed TRL, if it is too old."""
    if installed := trl_older_than(OLDEST_TRL):
        return (
            f"TRL {installed} is installed, and lure-hf needs {OLDEST_TRL} or newer. "
            f"Run: pip install 'trl>={OLDEST_TRL}'"
        )
    return None
