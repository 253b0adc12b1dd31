"""The rules of scripts/index, on tables small enough to read."""

import sqlite3
from contextlib import closing
from zipfile import ZipFile, ZipInfo

import pytest

from scripts.index.provides import Provides
from scripts.index.selection import Selection, standing
from scripts.index.sources import Corrections, Release, read_releases
from scripts.index.vocabulary import Vocabulary

NO_CORRECTIONS = Corrections(namespaces=[], bundled=[], notable=[], install={}, imports={})
WORDS = {"table": 10, "plot": 10, "walrus": 35}


def select(*releases, corrections=NO_CORRECTIONS):
    by_key = {release.name: release for release in releases}
    vocabulary = Vocabulary(WORDS, frozenset({"util", "test"}), frozenset({"unet"}), by_key)
    stdlib = frozenset({"json"})
    provides = Provides(by_key, vocabulary, corrections, stdlib)
    return Selection(by_key, provides, vocabulary, corrections, stdlib).libraries


def write_pigar_wheel(folder, year, projects):
    database = folder / f"{year}.sqlite3"
    with closing(sqlite3.connect(database)) as table, table:
        table.execute("CREATE TABLE distributions (id, name, version)")
        table.execute("CREATE TABLE top_level_module_names (distribution_id, name)")
        for number, (name, version, modules) in enumerate(projects):
            table.execute("INSERT INTO distributions VALUES (?, ?, ?)", (number, name, version))
            rows = [(number, module) for module in modules]
            table.executemany("INSERT INTO top_level_module_names VALUES (?, ?)", rows)
    with ZipFile(path := folder / f"pigar-{year}.whl", "w") as wheel:
        wheel.writestr(ZipInfo("pigar/.db.sqlite3", (year, 1, 1, 0, 0, 0)), database.read_bytes())
    return path


def test_tables_of_several_years_give_age_and_upkeep(tmp_path):
    old = write_pigar_wheel(tmp_path, 2022, [("Zor_Bly", "1.0", ["zor"]), ("gone", "1", ["gone"])])
    new = write_pigar_wheel(tmp_path, 2025, [("zor-bly", "2.0", []), ("fresh", "0.1", ["fresh"])])
    (ranks := tmp_path / "ranks.tsv").write_text("rank\tproject\n7\tZor.Bly\n")

    assert list(read_releases([new, old], ranks, NO_CORRECTIONS).values()) == [
        Release("zor-bly", "2.0", rank=7, shipped=["zor"], age=1, updates=1),
        Release("fresh", "0.1", shipped=["fresh"]),
    ]


def test_standing_runs_from_a_first_upload_to_years_of_upkeep():
    assert standing(Release("a", "0.1.0")) == 0
    assert standing(Release("a", "2025.1")) == 2
    assert standing(Release("a", "3.4", age=3, updates=3)) == 8


@pytest.mark.parametrize(
    ("name", "accepted"),
    [
        ("zorbly", [False, True, True, True]),
        ("quickplot", [False, False, True, True]),
        ("walrus", [False, False, True, True]),
        ("table", [False, False, False, True]),
        ("utils", [False] * 4),
        ("unet", [False] * 4),
        ("your_zorbly", [False] * 4),
        ("json", [False] * 4),
    ],
)
def test_a_likelier_name_needs_more_standing(name, accepted):
    histories = [("0.1.0", 0, 0), ("1.2", 0, 0), ("1.2", 3, 2), ("3.4", 3, 3)]
    releases = [Release(name, v, shipped=[name], age=a, updates=u) for v, a, u in histories]
    assert [name in select(release) for release in releases] == accepted


def test_stray_folders_and_vendored_copies_are_not_a_projects_own():
    libraries = select(
        Release("quux", rank=1, shipped=["quux"]),
        Release("python-zorbly", rank=900, shipped=["quux", "tests", "zorbly"]),
    )
    assert {name: x.project for name, x in libraries.items()} == {
        "quux": "",
        "zorbly": "python-zorbly",
    }


def test_a_project_in_a_namespace_provides_only_its_part():
    libraries = select(
        Release("zorbly-cloud-store", rank=1, shipped=["zorbly"]),
        corrections=NO_CORRECTIONS._replace(namespaces=["zorbly", "zorbly.cloud"]),
    )
    assert libraries["zorbly.cloud.store"].project == "zorbly-cloud-store"
    assert libraries["zorbly"].project == ""
