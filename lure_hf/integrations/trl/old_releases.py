"""What older releases of TRL need, and the newest do not."""

import inspect
from collections.abc import Callable
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from packaging.version import Version

from lure_hf.tokens import as_ids, tokenizer_stop_ids

OLDEST_TRL = "0.22.2"


def calling_trainer(state: object) -> Any:
    """The caller that owns this `trainer_state`, which is all that TRL 0.x passes of a trainer."""
    frame = None if state is None else inspect.currentframe()
    while frame := frame and frame.f_back:
        caller: Any = frame.f_locals.get("self")
        if hasattr(caller, "reward_funcs") and getattr(caller, "state", None) is state:
            return caller
    return None


def stop_ids(trainer: Any) -> list[Any]:
    """The `eos_token_ids` that a newer trainer would have, by the same rule."""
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
    return bool(trainer and trainer.accelerator.num_processes > 1 and trl_older_than("1.21"))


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
