"""One reward made of several, where one part can gate another's credit."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lure_hf.mistakes import unknown_name
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.messages import Response
from lure_hf.rewards.base import Measurement, Reward, checked_reward, checked_weight
from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.fields import RowField
from lure_hf.sample import Sample


def combine_rewards(
    rewards: Mapping[str, Reward],
    *,
    weights: Mapping[str, float] | None = None,
    gate: Mapping[str, str] | None = None,
    name: str = "combined",
) -> "CombinedReward":
    """The weighted sum of named rewards, which share one parse of the response.

    Args:
        rewards: The parts, each under the name that it is logged by.
        weights: What each part's reward is multiplied by. Without them the parts count equally,
            and `max_reward` is 1.
        gate: `{"library": "tests"}` scales the library part's credit by the lowest of the tests
            part's rewarded components, and takes that credit only from the code that ran. Name one
            component, as `"tests_library_needed"`, to gate on it alone. Penalties are never scaled.
        name: What logs call the sum.

    >>> from lure_hf import create_quality_reward, create_syntax_reward
    >>> parts = {"syntax": create_syntax_reward(), "quality": create_quality_reward()}
    >>> combine_rewards(parts, weights={"syntax": 1, "quality": 2})("x = 1")
    1.0
    """
    return CombinedReward(rewards, weights, gate, name)


@dataclass(frozen=True)
class _Gate:
    part: str
    components: tuple[str, ...]


class _Part:
    """A reward with its weight multiplied in, and its components sorted by their sign."""

    def __init__(self, name: str, reward: Reward, weight: float) -> None:
        self.name, self.reward, self.weight = name, reward, weight
        scaled = {key: weight * value for key, value in reward.weights.items()}
        self.credits = {key: value for key, value in scaled.items() if value > 0}
        self.penalties = {key: value for key, value in scaled.items() if value < 0}
        self.logged_as = {key: f"{name}_{key}" for key in reward.weights}
        self.lists_as = {key: f"{name}_{key}" for key in reward.name_lists}
        self.gate: _Gate | None = None

    @property
    def weights(self) -> list[tuple[str, float]]:
        penalty = [(f"{self.name}_penalty", sum(self.penalties.values()))] if self.penalties else []
        own = [(column, 0.0) for column in self.logged_as.values()]
        return [(self.name, sum(self.credits.values())), *penalty, *own]

    def share_of_credit(self, values: Mapping[str, float]) -> float:
        # A part with no weight is a diagnostic, and still shows how it did.
        earning = self.credits if self.weight else _rewarded(self.reward)
        return _share(earning, values)


class CombinedReward(Reward):
    """See `combine_rewards`.

    A part named `p` gives the component `p`, the share of its credit that was earned, after any
    gate; `p_penalty`, the share of its penalties that was incurred, if it has any; and each of its
    own components as `p_<component>`, as measured and with no weight.
    """

    def __init__(
        self,
        rewards: Mapping[str, Reward],
        weights: Mapping[str, float] | None,
        gate: Mapping[str, str] | None,
        name: str,
    ) -> None:
        self.rewards = _checked_parts(rewards)
        factors = _checked_weights(self.rewards, weights)
        self._parts = {key: _Part(key, self.rewards[key], factors[key]) for key in self.rewards}
        parts = self._parts.values()
        _attach_gates(self._parts, gate)
        self._gates_first = sorted(parts, key=lambda part: part.gate is not None)
        components = [pair for part in parts for pair in part.weights]
        self.name_lists = tuple(column for part in parts for column in part.lists_as.values())
        _reject_repeats([*(column for column, _ in components), *self.name_lists])
        super().__init__(
            dict(components),
            reasoning_tags=_shared_tags(self.rewards),
            require_reasoning=any(part.reward.require_reasoning for part in parts),
        )
        self.name = _checked_name(name)
        self.fields = _merged_fields(self.rewards.values())
        self.yes_or_no = tuple(
            part.logged_as[key] for part in parts for key in part.reward.yes_or_no
        )
        self._all_require_reasoning = all(part.reward.require_reasoning for part in parts)

    @property
    def max_reward(self) -> float:
        best = (
            part.weight * part.reward.max_reward if part.weight > 0 else sum(part.credits.values())
            for part in self._parts.values()
        )
        return round(sum(best), 12)  # Three thirds, or ten tenths, are 1.

    def score(self, measurement: Measurement) -> float:
        return round(super().score(measurement), 12)

    def read(self, sample: Sample) -> Answer:
        """The answer that holds every block that any part sees."""
        return sample.answer(self.reasoning_tags, self._all_require_reasoning)

    def sample(
        self,
        response: Response,
        stop_reason: str | None = None,
        fields: Mapping[str, Any] | None = None,
        lead_in: str | None = None,
    ) -> Sample:
        sample = super().sample(response, stop_reason, fields, lead_in)
        for reward in self.rewards.values():
            if type(reward).sample is not Reward.sample:  # It checks more than each field alone.
                own = {each.name: sample.fields.get(each.name) for each in reward.fields}
                reward.sample("", None, own)
        return sample

    def measure(self, sample: Sample) -> Measurement:
        measured: dict[str, Measurement] = {}
        combined = Measurement(dict.fromkeys(self.weights, 0.0))
        for part in self._gates_first:
            level, seen = self._through_gate(part, sample, measured)
            own = measured[part.name] = part.reward.measure(seen)
            combined.values[part.name] = level * part.share_of_credit(own.values)
            shown = dict(own.values)
            if part.penalties:
                if seen is not sample:  # A fault costs the same in a block that did not run.
                    whole = part.reward.measure(sample).values
                    shown.update({key: max(shown[key], whole[key]) for key in part.penalties})
                combined.values[f"{part.name}_penalty"] = _share(part.penalties, shown)
            combined.values.update({column: shown[key] for key, column in part.logged_as.items()})
            combined.names.update({column: own.names[key] for key, column in part.lists_as.items()})
            if combined.block is None:
                combined.block = self._position(sample, part.reward.read(seen), own.block)
        in_order = [(key, measured[key]) for key in self._parts]
        combined.flags = tuple(dict.fromkeys(flag for _, own in in_order for flag in own.flags))
        combined.feedback = "\n".join(
            f"{key}: {own.feedback}" for key, own in in_order if own.feedback
        )
        return combined

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        gating = {part.gate.part for part in self._parts.values() if part.gate}
        measured = {key: self.rewards[key].measure(sample) for key in gating}
        found: dict[str, list[Evidence]] = {}
        for part in self._parts.values():
            level, seen = self._through_gate(part, sample, measured)
            if part.gate:
                only = "" if seen is sample else ", and only for the block that ran"
                found[part.name] = [Evidence(f"{part.gate.part} lets {level:.0%} through{only}")]
            views = [(seen, [key for key in part.logged_as if key not in part.penalties])]
            for view, keys in [*views, (sample, list(part.penalties))]:
                reasons, answer = part.reward.evidence(view) if keys else {}, part.reward.read(view)
                for key in keys:
                    found[part.logged_as[key]] = [
                        replace(item, block=self._position(sample, answer, item.block))
                        for item in reasons.get(key, ())
                    ]
        return found

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        problems = (
            found for part in self.rewards.values() for found in part.setup_problems(samples)
        )
        return list(dict.fromkeys(problems))

    def _through_gate(
        self, part: _Part, sample: Sample, measured: Mapping[str, Measurement]
    ) -> tuple[float, Sample]:
        """How far the part's gate is open, and the sample that its credit comes from."""
        if part.gate is None:
            return 1.0, sample
        verdict = measured[part.gate.part]
        level = float(min(verdict.values[key] for key in part.gate.components))
        blocks = self.rewards[part.gate.part].read(sample).blocks
        if verdict.block is None or len(blocks) == 1:
            return level, sample
        return level, sample.narrowed(blocks[verdict.block].code)

    def _position(self, sample: Sample, seen: Answer, block: int | None) -> int | None:
        """Where a block that a part saw stands among all the blocks."""
        if block is None:
            return None
        blocks, source = self.read(sample).blocks, seen.blocks[block]
        if source in blocks:
            return blocks.index(source)
        return next((at for at, other in enumerate(blocks) if other.code == source.code), None)


def _share(weights: Mapping[str, float], values: Mapping[str, float]) -> float:
    if not weights:
        return 0.0
    return sum(weight * values[key] for key, weight in weights.items()) / sum(weights.values())


def _rewarded(reward: Reward) -> dict[str, float]:
    return {key: weight for key, weight in reward.weights.items() if weight > 0}


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise TypeError(f"A reward's name must be text such as 'tests', not {name!r}.")
    return name


def _checked_parts(rewards: Mapping[str, Reward]) -> dict[str, Reward]:
    if not isinstance(rewards, Mapping) or not rewards:
        raise TypeError(
            "combine_rewards takes a dict of named rewards, such as "
            f"{{'tests': create_test_reward(), 'syntax': create_syntax_reward()}}, not {rewards!r}."
        )
    return {_checked_name(name): checked_reward(reward) for name, reward in rewards.items()}


def _checked_weights(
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
    if not isinstance(weights, Mapping):
        raise TypeError(f"weights must be a dict with a number for each part, not {weights!r}.")
    for name in weights:
        if name not in rewards:
            raise ValueError(unknown_name("part in weights:", name, rewards))
    if missing := [name for name in rewards if name not in weights]:
        raise ValueError(
            f"weights has no entry for {', '.join(map(repr, missing))}. Give one for each part; "
            "0 logs a part without counting it."
        )
    return {name: checked_weight(name, weights[name]) for name in rewards}


def _attach_gates(parts: Mapping[str, _Part], gate: Mapping[str, str] | None) -> None:
    if not isinstance(gate, Mapping | None):
        raise TypeError(f"gate must be a dict such as {{'library': 'tests'}}, not {gate!r}.")
    choices = {name: _Gate(name, tuple(_rewarded(part.reward))) for name, part in parts.items()}
    for part in parts.values():
        choices |= {column: _Gate(part.name, (key,)) for key, column in part.logged_as.items()}
    for gated, by in (gate or {}).items():
        if gated not in parts:
            raise ValueError(unknown_name("part in gate:", gated, parts))
        if not isinstance(by, str) or by not in choices:
            raise ValueError(unknown_name("gate", by, choices))
        if gate and choices[by].part in gate:
            raise ValueError(
                f"{choices[by].part!r} is gated, so it cannot gate {gated!r}. "
                "Gate on a part that has no gate of its own."
            )
        if not choices[by].components:
            raise ValueError(f"{by!r} rewards nothing, so it would never open. Name a component.")
        parts[gated].gate = choices[by]


def _reject_repeats(columns: list[str]) -> None:
    for column in columns:
        if columns.count(column) > 1:
            raise ValueError(f"Two things would be logged as {column!r}. Rename one of the parts.")


def _shared_tags(rewards: Mapping[str, Reward]) -> Any:
    """Parts that disagreed would pay for code that another takes to be reasoning."""
    (first, reward), *others = rewards.items()
    for name, other in others:
        if other.reasoning_tags != reward.reasoning_tags:
            raise ValueError(
                f"{first!r} and {name!r} mark reasoning with different tags. "
                "Give every part the same reasoning_tags."
            )
    return reward.reasoning_tags


def _merged_fields(rewards: Iterable[Reward]) -> tuple[RowField, ...]:
    by_name: dict[str, list[RowField]] = {}
    for reward in rewards:
        for row_field in reward.fields:
            by_name.setdefault(row_field.name, []).append(row_field)
    merged = []
    for name, same in by_name.items():
        cleaners = tuple(dict.fromkeys(row_field.clean for row_field in same))
        merged.append(
            RowField(
                name,
                cleaners[0] if len(cleaners) == 1 else partial(_clean_for_all, name, cleaners),
                required=any(row_field.required for row_field in same),
                aliases=tuple(dict.fromkeys(alias for each in same for alias in each.aliases)),
                blank_is_missing=any(row_field.blank_is_missing for row_field in same),
            )
        )
    return tuple(merged)


def _clean_for_all(name: str, cleaners: Sequence[Callable[[Any], Any] | None], value: Any) -> Any:
    first, *others = (clean(value) if clean else value for clean in cleaners)
    if any(other != first for other in others):
        raise ValueError(f"Two parts read {name!r} in different ways. Rename the field in one.")
    return first
