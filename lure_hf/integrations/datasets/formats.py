"""The forms in which `map` hands over rows, and the form that each needs back."""

import sys
from collections.abc import Mapping, Sequence
from traceback import walk_stack
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from lure_hf.inputs import arrow_cells, as_data, plain
from lure_hf.parsing.api_results import choices_in
from lure_hf.parsing.messages import is_message
from lure_hf.rows.results import NAME_LIST, with_columns

Columns = dict[str, list[Any]]


class Rows(Protocol):
    """A row or a batch."""

    names: tuple[str, ...]

    def read(self, wanted: Sequence[str]) -> Columns:
        """These columns as lists, even for one row. The first is the response."""

    def annotated(self, added: Columns, schema: pa.Schema) -> Any:
        """What to return to the caller."""


def rows_of(data: Any) -> Rows:
    if isinstance(data, Mapping):
        return _LazyRows(data) if hasattr(data, "keys_to_format") else _DictRows(data)
    if isinstance(data, pa.Table):
        return _TableRows(data)
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return _FrameRows(data)
    raise TypeError(
        f"The annotator takes a row or a batch (a dict, a pandas DataFrame or an Arrow table), not "
        f"{type(data).__name__}. Call dataset.map(annotate), without input_columns."
    )


class _TableRows:
    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.names = tuple(table.column_names)

    def read(self, wanted: Sequence[str]) -> Columns:
        return {name: arrow_cells(self.table[name]) for name in wanted}

    def annotated(self, added: Columns, schema: pa.Schema) -> pa.Table:
        return with_columns(self.table, added, schema)


class _FrameRows:
    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.names = tuple(frame.columns)

    def read(self, wanted: Sequence[str]) -> Columns:
        return {name: self.frame[name].tolist() for name in wanted}

    def annotated(self, added: Columns, schema: pa.Schema) -> Any:
        arrays = {}
        for field in schema:
            values = added[field.name]
            if field.type != NAME_LIST:
                arrays[field.name] = np.array(values, field.type.to_pandas_dtype())
            else:  # Arrow could not tell the type of a column of plain empty lists.
                cells = values if any(values) else map(_typed_names, values)
                arrays[field.name] = np.fromiter(cells, object, len(values))
        return self.frame.assign(**arrays)


class _LazyRows:
    """The `LazyRow` or `LazyBatch` of a Dataset that has no format."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.names = tuple(data)
        self.is_batch = type(data).__name__ == "LazyBatch"

    def read(self, wanted: Sequence[str]) -> Columns:
        # A column read with [] counts as changed, and datasets would encode it all over again.
        unread = self.data.keys_to_format
        cells = {x: self.data.format(x) if x in unread else self.data[x] for x in wanted}
        return _as_columns(cells, self.is_batch)

    def annotated(self, added: Columns, schema: pa.Schema) -> Any:
        table = self.data.pa_table
        replaced = added.keys() & self.names
        if any(table.field(name).type != schema.field(name).type for name in replaced):
            # datasets casts plain values to the type of the column that they replace: 1.75 to True.
            return with_columns(table, added, schema)
        return _for_datasets(added, self.is_batch)


class _DictRows:
    """From a stream, the numpy or torch format, or a plain call. It gets only the new columns.

    `map` would store any input column that it got back. That would undo `remove_columns`, and keep
    the rounding to float32 that its numpy format applies.
    """

    def __init__(self, data: Mapping[str, Any]) -> None:
        if "ray.data" in sys.modules and _is_called_by_ray_data():
            raise TypeError(
                "Ray Data would keep only the new columns of a dict, and lose your own. Call "
                'map_batches(annotate, batch_format="pyarrow").'
            )
        self.data = data
        self.names = tuple(data)
        self.is_batch = False

    def read(self, wanted: Sequence[str]) -> Columns:
        cells = {name: plain(self.data[name]) for name in wanted}
        self.is_batch = self._holds_batch(wanted[0], cells[wanted[0]])
        return _as_columns(cells, self.is_batch)

    def annotated(self, added: Columns, schema: pa.Schema) -> dict[str, Any]:
        self._refuse_lossy_overwrite(schema)
        return _for_datasets(added, self.is_batch, as_arrays=_stream_is_inferring_types())

    def _holds_batch(self, name: str, responses: object) -> bool:
        """Tells a batch, which is a list of texts or chats, from one chat, a list of messages."""
        if not isinstance(responses, list | tuple) or not responses:
            return False
        if name != "message" and all(map(_is_part_of_chat, responses)):
            return False
        return all(hasattr(x, "__len__") and not isinstance(x, str) for x in self.data.values())

    def _refuse_lossy_overwrite(self, schema: pa.Schema) -> None:
        for field in schema:
            if field.name not in self.data or field.type != pa.float64():
                continue
            dtype = np.asarray(self.data[field.name]).dtype
            if dtype.kind in "biu":
                raise ValueError(
                    f"The column {field.name!r} already holds {dtype}, and datasets would cast the "
                    "new scores to that. Remove it first, or give create_annotator another prefix."
                )


def _is_part_of_chat(item: object) -> bool:
    fields = as_data(item)
    return isinstance(fields, Mapping) and (is_message(fields) or choices_in(fields) is None)


class _EmptyNames(list[str]):
    """An empty list that datasets stores as a list of strings, not of nulls.

    An empty numpy array would be stored so too, but an IterableDataset would hand it to the user.
    """

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        return _typed_names(self)


def _typed_names(names: list[str]) -> Any:
    return np.array(list(names), dtype=str)


def _is_called_by_ray_data() -> bool:
    """Whether Ray Data was given the annotator itself, and not a function that calls it."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe()))
    return str(next(x for x in modules if not x.startswith("lure_hf."))).startswith("ray.data")


def _stream_is_inferring_types() -> bool:
    """A stream takes its types from a trial run on its first rows, and only the stack shows that.

    Their lists are often all empty, and the stream would then refuse the first list with a name.
    """
    return any(
        frame.f_code.co_name == "_resolve_features" for frame, _ in walk_stack(sys._getframe())
    )


def _for_datasets(added: Columns, is_batch: bool, as_arrays: bool = False) -> dict[str, Any]:
    empty = _typed_names if as_arrays else _EmptyNames
    if not is_batch:
        return {name: empty(cell) if cell == [] else cell for name, (cell,) in added.items()}
    return {
        name: [names or empty(names) for names in cells] if isinstance(cells[0], list) else cells
        for name, cells in added.items()
    }


def _as_columns(cells: dict[str, Any], is_batch: bool) -> Columns:
    return cells if is_batch else {name: [cell] for name, cell in cells.items()}
