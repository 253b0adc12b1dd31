"""The reuse tasks as an Inspect task."""

from collections.abc import Mapping
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.scorer import mean, stderr

from lure_hf.integrations.inspect.scorer import reward_scorer
from lure_hf.tasks import task_rows, tasks_version


@task  # type: ignore[untyped-decorator]
def reuse(
    split: str = "test",
    reward: str = "reuse",
    options: Mapping[str, Any] | None = None,
    project: str | None = None,
    seed: int = 0,
) -> Task:
    """Whether a model reuses libraries, on the packaged tasks.

    Args:
        split: "test" or "train".
        reward: The name of a packaged reward, or a dotted path.
        options: The arguments that the reward is created with.
        project: Only this kind of project, as for `reuse_tasks`.
        seed: Gives the projects other names, decoys and wordings.
    """
    rows = task_rows(split, project, seed)
    samples = [Sample(input=row.pop("prompt"), id=row.pop("id"), metadata=row) for row in rows]
    return Task(
        dataset=MemoryDataset(samples, name=f"reuse-{split}"),
        scorer=reward_scorer(reward, options),
        metrics={"*": [mean(), stderr(cluster="job")]},
        version=tasks_version(split, project, seed),
    )
