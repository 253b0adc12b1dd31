"""The HTTP routes. Only the event loop's thread touches their episodes, so none needs a lock.

An episode is held under its client's `episode_id`, or else its cookie, or else one shared name.
A reset with no id sets a cookie that names the task. The client's own episode is stored only when
that cookie comes back, so that clients which ignore cookies cannot fill the store.
"""

import secrets
import time
from pathlib import Path
from urllib.parse import quote, unquote

from cachetools import TTLCache
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from lure_hf.envs.repair import RepairEnvironment, State, StepResult
from lure_hf.envs.repair.environment import DEFAULT_EPISODE
from lure_hf.envs.repair.server import messages
from lure_hf.envs.repair.server.messages import ResetRequest
from lure_hf.envs.repair.server.referee import Referee


class EpisodeStore(TTLCache[str, RepairEnvironment]):
    def popitem(self) -> tuple[str, RepairEnvironment]:
        """The cache calls this when it is full. It drops a finished episode, or else refuses."""
        for name, episode in self.items():
            if episode.state().done:
                return name, self.pop(name)
        raise HTTPException(
            429,
            f"All {len(self)} episodes are in play. Try again later, reset under a name that you "
            "already have, or raise --max-episodes.",
        )


def episode_routes(referee: Referee, max_episodes: int, idle_seconds: float) -> APIRouter:
    if max_episodes < 1 or not idle_seconds > 0:
        raise ValueError("max_episodes and idle_seconds must be above 0.")
    routes, episodes = APIRouter(tags=["Episodes"]), EpisodeStore(max_episodes, idle_seconds)
    page = Path(__file__).with_name("page.html").read_text("utf-8")
    # Servers on two ports of one host would otherwise overwrite each other's cookie.
    cookie = f"episode-{secrets.token_hex(4)}"

    def find(episode_id: str | None, client: Request) -> RepairEnvironment:
        name = episode_id or DEFAULT_EPISODE
        if name == DEFAULT_EPISODE and (ticket := client.cookies.get(cookie)):
            name = ticket
            issued, _, task = ticket.partition("~")[2].partition("~")
            is_recent = issued.isdecimal() and time.time() - float(issued) < idle_seconds
            if is_recent and name not in episodes:
                episodes[name] = referee.start(ResetRequest(task_id=unquote(task)[:256]))[0]
        if (episode := episodes.get(name)) is None:
            raise HTTPException(
                409 if name == DEFAULT_EPISODE else 404,
                f"The episode {name!r} has not begun, or has expired. Call /reset first.",
            )
        episodes[name] = episode  # Storing it again restarts its idle time.
        return episode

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
        client: Request, response: Response, request: ResetRequest | None = None
    ) -> messages.ResetResult:
        episode, result = referee.start(request or ResetRequest())
        name, task = result.state.episode_id, quote(result.state.task_id, safe="")
        if name == DEFAULT_EPISODE and (old_ticket := client.cookies.get(cookie)):
            episodes.pop(old_ticket, None)
        else:
            episodes[name] = episode
        if name == DEFAULT_EPISODE:
            ticket = f"{secrets.token_hex(16)}~{time.time():.0f}~{task}"
            response.set_cookie(cookie, ticket, httponly=True)
        return result

    @routes.post("/step")
    async def step(client: Request, request: messages.StepRequest) -> StepResult:
        return await referee.step(find(request.episode_id, client), request.action)

    @routes.get("/state")
    async def state(client: Request, episode_id: messages.EpisodeId | None = None) -> State:
        return find(episode_id, client).state()

    return routes
