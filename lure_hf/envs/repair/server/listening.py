"""Binds the server's socket, says who can reach it, and runs uvicorn on it."""

import os
import socket
import sys
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from lure_hf.envs.repair.server.access import MAX_BODY_SIZE
from lure_hf.envs.repair.server.unfinished_requests import protocol_with_deadline
from lure_hf.envs.repair.settings import TOKEN_VARIABLE, server_token


def listen(host: str, port: int, confined: bool) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        is_open = not ip_address(address[0]).is_loopback and server_token() is None
        if is_open and not confined:
            raise ValueError(
                f"Anyone who reaches {host} could run unconfined code. Set {TOKEN_VARIABLE}."
            )
        listener = socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise OSError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from None
    # Connections inherit this. Without it, each reply waits 40 ms between its header and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    print(f"Serving on http://{shown}:{listener.getsockname()[1]}", file=sys.stderr)
    if is_open:
        print(
            f"Anyone who reaches it can run code in its sandbox. {TOKEN_VARIABLE} restricts that.",
            file=sys.stderr,
        )
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    # Connections must not use up the file descriptors, which the sandbox needs too. The backlog is
    # limited as well, because asyncio accepts all of it before any connection can be closed.
    descriptors = os.sysconf("SC_OPEN_MAX")
    config = uvicorn.Config(
        app,
        log_level="warning",
        http=protocol_with_deadline(most_waiting=descriptors // 4),
        backlog=min(2048, descriptors // 8),
        # This is above our own limit, so that we can answer a large message with the cause.
        ws_max_size=4 * MAX_BODY_SIZE,
    )
    uvicorn.Server(config).run([listener])
