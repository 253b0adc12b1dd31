"""One reward made of several, where one part can gate another's credit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from lure_hf.inputs import check_type
from lure_hf.parsing.answer import Answer
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rewards.explanation import Evidence
from lure_hf.rewards.parts import Part, checked_parts, merged_fields, share
from lure_hf.rewards.summaries import combined_summaries
from lure_hf.sample import Sample


class CombinedReward(Reward):
    """The weighted sum of named rewards, which share one parse of the response.

    A part named `p` gives the component `p`, the share of its credit that was earned, after any
    gate; `p_penalty`, the share of its penalties that was incurred, if it has any; and each of its
    own components as `p_<component>`, which is logged but has no weight.

    Args:
        rewards: The parts, each under the name that it is logged by.
        weights: What each part's reward is multiplied by. Without them the parts count equally,
            and `max_reward` is 1.
        gate: `{"library": "tests"}` scales the library part's credit by the lowest of the tests
            part's rewarded components, and takes that credit only from the code that ran. Name one
            component, as `"reuse_solved"`, to gate on it alone. Penalties are never scaled.
        name: What logs call the sum.

    >>> from lure_hf import create_quality_reward, create_syntax_reward
    >>> parts = {"syntax": create_syntax_reward(), "quality": create_quality_reward()}
    >>> combine_rewards(parts, weights={"syntax": 1, "quality": 2})("x = 1")
    1.0
    """

    def __init__(
        self,
        rewards: Mapping[str, Reward],
        *,
        weights: Mapping[str, float] | None = None,
        gate: Mapping[str, str] | None = None,
        name: str = "combined",
    ) -> None:
        check_type("name", name, str, "text such as 'total'")
        self._parts = checked_parts(rewards, weights, gate)
        parts = self._parts.values()
        self._gates_first = sorted(parts, key=lambda part: part.gate is not None)
        super().__init__(
            {column: weight for part in parts for column, weight in part.weights},
            self._gates_first[0].reward.reasoning_tags,
            any(part.reward.require_reasoning for part in parts),
        )
        self.name, self.rewards = name, dict(rewards)
        self.fields = merged_fields(self.rewards.values())
        self.name_lists = tuple(column for part in parts for column in part.lists_as.values())
        self.yes_or_no = tuple(
            part.logged_as[key] for part in parts for key in part.reward.yes_or_no
        )
        self.summaries = combined_summaries({part.name: part.reward.summaries for part in parts})
        self.works_in_processes = any(part.reward.works_in_processes for part in parts)
        self._all_require_reasoning = all(part.reward.require_reasoning for part in parts)

    @property
    def max_reward(self) -> float:
        best = (
            part.weight * part.reward.max_reward if part.weight > 0 else sum(part.credits.values())
            for part in self._parts.values()
        )
        return round(sum(best), 12)  # So that ten weights of 0.1 add up to exactly 1.

    def score(self, measurement: Measurement) -> float:
        return round(super().score(measurement), 12)

    def read(self, sample: Sample) -> Answer:
        """The answer that holds every block that any part sees."""
        return sample.answer(self.reasoning_tags, self._all_require_reasoning)

    def check_row(self, sample: Sample) -> None:
        for reward in self.rewards.values():
            reward.check_row(sample)

    def measure(self, sample: Sample) -> Measurement:
        measured: dict[str, Measurement] = {}
        combined = Measurement(dict.fromkeys(self.weights, 0.0))
        for part in self._gates_first:
            level, seen = self._apply_gate(part, sample, measured)
            own = measured[part.name] = part.reward.measure(seen)
            combined.values[part.name] = level * part.share_of_credit(own.values)
            shown = dict(own.values)
            if part.penalties:
                if seen is not sample:  # Penalties also apply to the blocks that did not run.
                    whole = part.reward.measure(sample).values
                    shown.update({key: max(shown[key], whole[key]) for key in part.penalties})
                combined.values[f"{part.name}_penalty"] = share(part.penalties, shown)
            combined.values.update({column: shown[key] for key, column in part.logged_as.items()})
            combined.names.update({column: own.names[key] for key, column in part.lists_as.items()})
            combined.inapplicable += tuple(part.logged_as[key] for key in own.inapplicable)
            if combined.block is None:
                combined.block = self._position(sample, part.reward.read(seen), own.block)
        flags = (flag for key in self._parts for flag in measured[key].flags)
        said = (f"{key}: {measured[key].feedback}" for key in self._parts if measured[key].feedback)
        combined.flags, combined.feedback = tuple(dict.fromkeys(flags)), "\n".join(said)
        return combined

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        gating = {part.gate.part for part in self._parts.values() if part.gate}
        measured = {key: self.rewards[key].measure(sample) for key in gating}
        found: dict[str, list[Evidence]] = {}
        for part in self._parts.values():
            level, seen = self._apply_gate(part, sample, measured)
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
        found = (part.setup_problems(samples) for part in self.rewards.values())
        return list(dict.fromkeys(chain.from_iterable(found)))

    def _apply_gate(
        self, part: Part, sample: Sample, measured: Mapping[str, Measurement]
    ) -> tuple[float, Sample]:
        """The factor that the gate puts on the part's credit, and the sample to measure it on."""
        if part.gate is None:
            return 1.0, sample
        gating_result = measured[part.gate.part]
        level = float(min(gating_result.values[key] for key in part.gate.components))
        blocks = self.rewards[part.gate.part].read(sample).blocks
        if gating_result.block is None or len(blocks) == 1:
            return level, sample
        return level, sample.keeping(blocks[gating_result.block].code)

    def _position(self, sample: Sample, seen: Answer, block: int | None) -> int | None:
        """Where a block that a part saw stands among all the blocks."""
        codes = [source.code for source in self.read(sample).blocks]
        code = None if block is None else seen.blocks[block].code
        return codes.index(code) if code in codes else None


combine_rewards = CombinedReward
