"""One TRL reward function for each component, for runs that weight with `reward_weights`."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

from lure_hf.errors import unknown_name
from lure_hf.integrations.trl.adapter import TrlReward, create_trl_reward
from lure_hf.rewards.base import Measurement, Reward

_BATCHES_IN_FLIGHT = 16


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
    for name in names:
        if name not in weights:
            raise ValueError(unknown_name("component", name, weights))
    if not names or len(set(names)) < len(names):
        raise ValueError(f"components must name one or more components, each once, not {names}.")
    shared = _SharedBatches(adapter, tuple(names))
    return [TrlComponent(shared, name) for name in names]


class TrlComponent:
    """One component as a reward function.

    Attributes:
        weight: Its weight in the reward, for building `reward_weights`.
    """

    def __init__(self, shared: "_SharedBatches", component: str) -> None:
        self.__name__ = f"{shared.adapter.__name__}_{component}"
        self.adapter = shared.adapter
        self.component = component
        self.weight = shared.adapter.reward.weights[component]
        self._shared = shared

    def __call__(
        self,
        prompts: Any = None,
        completions: Any = None,
        completion_ids: Any = None,
        **passed: Any,
    ) -> list[float]:
        measured = self._shared.take(self.component, (prompts, completions, completion_ids), passed)
        return [float(measurement.values[self.component]) for measurement in measured]

    def __repr__(self) -> str:
        return f"TrlComponent({self.__name__!r})"


@dataclass(eq=False)
class _Pending:
    arguments: list[Any]  # Kept alive, because batches are matched by these objects' ids.
    measurements: list[Measurement]
    waiting: set[str]


class _SharedBatches:
    """Keeps a batch's measurements until each component has taken them, once."""

    def __init__(self, adapter: TrlReward, components: tuple[str, ...]) -> None:
        self.adapter = adapter
        self._components = components
        self._pending: deque[_Pending] = deque(maxlen=_BATCHES_IN_FLIGHT)
        self._lock = Lock()

    def take(
        self, component: str, lists: tuple[Any, Any, Any], passed: Mapping[str, Any]
    ) -> list[Measurement]:
        arguments = [*lists, *passed, *passed.values()]
        with self._lock:
            batch = next((held for held in self._pending if _same(held.arguments, arguments)), None)
            if batch is not None and component not in batch.waiting:
                # A second call with the same lists, whose items may have changed since.
                self._pending.remove(batch)
                batch = None
            if batch is None:
                measurements = self.adapter.measure(*lists, passed).measurements
                batch = _Pending(arguments, measurements, set(self._components))
                self._pending.append(batch)
            batch.waiting.remove(component)
            if not batch.waiting:
                self._pending.remove(batch)
        return batch.measurements

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.adapter, self._components)


def _same(first: list[Any], second: list[Any]) -> bool:
    return list(map(id, first)) == list(map(id, second))
