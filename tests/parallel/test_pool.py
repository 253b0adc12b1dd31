import importlib
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from lure_hf import create_library_reward, create_syntax_reward
from lure_hf.parallel import WorkerDiedError, checked_workers, measure_samples, stop_workers
from tests.parallel.rewards import (
    HAS_TWO_CORES,
    Slowed,
    Witness,
    is_running,
    lengths,
    run,
    texts,
    until_shared,
    warm,
    workers_in,
)

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.skipif(not HAS_TWO_CORES, reason="One core gets no workers."),
]


@pytest.fixture(scope="module", autouse=True)
def _workers_shared_by_the_tests():
    stop_workers()
    yield
    stop_workers()


@pytest.fixture
def reward(tmp_path):
    """A reward whose next batch goes to running workers."""
    reward = Witness(tmp_path)
    warm(reward)
    return reward


def children():
    return {child.pid for child in psutil.Process().children()}


def test_a_small_batch_starts_no_process():
    before = children()
    assert run(Witness(), []) == []
    assert not workers_in(run(Witness(), ["one row"]))
    assert len(run(create_library_reward(), ["import os"] * 8)) == 8
    assert children() <= before


def test_order_is_kept_and_the_same_workers_serve_later_batches(reward):
    workers = warm(reward)
    measurements = run(reward, texts(101))
    assert lengths(measurements) == list(range(101))
    assert {int(measurement.feedback) for measurement in measurements} <= workers


def test_a_small_batch_stays_here_even_when_workers_are_running(reward):
    assert not workers_in(run(reward, texts(2)))


@pytest.mark.parametrize("create", [create_library_reward, create_syntax_reward])
def test_whole_measurements_are_identical(create):
    reward = create(require_reasoning=True)
    code = "```python\nimport numpy as np, helpers\nnp.ones(helpers.n)\n```"
    chat = [{"role": "assistant", "content": code, "reasoning_content": "numpy fits"}]
    responses = [code, f"<think>{code}", chat, None, "", "caf\u00e9 \ud800\0", "def f(:"]
    fields = {"local_modules": ["helpers"]} if reward.fields else {}
    samples = [
        reward.sample(response, stop, given, lead_in)
        for response in responses
        for stop in (None, "length")
        for given in ({}, fields)
        for lead_in in (None, "", "<think>")
    ]
    expected = reward.measure_batch(samples)
    slowed = Slowed(reward)
    run(slowed, texts(8))
    warm(Witness())
    samples[0].answer().blocks  # noqa: B018 (A sample that is already parsed travels too.)
    measurements = measure_samples(slowed, samples, 2)
    for measurement in measurements:
        assert measurement.flags[-1] != os.getpid()
        measurement.flags = measurement.flags[:-1]
    assert measurements == expected


def test_workers_follow_changes_to_the_reward(reward):
    reward.scale = 500
    measurements = run(reward, ["12345"] * 40)
    assert workers_in(measurements)
    assert set(lengths(measurements)) == {10}


def test_threads_share_the_workers_and_get_their_own_rows(reward):
    before = children()

    def job(scale):
        return lengths(run(Witness(scale=scale), texts(60)), scale)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(job, range(100, 900, 100))) == [list(range(60))] * 8
    assert children() == before


def test_a_reward_that_fills_the_cores_itself_gets_its_batch_whole():
    reward, sizes = Witness(), []
    reward.works_in_processes = True
    reward.measure_batch = lambda samples: sizes.append(len(samples))
    run(reward, texts(500), workers=3)
    assert sizes == [500]


def test_no_more_processes_than_cores(reward):
    cores, workers = os.sched_getaffinity(0), warm(reward)
    os.sched_setaffinity(0, sorted(cores)[:2])
    try:
        assert set() < workers_in(run(reward, texts(60), workers=6)) <= workers
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("death", ["die once", "die once while replying"])
def test_a_killed_worker_loses_no_row(reward, tmp_path, death):
    responses = [*texts(30), death, *texts(30)]
    assert lengths(run(reward, responses)) == list(map(len, responses))
    assert (tmp_path / "died").exists()


def test_a_worker_that_died_while_idle_is_replaced(reward):
    dead = warm(reward).pop()
    os.kill(dead, signal.SIGKILL)
    assert lengths(run(reward, texts(60))) == list(range(60))
    assert dead not in warm(reward)


def test_a_row_that_always_kills_is_named(reward):
    with pytest.raises(WorkerDiedError, match=r"row 3 of the batch.*workers=1") as raised:
        run(reward, [*texts(3), "die", *texts(40)])
    assert "SIGKILL" in str(raised.value.__cause__)
    assert lengths(run(reward, texts(20))) == list(range(20))


def test_a_rewards_error_is_raised_as_it_would_be_with_one_worker(reward):
    with pytest.raises(LookupError, match="a fault in the reward") as raised:
        run(reward, [*texts(20), "raise", *texts(20)])
    assert raised.value.__context__ is None
    assert warm(reward)


def test_ctrl_c_ends_the_workers_and_leaves_no_stale_reply(reward):
    workers = warm(reward)
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(reward, [f"signal the caller {signal.SIGUSR1:d}", *["x" * 99] * 40])
    finally:
        signal.signal(signal.SIGUSR1, usual)
    assert not any(map(is_running, workers))
    assert lengths(run(reward, texts(50))) == list(range(50))


def test_an_error_that_only_workers_meet_costs_speed_alone(reward):
    responses = ["raise in a worker", *texts(40)]
    with pytest.warns(RuntimeWarning, match="(?s)this process alone.*only a worker sees this"):
        assert lengths(run(reward, responses)) == list(map(len, responses))


def test_a_reward_that_cannot_pickle_is_measured_here(reward):
    reward.folder = threading.Lock()
    with pytest.warns(RuntimeWarning, match="must pickle.*_thread.lock"):
        assert lengths(run(reward, texts(40))) == list(range(40))


def test_a_worker_with_another_release_scores_nothing(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "if '--process-name' in sys.orig_argv:\n"
        "    sys.modules['lure_hf.version'] = version = type(sys)('version')\n"
        "    version.__version__, version.IMPORTED_AT = '9.9', 0\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    reward = Witness()
    with pytest.warns(RuntimeWarning, match="The worker has lure-hf 9.9"):
        assert not workers_in(run(reward, texts(40)))


def test_workers_that_cannot_start_cost_speed_alone(reward, monkeypatch):
    workers = warm(reward)
    stop_workers()
    stop_workers()
    assert not any(map(is_running, workers))
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    with pytest.warns(RuntimeWarning, match="could be started"):
        assert lengths(run(reward, texts(40))) == list(range(40))


EDITED = """
import os, sys
from tests.parallel.rewards import Witness

class Edited(Witness):
    def measure(self, sample):
        measurement = super().measure(sample)
        measurement.flags = ({!r}, os.environ.get("SETTING"), os.getcwd(), sys.getrecursionlimit())
        return measurement
"""


def test_workers_follow_reloads_and_the_callers_settings(tmp_path, monkeypatch):
    def flags():
        reward = module.Edited()
        return {each.flags for each in until_shared(lambda: run(reward, texts(40)))}

    (tmp_path / "edited_reward.py").write_text(EDITED.format("old"))
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited_reward")
    limit, folder = sys.getrecursionlimit(), str(Path.cwd())
    assert flags() == {("old", None, folder, limit)}
    (tmp_path / "edited_reward.py").write_text(EDITED.format("newer"))
    importlib.reload(module)
    assert flags() == {("newer", None, folder, limit)}
    monkeypatch.setenv("SETTING", "on")
    assert flags() == {("newer", "on", folder, limit)}
    monkeypatch.chdir(tmp_path)
    assert flags() == {("newer", "on", str(tmp_path), limit)}
    sys.setrecursionlimit(limit + 7)
    try:
        assert flags() == {("newer", "on", str(tmp_path), limit + 7)}
    finally:
        sys.setrecursionlimit(limit)


@pytest.mark.parametrize("workers", [0, -1, 1.5, True, None, "many", ""])
def test_a_bad_number_of_workers_is_refused_even_with_no_rows(workers):
    with pytest.raises((TypeError, ValueError), match="number of processes"):
        measure_samples(Witness(), [], workers)


def test_workers_may_be_typed():
    assert checked_workers(" 3 ") == 3


@pytest.mark.skipif(not find_spec("ray"), reason="Ray is not installed.")
def test_ray_is_never_started_for_the_user():
    with pytest.raises(RuntimeError, match=r"Call ray.init\(\) first"):
        measure_samples(Witness(), [], "ray")
