"""Turns away requests from other web origins, without the token, or over the size limit."""

import hmac
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_SIZE = 512 * 1024
_MOST_DISCARDED = 64 * 1024 * 1024

# What uptime monitors and OpenEnv's validator read. None of them runs code or shows a task.
_NEED_NO_TOKEN = frozenset(
    {"/", "/docs", "/health", "/metadata", "/schema", "/mcp", "/openapi.json"}
)


class AccessCheck:
    """ASGI middleware, for HTTP and WebSockets alike."""

    def __init__(self, app: ASGIApp, token: str | None, allowed_hosts: Iterable[str]) -> None:
        self._app = app
        self._token = token.encode() if token else None
        self._allowed_hosts = {"localhost", *(_host_name(host) for host in allowed_hosts)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self._app(scope, _bounded(receive), send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008, "reason": refusal[1][:120]})
        else:
            status, detail = refusal
            challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
            await JSONResponse({"detail": detail}, status, challenge)(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin.partition("://")[2].lower() != host.lower():
            return 403, "Requests from a web page of another origin are refused."
        # In DNS rebinding, a page points its own host name at this machine, so its origin matches.
        # It cannot know the token, so the host's name matters only on a server that has none.
        local = _address((scope.get("server") or ("",))[0])
        exposed = origin is not None or (local is not None and local.is_loopback)
        is_ours = (name := _host_name(host)) in self._allowed_hosts or _address(name) is not None
        if exposed and self._token is None and not is_ours:
            return 403, "The Host header names another site. If it is yours, use --allow-host."
        if self._token is not None and scope["path"] not in _NEED_NO_TOKEN:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
            if scheme.lower() != "bearer" or not matches:
                return 401, "This server needs its token, as 'Authorization: Bearer TOKEN'."
        return None


def _bounded(receive: Receive) -> Receive:
    """Limit a body's size by counting its bytes, because a chunked body declares no length."""
    size = 0

    async def receive_within_limit() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_SIZE:
            # Read the rest first, or the client would see a reset connection and not our reply.
            while message.get("more_body") and size < _MOST_DISCARDED:
                message = await receive()
                size += len(message.get("body", b""))
            raise HTTPException(413, f"The body is over the limit of {MAX_BODY_SIZE} bytes.")
        return message

    return receive_within_limit


def _host_name(host: str) -> str:
    try:
        return urlsplit(host if "//" in host else f"//{host}").hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
