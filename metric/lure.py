"""The module that evaluate loads by path or from the Hub. The metric itself is in lure-hf."""

from lure_hf.integrations.evaluate.metric import Lure

__all__ = ["Lure"]
