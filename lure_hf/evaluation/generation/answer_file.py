"""Fills a JSON Lines file with the answers that it lacks. The file survives a killed run."""

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from lure_hf.evaluation.eval_records import task_versions
from lure_hf.evaluation.generation.asking import Model, RequestError, Row
from lure_hf.progress import progress_display

# Every row starts with this, so a row that was cut short can be told from someone else's text.
_ROW_START = b'{"tasks_version": '
_ALWAYS_THERE = {"id", "sample", "response", "model", "tasks_version"}


def answer_tasks(
    model: Model, tasks: Sequence[Row], version: str, samples: int, path: Path
) -> tuple[list[Row], int, list[str]]:
    """Ask for `samples` answers to each task, which needs only an `id` and a chat `prompt`.

    Returns every answer in the file, how many it still lacks, and why each failed request failed.
    """
    wanted, failures = [task | {"sample": n} for task in tasks for n in range(samples)], []
    with open_answers(path) as (file, rows):
        model.fill_in_sampling(rows[0] if rows else {}, samples)
        settings = model.columns() | {"tasks_version": version}
        _refuse_other_settings(path, rows, settings)
        saved = {(row["id"], row["sample"]) for row in rows}
        requests = [x for x in wanted if (x["id"], x["sample"]) not in saved]
        whole = len(rows) + len(requests)
        with closing(model.answer(requests)) as results, progress_display() as show:
            if requests and model.results is None:
                show(f"Answering: 0 of {len(requests):,} done", 0)
            for done, (request, reply) in enumerate(results, 1):
                if isinstance(reply, RequestError):
                    failures.append(f"{request['id']}: {reply}")
                else:
                    row = {"tasks_version": version, **request, **reply._asdict(), **settings}
                    row["versions"] = [f"{x}=={y}" for x, y in task_versions(request).items()]
                    rows.append(row | {"answers_wanted": len(wanted)})
                    file.write(json.dumps(rows[-1], default=str).encode() + b"\n")
                    file.flush()
                show(f"Answering: {done:,} of {len(requests):,} done", done / len(requests))
    return rows, whole - len(rows), failures


def _refuse_other_settings(path: Path, rows: list[Row], settings: Row) -> None:
    for row in rows:
        other = [f"{x} {row.get(x)!r}, not {y!r}" for x, y in settings.items() if row.get(x) != y]
        if other:
            raise ValueError(
                f"{path} holds answers with other settings: {'; '.join(other)}. "
                "Use its settings to go on with it, or save to another file."
            )


def _read_answers(file: IO[bytes]) -> Iterator[Row]:
    """The file's rows. It is left ready for the next one."""
    file.seek(0)
    for number, line in enumerate(file, 1):
        row, is_ended = None, line.endswith(b"\n")
        with suppress(ValueError):
            row = json.loads(line)
        if isinstance(row, dict) and row.keys() >= _ALWAYS_THERE:
            yield row
        elif not is_ended and _ROW_START.startswith(line[: len(_ROW_START)]):
            file.truncate(file.tell() - len(line))  # A run was killed while writing it.
            return
        elif line.strip():
            raise ValueError(
                f"{file.name}, line {number}, is not an answer that eval saved, so the file is "
                "left as it is. Save to another file, or remove that line."
            )
        if not is_ended:
            file.write(b"\n")


@contextmanager
def open_answers(path: Path) -> Iterator[tuple[IO[bytes], list[Row]]]:
    """The file and its rows, for this run alone. A file that is left empty is removed."""
    import fcntl  # Windows has none, and can still use the rest of the package.

    with path.open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"Another run is writing to {path}. Wait for it to end.") from None
        except OSError:
            pass  # Some network file systems have no locks.
        try:
            yield file, list(_read_answers(file))
        finally:
            if not file.seek(0, 2):
                path.unlink()
