"""`lure-hf agent`: a chat model plays code-repair episodes."""

from enum import StrEnum
from typing import Annotated

import typer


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
    temperature: Annotated[float, typer.Option(min=0, help="For sampling replies.")] = 0.0,
) -> None:
    """Let a chat model play code-repair episodes on a running server.

    HF_TOKEN, API_BASE_URL and MODEL_NAME name the model, and ALEA_BASE_URL the server (by default
    http://127.0.0.1:7860). Standard output holds only the [START], [STEP] and [END] lines.
    """
    if task_id is not None and (difficulty or every_task):
        raise typer.BadParameter("--task-id names one task, so leave out --difficulty and --all.")
    from lure_hf.envs.repair.settings import require_serve_extra

    require_serve_extra("openai")
    from lure_hf.envs.repair.agent import ChatModel, RepairServer, play, summarise

    model, server = ChatModel(max_tokens, temperature), RepairServer()
    if not every_task:
        drawn = {"difficulty": difficulty or "easy", "seed": seed}
        play(server, model, drawn if task_id is None else {"task_id": task_id}, typer.echo)
        return
    task_ids = server.task_ids(difficulty)
    if not task_ids:
        raise ValueError(f"The server has no {difficulty} task.")
    episodes = [play(server, model, {"task_id": each}, typer.echo) for each in task_ids]
    typer.echo(summarise(episodes), err=True)
