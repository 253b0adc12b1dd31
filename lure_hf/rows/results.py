"""The columns that measurements become, with types that depend on the reward alone."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from lure_hf.rewards.base import Measurement, Reward

DEFAULT_PREFIX = "lure_"
NAME_LIST = pa.list_(pa.string())


def result_names(reward: Reward, reserved: Sequence[str] = ()) -> list[str]:
    """The reward, then each component, then each list of names."""
    names = ["reward", *reward.weights, *reward.name_lists]
    if repeated := [name for name in names if names.count(name) > 1 or name in reserved]:
        raise ValueError(
            f"The {reward.name} reward would give two results named {repeated[0]!r}. "
            "Rename that component."
        )
    return names


def output_schema(reward: Reward, prefix: str = DEFAULT_PREFIX) -> pa.Schema:
    types = dict.fromkeys(reward.yes_or_no, pa.bool_())
    types |= dict.fromkeys(reward.name_lists, NAME_LIST)
    return pa.schema((prefix + x, types.get(x, pa.float64())) for x in result_names(reward))


def output_columns(
    reward: Reward, measurements: Sequence[Measurement], prefix: str = DEFAULT_PREFIX
) -> dict[str, list[Any]]:
    """The values for `output_schema`, as plain lists."""
    columns: dict[str, list[Any]] = {f"{prefix}reward": list(map(reward.score, measurements))}
    values = [measurement.values for measurement in measurements]
    for name in reward.weights:
        # A reward may return 0 in one row and 0.5 in the next, and Arrow infers from the first.
        kind = bool if name in reward.yes_or_no else float
        columns[prefix + name] = [kind(row[name]) for row in values]
    for name in reward.name_lists:
        columns[prefix + name] = [list(measurement.names[name]) for measurement in measurements]
    return columns
