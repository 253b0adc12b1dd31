"""Has a model write tasks for a library. Each is checked, mended once, and solved from its prompt.

A run keeps no state but the model's replies. To resume, it goes through the same rounds again.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from lure_hf.authoring import requests
from lure_hf.authoring.asking import Asker, Row, read_results, write_rows
from lure_hf.authoring.checking import (
    Verdict,
    as_dataset,
    judge_each,
    print_verdicts,
    reuse_reward,
    rows_of,
)
from lure_hf.authoring.repeats import Jobs
from lure_hf.authoring.soundness import UnsoundError, sample_of
from lure_hf.evaluation.destinations import check_destinations
from lure_hf.evaluation.generation.answering import ModelSettings
from lure_hf.evaluation.generation.replies import Sampling
from lure_hf.evaluation.generation.urls import checked_url
from lure_hf.rewards.explanation import printable
from lure_hf.rewards.reuse import ReuseReward
from lure_hf.sample import Sample

if TYPE_CHECKING:
    from datasets import Dataset

_CANDIDATES_FOR_EACH_TASK = 3
File = str | os.PathLike[str]


def write_tasks(
    library: str,
    model: str,
    out: File,
    *,
    count: int = 20,
    base_url: str | None = None,
    batch: File | None = None,
    results: File | Sequence[File] = (),
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int = 0,
    batch_size: int = 16,
    reward: ReuseReward | None = None,
) -> "Dataset":
    """Have a model write sound tasks for a library, and return those that are finished.

    Each reply is saved beside `out` as it arrives, and the same call goes on where it stopped.

    Args:
        library: An import name, such as "shapely" or "scipy.signal".
        model: A Hub name, a folder, or a name on the server.
        out: The .jsonl file for the tasks.
        count: How many tasks are wanted. At most three times as many candidates are asked for.
        base_url: An OpenAI-compatible server. Its key, if any, is read from OPENAI_API_KEY.
        batch: Call no model, and write the requests that are due to this file.
        results: Files with the results of earlier batches.
        seed: Chooses the order in which the library's members are shown.
        batch_size: How many replies are asked for at once.
        reward: The reuse reward that you will train with, if it has options such as
            `library_paths`.
    """
    out, batch = Path(out), Path(batch) if batch else None
    saved = out.with_suffix(".replies.jsonl")
    files = list(map(Path, [results] if isinstance(results, str | os.PathLike) else results))
    check_destinations(
        {"out": out, "replies": saved, "batch": batch}, [*filter(Path.exists, files)]
    )
    if out.suffix != ".jsonl" or (out.exists() and not saved.exists()):
        raise ValueError(f"Name a .jsonl file that is new, or that this run began, and not {out}.")
    if min(count, batch_size) < 1:
        raise ValueError("count and batch_size must be at least 1.")
    if (batch and base_url) or (files and not batch):
        raise ValueError("Give either base_url, or batch with the results of earlier batches.")
    url = base_url and checked_url("base_url", base_url)
    settings = ModelSettings(model, url, Sampling(max_tokens, temperature), None, batch_size)
    asker = Asker(settings, f"{library} with seed {seed}", saved, batch, read_results(files))
    verdicts = _Run(library, seed, reuse_reward(reward), asker).write(count)
    if kept := rows_of(verdicts, keep_faulty=False):
        write_rows(out, kept)
    if verdicts:
        print_verdicts(verdicts)
    if batch:
        asker.write_batch(batch)
        next_step = " Run again with their results." if asker.waiting else ""
        print(f"{len(asker.waiting):,} requests wait in {batch}.{next_step}")
    elif asker.waiting:
        cause = printable(asker.failures[0]) if asker.failures else ""
        raise RuntimeError(f"{len(asker.waiting):,} requests got no reply. Run again. {cause}")
    return as_dataset(kept)


@dataclass
class _Candidate:
    """`step` is "write", "mend" or "solve" while `chat` awaits a reply, and empty at the end."""

    id: str
    chat: list[dict[str, str]]
    verdict: Verdict
    step: str = "write"

    def request(self) -> Row:
        # The later steps are about one draft, so their ids must not fit a reply about another.
        draft = [] if self.step == "write" else self.chat[-2:][0]
        digest = hashlib.sha256(json.dumps([self.id, draft]).encode()).hexdigest()[:6]
        return {"id": f"{self.id}-{self.step}-{digest}", "prompt": self.chat}


@dataclass
class _Run:
    library: str
    seed: int
    reward: ReuseReward
    asker: Asker
    jobs: Jobs = field(default_factory=Jobs)

    def write(self, count: int) -> list[Verdict]:
        """The verdict on each finished candidate. A new one starts whenever one is dropped."""
        members = requests.read_documentation(self.library, self.reward.sandbox)
        candidates: list[_Candidate] = []
        active: list[_Candidate] = []
        while True:
            dropped = sum(bool(x.verdict.error and not x.step) for x in candidates)
            sound = [
                x.verdict.task for x in candidates if x.step != "write" and not x.verdict.error
            ]
            for n in range(
                len(candidates), min(count + dropped, _CANDIDATES_FOR_EACH_TASK * count)
            ):
                name = f"{self.library.replace('.', '-')}-{self.seed}-{n + 1}"
                prompt = requests.writing_prompt(self.library, members, n, self.seed, sound)
                candidates.append(_Candidate(name, [_user(prompt)], Verdict({"id": name})))
                active.append(candidates[-1])
            if not active:
                return [x.verdict for x in candidates if not x.step]
            asked = [candidate.request() for candidate in active]
            replies = self.asker.ask(asked)
            pairs = zip(active, asked, strict=True)
            answered = [
                (x, replies[request["id"]]) for x, request in pairs if request["id"] in replies
            ]
            self._try_answers([pair for pair in answered if pair[0].step == "solve"])
            self._check_drafts([pair for pair in answered if pair[0].step])
            active = [candidate for candidate, _ in answered if candidate.step]

    def _check_drafts(self, drafts: list[tuple[_Candidate, str]]) -> None:
        rows = {}
        for candidate, reply in drafts:
            try:
                rows[candidate.id] = {"id": candidate.id} | requests.read_reply(reply, self.library)
            except UnsoundError as error:
                # A model that gives up on mending a draft leaves that draft's fault as the reason.
                if error.fault != requests.NO_JOB or candidate.step == "write":
                    candidate.verdict.error = error
        verdicts = dict(zip(rows, judge_each(list(rows.values()), self.reward), strict=True))
        for candidate, reply in drafts:
            candidate.verdict = verdict = verdicts.get(candidate.id, candidate.verdict)
            verdict.error = verdict.error or self.jobs.admit(verdict.task)
            if not verdict.error:
                candidate.step, candidate.chat = "solve", verdict.task["prompt"]
            elif candidate.step == "write" and verdict.error.fault != requests.NO_JOB:
                candidate.step = "mend"
                candidate.chat += [
                    {"role": "assistant", "content": reply},
                    _user(requests.mending_prompt(verdict.error)),
                ]
            else:
                candidate.step = ""

    def _try_answers(self, answers: list[tuple[_Candidate, str]]) -> None:
        samples = [
            Sample(reply, None, sample_of(x.verdict.task, self.reward).fields)
            for x, reply in answers
        ]
        for (candidate, _), measured in zip(
            answers, self.reward.measure_batch(samples), strict=True
        ):
            candidate.step = ""
            if not measured.values["solved"]:
                fault = "a model fails to solve it from the prompt"
                candidate.verdict.error = UnsoundError(fault, measured.feedback)


def _user(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}
