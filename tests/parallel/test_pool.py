import gc
import importlib
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from lure_hf.parallel import (
    Crew,
    WorkerDiedError,
    batch,
    checked_workers,
    measure_samples,
    pace,
    pool,
)
from lure_hf.rewards.base import Measurement
from lure_hf.rewards.library import create_library_reward
from lure_hf.rewards.syntax import create_syntax_reward
from tests.parallel.rewards import Witness, samples_of, texts, until_shared, workers_in

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def run(crew, reward, responses, workers=2):
    return crew.measure(reward, samples_of(reward, responses), workers)


def warm(crew, reward, workers=2):
    return workers_in(until_shared(lambda: run(crew, reward, texts(40), workers), workers))


def lengths(measurements):
    return [round(measurement.values["length"] * 1000) for measurement in measurements]


def children():
    return {child.pid for child in psutil.Process().children(recursive=True)}


@pytest.fixture
def send_everything(monkeypatch):
    monkeypatch.setattr(pace.Pace, "record", lambda *_: None)
    monkeypatch.setattr(pace, "Pace", lambda kind=pace.Pace: kind(row_seconds=0.01, rows=8))


def test_order_is_kept_and_the_same_workers_serve_later_batches(crew):
    reward = Witness()
    workers = warm(crew, reward)
    measurements = run(crew, reward, texts(101))
    assert lengths(measurements) == list(range(101))
    assert {int(measurement.feedback) for measurement in measurements} == workers
    crew.stop()
    crew.stop()
    assert not workers & children()


@pytest.mark.parametrize("create", [create_library_reward, create_syntax_reward])
def test_whole_measurements_are_identical(crew, create, send_everything, monkeypatch):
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
    reward.read(samples[0]).blocks  # noqa: B018 (A sample that is already parsed travels too.)
    warm(crew, Witness())
    monkeypatch.setattr("lure_hf.parallel.job.Job.measure_here", lambda *_: pytest.fail("kept"))
    assert crew.measure(reward, samples, 2) == expected


@pytest.mark.parametrize(
    ("rows", "row_seconds"), [(0, 1), (1, 9), (16, 3e-4), (16, 4e-3), (20_000, 2e-5)]
)
def test_work_that_is_quicker_done_than_sent_stays_here(crew, monkeypatch, rows, row_seconds):
    monkeypatch.setattr(pace.Pace, "record", lambda *_: None)
    monkeypatch.setattr(Crew, "_pool", lambda _: pytest.fail("A pool was started."))
    reward = Witness()
    reward.measure = lambda sample: Measurement({"length": 0.0})
    pace.pace_of(reward).row_seconds, pace.pace_of(reward).rows = row_seconds, 256
    for _ in range(max(1, 2000 // max(rows, 1))):
        assert len(run(crew, reward, ["x"] * rows)) == rows


def test_one_slow_packing_does_not_keep_a_reward_from_workers(crew):
    reward = Witness()
    warm(crew, reward)
    pace.pace_of(reward).packing_seconds = 0.1
    assert warm(crew, reward)


def test_a_reward_that_uses_the_cores_itself_gets_its_batch_whole(crew):
    reward, sizes = Witness(), []
    reward.works_in_processes = True
    reward.measure_batch = lambda samples: sizes.append(len(samples))
    run(crew, reward, texts(500), workers=3)
    assert sizes == [500]


def test_no_more_processes_than_cores(crew, monkeypatch):
    monkeypatch.setattr(batch, "usable_cores", lambda: 2)
    before = children()
    reward = Witness()
    until_shared(lambda: run(crew, reward, texts(200), workers=6))
    assert len(children() - before) == 2


def test_a_killed_worker_loses_no_row(crew, tmp_path):
    reward = Witness(tmp_path)
    warm(crew, reward)
    responses = [*texts(30), "die once", *texts(30)]
    assert lengths(run(crew, reward, responses)) == list(map(len, responses))
    assert (tmp_path / "died").exists()


def test_with_quick_rows_the_caller_is_one_of_the_workers(crew, monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "_MOST_WITH_CALLER", 4)
    monkeypatch.setattr(pool, "_CALLER_SECONDS", 0.02)
    monkeypatch.setattr(pace.Pace, "record", lambda *_: None)
    reward, before = Witness(tmp_path), children()
    pace.pace_of(reward).row_seconds, pace.pace_of(reward).rows = 0.01, 512
    measurements = until_shared(lambda: run(crew, reward, texts(60)))
    assert lengths(measurements) == list(range(60))
    assert len(children() - before) == 1
    responses = ["die once", *texts(60)]
    measurements = run(crew, reward, responses)
    assert lengths(measurements) == list(map(len, responses))
    assert (tmp_path / "died").exists()
    assert measurements[0].feedback != str(os.getpid())


def test_workers_that_died_while_idle_are_replaced(crew):
    reward = Witness()
    dead = warm(crew, reward, workers=3)
    for worker in dead:
        os.kill(worker, signal.SIGKILL)
    assert lengths(run(crew, reward, texts(60), workers=3)) == list(range(60))
    assert not warm(crew, reward) & dead


@pytest.mark.parametrize(("row", "how"), [("die", "signal 9"), ("fork and die", "status 7")])
def test_a_row_that_always_kills_is_named(crew, row, how):
    reward, before = Witness(), children()
    warm(crew, reward)
    with pytest.raises(WorkerDiedError, match=rf"row 3 of the batch.*{how}.*workers=1"):
        run(crew, reward, [*texts(3), row, *texts(40)])
    assert children() <= before
    assert lengths(run(crew, reward, texts(20))) == list(range(20))


def test_a_rewards_error_is_raised_as_it_would_be_with_one_worker(crew):
    reward = Witness()
    warm(crew, reward)
    with pytest.raises(LookupError, match="a fault in the reward"):
        run(crew, reward, [*texts(20), "raise", *texts(20)])
    assert lengths(run(crew, reward, texts(50))) == list(range(50))


def test_ctrl_c_ends_the_workers_and_leaves_no_stale_reply(crew):
    reward = Witness()
    workers = warm(crew, reward)
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            run(crew, reward, [f"signal the caller {signal.SIGUSR1:d}", *["x" * 99] * 40])
    finally:
        signal.signal(signal.SIGUSR1, usual)
    assert not workers & children()
    assert lengths(run(crew, reward, texts(50))) == list(range(50))


def test_an_error_that_only_workers_meet_costs_speed_alone(crew):
    reward = Witness()
    warm(crew, reward)
    responses = ["raise in a worker", *texts(40)]
    with pytest.warns(RuntimeWarning, match="(?s)this process alone.*only a worker sees this"):
        assert lengths(run(crew, reward, responses)) == list(map(len, responses))
    assert not workers_in(run(crew, reward, responses))


def test_a_reward_that_cannot_pickle_is_measured_here(crew, send_everything):
    reward = Witness(folder=threading.Lock())
    with pytest.warns(RuntimeWarning, match="must pickle.*_thread.lock"):
        assert lengths(run(crew, reward, texts(40))) == list(range(40))


@pytest.mark.parametrize("executable", ["/no/such/python", "false"])
def test_workers_that_cannot_start_cost_speed_alone(crew, monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    reward = Witness()
    with pytest.warns(RuntimeWarning, match="could be started|die before") as warned:
        while not warned:
            assert lengths(run(crew, reward, texts(40))) == list(range(40))


def test_workers_follow_changes_to_the_reward(crew, capfd):
    reward = Witness()
    warm(crew, reward)
    reward.scale = 500
    measurements = until_shared(lambda: run(crew, reward, ["print"] * 40))
    assert set(lengths(measurements)) == {10}
    assert "a reward's own output" in capfd.readouterr().out


EDITED = """
import os, sys
from tests.parallel.rewards import Witness

class Edited(Witness):
    def measure(self, sample):
        measurement = super().measure(sample)
        measurement.flags = ({!r}, os.environ.get("SETTING"), os.getcwd(), sys.getrecursionlimit())
        return measurement
"""


def test_workers_follow_reloads_and_the_callers_settings(crew, tmp_path, monkeypatch):
    def flags():
        reward = module.Edited()
        return {each.flags for each in until_shared(lambda: run(crew, reward, texts(30)))}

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


def test_a_worker_with_another_release_scores_nothing(crew, monkeypatch):
    reward = Witness()
    warm(crew, reward)
    monkeypatch.setattr("lure_hf.parallel.wire.__version__", "9.9")
    with pytest.warns(RuntimeWarning, match="the caller has lure-hf 9.9"):
        assert not workers_in(run(crew, reward, texts(40)))


def test_threads_share_the_workers_and_get_their_own_rows(crew):
    before = children()
    warm(crew, Witness())

    def job(scale):
        measurements = run(crew, Witness(scale=scale), texts(60))
        return [round(each.values["length"] * scale) for each in measurements]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(job, range(100, 900, 100))) == [list(range(60))] * 8
    assert len(children() - before) == 2


def test_a_crew_that_is_dropped_ends_its_workers_and_a_copy_has_none(crew):
    own = Crew()
    workers = warm(own, Witness())
    pickle.loads(pickle.dumps(own)).stop()
    assert workers <= children()
    del own
    gc.collect()
    assert not workers & children()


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
