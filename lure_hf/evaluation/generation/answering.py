"""Fills a file with a model's answers, asking only for those that it lacks."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from lure_hf.evaluation.generation.answer_file import Row, open_answers
from lure_hf.evaluation.generation.replies import Model, Reply, Request, RequestError, Sampling
from lure_hf.evaluation.generation.urls import public_url
from lure_hf.evaluation.versions import task_versions
from lure_hf.progress import progress_display
from lure_hf.tasks.sources import Task

KEY_VARIABLE = "OPENAI_API_KEY"
_LOCAL_MAX_TOKENS = 2048
_LOCAL_SAMPLING_TEMPERATURE = 0.8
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
        folder = Path(self.name)
        is_folder = self.base_url is None and folder.is_dir()
        return {
            "model": str(folder) if is_folder else self.name,
            "weights_version": _weights_version(folder) if is_folder else None,
            "base_url": self.base_url and public_url(self.base_url),
            **asdict(self.sampling),
            "system": self.system,
        }

    def completed(self, earlier: Row, samples: int) -> "ModelSettings":
        """With the limit and the temperature that the user left out, where one is needed.

        A file that is resumed keeps those of its `earlier` answers. Otherwise a server is left to
        its own defaults, and only a model in this process gets ours.
        """
        usual: Row = (
            {}
            if self.base_url
            else {
                "max_tokens": _LOCAL_MAX_TOKENS,
                "temperature": _LOCAL_SAMPLING_TEMPERATURE if samples > 1 else 0.0,
            }
        )
        lacking = [x for x in ("max_tokens", "temperature") if getattr(self.sampling, x) is None]
        sampling = replace(self.sampling, **{x: (earlier or usual).get(x) for x in lacking})
        if samples > 1 and sampling.temperature == 0:
            raise ValueError(
                "At temperature 0 every sample is the same. Ask for one sample, or start a new "
                "file with a higher temperature."
            )
        return replace(self, sampling=sampling)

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
    """Ask for `samples` answers to each task, which needs only an `id` and a chat `prompt`."""
    system = [{"role": "system", "content": model.system}] if model.system else []
    by_id = {task["id"]: task for task in tasks}
    failures: list[str] = []
    with open_answers(path) as file:
        model = model.completed(file.rows[0] if file.rows else {}, samples)
        settings = model.columns() | {"tasks_version": version}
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
                task = by_id[request.task_id]
                about = {"versions": task_versions(task), "answers_wanted": wanted}
                file.add(task | _answer_columns(request, result) | settings | about)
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
