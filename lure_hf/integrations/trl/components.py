"""One TRL reward function for each component, for runs that weight with `reward_weights`."""

from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any

from lure_hf.errors import check_known
from lure_hf.integrations.trl.adapter import TrlReward, create_trl_reward
from lure_hf.rewards.base import Measurement, Reward


def create_trl_components(
    reward: Reward | None = None, components: Sequence[str] | None = None, **options: Any
) -> list["TrlComponent"]:
    """A reward function for each component, which returns its value before weighting.

    Between them the functions measure and log each batch once.

    Args:
        reward: Any reward; the library reward with its defaults if left out.
        components: The components, in order; those that `reward` weights if left out.
        options: Those of `create_trl_reward`.
    """
    adapter = create_trl_reward(reward, **options)
    weights = adapter.reward.weights
    if components is None:
        components = [name for name, weight in weights.items() if weight]
    names = [components] if isinstance(components, str) else list(components)
    check_known("component", names, weights)
    if not names or len(set(names)) < len(names):
        raise ValueError(f"components must name one or more components, each once, not {names}.")
    shared = _LastBatch(adapter)
    return [TrlComponent(shared, name) for name in names]


class TrlComponent:
    """One component as a reward function.

    Attributes:
        weight: Its weight in the reward, for building `reward_weights`.
    """

    def __init__(self, shared: "_LastBatch", component: str) -> None:
        self._shared, self.adapter, self.component = shared, shared.adapter, component
        self.__name__ = f"{self.adapter.__name__}_{component}"
        self.weight = self.adapter.reward.weights[component]

    def __call__(self, *lists: Any, **passed: Any) -> list[float]:
        measurements = self._shared.take(self.component, lists, passed)
        return [float(measurement.values[self.component]) for measurement in measurements]


class _LastBatch:
    """Keeps the latest measurements, which each component may take once."""

    def __init__(self, adapter: TrlReward) -> None:
        self.adapter, self._lock = adapter, Lock()
        self._arguments: list[Any] = []  # Kept alive, because a batch is known by their ids.
        self._taken: set[str] = set()

    def take(self, component: str, lists: Any, passed: Mapping[str, Any]) -> list[Measurement]:
        arguments = [self, *lists, *passed, *passed.values()]
        with self._lock:
            is_same = list(map(id, arguments)) == list(map(id, self._arguments))
            # A component may come again with the same lists, whose items have changed since.
            if not is_same or component in self._taken:
                self._measurements = self.adapter.measure(*lists, **passed)
                self._arguments, self._taken = arguments, set()
            self._taken.add(component)
            return self._measurements

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.adapter,)
