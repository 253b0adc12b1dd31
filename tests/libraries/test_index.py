from pathlib import Path

import pytest

from lure_hf.libraries import index_date, is_real_library, pip_package

NAMES = Path(__file__).with_name("names")


@pytest.mark.parametrize(
    "name",
    [
        "numpy",
        "PIL",
        "cv2",
        "yaml",
        "bs4",
        "google",
        "azure",
        "win32com",
        "mpl_toolkits",
        "playhouse",
        "shapefile",
    ],
)
def test_a_popular_library_is_real_under_every_policy(name):
    assert all(is_real_library(name, policy) for policy in ("popular", "published", "any"))


@pytest.mark.parametrize("name", ["pyswip", "nashpy", "arcpy", "solid"])
def test_a_long_tail_library_is_published_but_not_popular(name):
    assert is_real_library(name, "published")
    assert not is_real_library(name, "popular")


@pytest.mark.parametrize(
    "names",
    [
        "your_module your_app my_utils myapp example_package foo",
        "utils models tasks solution data_utils helpers order_service unet mydb redis_client",
        "Math Numpy NumPy pil Sklearn levenshtein",
        "scikit_learn pillow opencv opencv_python beautifulsoup4 pyyaml pytorch pyshp",
        "numpyy pandass panda matplotlip reqeusts",
        "fastcsvx quickplot pandas_plus",
    ],
    ids=["placeholder", "generic", "wrong case", "project name", "typo", "invented"],
)
def test_only_the_any_policy_accepts_what_is_no_library(names):
    assert [name for name in names.split() if is_real_library(name, "published")] == []
    assert all(is_real_library(name, "any") for name in names.split())


@pytest.mark.parametrize(
    "name", ["", "numpy\tp", "numpy\n", "nümpy", "\ud800", "\0", "n" * 5000], ids=range(7)
)
def test_odd_text_is_unknown(name):
    assert not is_real_library(name, "published")
    assert pip_package(name) == name


@pytest.mark.parametrize(
    ("kind", "least"), [("real", 0.97), ("invented", 0.93), ("generic", 0.99), ("words", 0.95)]
)
def test_a_rebuild_keeps_its_accuracy(kind, least):
    names = (NAMES / "tuning" / f"{kind}.txt").read_text(encoding="ascii").split()
    wrong = [name for name in names if is_real_library(name, "published") != (kind == "real")]
    assert len(wrong) <= (1 - least) * len(names), wrong


@pytest.mark.parametrize(
    ("import_name", "project"),
    [
        ("PIL", "Pillow"),
        ("cv2", "opencv-python"),
        ("yaml", "PyYAML"),
        ("sklearn", "scikit-learn"),
        ("bs4", "beautifulsoup4"),
        ("Crypto", "pycryptodome"),
        # PyPI has other projects called dotenv, jwt and fitz.
        ("dotenv", "python-dotenv"),
        ("jwt", "PyJWT"),
        ("fitz", "PyMuPDF"),
        # The plain build, unless hardly anyone installs it.
        ("psycopg2", "psycopg2"),
        ("mlflow", "mlflow"),
        ("faiss", "faiss-cpu"),
        ("numpy", "numpy"),
        ("PIL.Image", "Pillow"),
        ("numpy.linalg", "numpy"),
        ("google.protobuf", "protobuf"),
        ("google.cloud.storage.blob", "google-cloud-storage"),
        ("google.cloud.pubsub_v1", "google-cloud-pubsub"),
        ("mpl_toolkits.basemap", "basemap"),
        ("mpl_toolkits.mplot3d", "matplotlib"),
    ],
)
def test_pip_package(import_name, project):
    assert pip_package(import_name) == project


@pytest.mark.parametrize("name", ["fastcsvx", "pil", "json", "os.path", "google.no_such_part"])
def test_pip_package_returns_an_unknown_name_unchanged(name):
    assert pip_package(name) == name


def test_the_index_has_a_date():
    month, year = index_date().split()
    assert month.isalpha()
    assert int(year) >= 2026
