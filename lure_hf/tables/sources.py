"""Works out what the user's paths are, and reads them as one table."""

import gzip
import io
import os
import re
import shutil
import sys
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, TextIO

from lure_hf.tables.api_output import as_response_row
from lure_hf.tables.arrow_rows import dataset_batches, load_split, parquet_batches
from lure_hf.tables.batch import MAX_ROW_CHARACTERS, Batch, ReadOptions, TextRow, batched, too_large
from lure_hf.tables.csv_rows import csv_records
from lure_hf.tables.json_rows import json_records, unpacked
from lure_hf.tables.sample_rows import one_row_per_sample

_STANDARD_INPUT = "-"
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")
_PACKAGE = Path(__file__).parents[1]
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# How these files start: zip (which .xlsx is), .xls, zstd, xz, bzip2 and Arrow.
_OTHER_FORMATS = (b"PK\x03", b"\xd0\xcf\x11", b"\x28\xb5\x2f", b"\xfd7z", b"BZh9", b"\xff" * 4)

Batches = Iterator[tuple[Batch, float]]


class Table:
    """One or more files or datasets, which can be read any number of times.

    Attributes:
        inputs: The files and folders that it reads.
        parts: The name of each part, with its path, the descriptor of its copy, or its `Dataset`.
        failed_requests: The places, in the latest reading, of batch requests that got no answer.
    """

    def __init__(self, paths: Sequence[str], options: ReadOptions) -> None:
        names = list(map(_shown_name, paths))
        self.name = names[0] if len(names) == 1 else f"{names[0]} and {len(names) - 1} more"
        self.inputs: list[Path] = []
        self.failed_requests: list[str] = []
        self._options = options
        self.parts = [part for path in paths for part in self._parts_of(path)]

    def batches(self) -> Batches:
        """Each batch, with the share of the table that has been read."""
        for done, (source, place) in enumerate(self.parts):
            read = self._read if isinstance(place, Path | int) else dataset_batches
            for batch, share in read(place, source):
                yield batch, (done + share) / len(self.parts)

    def sample_batches(self) -> Batches:
        """`batches` with a row for each sample, and none for a request that failed."""
        self.failed_requests, rows = [], 0
        for batch, share in self.batches():
            if samples := one_row_per_sample(batch, self._options, rows, self.failed_requests):
                yield samples, share
            rows += len(batch)

    @cached_property
    def first_batch(self) -> Batch:
        for batch, _ in self.sample_batches():
            return batch
        cause = ": every request failed" if self.failed_requests else ""
        raise ValueError(f"{self.name} has no rows{cause}.")

    def text(self) -> str | None:
        """All of it, if it is one file whose name does not say that it is a table."""
        (source, place), *others = self.parts
        is_table = format_suffix(source) in {*SUFFIXES} - {".json"}
        if others or is_table or not isinstance(place, Path | int):
            return None
        with self._opened(place, source) as file:
            if len(data := file.read(MAX_ROW_CHARACTERS + 1)) > MAX_ROW_CHARACTERS:
                raise too_large(source)
            return str(data, self._options.encoding)

    def _parts_of(self, given: str) -> list[tuple[str, Any]]:
        path, subset, split = Path(given).expanduser(), self._options.subset, self._options.split
        if given == _STANDARD_INPUT:
            with suppress(OSError):  # If it is redirected from a file, no output may replace that.
                self.inputs.append(Path(f"/dev/fd/{sys.stdin.fileno()}").resolve(strict=True))
            return [(_shown_name(given), self._copy(sys.stdin.buffer))]
        if not path.exists():
            if not _could_be_on_hub(given):
                raise FileNotFoundError(f"There is no file or folder {given}.")
            return [(given, load_split(given, subset, split))]
        is_saved = (path / "state.json").is_file() or (path / "dataset_dict.json").is_file()
        if is_saved or path.is_file():
            self.inputs.append(path)
            return [(_shown_name(given), load_split(path, subset, split) if is_saved else path)]
        if path.is_dir():
            return [part for file in _trl_tables(path) for part in self._parts_of(str(file))]
        with path.open("rb") as pipe:  # Such as <(head run.jsonl).
            return [(given, self._copy(pipe))]

    def _copy(self, stream: IO[bytes]) -> int:
        """The descriptor of a temporary copy, which can seek and can be read again."""
        copy = TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, copy.close)
        shutil.copyfileobj(stream, copy)
        copy.flush()
        return copy.fileno()

    @contextmanager
    def _opened(self, place: Path | int, source: str) -> Iterator[Any]:
        try:
            with open(place, "rb", closefd=isinstance(place, Path)) as file:
                file.seek(0)
                yield file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{source} is a broken or incomplete gzip file: {error}") from None
        except UnicodeError:
            raise ValueError(
                f"{source} is not {self._options.encoding.removesuffix('-sig').upper()} text. Save "
                "it as UTF-8, or name its encoding, such as --encoding cp1252 or --encoding utf-16."
            ) from None

    def _read(self, place: Path | int, source: str) -> Batches:
        with self._opened(place, source) as file:
            data: Any = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            if data.peek(4).startswith(_OTHER_FORMATS):
                raise ValueError(
                    f"{source} is a workbook, an archive or an Arrow file. Give JSONL, JSON, "
                    "CSV, TSV or Parquet, as it is or gzipped, or a saved dataset's folder."
                )
            if not data.peek(4).startswith(b"PAR1"):
                with io.TextIOWrapper(data, self._options.encoding, newline="") as text:
                    for batch in batched(self._records(text, source), source):
                        yield batch, file.tell() / os.fstat(file.fileno()).st_size
            elif data is file:
                yield from parquet_batches(file, source)
            else:  # Parquet is read from its end, which gzip cannot do.
                yield from self._read(self._copy(data), source)

    def _records(self, text: TextIO, source: str) -> Iterator[TextRow]:
        suffix, names = format_suffix(source), self._options.response_names
        if suffix not in SUFFIXES[:-1]:
            suffix = ".json" if text.read(1024).lstrip()[:1] in ("{", "[") else ".csv"
            text.seek(0)
        if suffix in (".csv", ".tsv"):
            return csv_records(text, source, names)
        records = json_records(text, source)
        if suffix == ".json":
            records = unpacked(records, names)
        return (TextRow(line, size, as_response_row(cells, names)) for line, size, cells in records)


def _shown_name(path: str) -> str:
    if Path(path).is_relative_to(_PACKAGE):  # Where the package is installed is of no interest.
        return "/".join(Path(path).parts[-2:])
    return "standard input" if path == _STANDARD_INPUT else path


def format_suffix(path: str | Path) -> str:
    """`.csv` for both run.CSV and run.csv.gz."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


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
