"""Gets a model's replies, at once or through batch files, and saves each for resuming."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lure_hf.evaluation.destinations import replacing
from lure_hf.evaluation.generation.answer_file import open_answers
from lure_hf.evaluation.generation.answering import ModelSettings, answer_tasks
from lure_hf.sample import Sample
from lure_hf.tables import ReadOptions, open_table

Row = dict[str, Any]


@dataclass
class Asker:
    """`version` names the run. With a `batch` file no model is called: requests wait in it.

    `results` are the replies in batch results, by id. Each is saved when its request comes up.
    """

    model: ModelSettings
    version: str
    saved: Path
    batch: Path | None
    results: dict[str, str]
    waiting: list[Row] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def ask(self, requests: Sequence[Row]) -> dict[str, str]:
        """The replies that there are, by id. A request has an `id` and a chat `prompt`."""
        if self.batch:
            rows = self._save_results(requests)
        else:
            answered = answer_tasks(self.model, requests, self.version, 1, self.saved)
            rows, self.failures = answered.rows, self.failures + answered.failures
        replies = {row["id"]: row["response"] for row in rows}
        self.waiting += [request for request in requests if request["id"] not in replies]
        return {x["id"]: _text(replies[x["id"]]) for x in requests if x["id"] in replies}

    def _save_results(self, requests: Sequence[Row]) -> list[Row]:
        settings = {"model": self.model.name, "tasks_version": self.version}
        with open_answers(self.saved) as file:
            file.refuse_other_settings(settings)
            new = self.results.keys() - {row["id"] for row in file.rows}
            for request in (x for x in requests if x["id"] in new):
                file.add(
                    request | settings | {"sample": 0, "response": self.results[request["id"]]}
                )
        return file.rows

    def write_batch(self, path: Path) -> None:
        """The requests that wait, in OpenAI's format for batches."""
        sampling = self.model.sampling
        body = {"max_tokens": sampling.max_tokens, "temperature": sampling.temperature}
        chosen = {name: value for name, value in body.items() if value is not None}
        head = {"method": "POST", "url": "/v1/chat/completions"}
        lines = [
            {
                "custom_id": x["id"],
                **head,
                "body": {"model": self.model.name, "messages": x["prompt"], **chosen},
            }
            for x in self.waiting
        ]
        write_rows(path, lines)


def read_results(paths: Sequence[Path]) -> dict[str, str]:
    """The replies in a provider's batch results. A request that failed has none."""
    results: dict[str, str] = {}
    for path in paths:
        with open_table([str(path)], ReadOptions()) as table:
            for batch, _ in table.sample_batches():
                if not {"id", "response"} <= set(batch.names):
                    raise ValueError(
                        f"{path} holds no batch results. A line needs a custom_id and a response."
                    )
                texts = map(_text, batch.column("response"))
                results.update(zip(batch.column("id"), texts, strict=True))
    return results


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    with replacing(path) as file:
        file.writelines(json.dumps(row, default=str).encode() + b"\n" for row in rows)


def _text(response: Any) -> str:
    """Without the reasoning, whose drafts may have the same headings as the task."""
    return Sample(response or "").answer().text
