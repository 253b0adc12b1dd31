"""Any reward as an Inspect scorer, and the reuse tasks as `inspect eval lure_hf/reuse`."""

import math
from collections.abc import Mapping
from typing import Any

from anyio import to_thread
from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from lure_hf.rewards.base import Reward
from lure_hf.rewards.sandboxed import SandboxedReward
from lure_hf.rows.one_at_a_time import RowMeasurer
from lure_hf.sandbox.errors import CannotConfineError, SandboxError
from lure_hf.tasks import task_rows, tasks_version


@scorer(metrics={"*": [mean(), stderr()]})  # type: ignore[untyped-decorator]
def reward_scorer(
    reward: Reward | str = "reuse",
    options: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
) -> Scorer:
    """Scores the model's final output with the reward and each of its components.

    Row fields come from the sample's metadata. Its `id` and, as `ground_truth`, its target
    stand in where the metadata has no such keys.

    Args:
        reward: A reward, the name of a packaged one, or a dotted path.
        options: The arguments that a named reward is created with.
        columns: The metadata's names for the reward's row fields.
    """
    measurer = RowMeasurer(reward, options, columns)
    if isinstance(measurer.reward, SandboxedReward):
        try:
            measurer.reward.sandbox.check()  # Refuse before any answer is paid for.
        except CannotConfineError as error:
            raise SandboxError(error.worded_for("-T 'options={confined: false}'")) from None

    async def score(state: TaskState, target: Target) -> Score:
        row = {"id": state.sample_id, "ground_truth": target.text or None, **state.metadata}
        measured = await to_thread.run_sync(measurer.measure, *_response(state.output), row)
        values = {
            # Inspect leaves NaN out of its means.
            name: math.nan if name in measured.inapplicable else float(value)
            for name, value in measured.values.items()
        }
        return Score(
            value=dict(reward=measurer.reward.score(measured), **values),
            answer=state.output.completion,
            explanation=measured.feedback or None,
            metadata={name: list(names) for name, names in measured.names.items()},
        )

    return score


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


def _response(output: ModelOutput) -> tuple[Any, str | None]:
    """The final message, with its reasoning set apart, and its stop reason."""
    if not output.choices:  # A limit ended the sample before the model answered.
        return output.completion, None
    parts = [] if isinstance(output.message.content, str) else output.message.content
    reasoning = [part.reasoning or part.summary or "" for part in parts if part.type == "reasoning"]
    message = {"role": "assistant", "content": output.completion, "reasoning": "\n".join(reasoning)}
    return [message], output.stop_reason
