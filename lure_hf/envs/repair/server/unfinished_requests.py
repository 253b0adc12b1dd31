"""Closes connections that do not finish their request, as uvicorn would wait for them for ever."""

import asyncio
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

REQUEST_SECONDS = 10.0


def protocol_with_deadline(
    most_waiting: int, seconds: float = REQUEST_SECONDS
) -> type[H11Protocol]:
    """A protocol that waits `seconds` for a request, on at most `most_waiting` connections."""
    waiting: dict[H11Protocol, asyncio.TimerHandle] = {}  # The oldest comes first.

    def stop_waiting(connection: H11Protocol) -> None:
        if timer := waiting.pop(connection, None):
            timer.cancel()

    def give_up(connection: H11Protocol) -> None:
        stop_waiting(connection)
        connection.transport.abort()

    def update(connection: H11Protocol) -> None:
        if connection.conn.their_state not in (h11.IDLE, h11.SEND_BODY):
            stop_waiting(connection)
        elif connection not in waiting:
            waiting[connection] = connection.loop.call_later(seconds, give_up, connection)
            if len(waiting) > most_waiting:
                give_up(next(iter(waiting)))

    class WithDeadline(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            update(self)

        def handle_events(self) -> None:
            super().handle_events()
            update(self)

        def handle_websocket_upgrade(self, event: h11.Request) -> None:
            self.conn.next_event()  # The end of the request, which uvicorn leaves unread.
            super().handle_websocket_upgrade(event)

        def connection_lost(self, exc: Exception | None) -> None:
            stop_waiting(self)
            super().connection_lost(exc)

    return WithDeadline
