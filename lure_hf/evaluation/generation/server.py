"""A model behind an OpenAI-compatible server."""

import json
import math
import os
import sys
import time
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from typing import Any

import openai

from lure_hf.evaluation.generation import asking
from lure_hf.evaluation.generation.asking import Messages, Model, Reply, RequestError, Row
from lure_hf.parsing.messages import assistant_turns
from lure_hf.parsing.stop_reasons import is_interruption
from lure_hf.rewards.explanation import printable

RETRIES = 3
_MOST_FAILURES_IN_A_ROW = 5
_FIRST_PAUSE_SECONDS = 0.5
_QUOTA_PAUSE_SECONDS = 15.0
_QUOTA_PAUSES = 10  # Enough to outlast a quota that is renewed every minute.
_TIMEOUT = openai.Timeout(1800, connect=10)  # A long answer may wait behind others on a CPU.
_LONGEST_REASON = 1000
# About half a million tokens. Even with every byte escaped, `score` can read a row of this size.
_MOST_REPLY_BYTES = 2_000_000
# A server that keeps to the limit may still count a few tokens more, such as the end of the turn.
_SPARE_TOKENS = 8
# Keys are removed from answers, but a shorter one may be a word, like vLLM's "EMPTY".
_SHORTEST_REAL_KEY = 12
_FAULTS_OF_ONE_REQUEST = (400, 413, 422)
_USUAL_LIMIT, _NEWER_LIMIT = "max_tokens", "max_completion_tokens"


class ServedModel:
    """Sends chat requests. Messages show `key_name`, the key's variable, in place of the key."""

    def __init__(self, model: Model, key_name: str) -> None:
        key = os.environ.get(key_name, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ValueError(f"{key_name} holds a line break or a character that no key has.")
        self._model, self._url = model, asking.public_url(model.base_url or "")
        self._key, self._key_name = key, f"[{key_name}]"
        # The client insists on a key, which a local server ignores.
        self._client = openai.OpenAI(
            api_key=key or "none", base_url=model.base_url, max_retries=RETRIES, timeout=_TIMEOUT
        )
        self._limit_name, self._refused_since, self._failures = _USUAL_LIMIT, math.inf, 0

    @property
    def is_down(self) -> bool:
        """Whether several requests in a row failed for a cause, such as a wrong key, not theirs."""
        return self._failures >= _MOST_FAILURES_IN_A_ROW

    def answer(self, requests: Sequence[Row]) -> asking.Results:
        """Each result as it arrives. Nothing is asked while the server `is_down`."""

        def ask(request: Row) -> tuple[Row, Reply | RequestError] | None:
            if self.is_down:
                return None
            try:
                return request, self.reply(self._model.chat(request["prompt"]), request["sample"])
            except RequestError as error:
                return request, error

        # Unlike an executor's, these threads do not make Ctrl-C wait for the open requests.
        with ThreadPool(self._model.batch_size) as pool:
            yield from filter(None, pool.imap_unordered(ask, requests))

    def reply(self, messages: Messages, sample: int = 0) -> Reply:
        """Raises `RequestError` once the retries are used up."""
        # The client retries on a bad status or connection, but not on an error in a 200 reply.
        for attempt in range(RETRIES + 1):
            if attempt:
                time.sleep(_FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))
            limit_name, body = self._post_patiently(messages, sample)
            try:
                reply, tokens = self._read(body)
            except RecursionError:
                raise self._failure("its reply is nested too deeply to read.") from None
            except ValueError as error:
                reason = str(error)
                continue
            if tokens <= (self._model.max_tokens or math.inf) + _SPARE_TOKENS:
                self._failures = 0
                return reply
            # This answer had more room than the others, so it is not kept.
            reason = f"it ignores the limit on tokens, and wrote {tokens:,}. Ask with no limit."
            if limit_name == _NEWER_LIMIT:
                break
            self._limit_name = _NEWER_LIMIT
        raise self._failure(reason, is_general=True)

    def _post_patiently(self, messages: Messages, sample: int) -> tuple[str, str]:
        """The name under which the server took the limit, and the body of its reply."""
        while True:
            limit_name = self._limit_name
            try:
                return limit_name, self._post(messages, sample, limit_name)
            except openai.APIStatusError as error:
                said, status = error.response.text, error.status_code
            except RequestError:
                raise
            except Exception as error:  # While a reply is read, errors are the HTTP library's own.
                raise self._failure(f"{error} {error.__cause__ or ''}", is_general=True) from None
            is_own_fault = status in _FAULTS_OF_ONE_REQUEST
            if status == 429 and self._waited_for_quota():
                continue
            if is_own_fault and limit_name == _USUAL_LIMIT and _NEWER_LIMIT in said:
                self._limit_name = _NEWER_LIMIT  # OpenAI's reasoning models take only this name.
            else:
                hint = " (check the model's name, and for a missing /v1)" if status == 404 else ""
                raise self._failure(f"status {status}{hint}: {said}", not is_own_fault)

    def _waited_for_quota(self) -> bool:
        """Pauses, unless no request has got through for so long that waiting will not help."""
        if self._refused_since == math.inf:
            self._refused_since = time.monotonic()
            print("Waiting, as the server says that there are too many requests.", file=sys.stderr)
        if time.monotonic() - self._refused_since >= _QUOTA_PAUSES * _QUOTA_PAUSE_SECONDS:
            return False
        time.sleep(_QUOTA_PAUSE_SECONDS)
        return True

    def _post(self, messages: Any, sample: int, limit_name: str) -> str:
        fields = self._model.request_fields(sample, limit_name)
        create, body = self._client.chat.completions.with_streaming_response.create, bytearray()
        with create(model=self._model.name, messages=messages, extra_body=fields) as response:
            for piece in response.iter_bytes():
                body += piece
                if len(body) > _MOST_REPLY_BYTES:
                    raise self._failure(f"its reply is over {_MOST_REPLY_BYTES:,} bytes long.")
        self._refused_since = math.inf
        return body.decode(errors="replace")

    def _read(self, text: str) -> tuple[Reply, int]:
        """The answer and its length in tokens. Raises `ValueError` where a retry may help."""
        try:
            body = json.loads(text)
            choice = (body.get("choices") or [{}])[0]
            reason = choice.get("finish_reason")
            error = body.get("error") or choice.get("error")
            if not (error or reason in ("error", "abort")):
                if is_interruption(reason):
                    raise self._failure(f"it ended the answer with {reason!r}.")
                (turn,) = assistant_turns([{**choice["message"], "role": "assistant"}])
                answer, reasoning = (self._without_key(x, _SHORTEST_REAL_KEY) for x in turn)
                tokens = int((body.get("usage") or {}).get("completion_tokens") or 0)
                return Reply(answer, reason and str(reason), reasoning), tokens
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise ValueError(f"it sent no chat completion, but this: {text}") from None
        raise ValueError(json.dumps(error) if error else f"it ended the answer with {reason!r}.")

    def _without_key(self, text: str, shortest: int = 1) -> str:
        return text if len(self._key) < shortest else text.replace(self._key, self._key_name)

    def _failure(self, reason: str, is_general: bool = False) -> RequestError:
        """`is_general` says that the cause would stop any other request too."""
        self._failures = self._failures + 1 if is_general else 0
        shown = printable(" ".join(self._without_key(reason).split())[:_LONGEST_REASON])
        return RequestError(f"The model at {self._url} failed: {shown}")
