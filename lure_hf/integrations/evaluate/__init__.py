"""The evaluate metric. Importing this package does not import evaluate, which takes seconds."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lure_hf.integrations.evaluate.metric import Lure


def load_metric(**options: Any) -> "Lure":
    """The metric that `evaluate.load("lure", **options)` gives."""
    from lure_hf.integrations.evaluate.metric import Lure

    return Lure(**options)
