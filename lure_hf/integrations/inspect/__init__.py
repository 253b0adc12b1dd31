"""Any reward as an Inspect scorer, and the reuse tasks as `inspect eval lure_hf/reuse`."""

from lure_hf.integrations.inspect.scorer import reward_scorer
from lure_hf.integrations.inspect.task import reuse

__all__ = ["reuse", "reward_scorer"]
