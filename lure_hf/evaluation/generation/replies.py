"""What is asked of a model and where, and what comes back, however the model is run."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

Messages = list[dict[str, Any]]

# After this many errors in a row that are `is_general`, a server is asked nothing more.
MOST_FAILURES_IN_A_ROW = 5
_SET_BY_US = ("model", "messages", "stream", "n", "max_tokens", "temperature", "top_p", "seed")


@dataclass(frozen=True)
class Sampling:
    """How a model writes. None leaves a setting to the model or its server.

    `request` holds any other fields of a request, such as `reasoning_effort`.
    """

    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    request: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1, not {self.top_p}.")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise ValueError(f"temperature must be 0 or more, not {self.temperature}.")
        if taken := [name for name in self.request or () if name in _SET_BY_US]:
            raise ValueError(f"The request's {taken[0]} is set by eval, or by its own option.")

    def request_fields(self, sample: int = 0, limit_name: str = "max_tokens") -> dict[str, Any]:
        """What a server is sent beside the model and the messages: only what the user chose."""
        seed = None if self.seed is None else self.seed + sample
        chosen = {limit_name: self.max_tokens, "temperature": self.temperature}
        chosen |= {"top_p": self.top_p, "seed": seed}
        return {name: x for name, x in chosen.items() if x is not None} | (self.request or {})


class Request(NamedTuple):
    """One answer that is wanted. `sample` counts a task's answers from 0."""

    task_id: str
    sample: int
    messages: Messages


class Reply(NamedTuple):
    """An answer, why it ended, and any reasoning that the server sent apart from it."""

    text: str
    finish_reason: str | None
    reasoning: str = ""


class RequestError(RuntimeError):
    """A request got no answer. The message never holds a key.

    `is_general` says that the cause, such as a wrong key, would stop any other request too.
    """

    def __init__(self, message: str, is_general: bool = False) -> None:
        super().__init__(message)
        self.is_general = is_general


Results = Generator[tuple[Request, Reply | RequestError], None, None]


def checked_url(name: str, url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError(f"{name} must begin with http:// or https://.")
    return url.rstrip("/")


def public_url(url: str) -> str:
    """The address without a password or a query, either of which may be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")
