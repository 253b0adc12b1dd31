"""Uses a cookie to give a client an episode of its own."""

import secrets
import time
from urllib.parse import quote, unquote

from fastapi import Request, Response

from lure_hf.envs.repair.environment import DEFAULT_EPISODE, Episode
from lure_hf.envs.repair.server.episodes import EpisodeStore, Referee, ResetRequest


class UnnamedEpisodes:
    """The episodes of clients that send no `episode_id`.

    A reset sets a cookie that names the task. The client's own episode is stored only when that
    cookie comes back, so that clients which ignore cookies cannot fill the store.
    """

    def __init__(self, referee: Referee, store: EpisodeStore, idle_seconds: float) -> None:
        self._referee, self._store, self._idle_seconds = referee, store, idle_seconds
        # Servers on two ports of one host would otherwise overwrite each other's cookie.
        self._cookie = f"episode-{secrets.token_hex(4)}"

    def add(self, episode: Episode, request: Request, response: Response) -> None:
        if ticket := request.cookies.get(self._cookie):
            self._store.drop(ticket)
        else:
            self._store.add(DEFAULT_EPISODE, episode)
        ticket = f"{secrets.token_hex(16)}~{time.time():.0f}~{quote(episode.task.id, safe='')}"
        response.set_cookie(self._cookie, ticket, httponly=True)

    def name(self, request: Request) -> str:
        """The name under which the store holds this client's episode."""
        ticket = request.cookies.get(self._cookie)
        if not ticket:
            return DEFAULT_EPISODE
        issued, _, task_id = ticket.partition("~")[2].partition("~")
        is_recent = issued.isdecimal() and time.time() - float(issued) < self._idle_seconds
        if is_recent and ticket not in self._store:
            self._store.add(
                ticket, self._referee.start(ResetRequest(task_id=unquote(task_id)[:256]))
            )
        return ticket
