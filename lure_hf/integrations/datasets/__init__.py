"""Adds a reward's measurements to a dataset as columns."""

from lure_hf.integrations.datasets.annotator import Annotator, annotate, create_annotator
from lure_hf.integrations.datasets.columns import output_columns, output_schema, with_columns

__all__ = [
    "Annotator",
    "annotate",
    "create_annotator",
    "output_columns",
    "output_schema",
    "with_columns",
]
