import hashlib
from itertools import groupby

import pytest

from lure_hf.libraries import index_version, is_stdlib
from lure_hf.libraries.tables import DATA, find_rows


def read_rows(table):
    return [line.split("\t") for line in (DATA / f"{table}.tsv").read_text("ascii").splitlines()]


@pytest.mark.parametrize("table", ["imports", "projects", "portable"])
def test_every_row_is_found(table):
    for key, rows in groupby(read_rows(table), key=lambda row: row[0].lower()):
        assert list(find_rows(table, key)) == list(rows)


@pytest.mark.parametrize("key", ["", "!", "~", "nump" + "y" * 9, "requests_oauthli"])
def test_a_missing_key_has_no_rows(key):
    assert list(find_rows("imports", key)) == []


def test_no_library_has_the_name_of_a_standard_module():
    assert [name for name, *_ in read_rows("imports") if is_stdlib(name)] == []


def test_the_version_is_the_digest_of_the_tables():
    content = b"".join(path.read_bytes() for path in sorted(DATA.glob("*.tsv")))
    assert index_version().startswith(hashlib.sha256(content).hexdigest()[:8])
