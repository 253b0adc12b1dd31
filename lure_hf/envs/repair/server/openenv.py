"""The OpenEnv protocol: its discovery routes, and one episode for each WebSocket connection."""

import asyncio
from contextlib import suppress
from copy import copy
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field, ValidationError

from lure_hf.envs.repair import Action, EpisodeError, Observation, Reward, State
from lure_hf.envs.repair.server.access import MAX_BODY_SIZE
from lure_hf.envs.repair.server.messages import ResetRequest, describe_invalid
from lure_hf.envs.repair.server.referee import Referee
from lure_hf.version import __version__

NAME = "lure-hf-repair"
DESCRIPTION = "Repair, speed up and simplify Python code, graded on syntax, tests and quality."


class _Frame(BaseModel):
    type: Literal["reset", "step", "state", "close"]
    data: dict[str, Any] | None = None


class RpcRequest(BaseModel):
    id: int | Annotated[str, Field(max_length=256)] | None = None
    method: str | None = None


def openenv_routes(referee: Referee, max_connections: int, idle_seconds: float) -> APIRouter:
    routes = APIRouter(tags=["OpenEnv"])
    free_connections = asyncio.Semaphore(max_connections)

    @routes.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "healthy"}

    @routes.get("/metadata")
    async def metadata() -> dict[str, str]:
        return {"name": NAME, "description": DESCRIPTION, "version": __version__}

    @routes.get("/schema")
    async def schema() -> dict[str, dict[str, Any]]:
        return {x.__name__.lower(): x.model_json_schema() for x in (Action, Observation, State)}

    @routes.post("/mcp")
    async def mcp(request: RpcRequest) -> dict[str, Any]:
        """OpenEnv requires a JSON-RPC endpoint. This environment offers no tools on it."""
        reply = {"jsonrpc": "2.0", "id": request.id}
        if request.method == "tools/list":
            return {**reply, "result": {"tools": []}}
        code = -32601 if request.method else -32600
        return {**reply, "error": {"code": code, "message": "Only tools/list is offered; use /ws."}}

    @routes.websocket("/ws")
    async def play(socket: WebSocket) -> None:
        await socket.accept()
        with suppress(WebSocketDisconnect):
            if free_connections.locked():
                await socket.send_json(_error("CAPACITY_REACHED", "The server is full. Try later."))
            else:
                async with free_connections:
                    await _play(referee, socket, idle_seconds)
            await socket.close()

    return routes


async def _play(referee: Referee, socket: WebSocket, idle_seconds: float) -> None:
    """Answer each message, until the client asks to close or its episode expires."""
    episode = copy(referee.environment)
    while True:
        try:
            message = await asyncio.wait_for(socket.receive(), idle_seconds)
        except TimeoutError:
            await socket.send_json(_error("SESSION_ERROR", "The episode expired. Connect again."))
            return
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        text = message.get("text") or message.get("bytes") or ""
        if len(text) > MAX_BODY_SIZE:
            await socket.send_json(_error("VALIDATION_ERROR", "The message is over 512 KiB."))
            continue
        try:
            frame = _Frame.model_validate_json(text)
            if frame.type == "close":
                return
            if frame.type == "state":
                reply = {"type": "state", "data": episode.state().model_dump()}
            elif frame.type == "reset":
                episode, first = referee.start(ResetRequest.model_validate(frame.data or {}))
                reply = _observation(first.observation, None, first.state)
            else:
                # OpenEnv's typed actions all carry metadata.
                action = {key: x for key, x in (frame.data or {}).items() if key != "metadata"}
                result = await referee.step(episode, Action.model_validate(action))
                reply = _observation(result.next_observation, result.reward, result.state)
        except ValidationError as error:
            faults = error.errors()
            code = "UNKNOWN_TYPE" if faults[0]["loc"] == ("type",) else "VALIDATION_ERROR"
            is_json = faults[0]["type"] != "json_invalid"
            reply = _error(code if is_json else "INVALID_JSON", describe_invalid(faults))
        except (HTTPException, EpisodeError) as refusal:
            reply = _error("EXECUTION_ERROR", getattr(refusal, "detail", str(refusal)))
        await socket.send_json(reply)


def _observation(observation: Observation, reward: Reward | None, state: State) -> dict[str, Any]:
    parts = reward.model_dump(exclude={"score", "done"}) if reward else {}
    data = {
        "observation": observation.model_dump(),
        "reward": reward.score if reward else None,
        "done": state.done,
        "metadata": {**parts, "solved": state.solved, "total_reward": state.total_reward},
    }
    return {"type": "observation", "data": data}


def _error(code: str, message: str) -> dict[str, Any]:
    return {"type": "error", "data": {"message": message, "code": code}}
