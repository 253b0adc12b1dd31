"""One episode at a time: reset, step and state."""

import random
from collections.abc import Iterable, Mapping
from typing import Any

from lure_hf.envs.repair.grading import RepairReward
from lure_hf.envs.repair.models import Action, Observation, Reward, State, StepResult
from lure_hf.envs.repair.tasks import Task
from lure_hf.sandbox import Sandbox

STEP_PENALTY = 0.05
DEFAULT_EPISODE = "default"


class EpisodeError(RuntimeError):
    """The episode has not begun, or is over."""


class RepairEnvironment:
    """Code-repair episodes in this process, with no server.

    Args:
        tasks: What `load_tasks` returns, or any `Task`s. The default is the packaged ones.
        seed: Makes the sequence of tasks that `reset` chooses repeatable.
        sandbox: A `lure_hf.sandbox.Sandbox`, for other limits than the default ones.

    >>> environment = RepairEnvironment()
    >>> environment.reset("easy-syntax-1").code_snippet
    'def add(a, b):\\n    return a - b\\n'
    >>> environment.step("def add(a, b):\\n    return a + b").reward.score
    0.95
    """

    def __init__(
        self,
        tasks: Iterable[Task] | None = None,
        *,
        seed: int | None = None,
        sandbox: Sandbox | None = None,
    ) -> None:
        self.grader = RepairReward(tasks, sandbox=sandbox)
        self.tasks, self._random = self.grader.tasks, random.Random(seed)
        self._scores: list[float] = []
        self._episode_id: str | None = None

    def reset(
        self,
        task_id: str | None = None,
        *,
        difficulty: str | None = None,
        seed: int | None = None,
        episode_id: str | None = None,
    ) -> Observation:
        """Start an episode on the named task, or on one drawn from a difficulty or from all."""
        if seed is not None:
            self._random = random.Random(seed)
        self._task = self.tasks.choose(task_id, difficulty, self._random)
        # No submitted code is kept, so a server can hold thousands of episodes.
        self._episode_id, self._scores, self._solved = episode_id or DEFAULT_EPISODE, [], False
        return self._observe(self._task.code)

    def step(self, action: Action | Mapping[str, Any] | str) -> StepResult:
        """Submit an `Action`, a dict of its fields, or just the code. An error spends no step."""
        fields = {"revised_code": action} if isinstance(action, str) else action
        action = Action.model_validate(fields)
        if (before := self.state()).done:
            raise EpisodeError("This episode is done. Reset to start another.")
        grades = self.grader.grade(self._task, action.revised_code, action.explanation or "")
        score = round(max(0.0, self.grader.score(grades) - STEP_PENALTY * before.step_count), 12)
        self._scores, self._solved = [*self._scores, score], bool(grades.values["solved"])
        reward = Reward(
            score=score,
            syntax_score=grades.values["syntax"],
            test_score=grades.values["tests"],
            quality_score=grades.values["quality"],
            feedback=grades.feedback,
            done=self.state().done,
        )
        observation = self._observe(action.revised_code)
        return StepResult(reward=reward, state=self.state(), next_observation=observation)

    def state(self) -> State:
        if self._episode_id is None:
            raise EpisodeError("No episode has begun. Call reset first.")
        return State(
            episode_id=self._episode_id,
            task_id=self._task.id,
            difficulty=self._task.difficulty,
            step_count=len(self._scores),
            max_steps=self._task.max_steps,
            done=self._solved or len(self._scores) >= self._task.max_steps,
            solved=self._solved,
            scores=self._scores,
            total_reward=self.total_reward,
        )

    def get_reward(self) -> float:
        """The last step's score, or 0 with no step. A sum would pay an agent to use more steps."""
        return self._scores[-1] if self._scores else 0.0

    total_reward = property(get_reward)

    def _observe(self, code: str) -> Observation:
        return Observation(
            task_id=self._task.id,
            difficulty=self._task.difficulty,
            code_snippet=code,
            instructions=self._task.instructions,
            test_cases=list(self._task.test_cases),
            step_count=len(self._scores),
            previous_score=self._scores[-1] if self._scores else None,
        )
