"""Writes rows with the columns that `annotate` adds."""

import csv
import gzip
import io
import json
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TextIO, cast

import pyarrow as pa

from lure_hf.evaluation.destinations import replacing
from lure_hf.rewards.base import Measurement, Reward
from lure_hf.rows.results import output_columns, output_schema
from lure_hf.tables.arrow_rows import ArrowBatch
from lure_hf.tables.batch import Batch
from lure_hf.tables.csv_rows import escape_formula
from lure_hf.tables.sources import SUFFIXES, format_suffix

Columns = dict[str, list[Any]]
_ARROW_ERRORS = (pa.ArrowException, OverflowError, UnicodeError)


@contextmanager
def annotated_file(
    path: Path, reward: Reward
) -> Iterator[Callable[[Batch, list[Measurement]], None]]:
    """A function that takes each scored batch. The file is written when the block ends."""
    suffix = format_suffix(path)
    if suffix not in SUFFIXES:
        raise ValueError(
            f"--out {path} names no format. End it in one of {', '.join(SUFFIXES)}, "
            "with or without .gz."
        )
    with TemporaryFile(dir=path.parent) as spool:
        rows = _AnnotatedRows(reward, spool)
        yield rows.add
        with replacing(path) as file:
            is_gzipped = path.suffix.lower() == ".gz"
            with gzip.GzipFile("", "wb", 6, file) if is_gzipped else file as target:
                rows.write(cast(IO[bytes], target), suffix)


class _AnnotatedRows:
    """Keeps the rows in a temporary file, because the header depends on every row's columns."""

    def __init__(self, reward: Reward, spool: IO[bytes]) -> None:
        self._reward, self._spool = reward, spool
        self._results = output_schema(reward)
        self._own_names: dict[str, None] = {}
        self._count = 0

    def add(self, batch: Batch, measurements: list[Measurement]) -> None:
        results = output_columns(self._reward, measurements)
        self._own_names |= dict.fromkeys(name for name in batch.names if name not in results)
        pickle.dump((batch, results), self._spool)
        self._count += 1

    def _batches(self) -> Iterator[tuple[Batch, Columns]]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self._count))

    def _rows(self) -> Iterator[dict[str, Any]]:
        for batch, results in self._batches():
            columns = {name: _cells(batch, name) for name in self._own_names} | results
            for row in zip(*columns.values(), strict=True):
                yield dict(zip(columns, row, strict=True))

    def write(self, file: IO[bytes], suffix: str) -> None:
        if suffix == ".parquet":
            self._write_parquet(file)
            return
        # Excel needs the byte-order mark. In JSON, an escaped lone surrogate reads back as itself.
        encoding = "utf-8-sig" if suffix in (".csv", ".tsv") else "utf-8"
        text = io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="")
        if suffix in (".csv", ".tsv"):
            self._write_csv(text, "," if suffix == ".csv" else "\t")
        elif suffix == ".json":
            text.writelines(f"{',' if n else '['}\n{_json(x)}" for n, x in enumerate(self._rows()))
            text.write("\n]\n")
        else:
            text.writelines(f"{_json(row)}\n" for row in self._rows())
        text.detach()

    def _write_csv(self, text: TextIO, separator: str) -> None:
        # A spreadsheet that splits on another separator must not find a formula inside a cell.
        writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(escape_formula, [*self._own_names, *self._results.names]))
        for row in self._rows():
            writer.writerow(
                x if isinstance(x, int | float | None) else escape_formula(_text(x))
                for x in row.values()
            )

    def _write_parquet(self, file: IO[bytes]) -> None:
        from pyarrow.parquet import ParquetWriter

        kinds: dict[str, list[pa.DataType | None]] = {name: [] for name in self._own_names}
        for batch, _ in self._batches():
            for name in kinds.keys() & batch.names:
                kinds[name].append(_arrow_type(batch, name))
        common = {name: _common_type(found) for name, found in kinds.items()}
        schema = pa.schema(
            [*((x, kind or pa.json_()) for x, kind in common.items()), *self._results]
        )
        with ParquetWriter(file, schema) as writer:
            for batch, results in self._batches():
                own = {name: _array(batch, name, kind) for name, kind in common.items()}
                writer.write_table(pa.table(own | results, schema=schema))


def _cells(batch: Batch, name: str) -> list[Any]:
    return batch.column(name) if name in batch.names else [None] * len(batch)


def _arrow_type(batch: Batch, name: str) -> pa.DataType | None:
    """The column's Arrow type, or None where it has to be stored as JSON text."""
    if isinstance(batch, ArrowBatch):
        return batch.table[name].type
    try:
        kind = pa.array(batch.column(name)).type
    except _ARROW_ERRORS:
        return None
    return None if "struct<>" in str(kind) else kind  # Parquet cannot hold an empty object.


def _common_type(kinds: list[pa.DataType | None]) -> pa.DataType | None:
    if any(kind is None for kind in kinds):
        return None
    if len(distinct := set(kinds)) > 1 and any("arrow.json" in str(kind) for kind in distinct):
        return None
    try:
        schemas = [pa.schema([("", kind)]) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except _ARROW_ERRORS:
        return None


def _array(batch: Batch, name: str, kind: pa.DataType | None) -> Any:
    if isinstance(batch, ArrowBatch) and name in batch.names and batch.table[name].type == kind:
        return batch.table[name]
    cells = _cells(batch, name)
    if kind is None or "arrow.json" in str(kind):
        texts = [None if cell is None else json.dumps(cell, default=str) for cell in cells]
        return pa.array(texts, kind or pa.json_())
    return pa.array(cells, kind)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _text(value: object) -> str:
    return _json(value) if isinstance(value, list | tuple | dict) else str(value)
