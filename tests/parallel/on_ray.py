"""Cases that need a Ray cluster. test_ray.py runs them, sealed off from the network."""

import os
import signal
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lure_hf.envs.jaccard import CodeJaccardEnvironment
from lure_hf.envs.one_step import RewardEnvironment
from lure_hf.parallel import WorkerDiedError, join_ray_cluster, measure_samples
from tests.parallel.private_ray import start_ray
from tests.parallel.rewards import (
    SlowJaccard,
    Witness,
    is_running,
    lengths,
    samples_of,
    texts,
    until_shared,
    workers_in,
)

pytestmark = pytest.mark.filterwarnings("error:Workers cannot run")


@pytest.fixture(scope="module", autouse=True)
def ray():
    ray = start_ray()
    yield ray
    ray.shutdown()


def run(reward, responses):
    return measure_samples(reward, samples_of(reward, responses), "ray")


def test_scores_follow_the_formula_in_order():
    join_ray_cluster()  # Does nothing once joined.
    reward = SlowJaccard(reasoning_tags=())
    truths = [" ".join(map(str, range(words))) for words in range(1, 101)]
    samples = [reward.sample("0", fields={"ground_truth": truth}) for truth in truths]
    measurements = until_shared(lambda: measure_samples(reward, samples, "ray"))
    assert list(map(reward.score, measurements)) == [1 / words for words in range(1, 101)]


def test_a_rewards_error_is_raised_as_it_would_be_here():
    with pytest.raises(LookupError, match="a fault in the reward"):
        run(Witness(), [*texts(50), "raise", *texts(50)])


def test_a_cluster_with_no_free_cpu_is_no_hang(ray):
    reward = Witness()
    until_shared(lambda: run(reward, texts(40)))
    group = ray.util.placement_group([{"CPU": 2}])
    assert group.wait(120)
    batches = [run(reward, texts(60)) for _ in range(2)]
    ray.util.remove_placement_group(group)
    for measurements in batches:
        assert lengths(measurements) == list(range(60))
        assert not workers_in(measurements)
    until_shared(lambda: run(reward, texts(40)))


def test_a_killed_worker_loses_no_row(tmp_path):
    reward, responses = Witness(tmp_path), [*texts(5), "die once", *texts(100)]
    while not (tmp_path / "died").exists():  # The caller may get to that row first.
        assert lengths(run(reward, responses)) == list(map(len, responses))


def test_a_row_that_always_kills_is_named():
    reward = Witness()
    with pytest.raises(WorkerDiedError, match="row 5 of the batch"):
        for _ in range(300):
            run(reward, [*texts(5), "die", *texts(100)])


def test_the_environments_as_actors(ray):
    logs = [[{"role": "assistant", "content": "a b c"}]] * 150
    metadata = [{"ground_truth": "b c d"}] * 150
    actor = ray.remote(CodeJaccardEnvironment).remote({"num_workers": 2})
    step = ray.get(actor.step.remote(logs, metadata))
    assert (step.rewards.tolist(), step.terminateds.tolist()) == ([0.5] * 150, [1] * 150)
    lengths = dict.fromkeys(["generation_lengths", "prompt_lengths"], [3] * 150)
    batch = {"rewards": step.rewards, "is_end": step.terminateds, "text": ["p"] * 150, **lengths}
    _, metrics = ray.get(actor.global_post_process_and_metrics.remote(batch))
    assert metrics["jaccard/mean_reward"] == 0.5
    with pytest.raises(ValueError, match="but 1 values for metadata"):
        ray.get(actor.step.remote(logs, metadata[:1]))
    ray.get([actor.shutdown.remote(), actor.shutdown.remote()])

    reward = SlowJaccard(reasoning_tags=())
    actor = ray.remote(RewardEnvironment).remote(reward, workers=2)
    # torch has been seen above, and importing it again would only cost time.
    ray.get(actor.__ray_call__.remote(lambda _: __import__("sys").modules.update(torch=None)))
    process = psutil.Process(ray.get(actor.__ray_call__.remote(lambda _: os.getpid())))
    assert ray.get(actor.step.remote(logs, metadata)).rewards.tolist() == [0.5] * 150
    workers = [child.pid for child in process.children() if "--process-name" in child.cmdline()]
    assert workers or len(os.sched_getaffinity(0)) == 1
    ray.get(actor.shutdown.remote())
    assert not any(map(is_running, workers))


def test_ray_data_gives_the_columns_of_datasets_even_if_a_worker_dies(ray, tmp_path):
    import datasets

    from lure_hf import annotate

    using = "```python\nimport numpy, no_such_library_9\nnumpy.ones({})\n```"
    responses = ["No."] * 40 + [None, *map(using.format, range(39))]
    table = pa.table(
        {
            "row": range(80),
            "response": responses,
            "stop_reason": [None] * 70 + ["length"] * 10,
            "local_modules": [[], ["helpers"]] * 38 + [["numpy"]] * 4,
        }
    )
    (tmp_path / "in").mkdir()
    for part in range(4):  # The first blocks have only empty lists of names.
        pq.write_table(table.slice(20 * part, 20), tmp_path / "in" / f"{part}.parquet")
    expected = datasets.Dataset(table).map(annotate, batched=True).data.table
    rows = ray.data.read_parquet(str(tmp_path / "in"))
    died = str(tmp_path / "died")

    def die_once(batch):
        if 50 in batch["row"].to_pylist() and not Path(died).exists():
            Path(died).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return batch

    with pytest.raises(Exception, match='batch_format="pyarrow"'):
        rows.map_batches(annotate).take(1)
    # Ray runs reading, both steps and writing as one task.
    annotated = rows.map_batches(annotate, batch_format="pyarrow")
    annotated = annotated.map_batches(die_once, batch_format="pyarrow")
    annotated.write_parquet(str(tmp_path / "out"))
    assert Path(died).exists()
    for path in (tmp_path / "out").iterdir():
        written = pq.read_schema(path)
        assert all(written.field(x.name).type == x.type for x in annotate.schema)
    assert pq.read_table(tmp_path / "out").sort_by("row").to_pylist() == expected.to_pylist()
