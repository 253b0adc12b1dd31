"""The tasks for TRL: a dataset, a reward for single turns, and a tool for whole episodes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from lure_hf.envs.repair.environment import RepairEnvironment
from lure_hf.envs.repair.loading import task_set
from lure_hf.envs.repair.models import Action
from lure_hf.envs.repair.prompts import step_report, task_prompt
from lure_hf.envs.repair.tasks import Task
from lure_hf.integrations.trl.old_releases import trl_older_than
from lure_hf.parsing.messages import text_of
from lure_hf.sandbox import Sandbox

if TYPE_CHECKING:
    from datasets import Dataset


def create_repair_dataset(tasks: Iterable[Task] | None = None) -> "Dataset":
    """A row for each task, with a chat `prompt`, its `task_id` and its `difficulty`.

    It serves both `create_repair_reward` and `RepairTools`, and holds no hidden test.
    """
    from datasets import Dataset

    rows = []
    for task in task_set(tasks):
        prompt = [{"role": "user", "content": _prompt(task)}]
        rows.append({"prompt": prompt, "task_id": task.id, "difficulty": task.difficulty})
    return Dataset.from_list(rows)


class RepairTools:
    """Whole episodes for `GRPOTrainer(environment_factory=RepairTools)`, with one tool, `submit`.

    For your own tasks, pass `functools.partial(RepairTools, tasks)`. Where rows name no task, every
    instance draws the same ones in turn, so that a group's rollouts can be compared.
    """

    def __init__(
        self, tasks: Iterable[Task] | None = None, *, seed: int = 0, sandbox: Sandbox | None = None
    ) -> None:
        if installed := trl_older_than("1.8"):
            raise RuntimeError(
                f"RepairTools needs TRL 1.8 or newer. TRL {installed} would ignore an episode's "
                "reward, and offer get_reward to the model as a tool. Run: pip install 'trl>=1.8' "
                "'transformers>=5.2' jmespath. Or train single turns with create_repair_reward()."
            )
        self._environment = RepairEnvironment(tasks, seed=seed, sandbox=sandbox)
        self._failure: Exception | None = None

    def reset(self, task_id: str | None = None, difficulty: str | None = None, **row: Any) -> str:
        """Start the row's task, and return what TRL adds to the prompt."""
        self._failure = None
        tasks, prompt = self._environment.tasks, row.get("prompt") or ""
        asked = prompt if isinstance(prompt, str) else text_of(prompt[-1])
        if task_id is None and asked:  # TRL's remove_unused_columns leaves only the prompt.
            task_id = next((task.id for task in tasks if _prompt(task) in asked), None)
        first = self._environment.reset(task_id, difficulty=difficulty if task_id is None else None)
        task = tasks[first.task_id]
        statement = "" if _prompt(task) in asked else f"\n\n{_prompt(task)}"
        return f"{statement}\n\nSend it with the submit tool. You have {task.max_steps} attempts."

    def submit(self, revised_code: str, explanation: str = "") -> str:
        """Submit the revised file, and learn how it scored.

        Args:
            revised_code: The whole file, as plain Python with no Markdown.
            explanation: What you changed, and why.

        Returns:
            The score and the graders' feedback.
        """
        if not isinstance(revised_code, str) or not isinstance(explanation, str | None):
            return "Not graded: revised_code and explanation must be strings."
        if self._environment.state().done:
            return "Not graded: the episode is over."
        try:
            action = Action(revised_code=revised_code, explanation=explanation)
            return step_report(self._environment.step(action))
        except Exception as error:
            self._failure = error  # TRL would swallow it, so `get_reward` raises it again.
            raise

    def get_reward(self) -> float:
        """The last submission's score, or 0 with none."""
        if self._failure is not None:
            raise self._failure
        return self._environment.get_reward()


def _prompt(task: Task) -> str:
    return task_prompt(task.instructions, task.code, task.test_cases)
