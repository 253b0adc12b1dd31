"""Any reward for verl, and the reuse tasks in its layout. Only `manager` imports verl."""

from lure_hf.integrations.verl.dataset import verl_tasks
from lure_hf.integrations.verl.function import compute_score

__all__ = ["compute_score", "verl_tasks"]
