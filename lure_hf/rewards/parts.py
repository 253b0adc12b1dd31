"""The parts of a combined reward, and the checks on how the user put them together."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from lure_hf.errors import unknown_name
from lure_hf.inputs import check_type
from lure_hf.rewards.base import Reward, checked_reward, checked_weight
from lure_hf.rewards.fields import RowField


class Gate(NamedTuple):
    """The lowest of these components of `part` scales the credit of the part that is gated."""

    part: str
    components: tuple[str, ...]


class Part:
    """One reward inside a combined one.

    Attributes:
        rewarded: The positive weights of its components.
        credits, penalties: Its components' weights times its own, the positive and the negative.
        logged_as, lists_as: The combined reward's name for each of its components and lists.
    """

    def __init__(self, name: str, reward: Reward, weight: float) -> None:
        check_type("A part's name", name, str, "text such as 'tests'")
        self.name, self.reward, self.weight = name, reward, weight
        self.rewarded = {key: value for key, value in reward.weights.items() if value > 0}
        scaled = {key: weight * value for key, value in reward.weights.items()}
        self.credits = {key: value for key, value in scaled.items() if value > 0}
        self.penalties = {key: value for key, value in scaled.items() if value < 0}
        self.logged_as = {key: f"{name}_{key}" for key in reward.weights}
        self.lists_as = {key: f"{name}_{key}" for key in reward.name_lists}
        self.gate: Gate | None = None

    @property
    def weights(self) -> list[tuple[str, float]]:
        penalty = [(f"{self.name}_penalty", sum(self.penalties.values()))] if self.penalties else []
        own = [(column, 0.0) for column in self.logged_as.values()]
        return [(self.name, sum(self.credits.values())), *penalty, *own]

    def share_of_credit(self, values: Mapping[str, float]) -> float:
        # A part with no weight is a diagnostic, and still shows how it did.
        return share(self.credits if self.weight else self.rewarded, values)


def share(weights: Mapping[str, float], values: Mapping[str, float]) -> float:
    earned = sum(weight * values[key] for key, weight in weights.items())
    return earned / sum(weights.values()) if weights else 0.0


def checked_parts(
    rewards: Mapping[str, Reward],
    weights: Mapping[str, float] | None,
    gate: Mapping[str, str] | None,
) -> dict[str, Part]:
    """The parts that the arguments of `combine_rewards` describe."""
    check_type("rewards", rewards or None, Mapping, "a dict of named rewards, with at least one")
    check_type("weights", weights, Mapping | None, "a dict with a number for each part")
    check_type("gate", gate, Mapping | None, "a dict such as {'library': 'tests'}")
    if len({checked_reward(reward).reasoning_tags for reward in rewards.values()}) > 1:
        # One part could then pay for code that another takes to be reasoning.
        raise ValueError("The parts mark reasoning differently. Give all the same reasoning_tags.")
    parts = {name: Part(name, rewards[name], x) for name, x in _factors(rewards, weights).items()}
    columns = [column for part in parts.values() for column, _ in part.weights]
    columns += [column for part in parts.values() for column in part.lists_as.values()]
    if repeated := [column for column in columns if columns.count(column) > 1]:
        raise ValueError(f"Two things would be logged as {repeated[0]!r}. Rename one of the parts.")
    _attach_gates(parts, gate or {})
    return parts


def _factors(
    rewards: Mapping[str, Reward], weights: Mapping[str, float] | None
) -> dict[str, float]:
    if weights is None:
        best = {name: reward.max_reward for name, reward in rewards.items()}
        if not all(best.values()):
            raise ValueError(
                f"{min(best, key=best.__getitem__)!r} can earn nothing, so it has no equal share "
                "to take. Give weights={...}, with one for each part."
            )
        return {name: 1 / (len(best) * highest) for name, highest in best.items()}
    for name in weights:
        if name not in rewards:
            raise ValueError(unknown_name("part in weights:", name, rewards))
    if missing := [name for name in rewards if name not in weights]:
        raise ValueError(
            f"weights has no entry for {', '.join(map(repr, missing))}. Give one for each part; "
            "0 logs a part without counting it."
        )
    return {name: checked_weight(name, weights[name]) for name in rewards}


def _attach_gates(parts: Mapping[str, Part], gate: Mapping[str, str]) -> None:
    choices = {name: Gate(name, tuple(part.rewarded)) for name, part in parts.items()}
    for part in parts.values():
        choices |= {column: Gate(part.name, (key,)) for key, column in part.logged_as.items()}
    for gated, by in gate.items():
        if gated not in parts:
            raise ValueError(unknown_name("part in gate:", gated, parts))
        if not isinstance(by, str) or by not in choices:
            raise ValueError(unknown_name("gate", by, choices))
        if choices[by].part in gate:
            raise ValueError(
                f"{choices[by].part!r} is gated, so it cannot gate {gated!r}. "
                "Gate on a part that has no gate of its own."
            )
        if not choices[by].components:
            raise ValueError(f"{by!r} rewards nothing, so it would never open. Name a component.")
        parts[gated].gate = choices[by]


def merged_fields(rewards: Iterable[Reward]) -> tuple[RowField, ...]:
    """Every part's row fields. One that several parts read must satisfy them all."""
    merged: dict[str, RowField] = {}
    for new in (row_field for reward in rewards for row_field in reward.fields):
        old = merged.get(new.name, new)
        merged[new.name] = RowField(
            new.name,
            new.clean if new.clean == old.clean else partial(_clean_for_both, old, new),
            required=old.required or new.required,
            aliases=tuple(dict.fromkeys(old.aliases + new.aliases)),
            blank_is_missing=old.blank_is_missing or new.blank_is_missing,
        )
    return tuple(merged.values())


def _clean_for_both(old: RowField, new: RowField, value: Any) -> Any:
    first, second = (each.clean(value) if each.clean else value for each in (old, new))
    if first != second:
        raise ValueError(f"Two parts read {new.name!r} in different ways. Rename the field in one.")
    return first
