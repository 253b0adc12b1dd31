"""The OpenEnv protocol: its discovery routes, and one episode for each WebSocket connection."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, Field, ValidationError

from lure_hf.envs.repair.environment import Episode
from lure_hf.envs.repair.models import Action, Observation, Reward, State
from lure_hf.envs.repair.server.access import MAX_BODY_SIZE
from lure_hf.envs.repair.server.episodes import Referee, ResetRequest
from lure_hf.envs.repair.server.errors import describe_invalid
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
    sessions: set[_Session] = set()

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
        session = _Session(referee, socket)
        with suppress(WebSocketDisconnect):
            if len(sessions) >= max_connections:
                await session.end("CAPACITY_REACHED", "The server is full. Try again later.")
                return
            sessions.add(session)
            try:
                await session.run(idle_seconds)
            finally:
                sessions.remove(session)

    return routes


class _Session:
    def __init__(self, referee: Referee, socket: WebSocket) -> None:
        self._referee, self._socket = referee, socket
        self._episode: Episode | None = None

    async def run(self, idle_seconds: float) -> None:
        while True:
            try:
                async with asyncio.timeout(idle_seconds):
                    message = await self._socket.receive()
            except TimeoutError:
                return await self.end("SESSION_ERROR", "The episode expired. Connect again.")
            if message["type"] == "websocket.disconnect":
                return None
            reply = await self._reply(message.get("text") or message.get("bytes") or "")
            if reply is None:
                return await self._socket.close()
            await self._socket.send_json(reply)

    async def end(self, code: str, message: str) -> None:
        await self._socket.send_json(_error(code, message))
        await self._socket.close()

    async def _reply(self, text: str | bytes) -> dict[str, Any] | None:
        if len(text) > MAX_BODY_SIZE:
            return _error("VALIDATION_ERROR", f"The message is over {MAX_BODY_SIZE} bytes.")
        try:
            frame = _Frame.model_validate_json(text)
            return None if frame.type == "close" else await self._act(frame.type, frame.data or {})
        except ValidationError as error:
            faults = error.errors()
            code = "UNKNOWN_TYPE" if faults[0]["loc"] == ("type",) else "VALIDATION_ERROR"
            is_json = faults[0]["type"] != "json_invalid"
            return _error(code if is_json else "INVALID_JSON", describe_invalid(faults))
        except HTTPException as refusal:
            return _error("EXECUTION_ERROR", refusal.detail)

    async def _act(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        if kind == "reset":
            self._episode = self._referee.start(ResetRequest.model_validate(data))
            first = self._episode.observe(self._episode.task.code)
            return _observation(first, None, self._episode.state())
        if self._episode is None:
            return _error("EXECUTION_ERROR", "No episode has begun. Send reset first.")
        if kind == "state":
            return {"type": "state", "data": self._episode.state().model_dump()}
        data.pop("metadata", None)  # OpenEnv's typed actions all carry it.
        result = await self._referee.step(self._episode, Action.model_validate(data))
        return _observation(result.next_observation, result.reward, result.state)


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
