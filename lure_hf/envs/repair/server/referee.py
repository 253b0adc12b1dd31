"""Starts episodes and grades their steps, for both protocols. A refusal is an `HTTPException`."""

import logging
from copy import copy

import anyio.to_thread
from fastapi import HTTPException

from lure_hf.envs.repair import Action, EpisodeError, RepairEnvironment, StepResult
from lure_hf.envs.repair.server.messages import ResetRequest, ResetResult
from lure_hf.parsing.syntax import MAX_BLOCK_SIZE, ParseBudget
from lure_hf.sandbox import SandboxError, TestsError

_GRADED_AT_ONCE = 256


class Referee:
    """Each episode is a copy of one environment, and shares its tasks and its grader."""

    def __init__(self, environment: RepairEnvironment) -> None:
        self.environment = environment
        self._grading: set[RepairEnvironment] = set()  # Only the event loop's thread touches this.
        self._threads = anyio.CapacityLimiter(_GRADED_AT_ONCE)

    def start(self, request: ResetRequest) -> tuple[RepairEnvironment, ResetResult]:
        episode = copy(self.environment)
        try:
            observation = episode.reset(**request.model_dump())
        except ValueError as error:
            raise HTTPException(404, str(error)) from None
        return episode, ResetResult(observation=observation, state=episode.state())

    async def step(self, episode: RepairEnvironment, action: Action) -> StepResult:
        if ParseBudget().refusal(action.revised_code):
            raise HTTPException(413, f"revised_code is over the limit of {MAX_BLOCK_SIZE} bytes.")
        if episode in self._grading:
            advice = "Give each client an episode_id of its own."
            raise HTTPException(409, f"This episode's last step is still being graded. {advice}")
        self._grading.add(episode)
        try:
            return await anyio.to_thread.run_sync(episode.step, action, limiter=self._threads)
        except EpisodeError as error:
            raise HTTPException(409, str(error)) from None
        except (SandboxError, TestsError) as error:  # The message may quote a hidden test.
            logging.getLogger(__name__).exception("Grading failed")
            detail = "Grading failed, and no step was spent. See the server's log."
            raise HTTPException(503, detail) from error
        finally:
            self._grading.discard(episode)
