"""Tells the metric's settings from its per-row inputs, and checks them."""

from collections.abc import Mapping, Set
from typing import Any

from lure_hf.cells import checked_switch
from lure_hf.integrations.datasets.columns import result_names
from lure_hf.integrations.datasets.options import LIBRARY_OPTIONS, chosen_reward
from lure_hf.integrations.evaluate.inputs import BatchReader, as_column
from lure_hf.parallel import checked_workers

OWN_SETTINGS = ("reward", "columns", "workers", "per_row", "intervals")
# Options of the library reward that are row fields too.
OPTION_OR_COLUMN = ("local_modules", "appropriate_libraries")
SETTINGS = (*OWN_SETTINGS, *(name for name in LIBRARY_OPTIONS if name not in OPTION_OR_COLUMN))


class Settings:
    """What `load` was given, or that with what `compute` was given on top."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = dict(given)
        options = {name: value for name, value in given.items() if name not in OWN_SETTINGS}
        self.reward = chosen_reward(given.get("reward"), options, OWN_SETTINGS)
        self.reader = BatchReader(self.reward, given.get("columns"))
        result_names(self.reward, reserved=("rows", "intervals"))
        self.workers = checked_workers(given.get("workers", 1))
        self.per_row = checked_switch("per_row", given.get("per_row", False))
        self.intervals = checked_switch("intervals", given.get("intervals", False))

    def updated(self, changes: Mapping[str, Any]) -> "Settings":
        if not changes:
            return self
        kept = self._given
        if "reward" in changes:
            kept = {name: value for name, value in kept.items() if name in OWN_SETTINGS}
        return Settings({**kept, **changes})


def split_arguments(
    arguments: Mapping[str, Any], count: int | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings, and the rest. `count` is the number of predictions that came with them."""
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
            (settings if _is_for_every_row(name, values, count) else inputs)[name] = values
    return settings, inputs


def _is_for_every_row(name: str, values: list[Any], count: int | None) -> bool:
    """Whether this is one list of names. A column holds lists, gaps or repeats, or one cell."""
    if not all(map(_is_lone_name, values)) or len(set(values)) < len(values):
        return False
    if len(values) == count and count > 1:
        raise ValueError(
            f"{name} has {count} names for {count} predictions, so it could mean one for each row "
            f"or all for every row. Give a list for each row, as in [[{values[0]!r}], ...], "
            f"or one set for every row, as in {{{values[0]!r}, ...}}."
        )
    return len(values) != count


def _is_lone_name(value: object) -> bool:
    return isinstance(value, str) and "," not in value and value.strip()[:1] not in ("", "[", "(")
