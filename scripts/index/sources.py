"""Reads the published tables that the index is built from."""

import csv
import sqlite3
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

from lure_hf.libraries.tables import project_key

HERE = Path(__file__).parent
_PIGAR_TABLE = "pigar/.db.sqlite3"

# Download ranks. The better a project's rank, the commoner a name it may claim.
FAMOUS = 1500
WELL_KNOWN = 8000
UNRANKED = 10**9


@dataclass(slots=True)
class Release:
    """A PyPI project's latest release. `shipped` is its top-level names, junk and all.

    `age` counts the earlier tables that had the project, and `updates` those with another version
    than the next one's.
    """

    name: str
    version: str = ""
    rank: int = UNRANKED
    shipped: list[str] = field(default_factory=list)
    age: int = 0
    updates: int = 0

    @property
    def ranked(self) -> bool:
        return self.rank != UNRANKED


class Corrections(NamedTuple):
    """corrections.toml, which explains each field."""

    namespaces: list[str]
    bundled: list[str]
    notable: list[str]
    install: dict[str, str]
    imports: dict[str, list[str]]


def read_corrections() -> Corrections:
    return Corrections(**tomllib.loads((HERE / "corrections.toml").read_text(encoding="utf-8")))


def _read_pigar(wheel_path: Path) -> Iterator[tuple[str, str, list[str]]]:
    """Each project's name, version and top-level names. A renamed one's current row is last."""
    with (
        TemporaryDirectory() as folder,
        ZipFile(wheel_path) as wheel,
        closing(sqlite3.connect(wheel.extract(_PIGAR_TABLE, folder))) as table,
    ):
        shipped = defaultdict(list)
        for number, name in table.execute(
            "SELECT distribution_id, name FROM top_level_module_names"
        ):
            shipped[number].append(name)
        for number, name, version in table.execute(
            "SELECT id, name, version FROM distributions ORDER BY id"
        ):
            yield name, version or "", sorted(shipped[number])


def table_date(pigar_wheel: Path) -> date:
    with ZipFile(pigar_wheel) as wheel:
        return date(*wheel.getinfo(_PIGAR_TABLE).date_time[:3])


def read_releases(
    pigar_wheels: list[Path], ranks: Path, corrections: Corrections
) -> dict[str, Release]:
    """The projects of the newest table, the ranks and the corrections, in order of rank."""
    releases: dict[str, Release] = {}
    for wheel in sorted(pigar_wheels, key=table_date):
        earlier, releases = releases, {}
        for name, version, shipped in _read_pigar(wheel):
            release = releases[key := project_key(name)] = Release(name, version, shipped=shipped)
            if before := earlier.get(key):
                release.age = before.age + 1
                release.updates = before.updates + (before.version != version)
                # pigar finds no names in some wheels that newer tools built.
                release.shipped = shipped or before.shipped
    with ranks.open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            release = releases.setdefault(project_key(row["project"]), Release(row["project"]))
            release.rank = int(row["rank"])
    for key in corrections.imports:
        releases.setdefault(key, Release(key))
    return dict(sorted(releases.items(), key=lambda item: (item[1].rank, item[0])))


def describe_pigar(pigar_wheel: Path) -> str:
    """Its version and the month of its table."""
    return f"{pigar_wheel.name.split('-')[1]} ({table_date(pigar_wheel):%B %Y})"


def read_word_levels(scowl: Path) -> dict[str, int]:
    """English words and names with their SCOWL level: 10 for the commonest, 70 for the rare."""
    levels: dict[str, int] = {}
    for level in (10, 20, 35, 40, 50, 55, 60, 70):
        for spelling in ("english", "american", "british"):
            for path in sorted(scowl.glob(f"{spelling}-*.{level}")):
                # SCOWL has no everyday level for names, though john and paris are that common.
                is_everyday_name = level <= 40 and not path.stem.endswith("words")
                for word in path.read_text(encoding="utf-8").lower().split():
                    levels.setdefault(word, min(level, 20) if is_everyday_name else level)
    return levels


def read_words(file_name: str) -> frozenset[str]:
    lines = (HERE / file_name).read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines for word in line.partition("#")[0].split())
