"""Parquet files, saved datasets and datasets on the Hub."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from lure_hf.errors import unknown_name
from lure_hf.inputs import arrow_cells
from lure_hf.tables.batch import MAX_ROW_CHARACTERS, Batch, too_large

_ROWS = 1_000


class ArrowBatch(Batch):
    def __init__(self, table: pa.Table, source: str, first_row: int) -> None:
        super().__init__(
            table.column_names, source, "row", range(first_row, first_row + len(table))
        )
        self.table = table

    def column(self, name: str) -> list[Any]:
        column = self.table[name]
        if column.nbytes > MAX_ROW_CHARACTERS:
            for row in range(len(column)):
                if column.slice(row, 1).nbytes > MAX_ROW_CHARACTERS:
                    raise too_large(self.place(row))
        return arrow_cells(column)


def parquet_batches(file: BinaryIO, source: str) -> Iterator[tuple[Batch, float]]:
    """Each batch, with the share of the file that has been read."""
    from pyarrow.parquet import ParquetFile

    try:
        # Without a buffer size, a row group is read whole, and one group can be the whole file.
        parquet = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        parts = parquet.iter_batches(_ROWS, use_threads=False)
        tables = (pa.Table.from_batches([part]) for part in parts)
        yield from _numbered(tables, parquet.metadata.num_rows, source)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{source} is a damaged or incomplete Parquet file: {error}") from None


def dataset_batches(dataset: Any, place: Path | str) -> Iterator[tuple[Batch, float]]:
    # Through datasets' memory map, each page that was read would count as this process's memory.
    is_saved = isinstance(place, Path) and dataset.cache_files
    tables = (
        _streamed(dataset.cache_files) if is_saved else dataset.with_format("arrow").iter(_ROWS)
    )
    return _numbered(tables, len(dataset), str(place))


def _streamed(shards: list[dict[str, str]]) -> Iterator[pa.Table]:
    for shard in shards:
        with pa.OSFile(shard["filename"]) as file:
            for part in pa.ipc.open_stream(file):
                for start in range(0, len(part), _ROWS):
                    yield pa.Table.from_batches([part.slice(start, _ROWS)])


def load_split(place: Path | str, subset: str | None, split: str | None) -> Any:
    """One split of the dataset that is saved in a folder, or that has this name on the Hub."""
    from datasets import load_dataset, load_from_disk

    if isinstance(place, Path):
        return _one_split(load_from_disk(str(place)), split, str(place))
    try:
        splits = load_dataset(place, subset, split=split)
    except Exception as error:  # The Hub's client and each format have error types of their own.
        raise ValueError(
            f"There is no file or folder {place}, and it did not load as a Hub dataset: {error}"
        ) from None
    return _one_split(splits, split, place)


def _one_split(splits: Any, split: str | None, source: str) -> Any:
    if not isinstance(splits, dict):
        return splits
    if split is None and len(splits) != 1:
        raise ValueError(f"{source} has the splits {', '.join(splits)}. Choose one with --split.")
    if split is not None and split not in splits:
        raise ValueError(unknown_name("split", split, splits))
    return splits[split or next(iter(splits))]


def _numbered(tables: Iterable[pa.Table], total: int, source: str) -> Iterator[tuple[Batch, float]]:
    done = 0
    for table in filter(len, tables):
        yield ArrowBatch(table, source, done + 1), (done + len(table)) / total
        done += len(table)
