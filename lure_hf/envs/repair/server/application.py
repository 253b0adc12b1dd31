"""The FastAPI application, with the HTTP routes that keep episodes."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse

from lure_hf.envs.repair import RepairEnvironment, State, StepResult, Task
from lure_hf.envs.repair.server import messages
from lure_hf.envs.repair.server.access import AccessCheck
from lure_hf.envs.repair.server.episodes import EpisodeStore
from lure_hf.envs.repair.server.openenv import DESCRIPTION, NAME, openenv_routes
from lure_hf.envs.repair.server.referee import Referee
from lure_hf.envs.repair.settings import IDLE_SECONDS, MAX_EPISODES, server_token
from lure_hf.sandbox import Sandbox
from lure_hf.version import __version__


def create_app(
    tasks: Iterable[Task] | None = None,
    *,
    token: str | None = None,
    allowed_hosts: Iterable[str] = (),
    max_episodes: int = MAX_EPISODES,
    idle_seconds: float = IDLE_SECONDS,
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
    app.include_router(_episode_routes(referee, max_episodes, idle_seconds))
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


def _episode_routes(referee: Referee, max_episodes: int, idle_seconds: float) -> APIRouter:
    routes = APIRouter(tags=["Episodes"])
    store = EpisodeStore(referee, max_episodes, idle_seconds)
    page = Path(__file__).with_name("page.html").read_text("utf-8")

    @routes.get("/", response_model=dict[str, str])
    @routes.get("/docs", include_in_schema=False)
    async def status(client: Request) -> Response:
        """A page for browsers, and a sign of life for other clients."""
        if "text/html" in client.headers.get("accept", ""):
            return HTMLResponse(page, headers={"Vary": "Accept"})
        return JSONResponse({"status": "ok"}, headers={"Vary": "Accept"})

    @routes.get("/tasks")
    async def list_tasks() -> list[messages.TaskSummary]:
        return [messages.TaskSummary.model_validate(task) for task in referee.environment.tasks]

    @routes.post("/reset")
    async def reset(
        client: Request, response: Response, request: messages.ResetRequest | None = None
    ) -> messages.ResetResult:
        return store.reset(request or messages.ResetRequest(), client, response)

    @routes.post("/step")
    async def step(client: Request, request: messages.StepRequest) -> StepResult:
        return await referee.step(store.find(request.episode_id, client), request.action)

    @routes.get("/state")
    async def state(client: Request, episode_id: messages.EpisodeId | None = None) -> State:
        return store.find(episode_id, client).state()

    return routes
