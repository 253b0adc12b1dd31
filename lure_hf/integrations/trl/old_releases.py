"""All that differs between releases of TRL: finding the trainer, its stop ids and its logger."""

import inspect
from collections.abc import Callable, Mapping
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from packaging.version import Version

from lure_hf.tokens import as_ids, text_tokenizer, tokenizer_stop_ids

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


def trainer_stop_ids(trainer: Any) -> list[Any]:
    """The ids on which the trainer takes a completion to have finished."""
    if hasattr(trainer, "eos_token_ids"):
        return [*trainer.eos_token_ids, text_tokenizer(trainer.processing_class).pad_token_id]
    # Older releases keep no such list, so it is built here by the same rule.
    config = trainer.accelerator.unwrap_model(trainer.model).generation_config
    return [*tokenizer_stop_ids(trainer.processing_class), *as_ids(config.eos_token_id)]


def metric_logger(trainer: Any) -> Callable[[str, float], None] | None:
    """A `log_metric` for TRL 0.x, which passes none but averages and logs its `_metrics`."""
    if not hasattr(trainer, "_metrics"):
        return None
    metrics = trainer._metrics["train" if trainer.model.training else "eval"]
    return lambda key, value: metrics[key].append(value)


def needs_every_key(trainer: Any) -> bool:
    """Older TRL gathers key by key, so it hangs if one process logs a key that another does not."""
    if trainer is None or trainer.accelerator.num_processes == 1:
        return False
    return trl_older_than("1.21") is not None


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
