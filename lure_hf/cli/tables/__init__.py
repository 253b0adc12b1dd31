"""Reads and writes tables of responses a batch at a time, whatever their format.

Text formats do not go through `datasets`, whose loaders guess types (the id 007 becomes 7, the
response "None" a null), fail on a key that first appears late, and cannot name a broken line.
"""

from lure_hf.cli.tables.batch import Batch
from lure_hf.cli.tables.sources import ReadOptions, Table, open_table
from lure_hf.cli.tables.writing import annotated_file, check_destinations, replacing

__all__ = [
    "Batch",
    "ReadOptions",
    "Table",
    "annotated_file",
    "check_destinations",
    "open_table",
    "replacing",
]
