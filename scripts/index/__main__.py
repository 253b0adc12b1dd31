"""Rebuilds the index of real libraries and the standard-library tables from published tables."""

import argparse
import gc
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from lure_hf.libraries.index import POPULAR, Library
from lure_hf.libraries.tables import DATA

from . import sources, standard_library
from .provides import Provides, root
from .selection import Selection
from .vocabulary import Vocabulary


def project_rows(
    releases: dict[str, sources.Release], provides: Provides, libraries: dict[str, Library]
) -> Iterator[tuple[str, str, str]]:
    """A row for each project that does not simply provide the library of its own name."""
    implied = {
        name.lower(): ([name], POPULAR in library.flags)
        for name, library in sorted(libraries.items(), reverse=True)
        if not library.project
    }
    for key, release in releases.items():
        paths = provides.imports[key]
        # A popular project keeps a rejected name, which a user who lists the project means.
        if not release.ranked:
            paths = [path for path in paths if root(path) in libraries]
        if paths and implied.get(key.replace("-", "_")) != (paths, release.ranked):
            yield key, POPULAR if release.ranked else "", " ".join(paths)


def build_tables(
    releases: dict[str, sources.Release],
    corrections: sources.Corrections,
    word_levels: dict[str, int],
    interpreters: list[Path],
) -> dict[str, Iterable[Sequence[str]]]:
    generic_words = sources.read_words("generic_words.txt")
    generic_names = sources.read_words("generic_names.txt")
    vocabulary = Vocabulary(word_levels, generic_words, generic_names, releases)
    stdlib = standard_library.top_level_names(releases)
    provides = Provides(releases, vocabulary, corrections, stdlib)
    libraries = Selection(releases, provides, vocabulary, corrections, stdlib).libraries
    portable = standard_library.portable_members(interpreters)
    return {
        "imports": libraries.values(),
        "projects": project_rows(releases, provides, libraries),
        "stdlib": [(name,) for name in stdlib],
        "portable": [(module, " ".join(members)) for module, members in portable.items()],
    }


def write_tables(tables: dict[str, Iterable[Sequence[str]]], folder: Path) -> str:
    """Writes the tables in the order that `find_rows` needs, and returns their digest."""
    digest = hashlib.sha256()
    for name, rows in sorted(tables.items()):
        ordered = sorted(rows, key=lambda row: (row[0].lower(), row[0]))
        text = "".join("\t".join(row).rstrip("\t") + "\n" for row in ordered).encode("ascii")
        (folder / f"{name}.tsv").write_bytes(text)
        digest.update(text)
    return digest.hexdigest()[:16]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.index", description=__doc__)
    parser.add_argument(
        "--pigar", type=Path, nargs="+", required=True, help="pigar's wheels, about a year apart"
    )
    parser.add_argument("--scowl", type=Path, default=Path("/usr/share/dict/scowl"))
    parser.add_argument("--ranks", type=Path, default=sources.HERE / "pypi_ranks.tsv")
    parser.add_argument("--date", required=True, help="the month of the ranks: 'November 2026'")
    parser.add_argument(
        "--pythons", type=Path, nargs="+", required=True, help="each Python 3 from 3.6 on"
    )
    parser.add_argument("--out", type=Path, default=DATA)
    args = parser.parse_args()
    # Millions of objects and no cycles: collecting would double the time.
    gc.disable()

    word_levels = sources.read_word_levels(args.scowl)
    if not word_levels:
        parser.error(f"{args.scowl} has no SCOWL word lists. Debian's package is called scowl.")
    corrections = sources.read_corrections()
    releases = sources.read_releases(args.pigar, args.ranks, corrections)
    tables = build_tables(releases, corrections, word_levels, args.pythons)
    about = {
        "date": args.date,
        "version": write_tables(tables, args.out),
        "sources": {
            "ranks": f"PyPI's most downloaded projects, {args.date}",
            "import names": f"pigar {', '.join(map(sources.describe_pigar, args.pigar))}, "
            "BSD-3-Clause",
            "English words": "SCOWL by Kevin Atkinson, under its own permissive licence",
            "standard library": f"stdlibs {version('stdlibs')}, MIT",
            "portable members": f"typeshed in typeshed-client {version('typeshed-client')}, "
            "Apache-2.0",
        },
    }
    (args.out / "about.json").write_text(json.dumps(about, indent=2) + "\n", encoding="ascii")


if __name__ == "__main__":
    main()
