"""The bodies of requests and replies, and what to say about one that is malformed."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, Field

from lure_hf.envs.repair.models import Action, Difficulty, Message, Observation, State
from lure_hf.rewards.explanation import printable

_FAULTS_NAMED = 5

EpisodeId = Annotated[str, Field(min_length=1, max_length=128)]


class ResetRequest(Message):
    """Which task to start. With nothing given, any task."""

    task_id: Annotated[str, Field(max_length=256)] | None = None
    difficulty: Difficulty | None = None
    seed: int | None = Field(default=None, description="Makes the choice of task repeatable.")
    episode_id: EpisodeId | None = Field(default=None, description="Your own name for the episode.")


class ResetResult(Message):
    observation: Observation
    state: State


class StepRequest(Message):
    action: Action
    episode_id: EpisodeId | None = None


class TaskSummary(BaseModel, from_attributes=True):
    task_id: str = Field(validation_alias=AliasChoices("task_id", "id"))
    difficulty: Difficulty
    instructions: str
    test_cases: list[str]
    max_steps: int


class Refusal(Message):
    detail: str


def describe_invalid(faults: Sequence[Mapping[str, Any]]) -> str:
    """What is wrong with a request, without echoing its body."""
    if faults[0]["type"] == "json_invalid":
        return f"The body is not valid JSON: {faults[0]['ctx']['error']}."
    if isinstance(faults[0].get("input"), bytes):
        return "Send the body as JSON, with 'Content-Type: application/json'."
    places = (".".join(str(part)[:50] for part in fault["loc"]) or "body" for fault in faults)
    named = zip(places, faults[:_FAULTS_NAMED], strict=False)
    return printable(" ".join(f"{place}: {fault['msg']}." for place, fault in named))
