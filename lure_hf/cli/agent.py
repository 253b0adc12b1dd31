"""`lure-hf agent`: a chat model plays code-repair episodes."""

from functools import partial
from typing import Any

from click import Choice, FloatRange, IntRange, UsageError, command, echo, option

from lure_hf.cli import options
from lure_hf.rewards.explanation import printable

_LEVELS = Choice(["easy", "medium", "hard"], case_sensitive=False)


@command()
@option("--difficulty", type=_LEVELS, help="Play a task of this difficulty. [default: easy]")
@option("--task-id", help="Play this task.")
@options.flag("--all", "every_task", help="Play every task (of --difficulty), and summarise.")
@options.number("--seed", help="Makes the choice of task repeatable.")
@options.number("--max-tokens", type=IntRange(1), default=1024, help="The longest reply.")
@option("--temperature", type=FloatRange(0), help="For sampling replies. [default: the server's]")
def agent(
    difficulty: str | None, task_id: str | None, every_task: bool, seed: int | None, **sampling: Any
) -> None:
    """Let a chat model play code-repair episodes on a running server.

    HF_TOKEN, API_BASE_URL and MODEL_NAME name the model, and ALEA_BASE_URL the server (by default
    http://127.0.0.1:7860). Standard output holds only the [START], [STEP] and [END] lines.
    """
    if task_id is not None and (difficulty or every_task):
        raise UsageError("--task-id names one task, so leave out --difficulty and --all.")
    from lure_hf.envs.repair.settings import require_serve_extra

    require_serve_extra("openai")
    from lure_hf.envs.repair.agent import RepairServer, chat_model, play, summarise
    from lure_hf.evaluation.generation.asking import RequestError

    model, server = chat_model(**sampling), RepairServer()
    remark = partial(echo, err=True)
    play_one = partial(play, server, model, log=echo, warn=remark)
    if not every_task:
        drawn = {"difficulty": difficulty or "easy", "seed": seed}
        play_one(drawn if task_id is None else {"task_id": task_id})
        return
    task_ids = server.task_ids(difficulty)
    if not task_ids:
        raise ValueError(f"The server has no {difficulty} task.")
    episodes = []
    try:
        for each in task_ids:
            try:
                episodes.append(play_one({"task_id": each}))
            except RequestError as error:
                remark(f"{printable(each)} is left out. {error}")
                if model.is_down:
                    break
    finally:  # Whatever ends the run, the episodes that were played are summarised.
        if episodes:
            remark(summarise(episodes))
    if len(episodes) < len(task_ids):
        raise RuntimeError(f"Only {len(episodes)} of {len(task_ids)} tasks were played to the end.")
