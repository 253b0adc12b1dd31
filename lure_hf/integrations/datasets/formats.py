"""The forms in which `map` hands over rows, and the form that each needs back."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lure_hf.inputs import arrow_cells, as_data, plain
from lure_hf.parsing.api_results import choices_in
from lure_hf.parsing.messages import is_message
from lure_hf.rows.results import NAME_LIST

Columns = dict[str, list[Any]]


def column_names(data: Any) -> tuple[str, ...]:
    if isinstance(data, pa.Table):
        return tuple(data.column_names)
    if isinstance(data, Mapping) or hasattr(data, "iloc"):
        return tuple(data)
    raise TypeError(
        f"The annotator takes a row or a batch (a dict, a pandas DataFrame or an Arrow table), not "
        f"{type(data).__name__}. Call dataset.map(annotate), without input_columns."
    )


def read_columns(data: Any, wanted: Sequence[str]) -> tuple[Columns, bool]:
    """These columns as lists, and whether the data is a batch. The first holds the response."""
    if isinstance(data, pa.Table):
        return {name: arrow_cells(data[name]) for name in wanted}, True
    if hasattr(data, "keys_to_format"):  # The LazyRow or LazyBatch of a Dataset with no format.
        # A column read with [] counts as changed, and datasets would encode it all over again.
        cells = {x: data.format(x) if x in data.keys_to_format else data[x] for x in wanted}
        is_batch = type(data).__name__ == "LazyBatch"
    else:
        cells = {name: plain(data[name]) for name in wanted}
        is_batch = not isinstance(data, Mapping) or _is_batch(data, wanted[0], cells[wanted[0]])
    return (cells if is_batch else {name: [cell] for name, cell in cells.items()}), is_batch


def with_results(data: Any, added: Columns, schema: pa.Schema, is_batch: bool) -> Any:
    """A copy of a table with the new columns, or for a dict the new columns alone.

    `map` would store any input column that it got back in a dict. That would undo `remove_columns`,
    and keep the rounding to float32 that its numpy format applies.
    """
    if isinstance(data, pa.Table):
        return _table_with(data, added, schema)
    if not isinstance(data, Mapping):
        return data.assign(**{x.name: _pandas_column(added[x.name], x.type) for x in schema})
    # datasets casts plain values to the type of the column that they replace: 1.75 to True.
    replaced = [schema.field(name) for name in data if name in added]
    table = getattr(data, "pa_table", None)
    if table is not None and any(table.field(x.name).type != x.type for x in replaced):
        return _table_with(table, added, schema)
    for name in (field.name for field in replaced if field.type == pa.float64()):
        if (dtype := np.asarray(data[name]).dtype).kind in "biu":
            raise ValueError(
                f"The column {name!r} already holds {dtype}, and datasets would cast the "
                "new scores to that. Remove it first, or give create_annotator another prefix."
            )
    ray_tasks = sys.modules.get("ray.data._internal.execution.interfaces.task_context")
    if table is None and ray_tasks and ray_tasks.TaskContext.get_current():
        raise TypeError(
            "Ray Data would keep only the new columns of a dict, and lose your own. Call "
            'map_batches(annotate, batch_format="pyarrow").'
        )
    if not is_batch:
        return {name: _EmptyNames() if cell == [] else cell for name, (cell,) in added.items()}
    return {
        name: [names or _EmptyNames() for names in cells] if isinstance(cells[0], list) else cells
        for name, cells in added.items()
    }


def _is_batch(data: Mapping[str, Any], name: str, responses: object) -> bool:
    """Tells a batch, which is a list of texts or chats, from one chat, a list of messages."""
    if not isinstance(responses, list | tuple) or not responses:
        return False
    if name != "message" and all(map(_is_part_of_chat, responses)):
        return False
    return all(hasattr(x, "__len__") and not isinstance(x, str) for x in data.values())


def _is_part_of_chat(item: object) -> bool:
    fields = as_data(item)
    return isinstance(fields, Mapping) and (is_message(fields) or choices_in(fields) is None)


def _table_with(table: pa.Table, columns: Columns, schema: pa.Schema) -> pa.Table:
    """The table with the columns added, less any old ones of those names.

    Its metadata is dropped, as it describes the old columns and datasets would trust it.
    """
    kept = table.drop_columns([name for name in table.column_names if name in columns])
    added = pa.table(columns, schema)
    return pa.table([*kept.columns, *added.columns], schema=pa.schema([*kept.schema, *schema]))


def _pandas_column(values: list[Any], kind: pa.DataType) -> Any:
    if kind != NAME_LIST:
        return np.array(values, kind.to_pandas_dtype())
    # Arrow could not tell the type of a column of plain empty lists.
    return np.fromiter(values if any(values) else map(_typed_names, values), object, len(values))


class _EmptyNames(list[str]):
    """An empty list that datasets stores as a list of strings, not of nulls.

    An empty numpy array would be stored so too, but an IterableDataset would hand it to the user.
    """

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        return _typed_names(self)


def _typed_names(names: list[str]) -> Any:
    return np.array(list(names), dtype=str)
