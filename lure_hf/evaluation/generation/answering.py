"""Fills a file with a model's answers, asking only for those that it lacks."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from lure_hf.evaluation.generation.answer_file import Row, open_answers
from lure_hf.evaluation.generation.replies import Model, Reply, Request, RequestError, Sampling
from lure_hf.evaluation.generation.urls import public_url
from lure_hf.progress import progress_display
from lure_hf.tasks.sources import Task

KEY_VARIABLE = "OPENAI_API_KEY"
_WEIGHT_FILES = (".safetensors", ".bin", ".gguf")


@dataclass(frozen=True)
class ModelSettings:
    """The model and how it is asked. Everything but `batch_size` can change the answers."""

    name: str
    base_url: str | None
    sampling: Sampling
    system: str | None
    batch_size: int

    def columns(self) -> Row:
        """What each row records."""
        sampling, folder = self.sampling, Path(self.name)
        is_folder = self.base_url is None and folder.is_dir()
        return {
            "model": str(folder) if is_folder else self.name,
            "weights_version": _weights_version(folder) if is_folder else None,
            "base_url": self.base_url and public_url(self.base_url),
            "max_tokens": sampling.max_tokens,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": sampling.seed,
            "system": self.system,
        }

    def open(self) -> Model:
        needed = ("openai",) if self.base_url else ("torch", "transformers")
        if absent := [name for name in needed if find_spec(name) is None]:
            raise ImportError(
                f'This needs {" and ".join(absent)}. Install the extra: pip install ".[eval]"'
            )
        if self.base_url is None:
            from lure_hf.evaluation.generation.local import LocalModel

            return LocalModel(self.name, self.sampling, self.batch_size)
        from lure_hf.evaluation.generation.server import ServedModel

        key = os.environ.get(KEY_VARIABLE, "").strip()
        return ServedModel(
            self.name, self.base_url, key, KEY_VARIABLE, self.sampling, self.batch_size
        )


@dataclass(frozen=True)
class Answered:
    """The state of the answer file after a run.

    Attributes:
        rows: Every answer in it.
        settings: The columns that they all share.
        wanted: How many answers the run was to end with.
        unanswered: How many of those it lacks.
        failures: The reason for each request that failed, with its task's id.
    """

    rows: list[Row]
    settings: Row
    wanted: int
    unanswered: int
    failures: list[str]


def answer_tasks(
    model: ModelSettings, tasks: Sequence[Task], version: str, samples: int, path: Path
) -> Answered:
    settings: Row = model.columns() | {"tasks_version": version}
    system = [{"role": "system", "content": model.system}] if model.system else []
    by_id = {task["id"]: task for task in tasks}
    failures: list[str] = []
    with open_answers(path) as file:
        if file.rows and model.sampling.temperature_is_default:
            # The first run settled whether the server takes the default temperature.
            if file.rows[0].get("temperature") is None:
                settings["temperature"] = None
            used = settings["temperature"]
            sampling = replace(model.sampling, temperature=used, temperature_is_default=False)
            model = replace(model, sampling=sampling)
        file.refuse_other_settings(settings)
        saved = {(row["id"], row["sample"]) for row in file.rows}
        requests = [
            Request(task["id"], sample, system + task["prompt"])
            for task in tasks
            for sample in range(samples)
            if (task["id"], sample) not in saved
        ]

        wanted, rows_before = len(tasks) * samples, len(file.rows)

        def receive(request: Request, result: Reply | RequestError) -> None:
            if isinstance(result, RequestError):
                failures.append(f"{request.task_id}: {result}")
            else:
                settings["temperature"] = result.temperature
                file.add(by_id[request.task_id] | _answer_columns(request, result) | settings)
            report_progress()

        def report_progress() -> None:
            done = len(file.rows) - rows_before + len(failures)
            show(f"Answering: {done:,} of {len(requests):,} done", done / len(requests))

        if requests:
            opened = model.open()
            with progress_display() as show:
                report_progress()
                opened.answer(requests, receive)
    unanswered = len(requests) - (len(file.rows) - rows_before)
    return Answered(file.rows, settings, wanted, unanswered, failures)


def _answer_columns(request: Request, reply: Reply) -> Row:
    return {
        "sample": request.sample,
        "response": reply.text,
        "reasoning": reply.reasoning,
        "finish_reason": reply.finish_reason,
    }


def _weights_version(folder: Path) -> str:
    """A hash of the weights, so that a run is not resumed after training has replaced them."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _WEIGHT_FILES:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
