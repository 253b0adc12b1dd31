"""Fills a file with a model's answers, asking only for those that it lacks."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from lure_hf.evaluation.eval_records import task_versions
from lure_hf.evaluation.generation import replies
from lure_hf.evaluation.generation.answer_file import Row, append_answer, open_answers, read_answers
from lure_hf.evaluation.generation.replies import Reply, Request, RequestError, Sampling
from lure_hf.progress import progress_display

_KEY_VARIABLE = "OPENAI_API_KEY"
_LOCAL_MAX_TOKENS = 2048
_LOCAL_SAMPLING_TEMPERATURE = 0.8
_WEIGHT_FILES = (".safetensors", ".bin", ".gguf")


@dataclass
class Model:
    """A model and how it is asked. Everything but `batch_size` can change the answers.

    It is behind `base_url`, or has given its `batch_results` by id, or else runs in this process.
    """

    name: str
    base_url: str | None
    sampling: Sampling
    batch_size: int
    system: str | None = None
    batch_results: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        if self.base_url is not None:
            self.base_url = replies.checked_url("The base URL", self.base_url.strip())
        self.is_local = self.base_url is None and self.batch_results is None

    def columns(self) -> Row:
        """What each row records."""
        folder = Path(self.name)
        is_folder = self.is_local and folder.is_dir()
        return {
            "model": str(folder) if is_folder else self.name,
            "weights_version": _weights_version(folder) if is_folder else None,
            "base_url": self.base_url and replies.public_url(self.base_url),
            **asdict(self.sampling),
            "system": self.system,
        }

    def fill_in_sampling(self, earlier: Row, samples: int) -> None:
        """Set the limit and the temperature that the user left out, where one is needed.

        A file that is resumed keeps those of its `earlier` answers. Otherwise a server is left to
        its own defaults, and only a model in this process gets ours.
        """
        if self.is_local and not earlier:
            temperature = _LOCAL_SAMPLING_TEMPERATURE if samples > 1 else 0.0
            earlier = {"max_tokens": _LOCAL_MAX_TOKENS, "temperature": temperature}
        lacking = [x for x in ("max_tokens", "temperature") if getattr(self.sampling, x) is None]
        self.sampling = replace(self.sampling, **{name: earlier.get(name) for name in lacking})
        if samples > 1 and self.sampling.temperature == 0:
            raise ValueError(
                "At temperature 0 every sample is the same. Ask for one sample, or start a new "
                "file with a higher temperature."
            )

    def answer(self, requests: Sequence[Request]) -> replies.Results:
        if self.batch_results is not None or not requests:
            ready = self.batch_results or {}
            return ((x, Reply(ready[x.task_id], None)) for x in requests if x.task_id in ready)
        needed = ("openai",) if self.base_url else ("torch", "transformers")
        if absent := " and ".join(name for name in needed if find_spec(name) is None):
            raise ImportError(f'This needs {absent}. Install the extra: pip install ".[eval]"')
        if self.base_url is None:
            from lure_hf.evaluation.generation.local import LocalModel

            return LocalModel(self.name, self.sampling, self.batch_size).answer(requests)
        from lure_hf.evaluation.generation.server import ServedModel

        key = os.environ.get(_KEY_VARIABLE, "").strip()
        served = ServedModel(self.name, self.base_url, key, _KEY_VARIABLE, self.sampling)
        return served.answer(requests, self.batch_size)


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
    model: Model, tasks: Sequence[Row], version: str, samples: int, path: Path
) -> Answered:
    """Ask for `samples` answers to each task, which needs only an `id` and a chat `prompt`."""
    system = [{"role": "system", "content": model.system}] if model.system else []
    by_id, wanted, failures = {task["id"]: task for task in tasks}, len(tasks) * samples, []
    with open_answers(path) as file:
        rows = read_answers(file)
        model.fill_in_sampling(rows[0] if rows else {}, samples)
        settings = model.columns() | {"tasks_version": version}
        _refuse_other_settings(path, rows, settings)
        saved = {(row["id"], row["sample"]) for row in rows}
        requests = [
            Request(task["id"], sample, system + task["prompt"])
            for task in tasks
            for sample in range(samples)
            if (task["id"], sample) not in saved
        ]
        unanswered = len(requests)
        with closing(model.answer(requests)) as results, progress_display() as show:
            if requests and model.batch_results is None:
                show(f"Answering: 0 of {len(requests):,} done", 0)
            for done, (request, reply) in enumerate(results, 1):
                if isinstance(reply, RequestError):
                    failures.append(f"{request.task_id}: {reply}")
                else:
                    rows.append(_row(by_id[request.task_id], request, reply, wanted) | settings)
                    append_answer(file, rows[-1])
                    unanswered -= 1
                show(f"Answering: {done:,} of {len(requests):,} done", done / len(requests))
    return Answered(rows, settings, wanted, unanswered, failures)


def _refuse_other_settings(path: Path, rows: list[Row], settings: Row) -> None:
    for row in rows:
        other = [f"{x} {row.get(x)!r}, not {y!r}" for x, y in settings.items() if row.get(x) != y]
        if other:
            raise ValueError(
                f"{path} holds answers with other settings: {'; '.join(other)}. "
                "Use its settings to go on with it, or save to another file."
            )


def _row(task: Row, request: Request, reply: Reply, wanted: int) -> Row:
    return task | {
        "sample": request.sample,
        "response": reply.text,
        "reasoning": reply.reasoning,
        "finish_reason": reply.finish_reason,
        "versions": [f"{name}=={version}" for name, version in task_versions(task).items()],
        "answers_wanted": wanted,
    }


def _weights_version(folder: Path) -> str:
    """A hash of the weights, so that a run is not resumed after training has replaced them."""
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in _WEIGHT_FILES:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
