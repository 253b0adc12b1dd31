"""Tells the metric's settings from its per-row inputs, and checks them."""

from collections.abc import Mapping, Set
from typing import Any

from lure_hf.inputs import checked_switch
from lure_hf.integrations.evaluate.inputs import InputReader, as_column
from lure_hf.parallel import checked_workers
from lure_hf.rewards.by_options import LIBRARY_OPTIONS, chosen_reward
from lure_hf.rows.results import result_names

# Options of the library reward that are row fields too.
OPTION_OR_COLUMN = ("local_modules", "appropriate_libraries")
OWN_SETTINGS = ("reward", "columns", "workers", "per_row", "intervals", "every_turn")
SETTINGS = (*OWN_SETTINGS, *(name for name in LIBRARY_OPTIONS if name not in OPTION_OR_COLUMN))


class MetricSettings:
    """What `load` was given, or that with what `compute` was given on top."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = dict(given)
        options = {name: value for name, value in given.items() if name not in OWN_SETTINGS}
        self.reward = chosen_reward(given.get("reward"), options, OWN_SETTINGS)
        every_turn = checked_switch("every_turn", given.get("every_turn", False))
        self.reader = InputReader(self.reward, given.get("columns"), every_turn)
        result_names(self.reward, reserved=("rows", "intervals", "with_code"))
        self.workers = checked_workers(given.get("workers", 1))
        self.per_row = checked_switch("per_row", given.get("per_row", False))
        self.intervals = checked_switch("intervals", given.get("intervals", False))

    def updated(self, changes: Mapping[str, Any]) -> "MetricSettings":
        if not changes:
            return self
        kept = self._given
        if "reward" in changes:
            kept = {name: value for name, value in kept.items() if name in OWN_SETTINGS}
        return MetricSettings({**kept, **changes})


def split_arguments(
    arguments: Mapping[str, Any], computing: bool
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings, and the per-row inputs.

    A list of names is an option at `load`. At `compute` it is a column, like every other list.
    """
    settings, inputs = {}, {}
    for name, value in arguments.items():
        if name not in OPTION_OR_COLUMN:
            if name not in SETTINGS:
                inputs[name] = value
            elif value is not None or name != "reward":
                settings[name] = value
        elif isinstance(value, str | Mapping | Set):
            settings[name] = value
        elif value is not None:
            values = as_column(name, value)
            is_option = not computing and all(isinstance(item, str) for item in values)
            (settings if is_option else inputs)[name] = values
    return settings, inputs
