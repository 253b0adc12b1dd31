"""Whole messages over a stream socket."""

import json
from typing import Any

MAX_MESSAGE_MB = 64

_HEADER_SIZE = 4
# Bound now, as a test may patch the json module.
_to_text = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
_from_text = json.JSONDecoder().raw_decode


class MessageTooLargeError(Exception):
    pass


class Channel:
    """Sends and receives JSON, which is safe to read whoever wrote it. EOFError ends it."""

    def __init__(self, connection: Any, trusted: bool = False) -> None:
        """`connection` is a socket. Guests use the bare `SocketType`, which is quicker to make."""
        self.connection, self._trusted = connection, trusted
        self._unread = bytearray()

    @property
    def has_unread(self) -> bool:
        return bool(self._unread)

    def send(self, message: object) -> None:
        self.send_bytes(_to_text(message).encode("utf-8", "surrogatepass"))

    def receive(self) -> Any:
        return _from_text(self.receive_bytes().decode("utf-8", "surrogatepass"))[0]

    def send_bytes(self, data: bytes) -> None:
        try:
            self.connection.sendall(len(data).to_bytes(_HEADER_SIZE) + data)
        except ConnectionError:
            raise EOFError from None

    def receive_bytes(self) -> bytearray:
        size = int.from_bytes(self._take(_HEADER_SIZE))
        if size > MAX_MESSAGE_MB << 20 and not self._trusted:
            raise MessageTooLargeError
        return self._take(size)

    def _take(self, size: int) -> bytearray:
        unread = self._unread
        while len(unread) < size:
            try:
                more = self.connection.recv(min(max(size - len(unread), 4096), 1 << 20))
            except ConnectionError:
                raise EOFError from None
            if not more:
                raise EOFError
            unread += more
        taken = unread[:size]
        del unread[:size]
        return taken
