"""A cached score must never outlive the options, code or index that gave it."""

import os
import pickle
import shutil
import subprocess
import sys
import time

import pytest
from datasets import Dataset, load_from_disk
from datasets.fingerprint import Hasher

import lure_hf
from lure_hf import (
    annotate,
    combine_rewards,
    create_annotator,
    create_library_reward,
    create_reuse_reward,
    create_rewrite_reward,
    create_test_reward,
    libraries,
)
from lure_hf.integrations import fingerprint
from tests.integrations.datasets.cases import USED, Mentions

PACKAGE = fingerprint.PACKAGE


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    """A small stand-in for the package's folder, older than this process, for tests to edit."""
    folder = tmp_path / "lure_hf"
    folder.mkdir()
    for name in ("rules.py", "imports.tsv"):
        (folder / name).write_text("old")
    monkeypatch.setattr(fingerprint, "PACKAGE", folder)
    monkeypatch.setattr(fingerprint, "IMPORTED_AT", time.time() + 3600)
    yield folder
    fingerprint._digest.cache_clear()


@pytest.fixture
def saved(tmp_path):
    Dataset.from_dict({"response": [USED], "words": [["pandas"]]}).save_to_disk(tmp_path / "data")
    return load_from_disk(tmp_path / "data")


def cache_file(dataset, function=annotate):
    return dataset.map(function).cache_files[0]["filename"]


def test_the_same_scorer_reuses_its_cache(saved):
    assert cache_file(saved) == cache_file(saved) == cache_file(saved, create_annotator())


@pytest.mark.parametrize(
    "options",
    [
        {"external_lib_used": 0.5},
        {"local_modules": ["pandas"]},
        {"require_reasoning": False},
        {"library_policy": "any"},
        {"known_libraries": ["ours"]},
        {"reasoning_tags": ("[A]", "[/A]")},
        {"columns": {"local_modules": "words"}},
        {"prefix": "new_"},
    ],
)
def test_another_option_does_not(saved, options):
    assert cache_file(saved) != cache_file(saved, create_annotator(**options))


def test_nor_does_a_weight_changed_in_place(saved):
    reward = create_library_reward()
    annotator = create_annotator(reward)
    assert saved.map(annotator)["lure_reward"] == [2]
    reward.weights["external_lib_used"] = 3.0
    assert saved.map(annotator)["lure_reward"] == [4]


@pytest.mark.parametrize(
    "function", [annotate, lambda row: annotate(row), lambda row: lure_hf.annotate(row)]
)
@pytest.mark.parametrize("change", ["version", "index", "rules.py", "imports.tsv", "dependency"])
def test_nor_does_a_new_install(saved, package, monkeypatch, function, change):
    before = cache_file(saved, function)
    assert cache_file(saved, function) == before
    if change == "version":
        monkeypatch.setattr(fingerprint, "__version__", "99")
    elif change == "index":
        monkeypatch.setattr(libraries, "index_version", lambda: "new")
    elif change == "dependency":
        (package.parent / "site" / "pyflakes-99.dist-info").mkdir(parents=True)
        monkeypatch.syspath_prepend(package.parent / "site")
    else:
        (package / change).write_text("new")
        fingerprint._digest.cache_clear()  # As in the next process.
    assert cache_file(saved, function) != before


def test_code_replaced_under_a_live_process_is_never_cached(saved, package):
    later = fingerprint.IMPORTED_AT + 1
    os.utime(package / "rules.py", (later, later))
    assert cache_file(saved) != cache_file(saved)


def test_a_users_own_reward_is_never_cached(saved, monkeypatch):
    annotator = create_annotator(Mentions())
    assert saved.map(annotator)["lure_reward"] == [1]
    monkeypatch.setattr(Mentions, "score", lambda self, measurement: 0.25)
    assert saved.map(annotator)["lure_reward"] == [0.25]


@pytest.mark.parametrize("create", [create_test_reward, create_reuse_reward, create_rewrite_reward])
def test_nor_is_one_that_runs_code_which_may_import_anything(create):
    for reward in create(), combine_rewards({"part": create()}, weights={"part": 1}):
        annotator = create_annotator(reward)
        assert Hasher.hash(annotator) != Hasher.hash(annotator)


def test_use_changes_neither_the_hash_nor_the_pickle():
    annotator = create_annotator(local_modules=["app"], prefix="x")
    before = Hasher.hash(annotator)
    scored = annotator({"response": USED})
    assert Hasher.hash(annotator) == before
    assert pickle.loads(pickle.dumps(annotator))({"response": USED}) == scored


def test_the_hash_is_the_same_in_every_process(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "site" / "lure_hf")
    script = (
        "import lure_hf; from datasets.fingerprint import Hasher; names = {'a', 'b', 'c', 'd'};"
        "print(Hasher.hash(lure_hf.create_annotator(local_modules=names, known_libraries=names,"
        "appropriate_libraries={'x': {'numpy', 'pandas', 'requests'}})))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=tmp_path / "site",
            env=os.environ | {"PYTHONHASHSEED": seed, "USE_TORCH": "0"},
        )
        for seed in "12"
    )
    assert first == second
