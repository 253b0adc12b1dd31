"""What every reward is: named components, their weights, and a way to measure one sample."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.inputs import check_type, checked_switch, is_blank, plain
from lure_hf.libraries import index_version
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.messages import Response
from lure_hf.parsing.reasoning import DEFAULT_REASONING_TAGS, ReasoningTags, tag_pairs
from lure_hf.rewards.batch import measure_each, thread_count
from lure_hf.rewards.explanation import ComponentExplanation, Evidence, Explanation
from lure_hf.rewards.fields import RowField
from lure_hf.rewards.summaries import Summaries
from lure_hf.sample import Sample
from lure_hf.version import __version__


@dataclass(slots=True)
class Measurement:
    """What a reward found in one sample. Plain data, so it is cheap to keep or send.

    Attributes:
        values: A bool or a number from 0 to 1 for each of the reward's `weights`.
        names: Sorted names for each of the reward's `name_lists`.
        feedback: A sentence or two that may be shown to the model.
        flags: Facts about the row that summaries count. The reward's `summaries` words them.
        block: The position in `Answer.blocks` of the code that ran, for a reward that runs code.
        inapplicable: The components that do not apply to this row. Their values are False or 0,
            and summaries leave the row out of their rates.
    """

    values: dict[str, bool | float]
    names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    feedback: str = ""
    flags: tuple[str, ...] = ()
    block: int | None = None
    inapplicable: tuple[str, ...] = ()


class Reward(ABC):
    """The weighted sum of components measured on a response.

    A subclass passes its weights to `__init__`, sets the attributes below and writes `measure`.
    It then works in evaluate, `map`, TRL and the command line. Its state must pickle.

    Attributes:
        name: What logs call it.
        weights: Every component that is measured, in order. A weight of 0 makes a diagnostic.
        fields: The row fields that it reads.
        yes_or_no: The components whose values are bools. The others are floats.
        name_lists: The lists of names that each measurement carries beside its values.
        summaries: How summaries word its flags and lists, and which of its results are warnings.
        works_in_processes: Whether `measure` mostly waits for other processes. A batch is then
            measured on several threads, so `measure` must be safe to call from them.
    """

    name: str = "reward"
    fields: tuple[RowField, ...] = ()
    yes_or_no: tuple[str, ...] = ()
    name_lists: tuple[str, ...] = ()
    summaries: Summaries = Summaries()
    works_in_processes: bool = False

    def __init__(
        self,
        weights: Mapping[str, float],
        reasoning_tags: ReasoningTags = DEFAULT_REASONING_TAGS,
        require_reasoning: bool = False,
    ) -> None:
        self.weights = {name: checked_weight(name, weight) for name, weight in weights.items()}
        self.reasoning_tags = tag_pairs(reasoning_tags)
        self.require_reasoning = checked_switch("require_reasoning", require_reasoning)
        # datasets reuses a `map`'s results if its function's pickle has the same hash. Holding the
        # release here changes that hash on an upgrade, for any function that holds a reward.
        self._release = (__version__, index_version())

    @abstractmethod
    def measure(self, sample: Sample) -> Measurement:
        """Measure one sample. Bad model output measures low; it never raises."""

    def check_row(self, sample: Sample) -> None:  # noqa: B027 - Most rewards have nothing to add.
        """Raise, before any scoring, if fields that are each valid do not fit together."""

    def evidence(self, sample: Sample) -> Mapping[str, Sequence[Evidence]]:
        """The reasons behind each component, built only for `explain`."""
        return {}

    def setup_problems(self, samples: Sequence[Sample]) -> list[str]:
        """What in these rows' fields would spoil a training run. Their responses are empty."""
        return []

    def __call__(self, response: Response, stop_reason: str | None = None, **fields: Any) -> float:
        """The reward for a response, which is text or a list of chat messages."""
        return self.score(self.measure(self.sample(response, stop_reason, fields)))

    def components(
        self, response: Response, stop_reason: str | None = None, **fields: Any
    ) -> dict[str, bool | float]:
        """Each component's value, before weighting."""
        return self.measure(self.sample(response, stop_reason, fields)).values

    def explain(
        self, response: Response, stop_reason: str | None = None, **fields: Any
    ) -> Explanation:
        """Each component's value, weight and evidence."""
        return self.explain_sample(self.sample(response, stop_reason, fields))

    @property
    def max_reward(self) -> float:
        """The highest possible reward."""
        return float(sum(weight for weight in self.weights.values() if weight > 0))

    def score(self, measurement: Measurement) -> float:
        """The weighted sum of a measurement's values."""
        total, values = 0.0, measurement.values
        for name, weight in self.weights.items():
            if weight:
                total += weight * values[name]
        return total

    def read(self, sample: Sample) -> Answer:
        """The sample's answer and code under this reward's rules for reasoning."""
        return sample.answer(self.reasoning_tags, self.require_reasoning)

    def sample(
        self,
        response: Response,
        stop_reason: str | None = None,
        fields: Mapping[str, Any] | None = None,
        lead_in: str | None = None,
        every_turn: bool = False,
    ) -> Sample:
        """Check a row. The sample holds only the fields that were given, in their usual form."""
        given = fields or {}
        for name in given:
            known = [row_field.name for row_field in self.fields]
            if name not in known:
                raise TypeError(unknown_name("row field", name, ["stop_reason", *known]))
        cleaned = {}
        for row_field in self.fields:
            value = plain(given.get(row_field.name)) if given else None
            if value is not None and not (row_field.blank_is_missing and is_blank(value)):
                cleaned[row_field.name] = row_field.clean(value) if row_field.clean else value
            elif row_field.required:
                raise ValueError(f"The {self.name} reward needs a value for {row_field.name!r}.")
        sample = Sample(response, stop_reason, cleaned, lead_in, every_turn)
        self.check_row(sample)
        return sample

    def measure_batch(self, samples: Iterable[Sample]) -> list[Measurement]:
        """Measure each sample in this process, in order."""
        return measure_each(self.measure, samples, thread_count(self.works_in_processes))

    def explain_sample(self, sample: Sample) -> Explanation:
        """`explain`, for a sample that is already built."""
        measurement, evidence = self.measure(sample), self.evidence(sample)
        return Explanation(
            reward=self.score(measurement),
            max_reward=self.max_reward,
            components={
                name: ComponentExplanation(
                    measurement.values[name], weight, tuple(evidence.get(name, ()))
                )
                for name, weight in self.weights.items()
            },
            blocks=tuple(source.code for source in self.read(sample).blocks),
            feedback=measurement.feedback,
        )

    def __repr__(self) -> str:
        weighted = ", ".join(
            f"{name}={weight:g}" for name, weight in self.weights.items() if weight
        )
        return f"{type(self).__name__}({weighted})"


def applicable_means(reward: Reward, measurements: Sequence[Measurement]) -> dict[str, float]:
    """Each component's mean over the rows that it applies to, if there are any."""
    means = {}
    for name in reward.weights:
        if values := [row.values[name] for row in measurements if name not in row.inapplicable]:
            means[name] = math.fsum(values) / len(values)
    return means


def checked_weight(name: str, weight: object) -> float:
    if isinstance(weight, bool) or not isinstance(weight, Real):
        raise TypeError(f"The weight {name} must be a number, not {weight!r}.")
    if not math.isfinite(weight):
        raise ValueError(f"The weight {name} is {weight}. Give a finite number, or 0 for none.")
    return float(weight)


def checked_reward(reward: Reward) -> Reward:
    check_type("reward", reward, Reward, "a Reward, such as create_library_reward() returns")
    return reward
