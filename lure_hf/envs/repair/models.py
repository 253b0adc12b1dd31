"""What an agent sees, sends and is paid. None of it can hold a hidden test or a solution."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Difficulty = Literal["easy", "medium", "hard"]
# A model can write a lone surrogate. It is replaced, because a UTF-8 reply could not hold it.
_Text = Annotated[str, AfterValidator(lambda text: text.encode(errors="replace").decode())]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Observation(Message):
    """The task, with the code as it now stands."""

    task_id: str
    difficulty: Difficulty
    code_snippet: str = Field(description="The starter, then the latest submission.")
    instructions: str
    test_cases: list[str] = Field(description="The visible tests, a subset of those graded.")
    step_count: int
    previous_score: float | None


class Action(Message):
    """One attempt at the task."""

    revised_code: _Text = Field(description="The whole file, as plain Python with no Markdown.")
    explanation: _Text | None = Field(default=None, description="What was changed, and why.")


class Reward(Message):
    """How one attempt did."""

    score: float = Field(description="The weighted sum, less the step penalty, from 0 to 1.")
    syntax_score: float
    test_score: float
    quality_score: float
    feedback: str
    done: bool


class State(Message):
    """Where an episode stands."""

    episode_id: str
    task_id: str
    difficulty: Difficulty
    step_count: int
    max_steps: int
    done: bool
    solved: bool = Field(description="Whether the last step passed every test with clean syntax.")
    scores: list[float] = Field(description="Each step's score.")
    total_reward: float = Field(description="The last step's score, or 0 before the first.")


class StepResult(Message):
    """What a step returns."""

    reward: Reward
    state: State
    next_observation: Observation
