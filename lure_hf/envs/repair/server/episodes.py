"""The episodes of HTTP clients. Only the event loop's thread touches them, so none needs a lock."""

import secrets
import time
from urllib.parse import quote, unquote

from cachetools import TTLCache
from fastapi import HTTPException, Request, Response

from lure_hf.envs.repair.environment import DEFAULT_EPISODE, RepairEnvironment
from lure_hf.envs.repair.server.messages import ResetRequest, ResetResult
from lure_hf.envs.repair.server.referee import Referee


class EpisodeStore:
    """Holds each episode under its client's `episode_id`, or else its cookie, or else one name.

    A reset with no id sets a cookie that names the task. The client's own episode is stored only
    when that cookie comes back, so that clients which ignore cookies cannot fill the store.
    """

    def __init__(self, referee: Referee, capacity: int, idle_seconds: float) -> None:
        if capacity < 1 or not idle_seconds > 0:
            raise ValueError("max_episodes and idle_seconds must be above 0.")
        self._referee = referee
        self._episodes: TTLCache[str, RepairEnvironment] = TTLCache(capacity, idle_seconds)
        # Servers on two ports of one host would otherwise overwrite each other's cookie.
        self._cookie = f"episode-{secrets.token_hex(4)}"

    def reset(self, request: ResetRequest, client: Request, response: Response) -> ResetResult:
        episode, result = self._referee.start(request)
        name, task = result.state.episode_id, quote(result.state.task_id, safe="")
        if name == DEFAULT_EPISODE and (old_ticket := client.cookies.get(self._cookie)):
            self._episodes.pop(old_ticket, None)
        else:
            self._add(name, episode)
        if name == DEFAULT_EPISODE:
            ticket = f"{secrets.token_hex(16)}~{time.time():.0f}~{task}"
            response.set_cookie(self._cookie, ticket, httponly=True)
        return result

    def find(self, episode_id: str | None, client: Request) -> RepairEnvironment:
        name = episode_id or DEFAULT_EPISODE
        if name == DEFAULT_EPISODE and (ticket := client.cookies.get(self._cookie)):
            name = ticket
            issued, _, task = ticket.partition("~")[2].partition("~")
            is_recent = issued.isdecimal() and time.time() - float(issued) < self._episodes.ttl
            if is_recent and name not in self._episodes:
                self._add(name, self._referee.start(ResetRequest(task_id=unquote(task)[:256]))[0])
        if (episode := self._episodes.get(name)) is None:
            raise HTTPException(
                409 if name == DEFAULT_EPISODE else 404,
                f"The episode {name!r} has not begun, or has expired. Call /reset first.",
            )
        self._episodes[name] = episode  # Storing it again restarts its idle time.
        return episode

    def _add(self, name: str, episode: RepairEnvironment) -> None:
        """A full store drops a finished episode, or else refuses the new one."""
        if name not in self._episodes and len(self._episodes) >= self._episodes.maxsize:
            finished = (key for key, kept in self._episodes.items() if kept.state().done)
            if (oldest := next(finished, None)) is None:
                raise HTTPException(
                    429,
                    f"All {len(self._episodes)} episodes are in play. Try again later, reset under "
                    "a name that you already have, or raise --max-episodes.",
                )
            del self._episodes[oldest]
        self._episodes[name] = episode
