"""The episodes that a server holds, and the grading of their steps off the event loop.

Only the event loop's thread touches this state, so it needs no locks.
"""

import logging
import random
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Annotated

import anyio.to_thread
from fastapi import HTTPException
from pydantic import BaseModel, ConfigDict, Field

from lure_hf.envs.repair.environment import DEFAULT_EPISODE, Episode, EpisodeError
from lure_hf.envs.repair.grading import Grader
from lure_hf.envs.repair.models import Action, Difficulty, StepResult
from lure_hf.envs.repair.tasks import TaskSet
from lure_hf.parsing.syntax import MAX_BLOCK_SIZE, ParseBudget
from lure_hf.sandbox import SandboxError, TestsError

_GRADED_AT_ONCE = 256
_log = logging.getLogger(__name__)

EpisodeId = Annotated[str, Field(min_length=1, max_length=128)]


class ResetRequest(BaseModel):
    """Which task to start. With nothing given, any task."""

    model_config = ConfigDict(extra="forbid")

    task_id: Annotated[str, Field(max_length=256)] | None = None
    difficulty: Difficulty | None = None
    seed: int | None = Field(default=None, description="Makes the choice of task repeatable.")
    episode_id: EpisodeId | None = Field(default=None, description="Your own name for the episode.")


class Referee:
    """Starts episodes and grades steps for both protocols. A refusal is an `HTTPException`."""

    def __init__(self, tasks: TaskSet, grader: Grader) -> None:
        self.tasks, self._grader = tasks, grader
        self._grading: set[Episode] = set()
        self._threads = anyio.CapacityLimiter(_GRADED_AT_ONCE)

    def start(self, request: ResetRequest) -> Episode:
        try:
            task = self.tasks.choose(
                request.task_id, request.difficulty, random.Random(request.seed)
            )
        except ValueError as error:
            raise HTTPException(404, str(error)) from None
        return Episode(task, request.episode_id or DEFAULT_EPISODE)

    async def step(self, episode: Episode, action: Action) -> StepResult:
        if ParseBudget().refusal(action.revised_code):
            raise HTTPException(413, f"revised_code is over the limit of {MAX_BLOCK_SIZE} bytes.")
        if episode in self._grading:
            raise HTTPException(
                409,
                "This episode's last step is still being graded. "
                "Give each client an episode_id of its own.",
            )
        self._grading.add(episode)
        try:
            return await anyio.to_thread.run_sync(
                episode.step, action, self._grader, limiter=self._threads
            )
        except EpisodeError as error:
            raise HTTPException(409, str(error)) from None
        except (SandboxError, TestsError) as error:  # The message may quote a hidden test.
            _log.exception("Grading failed")
            raise HTTPException(
                503, "Grading failed, and no step was spent. See the server's log."
            ) from error
        finally:
            self._grading.discard(episode)


class EpisodeStore:
    """Episodes by name. A full store drops a finished one, or else refuses the new one."""

    def __init__(
        self, capacity: int, idle_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        if capacity < 1 or not idle_seconds > 0:
            raise ValueError("max_episodes and idle_seconds must be above 0.")
        self._capacity, self._idle_seconds, self._clock = capacity, idle_seconds, clock
        self._episodes: OrderedDict[str, tuple[Episode, float]] = OrderedDict()

    def __contains__(self, name: str) -> bool:
        return name in self._episodes

    def add(self, name: str, episode: Episode) -> None:
        self.drop(name)
        self._expire()
        if len(self._episodes) >= self._capacity:
            finished = (key for key, (kept, _) in self._episodes.items() if kept.done)
            if (oldest := next(finished, None)) is None:
                raise HTTPException(
                    429,
                    f"All {self._capacity} episodes are in play. Try again later, reset under a "
                    "name that you already have, or raise --max-episodes.",
                )
            self.drop(oldest)
        self._episodes[name] = (episode, self._clock())

    def get(self, name: str) -> Episode:
        self._expire()
        if name not in self._episodes:
            raise HTTPException(
                409 if name == DEFAULT_EPISODE else 404,
                f"The episode {name!r} has not begun, or has expired. Call /reset first.",
            )
        episode, _ = self._episodes.pop(name)
        self._episodes[name] = (episode, self._clock())
        return episode

    def _expire(self) -> None:
        oldest_kept = self._clock() - self._idle_seconds
        while self._episodes:
            name, (_, last_used) = next(iter(self._episodes.items()))
            if last_used > oldest_kept:
                break
            self.drop(name)

    def drop(self, name: str) -> None:
        self._episodes.pop(name, None)
