import sys
from pathlib import Path

import pytest

from tests.parallel.private_ray import run_sealed, why_unavailable


def test_on_a_real_local_ray(tmp_path):
    """The cases are in on_ray.py. They share one cluster, in a namespace of its own."""
    if reason := why_unavailable():
        pytest.skip(reason)
    cases = Path(__file__).with_name("on_ray.py")
    options = ["-q", "-p", "no:cacheprovider", "--durations=0", f"--basetemp={tmp_path / 'cases'}"]
    done = run_sealed([sys.executable, "-m", "pytest", cases, *options], tmp_path, timeout=600)
    print(done.stdout)
    assert done.returncode == 0
