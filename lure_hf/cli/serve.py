"""`lure-hf serve`: the code-repair environment over HTTP and OpenEnv's WebSocket."""

from typing import Annotated

import typer


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 7860,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 admits other machines.")
    ] = "127.0.0.1",
    tasks: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Serve a file of tasks, or the reuse tasks: train or test."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=COLUMN",
            help="Read a task's field from another column, or from several joined, such as "
            "code=declaration+buggy_solution. Repeatable.",
        ),
    ] = None,
    difficulty: Annotated[
        str | None,
        typer.Option(metavar="LEVEL", help="Make all of --tasks easy, medium or hard."),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A name that a proxy reaches it by. Repeatable."),
    ] = None,
    max_episodes: Annotated[int, typer.Option(min=1, help="How many episodes are kept.")] = 4096,
    idle_seconds: Annotated[float, typer.Option(help="When an unused episode expires.")] = 3600,
    unconfined: Annotated[
        bool,
        typer.Option(
            "--unconfined",
            help="Let submitted code reach your files and network, where it cannot be confined.",
        ),
    ] = False,
) -> None:
    """Serve the code-repair environment, which runs the code that it is sent in a sandbox.

    If LURE_HF_SERVER_TOKEN is set, clients must send it as a bearer token.
    """
    if tasks is None and (column or difficulty):
        raise typer.BadParameter("--column and --difficulty describe the file given to --tasks.")
    from lure_hf.envs.repair.settings import require_serve_extra

    require_serve_extra("fastapi", "uvicorn", "websockets")
    from lure_hf.envs.repair import load_tasks, packaged_tasks
    from lure_hf.envs.repair.grading import missing_packages
    from lure_hf.envs.repair.server import create_app
    from lure_hf.envs.repair.server.listening import listen, run
    from lure_hf.evaluation.settings import named_values
    from lure_hf.rows import MissingColumnError
    from lure_hf.sandbox import Sandbox
    from lure_hf.sandbox.errors import CannotConfineError

    columns = named_values("--column", column)
    sandbox = Sandbox(confined=not unconfined)
    try:
        sandbox.check()
        loaded = (
            load_tasks(tasks, columns=columns, difficulty=difficulty) if tasks is not None else None
        )
    except CannotConfineError as error:
        raise RuntimeError(error.worded_for("--unconfined")) from None
    except MissingColumnError as error:
        raise ValueError(f"{error.cause} Name one with --column {error.field}=COLUMN.") from None
    app = create_app(
        loaded,
        allowed_hosts=[host, *(allow_host or ())],
        max_episodes=max_episodes,
        idle_seconds=idle_seconds,
        sandbox=sandbox,
    )
    missing = [missing_packages(task, sandbox) for task in loaded or packaged_tasks()]
    with listen(host, port, sandbox.confined) as listener:
        if names := " ".join(sorted(set().union(*missing))):
            typer.echo(
                f"Warning: {sum(map(bool, missing))} of {len(missing)} tasks name libraries that "
                "are not installed, so right answers that use them will fail. If you trust these "
                f"packages, run: pip install {names}",
                err=True,
            )
        run(app, listener)
