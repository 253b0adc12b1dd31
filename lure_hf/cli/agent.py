"""`lure-hf agent`: a chat model plays code-repair episodes."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from lure_hf.evaluation.generation.replies import MOST_FAILURES_IN_A_ROW, RequestError
from lure_hf.rewards.explanation import printable


class Difficulty(StrEnum):
    easy = "easy"
    medium = "medium"
    hard = "hard"


def agent(
    difficulty: Annotated[
        Difficulty | None,
        typer.Option(case_sensitive=False, help="Play a task of this difficulty. [default: easy]"),
    ] = None,
    task_id: Annotated[str | None, typer.Option(help="Play this task.")] = None,
    every_task: Annotated[
        bool, typer.Option("--all", help="Play every task (of --difficulty), and summarise.")
    ] = False,
    seed: Annotated[int | None, typer.Option(help="Makes the choice of task repeatable.")] = None,
    max_tokens: Annotated[int, typer.Option(min=1, help="The longest reply.")] = 1024,
    temperature: Annotated[
        float | None, typer.Option(min=0, help="For sampling replies. [default: the server's]")
    ] = None,
) -> None:
    """Let a chat model play code-repair episodes on a running server.

    HF_TOKEN, API_BASE_URL and MODEL_NAME name the model, and ALEA_BASE_URL the server (by default
    http://127.0.0.1:7860). Standard output holds only the [START], [STEP] and [END] lines.
    """
    if task_id is not None and (difficulty or every_task):
        raise typer.BadParameter("--task-id names one task, so leave out --difficulty and --all.")
    from lure_hf.envs.repair.settings import require_serve_extra

    require_serve_extra("openai")
    from lure_hf.envs.repair.agent import RepairServer, chat_model, play, summarise

    model, server = chat_model(max_tokens, temperature), RepairServer()
    remark = partial(typer.echo, err=True)
    play_one = partial(play, server, model, log=typer.echo, warn=remark)
    if not every_task:
        drawn = {"difficulty": difficulty or "easy", "seed": seed}
        play_one(drawn if task_id is None else {"task_id": task_id})
        return
    task_ids = server.task_ids(difficulty)
    if not task_ids:
        raise ValueError(f"The server has no {difficulty} task.")
    episodes, failures = [], 0
    try:
        for each in task_ids:
            try:
                episodes.append(play_one({"task_id": each}))
                failures = 0
            except RequestError as error:
                remark(f"{printable(each)} is left out. {error}")
                failures = failures + 1 if error.is_general else 0
                if failures == MOST_FAILURES_IN_A_ROW:
                    break
    finally:  # Whatever ends the run, the episodes that were played are summarised.
        if episodes:
            remark(summarise(episodes))
    if len(episodes) < len(task_ids):
        raise RuntimeError(f"Only {len(episodes)} of {len(task_ids)} tasks were played to the end.")
