"""Reads a table of responses or tasks a batch at a time, whatever their format.

Text formats do not go through `datasets`, whose loaders guess types (the id 007 becomes 7, the
response "None" a null), fail on a key that first appears late, and cannot name a broken line.
"""

from lure_hf.tables.batch import Batch, ReadOptions
from lure_hf.tables.sources import Table

__all__ = ["Batch", "ReadOptions", "Table"]
