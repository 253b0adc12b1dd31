"""What is asked of a model and where, and what comes back, however the model is run."""

import hashlib
import math
import os
from collections.abc import Generator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

Messages = list[dict[str, Any]]

_KEY_VARIABLE = "OPENAI_API_KEY"
_LOCAL_MAX_TOKENS = 2048
_LOCAL_SAMPLING_TEMPERATURE = 0.8
_WEIGHT_FILES = (".safetensors", ".bin", ".gguf")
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
    """A request got no answer. The message never holds a key."""


Results = Generator[tuple[Request, Reply | RequestError], None, None]


@dataclass
class Model:
    """A model and how it is asked. Everything but `batch_size` can change the answers.

    It is behind `base_url`, or has given its `batch_results` by id, or else runs in this process.
    """

    name: str
    base_url: str | None
    sampling: Sampling
    batch_size: int
    system: str | None = None
    batch_results: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if self.base_url is not None:
            self.base_url = checked_url("The base URL", self.base_url.strip())
        self.is_local = self.base_url is None and self.batch_results is None

    def columns(self) -> dict[str, Any]:
        """What each row records."""
        folder = Path(self.name)
        is_folder = self.is_local and folder.is_dir()
        return {
            "model": str(folder) if is_folder else self.name,
            "weights_version": _weights_version(folder) if is_folder else None,
            "base_url": self.base_url and public_url(self.base_url),
            **asdict(self.sampling),
            "system": self.system,
        }

    def fill_in_sampling(self, earlier: Mapping[str, Any], samples: int) -> None:
        """Set the limit and the temperature that the user left out, where one is needed.

        A file that is resumed keeps those of its `earlier` answers. Otherwise a server is left to
        its own defaults, and only a model in this process gets ours.
        """
        if self.is_local and not earlier:
            temperature = _LOCAL_SAMPLING_TEMPERATURE if samples > 1 else 0.0
            earlier = {"max_tokens": _LOCAL_MAX_TOKENS, "temperature": temperature}
        lacking = [x for x in ("max_tokens", "temperature") if getattr(self.sampling, x) is None]
        self.sampling = replace(self.sampling, **{name: earlier.get(name) for name in lacking})
        if samples > 1 and self.sampling.temperature == 0:
            raise ValueError(
                "At temperature 0 every sample is the same. Ask for one sample, or start a new "
                "file with a higher temperature."
            )

    def answer(self, requests: Sequence[Request]) -> Results:
        if self.batch_results is not None or not requests:
            ready = self.batch_results or {}
            return ((x, Reply(ready[x.task_id], None)) for x in requests if x.task_id in ready)
        needed = ("openai",) if self.base_url else ("torch", "transformers")
        if absent := " and ".join(name for name in needed if find_spec(name) is None):
            raise ImportError(f'This needs {absent}. Install the extra: pip install ".[eval]"')
        if self.base_url is None:
            from lure_hf.evaluation.generation.local import LocalModel

            return LocalModel(self.name, self.sampling, self.batch_size).answer(requests)
        from lure_hf.evaluation.generation.server import ServedModel

        key = os.environ.get(_KEY_VARIABLE, "").strip()
        served = ServedModel(self.name, self.base_url, key, _KEY_VARIABLE, self.sampling)
        return served.answer(requests, self.batch_size)


def checked_url(name: str, url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError(f"{name} must begin with http:// or https://.")
    return url.rstrip("/")


def public_url(url: str) -> str:
    """The address without a password or a query, either of which may be a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")


def _weights_version(folder: Path) -> str:
    """A hash of the weights, so that a run is not resumed after training has replaced them."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _WEIGHT_FILES:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
