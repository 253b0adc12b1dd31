"""A model behind an OpenAI-compatible server."""

import json
import re
import time
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from threading import Event
from typing import Any

import openai

from lure_hf.evaluation.generation.replies import (
    MOST_FAILURES_IN_A_ROW,
    Messages,
    Receive,
    Reply,
    Request,
    RequestError,
    Sampling,
)
from lure_hf.evaluation.generation.urls import public_url
from lure_hf.parsing.messages import assistant_turns
from lure_hf.rewards.explanation import printable

RETRIES = 3
_FIRST_PAUSE_SECONDS = 0.5
_TIMEOUT = openai.Timeout(1800, connect=10)  # A long answer may wait behind others on a CPU.
_LONGEST_REASON = 1000
# Keys are removed from answers, but a shorter one may be a word, like vLLM's "EMPTY".
_SHORTEST_REAL_KEY = 12
_FAULTS_OF_ONE_REQUEST = (400, 413, 422)
_NOT_TAKEN = re.compile(
    r"unsupported|unrecogni[sz]ed|unknown|unexpected|extra|not (support|permit|allow)", re.I
)


class ServedModel:
    """Sends chat requests. Messages show `key_name`, the key's variable, in place of `key`."""

    def __init__(
        self, name: str, url: str, key: str, key_name: str, sampling: Sampling, at_once: int = 1
    ) -> None:
        if not (key.isascii() and key.isprintable()):
            raise ValueError(f"{key_name} holds a line break or a character that no key has.")
        self._name, self._url, self._sampling = name, public_url(url), sampling
        self._key, self._key_name, self._at_once = key, key_name, at_once
        # The client insists on a key, which a local server ignores.
        self._client = openai.OpenAI(
            api_key=key or "none", base_url=url, max_retries=RETRIES, timeout=_TIMEOUT
        )
        # What the server has shown that it takes.
        self._limit_name, self._temperature = "max_completion_tokens", sampling.temperature

    def answer(self, requests: Sequence[Request], receive: Receive) -> None:
        """Stops asking once the server seems to answer nothing."""
        stopped = Event()

        def ask(request: Request) -> tuple[Request, Reply | RequestError | None]:
            try:
                result = None if stopped.is_set() else self.reply(request.messages, request.sample)
            except RequestError as error:
                return request, error
            return request, result

        failures = 0
        # Unlike an executor's, these threads do not make Ctrl-C wait for the open requests.
        with ThreadPool(self._at_once) as pool:
            for request, result in pool.imap_unordered(ask, requests):
                if result is None:
                    continue
                is_general = isinstance(result, RequestError) and result.is_general
                failures = failures + 1 if is_general else 0
                if failures >= MOST_FAILURES_IN_A_ROW:
                    stopped.set()
                receive(request, result)

    def reply(self, messages: Messages, sample: int = 0) -> Reply:
        """Raises `RequestError` once the retries are used up."""
        # The client retries on a bad status or connection, but not on an error in a 200 reply.
        for attempt in range(RETRIES + 1):
            if attempt:
                time.sleep(_FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))
            body, temperature = self._post(messages, sample)
            try:
                return self._read(body, temperature)
            except ValueError as error:
                reason = str(error)
        raise self._failure(reason, is_general=True)

    def _post(self, messages: Any, sample: int) -> tuple[str, float | None]:
        """The reply's body, and the temperature that the server accepted."""
        sampling, limit_name, temperature = self._sampling, self._limit_name, self._temperature
        options: dict[str, Any] = {
            limit_name: sampling.max_tokens,
            "temperature": temperature,
            "top_p": sampling.top_p,
            "seed": None if sampling.seed is None else sampling.seed + sample,
        }
        options = {name: value for name, value in options.items() if value is not None}
        try:
            create = self._client.chat.completions.with_raw_response.create
            return create(model=self._name, messages=messages, **options).text, temperature
        except openai.APIStatusError as error:
            said, status = error.response.text, error.status_code
        except (openai.OpenAIError, UnicodeError) as error:
            raise self._failure(f"{error} {error.__cause__ or ''}", is_general=True) from None
        refused = [x for x in options if x in said] if _NOT_TAKEN.search(said) else []
        if "max_completion_tokens" in refused:  # Older servers know only the older name.
            self._limit_name = "max_tokens"
        elif "temperature" in refused and sampling.temperature_is_default:  # Reasoning models.
            self._temperature = None
        else:
            hint = " (check the model's name, and for a missing /v1)" if status == 404 else ""
            raise self._failure(
                f"status {status}{hint}: {said}", status not in _FAULTS_OF_ONE_REQUEST
            )
        return self._post(messages, sample)

    def _read(self, text: str, temperature: float | None) -> Reply:
        """Raises `ValueError` unless the body holds an answer."""
        try:
            body = json.loads(text)
            choice = (body.get("choices") or [{}])[0]
            reason = choice.get("finish_reason")
            error = body.get("error") or choice.get("error")
            if not (error or reason in ("error", "abort")):
                (turn,) = assistant_turns([{**choice["message"], "role": "assistant"}])
                self._notice_ignored_limit(body)
                answer, reasoning = map(self._without_real_key, turn)
                return Reply(answer, reason and str(reason), temperature, reasoning)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ValueError(f"it sent no chat completion, but this: {text}") from None
        raise ValueError(json.dumps(error) if error else f"it ended the answer with {reason!r}.")

    def _notice_ignored_limit(self, body: dict[str, Any]) -> None:
        """Switch to `max_tokens` where a server, such as Ollama, ignores the newer name."""
        if ((body.get("usage") or {}).get("completion_tokens") or 0) > self._sampling.max_tokens:
            self._limit_name = "max_tokens"

    def _without_real_key(self, text: str) -> str:
        return self._without_key(text) if len(self._key) >= _SHORTEST_REAL_KEY else text

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, f"[{self._key_name}]") if self._key else text

    def _failure(self, reason: str, is_general: bool) -> RequestError:
        shown = printable(" ".join(self._without_key(reason).split())[:_LONGEST_REASON])
        return RequestError(f"The model at {self._url} failed: {shown}", is_general)
