"""The baseline agent: a chat model behind an OpenAI-compatible endpoint plays on a server."""

import json
import os
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, get_args

from lure_hf.envs.repair.grading import submitted_block
from lure_hf.envs.repair.models import Action, Difficulty, Observation, State, StepResult
from lure_hf.envs.repair.prompts import step_report, task_prompt
from lure_hf.envs.repair.settings import server_token
from lure_hf.evaluation.generation.asking import Model, checked_url
from lure_hf.evaluation.generation.server import ServedModel
from lure_hf.parsing.answer import Answer
from lure_hf.parsing.syntax import MAX_BLOCK_SIZE, ParseBudget
from lure_hf.rewards.explanation import printable
from lure_hf.rewards.quality import prose_of
from lure_hf.sample import Sample
from lure_hf.sandbox import TestsError, read_suite

DEFAULT_SERVER = "http://127.0.0.1:7860"

_SYSTEM_PROMPT = "You improve Python code. Put the whole file in one ```python block."
_MODEL_VARIABLES = {
    "HF_TOKEN": "the key for the model's endpoint",
    "API_BASE_URL": "the endpoint, such as https://router.huggingface.co/v1",
    "MODEL_NAME": "the model's id",
}
_SERVER_TIMEOUT = 300


class RepairServer:
    """The server at `ALEA_BASE_URL`. It is sent its own token, if any, and never the model's."""

    def __init__(self) -> None:
        self._url = checked_url("ALEA_BASE_URL", _setting("ALEA_BASE_URL") or DEFAULT_SERVER)

    def call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode()
        request = urllib.request.Request(
            self._url + path, data, {"Content-Type": "application/json"}
        )
        if token := server_token():
            request.add_unredirected_header("Authorization", f"Bearer {token}")
        try:
            with urllib.request.urlopen(request, timeout=_SERVER_TIMEOUT) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                reason = error.read(1500).decode(errors="replace")
            raise RuntimeError(f"{self._url}{path} answered {error.code}: {reason}") from None
        except (OSError, ValueError) as error:
            raise RuntimeError(
                f"No repair server answers at {self._url} ({error}). "
                "Start one with `lure-hf serve`, or set ALEA_BASE_URL."
            ) from None

    def task_ids(self, difficulty: str | None) -> list[str]:
        listed = self.call("/tasks")
        return [task["task_id"] for task in listed if difficulty in (None, task["difficulty"])]


def chat_model(max_tokens: int, temperature: float | None) -> ServedModel:
    """The model that `HF_TOKEN`, `API_BASE_URL` and `MODEL_NAME` name."""
    unset = [f"{name} ({use})" for name, use in _MODEL_VARIABLES.items() if not _setting(name)]
    if unset:
        raise ValueError(f"Set {'; '.join(unset)}.")
    url = checked_url("API_BASE_URL", _setting("API_BASE_URL"))
    return ServedModel(Model(_setting("MODEL_NAME"), url, max_tokens, temperature), "HF_TOKEN")


def play(
    server: RepairServer,
    model: ServedModel,
    choice: dict[str, Any],
    log: Callable[[str], None],
    warn: Callable[[str], None],
) -> State:
    """Play one episode, on the task that `choice` asks `/reset` for."""
    episode = {"episode_id": uuid.uuid4().hex}
    task = Observation.model_validate(server.call("/reset", choice | episode)["observation"])
    task_id = "_".join(printable(task.task_id).split())
    log(f"[START] task_id={task_id} difficulty={task.difficulty}")
    prompt = task_prompt(task.instructions, task.code_snippet, task.test_cases)
    messages = [{"role": "system", "content": _SYSTEM_PROMPT}, {"role": "user", "content": prompt}]
    while True:
        said = model.reply(messages)
        sample = Sample(said.response, said.finish_reason)
        answer = sample.answer()
        code = _submitted_code(answer, task)
        if sample.truncated and not code:
            warn(
                f"In {task_id}, the reply was cut off before it held any code, so it scores 0. "
                "Reasoning counts towards --max-tokens: raise that."
            )
        # The server would refuse more than this, and an overlong reply is just a bad attempt.
        action = Action(
            revised_code="" if ParseBudget().refusal(code) else code,
            explanation=prose_of(answer)[: MAX_BLOCK_SIZE // 4],
        )
        reply = server.call("/step", {"action": action.model_dump()} | episode)
        result = StepResult.model_validate(reply)
        state, reward = result.state, result.reward
        log(f"[STEP] step={state.step_count} score={reward.score:.4f} done={reward.done}")
        if reward.done:
            total = f"total_reward={state.total_reward:.4f}"
            log(f"[END] task_id={task_id} {total} steps={state.step_count}")
            return state
        messages.append({"role": "assistant", "content": printable(answer.text)})
        messages.append({"role": "user", "content": f"{step_report(result)}\nTry again."})


def summarise(episodes: Sequence[State]) -> str:
    """A table with a line for each difficulty that was played, and one for them all."""
    groups = {
        difficulty: [state for state in episodes if state.difficulty == difficulty]
        for difficulty in get_args(Difficulty)
    }
    lines = ["difficulty  tasks  solved  mean reward"]
    for name, group in {**groups, "all": list(episodes)}.items():
        if group:
            solved = sum(state.solved for state in group)
            mean = fmean(state.total_reward for state in group)
            lines.append(f"{name:<10}  {len(group):>5}  {solved:>6}  {mean:>11.4f}")
    return "\n".join(lines)


def _submitted_code(answer: Answer, task: Observation) -> str:
    try:
        suite = read_suite(task.test_cases)
    except TestsError:  # There may be none, or they may not stand alone.
        suite = None
    block = submitted_block(answer.blocks, suite)
    return "" if block is None else answer.blocks[block].code


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()
