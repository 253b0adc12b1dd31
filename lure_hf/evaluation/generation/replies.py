"""What is asked of a model, and what comes back, however the model is run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

Messages = list[dict[str, Any]]

# After this many errors in a row that are `is_general`, a server is asked nothing more.
MOST_FAILURES_IN_A_ROW = 5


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


Receive = Callable[[Request, Reply | RequestError], None]


class Model(Protocol):
    def answer(self, requests: Sequence[Request], receive: Receive) -> None:
        """Call `receive` with each result as soon as it is there, in the caller's thread."""
