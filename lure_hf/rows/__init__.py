"""Turns a table's columns into samples, in one way for every interface."""

from lure_hf.rows.columns import ColumnPath, find_column, find_path
from lure_hf.rows.fields import MissingColumnError, checked_renames, field_paths, misnamed_columns
from lure_hf.rows.reader import RESPONSE_COLUMNS, STOP_COLUMNS, RowReader, response_cells
from lure_hf.rows.samples import samples_in

__all__ = [
    "RESPONSE_COLUMNS",
    "STOP_COLUMNS",
    "ColumnPath",
    "MissingColumnError",
    "RowReader",
    "checked_renames",
    "field_paths",
    "find_column",
    "find_path",
    "misnamed_columns",
    "response_cells",
    "samples_in",
]
