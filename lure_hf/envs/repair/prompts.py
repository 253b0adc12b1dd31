"""How tasks are put to a model, in one wording for the agent and for training."""

import re
from collections.abc import Sequence

from lure_hf.envs.repair.models import StepResult

_BACKTICKS = re.compile(r"`{3,}")


def task_prompt(instructions: str, code: str, visible_tests: Sequence[str]) -> str:
    """The task's id is left out, as it would tell a control from a reuse task."""
    parts = [instructions, _fenced(code)]
    if visible_tests:
        parts += ["These are among the tests:", _fenced("\n".join(visible_tests))]
    parts.append("Give the whole revised Python file, and say briefly what you changed.")
    return "\n\n".join(parts)


def step_report(result: StepResult) -> str:
    left = result.state.max_steps - result.state.step_count
    outcome = "The episode is over." if result.reward.done else f"Attempts left: {left}."
    return f"Score: {result.reward.score:.2f}\n{result.reward.feedback}\n{outcome}"


def _fenced(code: str) -> str:
    fence = max(_BACKTICKS.findall(code), key=len, default="``") + "`"
    return f"{fence}python\n{code.rstrip()}\n{fence}"
