"""Parquet files, saved datasets and datasets on the Hub."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from lure_hf.errors import unknown_name
from lure_hf.tables.batch import Batch

_ROWS = 1_000


def parquet_batches(file: IO[bytes], source: str) -> Iterator[tuple[Batch, float]]:
    """Each batch, with the share of the file that has been read."""
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        # Without a buffer size, a row group is read whole, and one group can be the whole file.
        parquet = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        parts = parquet.iter_batches(_ROWS, use_threads=False)
        yield from _numbered(parts, parquet.metadata.num_rows, source)
    except (ArrowException, OSError) as error:
        raise ValueError(f"{source} is a damaged or incomplete Parquet file: {error}") from None


def dataset_batches(dataset: Any, source: str) -> Iterator[tuple[Batch, float]]:
    return _numbered(dataset.with_format("arrow").iter(_ROWS), len(dataset), source)


def load_split(place: Path | str, subset: str | None, split: str | None) -> Any:
    """One split of the dataset that is saved in a folder, or that has this name on the Hub."""
    from datasets import load_dataset, load_from_disk

    if isinstance(place, Path):
        splits = load_from_disk(str(place))
    else:
        try:
            splits = load_dataset(place, subset, split=split)
        except Exception as error:  # The Hub's client and each format have their own errors.
            raise ValueError(
                f"There is no file or folder {place}, and it did not load as a Hub dataset: {error}"
            ) from None
    if not isinstance(splits, dict):
        return splits
    if split is None and len(splits) != 1:
        raise ValueError(f"{place} has the splits {', '.join(splits)}. Choose one with --split.")
    if split is not None and split not in splits:
        raise ValueError(unknown_name("split", split, splits))
    return splits[split or next(iter(splits))]


def _numbered(parts: Iterable[Any], total: int, source: str) -> Iterator[tuple[Batch, float]]:
    done = 0
    for part in filter(len, parts):
        places = [f"{source}, row {done + row + 1}" for row in range(len(part))]
        done += len(part)
        yield Batch({name: part[name] for name in part.schema.names}, places), done / total
