"""Works out what the user's paths are, and reads them as one table."""

import gzip
import io
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, BinaryIO, cast

from lure_hf.rows import RESPONSE_COLUMNS, STOP_COLUMNS
from lure_hf.tables.api_output import as_response_rows
from lure_hf.tables.batch import Batch, batched
from lure_hf.tables.csv_rows import csv_records
from lure_hf.tables.json_rows import json_records
from lure_hf.tables.packed_json import unpacked
from lure_hf.tables.sample_rows import one_row_per_sample

STANDARD_INPUT = "-"
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_PACKAGE = Path(__file__).parents[1]
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zX": "compressed with xz",
    b"BZh9": "compressed with bzip2",
    b"\xff\xff\xff\xff": "an Arrow file (for a saved dataset, name its folder)",
}

_ReadPart = Callable[[], Iterator[tuple[Batch, float]]]


@dataclass(frozen=True)
class ReadOptions:
    response_names: Sequence[str] = RESPONSE_COLUMNS
    encoding: str = "utf-8-sig"
    split: str | None = None
    subset: str | None = None
    stop_names: Sequence[str] = STOP_COLUMNS


class Table:
    """One or more files or datasets, which can be read any number of times.

    Attributes:
        inputs: The files and folders that it reads.
        failed_requests: The places, in the latest reading, of batch requests that got no answer.
    """

    def __init__(self, paths: Sequence[str], options: ReadOptions, open_files: ExitStack) -> None:
        names = list(map(shown_name, paths))
        self.name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
        self.inputs: list[Path] = []
        self.failed_requests: list[str] = []
        self._options, self._open_files = options, open_files
        self._parts = [part for path in paths for part in self._parts_of(path)]

    def batches(self) -> Iterator[tuple[Batch, float]]:
        """Each batch, with the share of the table that has been read."""
        for done, part in enumerate(self._parts):
            for batch, share in part():
                yield batch, (done + share) / len(self._parts)

    def first_columns(self) -> list[str]:
        """Empty for a broken table, whose fault is reported when its rows are read."""
        with suppress(ValueError):
            return next((batch.names for batch, _ in self.batches()), [])
        return []

    def sample_batches(self) -> Iterator[tuple[Batch, float]]:
        """`batches` with a row for each sample, and none for a request that failed."""
        self.failed_requests.clear()
        names, rows = (self._options.response_names, self._options.stop_names), 0
        for batch, share in self.batches():
            if len(samples := one_row_per_sample(batch, *names, rows, self.failed_requests)):
                yield samples, share
            rows += len(batch)

    def _parts_of(self, given: str) -> list[_ReadPart]:
        path = Path(given).expanduser()
        if given == STANDARD_INPUT:
            with suppress(OSError):  # If it is redirected from a file, no output may replace that.
                self.inputs.append(Path(f"/dev/fd/{sys.stdin.fileno()}").resolve(strict=True))
            return [partial(self._read, self._copy(sys.stdin.buffer), shown_name(given))]
        if not path.exists():
            if not _could_be_on_hub(given):
                raise FileNotFoundError(f"There is no file or folder {given}.")
            return [self._dataset(given)]
        if path.is_file():
            self.inputs.append(path)
            return [partial(self._open, path, shown_name(given))]
        if not path.is_dir():  # A pipe, such as <(head run.jsonl).
            with path.open("rb") as pipe:
                return [partial(self._read, self._copy(pipe), given)]
        if (path / "state.json").is_file() or (path / "dataset_dict.json").is_file():
            self.inputs.append(path)
            return [self._dataset(path)]
        return [part for file in _trl_tables(path) for part in self._parts_of(str(file))]

    def _dataset(self, place: Path | str) -> _ReadPart:
        from lure_hf.tables.arrow_rows import dataset_batches, load_split

        dataset = load_split(place, self._options.subset, self._options.split)
        return partial(dataset_batches, dataset, place)

    def _copy(self, stream: IO[bytes]) -> BinaryIO:
        """A copy that can seek: Parquet is read from its end, and a report reads a table twice."""
        copy = self._open_files.enter_context(TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        return copy

    def _open(self, path: Path, source: str) -> Iterator[tuple[Batch, float]]:
        with path.open("rb") as file:
            yield from self._read(file, source)

    def _read(self, file: BinaryIO, source: str) -> Iterator[tuple[Batch, float]]:
        size = file.seek(0, io.SEEK_END)
        try:
            is_gzipped = _start_of(file).startswith(b"\x1f\x8b")
            data = cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb")) if is_gzipped else file
            magic = _start_of(data)
            if magic in _OTHER_FORMATS:
                raise ValueError(
                    f"{source} is {_OTHER_FORMATS[magic]}. Give JSONL, JSON, CSV, TSV or Parquet, "
                    "as it is or gzipped."
                )
            if magic == b"PAR1":
                from lure_hf.tables.arrow_rows import parquet_batches

                yield from parquet_batches(self._copy(data) if is_gzipped else data, source)
            else:
                yield from ((x, file.tell() / size) for x in self._text_batches(data, source))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{source} is a damaged or incomplete gzip file: {error}.") from None

    def _text_batches(self, data: BinaryIO, source: str) -> Iterator[Batch]:
        text = io.TextIOWrapper(data, self._options.encoding, newline="")
        try:
            suffix = format_suffix(source)
            if suffix not in SUFFIXES[:-1]:
                suffix = ".json" if text.read(1024).lstrip()[:1] in ("{", "[") else ".csv"
                text.seek(0)
            if suffix in (".csv", ".tsv"):
                records = csv_records(text, source, self._options.response_names)
            else:
                objects = json_records(text, source)
                if suffix == ".json":
                    objects = unpacked(objects, self._options.response_names)
                records = as_response_rows(objects, self._options.response_names)
            yield from batched(records, source)
        except UnicodeError:
            raise undecodable(source, self._options.encoding) from None
        finally:
            if not data.closed:
                text.detach()  # Or else it would close a file that is to be read again.


@contextmanager
def open_table(paths: Sequence[str], options: ReadOptions) -> Iterator[Table]:
    with ExitStack() as open_files:
        yield Table(paths, options, open_files)


def shown_name(path: str) -> str:
    if Path(path).is_relative_to(_PACKAGE):  # Where the package is installed is of no interest.
        return "/".join(Path(path).parts[-2:])
    return "standard input" if path == STANDARD_INPUT else path


def format_suffix(path: str | Path) -> str:
    """`.csv` for both run.CSV and run.csv.gz."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


def undecodable(source: str, encoding: str) -> ValueError:
    return ValueError(
        f"{source} is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, or name "
        "its encoding, such as --encoding cp1252 or --encoding utf-16."
    )


def _start_of(file: BinaryIO) -> bytes:
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    return start


def _could_be_on_hub(name: str) -> bool:
    """A mistyped path should be reported as one, and not sent to a server."""
    is_file_name = format_suffix(name) in (*SUFFIXES, ".txt", ".md", ".py")
    return bool(_HUB_NAME.fullmatch(name)) and not is_file_name and not Path(name).parent.exists()


def _trl_tables(folder: Path) -> list[Path]:
    """The tables that `log_completions=True` saves, in order of step."""
    for place in folder, folder / "completions":
        if tables := list(place.glob("completions_*.parquet")):
            return sorted(tables, key=lambda table: (len(table.name), table.name))
    raise ValueError(
        f"The folder {folder} is neither a saved dataset nor TRL's output with completions tables. "
        f"Name the files to read, such as {folder / '*.jsonl'}."
    )
