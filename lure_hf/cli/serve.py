"""`lure-hf serve`: the code-repair environment over HTTP and OpenEnv's WebSocket."""

from typing import Any

from click import IntRange, UsageError, command, echo, option

from lure_hf.cli import options


@command()
@options.number("--port", type=IntRange(0, 65535), default=7860, help="0 takes any free port.")
@option("--host", default="127.0.0.1", metavar="ADDRESS", help="0.0.0.0 admits other machines.")
@option("--tasks", metavar="FILE", help="Serve a file of tasks, or the reuse tasks: train or test.")
@options.pairs(
    "--column",
    help="Read a task's field from another column, or from several joined, such as "
    "code=declaration+buggy_solution. Repeatable.",
)
@option("--difficulty", metavar="LEVEL", help="Make all of --tasks easy, medium or hard.")
@option("--allow-host", multiple=True, help="A name that a proxy reaches it by. Repeatable.")
@options.number("--max-episodes", type=IntRange(1), default=4096, help="How many are kept.")
@option("--idle-seconds", default=3600.0, help="When an unused episode expires.")
@options.flag(
    "--unconfined",
    help="Let submitted code reach your files and network, where it cannot be confined.",
)
def serve(
    port: int,
    host: str,
    tasks: str | None,
    column: list[str],
    difficulty: str | None,
    allow_host: list[str],
    unconfined: bool,
    **limits: Any,
) -> None:
    """Serve the code-repair environment, which runs the code that it is sent in a sandbox.

    If LURE_HF_SERVER_TOKEN is set, clients must send it as a bearer token.
    """
    if tasks is None and (column or difficulty):
        raise UsageError("--column and --difficulty describe the file given to --tasks.")
    from lure_hf.envs.repair.settings import require_serve_extra

    require_serve_extra("cachetools", "fastapi", "uvicorn", "websockets")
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
        loaded = load_tasks(tasks, columns=columns, difficulty=difficulty) if tasks else None
    except CannotConfineError as error:
        raise RuntimeError(error.worded_for("--unconfined")) from None
    except MissingColumnError as error:
        raise ValueError(f"{error.cause} Name one with --column {error.field}=COLUMN.") from None
    app = create_app(loaded, allowed_hosts=[host, *allow_host], sandbox=sandbox, **limits)
    missing = [missing_packages(task, sandbox) for task in loaded or packaged_tasks()]
    with listen(host, port, sandbox.confined) as listener:
        if names := " ".join(sorted(set().union(*missing))):
            echo(
                f"Warning: {sum(map(bool, missing))} of {len(missing)} tasks name libraries that "
                "are not installed, so right answers that use them will fail. If you trust these "
                f"packages, run: pip install {names}",
                err=True,
            )
        run(app, listener)
