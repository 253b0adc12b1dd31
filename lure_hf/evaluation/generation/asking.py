"""What is asked of a model and where, and what comes back, however the model is run."""

import hashlib
import math
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

Row = dict[str, Any]
Messages = list[dict[str, Any]]

_LOCAL_MAX_TOKENS = 2048
_LOCAL_SAMPLING_TEMPERATURE = 0.8
_WEIGHT_FILES = (".safetensors", ".bin", ".gguf")
_SAMPLING = ("max_tokens", "temperature", "top_p", "seed")
_SET_BY_US = ("model", "messages", "stream", "n", *_SAMPLING)


class Reply(NamedTuple):
    """An answer's columns. `reasoning` is any that the server sent apart from the response."""

    response: str
    finish_reason: str | None
    reasoning: str = ""


class RequestError(RuntimeError):
    """A request got no answer. The message never holds a key."""


Results = Generator[tuple[Row, Reply | RequestError], None, None]


@dataclass
class Model:
    """A model and how it is asked. None leaves a setting to the model or its server.

    It is behind `base_url`, or has given a batch's `results` by id, or runs in this process.
    `request` holds any other fields of a request, such as `reasoning_effort`.
    """

    name: str
    base_url: str | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    request: dict[str, Any] | None = None
    system: str | None = None
    batch_size: int = 16
    results: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        check_counts(max_tokens=self.max_tokens, batch_size=self.batch_size)
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1, not {self.top_p}.")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise ValueError(f"temperature must be 0 or more, not {self.temperature}.")
        if taken := [name for name in self.request or () if name in _SET_BY_US]:
            raise ValueError(f"The request's {taken[0]} is set by eval, or by its own option.")
        if self.base_url is not None:
            self.base_url = checked_url("The base URL", self.base_url.strip())
        self.is_local = self.base_url is None and self.results is None

    def columns(self) -> Row:
        """What each row records, which is everything that can change the answers."""
        folder = Path(self.name)
        is_folder = self.is_local and folder.is_dir()
        return {
            "model": str(folder) if is_folder else self.name,
            "weights_version": _weights_version(folder) if is_folder else None,
            "base_url": self.base_url and public_url(self.base_url),
            **{name: getattr(self, name) for name in (*_SAMPLING, "request", "system")},
        }

    def chat(self, prompt: Messages) -> Messages:
        return [{"role": "system", "content": self.system}, *prompt] if self.system else prompt

    def request_fields(self, sample: int = 0, limit_name: str = "max_tokens") -> Row:
        """What a server is sent beside the model and the messages: only what the user chose."""
        chosen = {limit_name: self.max_tokens, "temperature": self.temperature, "top_p": self.top_p}
        chosen["seed"] = None if self.seed is None else self.seed + sample
        return {name: x for name, x in chosen.items() if x is not None} | (self.request or {})

    def fill_in_sampling(self, earlier: Mapping[str, Any], samples: int) -> None:
        """Set the limit and the temperature that the user left out, where one is needed.

        A file that is resumed keeps those of its `earlier` answers. Otherwise a server is left to
        its own defaults, and only a model in this process gets ours.
        """
        if self.is_local and not earlier:
            temperature = _LOCAL_SAMPLING_TEMPERATURE if samples > 1 else 0.0
            earlier = {"max_tokens": _LOCAL_MAX_TOKENS, "temperature": temperature}
        self.max_tokens = self.max_tokens or earlier.get("max_tokens")
        if self.temperature is None:
            self.temperature = earlier.get("temperature")
        if samples > 1 and self.temperature == 0:
            raise ValueError(
                "At temperature 0 every sample is the same. Ask for one sample, or start a new "
                "file with a higher temperature."
            )

    def answer(self, requests: Sequence[Row]) -> Results:
        """Each request has an `id`, a chat `prompt` and the number of its `sample`, from 0."""
        if self.results is not None or not requests:
            ready = self.results or {}
            return ((x, Reply(ready[x["id"]], None)) for x in requests if x["id"] in ready)
        needed = ("openai",) if self.base_url else ("torch", "transformers")
        if absent := " and ".join(name for name in needed if find_spec(name) is None):
            raise ImportError(f'This needs {absent}. Install the extra: pip install ".[eval]"')
        if self.base_url is None:
            from lure_hf.evaluation.generation.local import LocalModel

            return LocalModel(self).answer(requests)
        from lure_hf.evaluation.generation.server import ServedModel

        return ServedModel(self, "OPENAI_API_KEY").answer(requests)


def check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and not (isinstance(count, int) and count > 0):
            raise ValueError(f"{name} must be 1 or more, not {count!r}.")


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
