"""Adds a reward's measurements to a dataset as columns."""

from lure_hf.integrations.datasets.annotator import Annotator, annotate, create_annotator

__all__ = ["Annotator", "annotate", "create_annotator"]
