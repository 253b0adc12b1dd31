"""Has a model write tasks for a library. Each is checked, mended once, and solved from its prompt.

A run keeps no state but the model's replies. To resume, it goes through the same rounds again.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lure_hf.authoring import requests
from lure_hf.authoring.checking import Verdict, as_dataset, judge_each, print_verdicts, reuse_reward
from lure_hf.authoring.repeats import Jobs
from lure_hf.authoring.soundness import UnsoundError, sample_of
from lure_hf.evaluation.destinations import check_destinations, write_json_lines
from lure_hf.evaluation.generation.answer_file import answer_tasks
from lure_hf.evaluation.generation.asking import Messages, Model, Row, check_counts
from lure_hf.rewards.reuse import ReuseReward
from lure_hf.sample import Sample
from lure_hf.tables import ReadOptions, Table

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
    check_destinations(files, out, saved, batch)
    if out.suffix != ".jsonl" or (out.exists() and not saved.exists()):
        raise ValueError(f"Name a .jsonl file that is new, or that this run began, and not {out}.")
    check_counts(count=count)
    if (batch and base_url) or (files and not batch):
        raise ValueError("Give either base_url, or batch with the results of earlier batches.")
    ready = dict(_batch_results(files)) if batch else None
    writer = Model(model, base_url, max_tokens, temperature, batch_size=batch_size, results=ready)
    run = _Run(library, seed, reuse_reward(reward), writer, saved)
    verdicts = run.write(count)
    if kept := [verdict.task for verdict in verdicts if not verdict.error]:
        write_json_lines(out, kept)
    if verdicts:
        print_verdicts(verdicts)
    if batch:
        write_json_lines(batch, (_batch_line(x, writer) for x in run.waiting.values()))
        next_step = " Run again with their results." if run.waiting else ""
        print(f"{len(run.waiting):,} requests wait in {batch}.{next_step}")
    elif run.waiting:
        cause = "".join(run.failures[:1])
        raise RuntimeError(f"{len(run.waiting):,} requests got no reply. Run again. {cause}")
    return as_dataset(kept)


@dataclass
class _Run:
    """`waiting` holds, by candidate, the requests that have no reply yet."""

    library: str
    seed: int
    reward: ReuseReward
    model: Model
    saved: Path
    jobs: Jobs = field(default_factory=Jobs)
    waiting: dict[str, Row] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def write(self, count: int) -> list[Verdict]:
        """The verdict on each finished candidate. Each round replaces those that were dropped."""
        members = requests.read_documentation(self.library, self.reward.sandbox)
        finished: list[Verdict] = []
        numbers = range(count)
        while numbers:
            chats, sound = {}, self.jobs.tasks
            for number in numbers:
                text = requests.writing_prompt(self.library, members, number, self.seed, sound)
                chats[f"{self.library.replace('.', '-')}-{self.seed}-{number + 1}"] = [_user(text)]
            verdicts = self._written(chats)
            self._solve(verdicts)
            finished += [x for name, x in verdicts.items() if name not in self.waiting]
            dropped = sum(bool(verdict.error) for verdict in finished)
            numbers = range(numbers.stop, min(count + dropped, _CANDIDATES_FOR_EACH_TASK * count))
        return finished

    def _written(self, chats: dict[str, Messages]) -> dict[str, Verdict]:
        """Each candidate's task. One with a fault is sent back once."""
        drafts = self._ask("write", chats)
        verdicts, sent_back = self._checked(drafts), {}
        for name, verdict in verdicts.items():
            if verdict.fault not in ("", requests.NO_JOB):
                draft = {"role": "assistant", "content": drafts[name]}
                sent_back[name] = [*chats[name], draft, _user(requests.MEND.format(verdict.error))]
        mended = self._checked(self._ask("mend", sent_back))
        # A model that gives up on mending a draft leaves that draft's fault as the reason.
        return verdicts | {name: x for name, x in mended.items() if x.fault != requests.NO_JOB}

    def _checked(self, replies: Mapping[str, str]) -> dict[str, Verdict]:
        verdicts, rows = {name: Verdict({"id": name}) for name in replies}, []
        for name, reply in replies.items():
            try:
                rows.append({"id": name} | requests.read_reply(reply, self.library))
            except UnsoundError as error:
                verdicts[name].error = error
        for verdict in judge_each(rows, self.reward):
            verdict.error = verdict.error or self.jobs.admit(verdict.task)
            verdicts[verdict.task["id"]] = verdict
        return verdicts

    def _solve(self, verdicts: dict[str, Verdict]) -> None:
        """Have the model try each sound task from its prompt, and drop those that it fails."""
        prompts = {name: x.task["prompt"] for name, x in verdicts.items() if not x.error}
        answers = self._ask("solve", prompts)
        samples = [sample_of(verdicts[name].task, self.reward, x) for name, x in answers.items()]
        for name, measured in zip(answers, self.reward.measure_batch(samples), strict=True):
            if not measured.values["solved"]:
                fault = "a model fails to solve it from the prompt"
                verdicts[name].error = UnsoundError(fault, measured.feedback)

    def _ask(self, step: str, chats: Mapping[str, Messages]) -> dict[str, str]:
        """The reply to each candidate's chat, for those that have one."""
        if not chats:
            return {}
        asked: dict[str, Row] = {}
        for name, chat in chats.items():
            # The later steps are about one draft, so their ids must not fit a reply about another.
            draft = [] if step == "write" else chat[-2:][0]
            digest = hashlib.sha256(json.dumps([name, draft]).encode()).hexdigest()[:6]
            asked[name] = {"id": f"{name}-{step}-{digest}", "prompt": chat}
        version = f"{self.library} with seed {self.seed}"
        rows, _, failures = answer_tasks(self.model, list(asked.values()), version, 1, self.saved)
        replies = {row["id"]: row["response"] for row in rows}
        self.failures += failures
        self.waiting |= {name: x for name, x in asked.items() if x["id"] not in replies}
        return {name: _text(replies[x["id"]]) for name, x in asked.items() if x["id"] in replies}


def _batch_line(request: Row, model: Model) -> Row:
    """A request in OpenAI's format for batches."""
    body = {"model": model.name, "messages": request["prompt"], **model.request_fields()}
    url = "/v1/chat/completions"
    return {"custom_id": request["id"], "method": "POST", "url": url, "body": body}


def _batch_results(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Each id and its reply. A request that failed has none."""
    for path in paths:
        for batch, _ in Table([str(path)], ReadOptions()).sample_batches():
            if not {"id", "response"} <= batch.columns.keys():
                raise ValueError(f"{path} holds no batch results, with a custom_id and a response.")
            yield from zip(batch.column("id"), map(_text, batch.column("response")), strict=True)


def _text(response: Any) -> str:
    """Without the reasoning, whose drafts may have the same headings as the task."""
    return Sample(response or "").answer().text


def _user(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}
