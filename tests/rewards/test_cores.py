import os

import pytest

from lure_hf.rewards.batch import usable_cores


@pytest.mark.parametrize(
    ("ranks", "own", "launchers", "share"),
    [
        ("", 16, 64, 16),
        ("8", 64, 64, 8),
        ("8", 8, 64, 8),  # The launcher has pinned each rank.
        ("8", 2, 2, 1),
        ("0", 4, 4, 4),
        ("many", 4, 4, 4),
    ],
)
def test_a_trainers_ranks_share_the_cores(monkeypatch, ranks, own, launchers, share):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", ranks)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(launchers if pid else own))
    assert usable_cores() == share
