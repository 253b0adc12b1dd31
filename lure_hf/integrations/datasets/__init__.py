"""Adds a reward's measurements to a dataset as columns."""

from lure_hf.integrations.datasets.annotator import annotate, create_annotator

__all__ = ["annotate", "create_annotator"]
