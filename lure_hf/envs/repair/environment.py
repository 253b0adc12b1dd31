"""One episode at a time: reset, step and state."""

import random
from collections.abc import Iterable, Mapping
from typing import Any

from lure_hf.envs.repair.grading import Grader
from lure_hf.envs.repair.loading import task_set
from lure_hf.envs.repair.models import Action, Observation, Reward, State, StepResult
from lure_hf.envs.repair.tasks import Task
from lure_hf.sandbox import Sandbox

STEP_PENALTY = 0.05
DEFAULT_EPISODE = "default"


class EpisodeError(RuntimeError):
    """The episode has not begun, or is over."""


class Episode:
    """Attempts at one task. It keeps no submitted code, so a server can hold thousands."""

    __slots__ = ("id", "scores", "solved", "task")

    def __init__(self, task: Task, episode_id: str = DEFAULT_EPISODE) -> None:
        self.task, self.id = task, episode_id
        self.scores: list[float] = []
        self.solved = False

    @property
    def done(self) -> bool:
        return self.solved or len(self.scores) >= self.task.max_steps

    def step(self, action: Action, grader: Grader) -> StepResult:
        """Grade an attempt. If grading raises, no step is spent."""
        if self.done:
            raise EpisodeError("This episode is done. Reset to start another.")
        grades = grader.grade(self.task, action.revised_code, action.explanation or "")
        score = round(max(0.0, grades.weighted - STEP_PENALTY * len(self.scores)), 12)
        self.scores.append(score)
        self.solved = grades.solved
        reward = Reward(
            score=score,
            syntax_score=grades.syntax,
            test_score=grades.tests,
            quality_score=grades.quality,
            feedback=grades.feedback,
            done=self.done,
        )
        observation = self.observe(action.revised_code)
        return StepResult(reward=reward, state=self.state(), next_observation=observation)

    def observe(self, code: str) -> Observation:
        return Observation(
            task_id=self.task.id,
            difficulty=self.task.difficulty,
            code_snippet=code,
            instructions=self.task.instructions,
            test_cases=list(self.task.test_cases),
            step_count=len(self.scores),
            previous_score=self.scores[-1] if self.scores else None,
        )

    def state(self) -> State:
        return State(
            episode_id=self.id,
            task_id=self.task.id,
            difficulty=self.task.difficulty,
            step_count=len(self.scores),
            max_steps=self.task.max_steps,
            done=self.done,
            solved=self.solved,
            scores=self.scores,
            total_reward=self.scores[-1] if self.scores else 0.0,
        )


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
        self.tasks = task_set(tasks)
        self._grader = Grader(sandbox)
        self._random = random.Random(seed)
        self._episode: Episode | None = None

    def reset(
        self, task_id: str | None = None, *, difficulty: str | None = None, seed: int | None = None
    ) -> Observation:
        """Start an episode on the named task, or on one drawn from a difficulty or from all."""
        if seed is not None:
            self._random.seed(seed)
        task = self.tasks.choose(task_id, difficulty, self._random)
        self._episode = Episode(task)
        return self._episode.observe(task.code)

    def step(self, action: Action | Mapping[str, Any] | str) -> StepResult:
        """Submit an `Action`, a dict of its fields, or just the code."""
        fields = {"revised_code": action} if isinstance(action, str) else action
        return self._current().step(Action.model_validate(fields), self._grader)

    def state(self) -> State:
        return self._current().state()

    def get_reward(self) -> float:
        """The last step's score, or 0 with no step. A sum would pay an agent to use more steps."""
        return 0.0 if self._episode is None else self._episode.state().total_reward

    @property
    def total_reward(self) -> float:
        return self.get_reward()

    def _current(self) -> Episode:
        if self._episode is None:
            raise EpisodeError("No episode has begun. Call reset first.")
        return self._episode
