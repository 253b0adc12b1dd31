"""Turns a table's columns into samples, in one way for every interface."""

from lure_hf.rows.columns import ColumnPath, find_column, find_path
from lure_hf.rows.reader import (
    RESPONSE_COLUMNS,
    STOP_COLUMNS,
    MissingColumnError,
    RowReader,
    build_samples,
    checked_renames,
    field_columns,
    response_cells,
)
from lure_hf.rows.several import samples_in

__all__ = [
    "RESPONSE_COLUMNS",
    "STOP_COLUMNS",
    "ColumnPath",
    "MissingColumnError",
    "RowReader",
    "build_samples",
    "checked_renames",
    "field_columns",
    "find_column",
    "find_path",
    "response_cells",
    "samples_in",
]
