"""Writes rows with the columns that `annotate` adds."""

import csv
import gzip
import io
import json
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from lure_hf.evaluation.destinations import replacing
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rows.results import output_columns, output_schema
from lure_hf.tables import Batch
from lure_hf.tables.csv_rows import escape_formula
from lure_hf.tables.sources import format_suffix


class AnnotatedRows:
    """Keeps the rows in a temporary file, because the header depends on every row's columns."""

    def __init__(self, reward: Reward, spool: IO[bytes]) -> None:
        self._reward, self._spool, self._results = reward, spool, output_schema(reward)
        self._own_names: dict[str, None] = {}

    def add(self, batch: Batch, measurements: list[Measurement]) -> None:
        results = output_columns(self._reward, measurements)
        self._own_names |= dict.fromkeys(name for name in batch.columns if name not in results)
        pickle.dump(Batch(batch.columns | results, batch.places), self._spool)

    def write(self, path: Path) -> None:
        suffix, is_gzipped = format_suffix(path), path.suffix.lower() == ".gz"
        with replacing(path) as plain, gzip.open(plain, "wb", 6) if is_gzipped else plain as file:
            if suffix == ".parquet":
                self._write_parquet(file)
            else:
                self._write_text(file, suffix)

    def _batches(self) -> Iterator[Batch]:
        """The batches that were added, each with every column."""
        end, names = self._spool.seek(0, io.SEEK_END), [*self._own_names, *self._results.names]
        self._spool.seek(0)
        while self._spool.tell() < end:
            batch = pickle.load(self._spool)
            yield Batch({x: batch.columns.get(x, [None] * len(batch)) for x in names}, batch.places)

    def _write_text(self, file: Any, suffix: str) -> None:
        rows = (row for batch in self._batches() for row in batch.rows())
        separator = {".csv": ",", ".tsv": "\t"}.get(suffix)
        # Excel needs the byte-order mark. In JSON, an escaped lone surrogate reads back as itself.
        encoding = "utf-8-sig" if separator else "utf-8"
        with io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="") as text:
            if separator:
                # A spreadsheet that splits on another separator must not find a formula in a cell.
                writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
                writer.writerow(map(_csv_cell, [*self._own_names, *self._results.names]))
                writer.writerows(map(_csv_cell, row.values()) for row in rows)
            elif suffix == ".json":
                text.writelines(f"{',' if n else '['}\n{_json(row)}" for n, row in enumerate(rows))
                text.write("\n]\n")
            else:
                text.writelines(f"{_json(row)}\n" for row in rows)

    def _write_parquet(self, file: Any) -> None:
        kinds = dict.fromkeys(self._own_names, pa.null())
        for batch in self._batches():
            kinds = {name: _widened(kind, batch, name) for name, kind in kinds.items()}
        schema = pa.schema([*kinds.items(), *self._results])
        with ParquetWriter(file, schema) as writer:
            for batch in self._batches():
                writer.write_table(pa.table([_array(batch, x) for x in schema], schema=schema))


def _widened(kind: pa.DataType, batch: Batch, name: str) -> pa.DataType:
    """A type that holds both `kind` and this column, which is JSON text if no other does."""
    try:
        own = getattr(batch.columns[name], "type", None) or pa.array(batch.column(name)).type
        schemas = [pa.schema([("", each)]) for each in (kind, own)]
        wide = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.json_()
    # Parquet cannot hold an empty object, and Arrow cannot build a value with JSON inside it.
    is_mixed = kind not in (own, pa.null()) and own != pa.null() and "arrow.json" in str(wide)
    return pa.json_() if is_mixed or "struct<>" in str(wide) else wide


def _array(batch: Batch, field: pa.Field) -> Any:
    if getattr(batch.columns[field.name], "type", None) == field.type:
        return batch.columns[field.name]
    cells = batch.column(field.name)
    if all(cell is None for cell in cells):
        return pa.nulls(len(cells), field.type)
    if field.type == pa.json_():
        cells = [None if cell is None else json.dumps(cell, default=str) for cell in cells]
    return pa.array(cells, field.type)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _csv_cell(value: object) -> object:
    if isinstance(value, int | float | None):
        return value
    return escape_formula(_json(value) if isinstance(value, list | tuple | dict) else str(value))
