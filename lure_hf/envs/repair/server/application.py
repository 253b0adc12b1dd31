"""The FastAPI application, which serves both protocols behind one check of access."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from lure_hf.envs.repair import RepairEnvironment, Task
from lure_hf.envs.repair.server import messages
from lure_hf.envs.repair.server.access import AccessCheck
from lure_hf.envs.repair.server.episodes import episode_routes
from lure_hf.envs.repair.server.openenv import DESCRIPTION, NAME, openenv_routes
from lure_hf.envs.repair.server.referee import Referee
from lure_hf.envs.repair.settings import server_token
from lure_hf.sandbox import Sandbox
from lure_hf.version import __version__


def create_app(
    tasks: Iterable[Task] | None = None,
    *,
    token: str | None = None,
    allowed_hosts: Iterable[str] = (),
    max_episodes: int = 4096,
    idle_seconds: float = 3600.0,
    sandbox: Sandbox | None = None,
) -> FastAPI:
    """The server. Its episodes live in its process, so run it with one worker.

    Args:
        tasks: What `load_tasks` returns, or any `Task`s. The default is the packaged ones.
        token: What clients must send as a bearer token. The default is `LURE_HF_SERVER_TOKEN`.
        allowed_hosts: Names under which a proxy or a browser may reach a server with no token.
        max_episodes: How many HTTP episodes are kept, and how many WebSockets may be open.
        idle_seconds: How long an episode lasts with no request.
        sandbox: A `lure_hf.sandbox.Sandbox`, for other limits than the default ones.
    """
    referee = Referee(RepairEnvironment(tasks, sandbox=sandbox))

    @asynccontextmanager
    async def with_working_sandbox(app: FastAPI) -> AsyncIterator[None]:
        referee.environment.grader.sandbox.check()
        yield

    app = FastAPI(
        title=NAME,
        description=DESCRIPTION,
        version=__version__,
        lifespan=with_working_sandbox,
        responses={"4XX": {"model": messages.Refusal, "description": "`detail` gives the cause."}},
        docs_url=None,  # FastAPI's own documentation pages load scripts from the internet.
        redoc_url=None,
    )
    app.include_router(episode_routes(referee, max_episodes, idle_seconds))
    app.include_router(openenv_routes(referee, max_episodes, idle_seconds))
    named = [allowed_hosts] if isinstance(allowed_hosts, str) else list(allowed_hosts)
    space_hosts = os.environ.get("SPACE_HOST", "").split(",")
    app.add_middleware(
        AccessCheck, token=token or server_token(), allowed_hosts=named + space_hosts
    )

    @app.exception_handler(RequestValidationError)
    async def name_the_fault(request: Request, error: RequestValidationError) -> JSONResponse:
        return JSONResponse({"detail": messages.describe_invalid(error.errors())}, 422)

    return app
