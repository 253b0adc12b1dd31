"""Writes the prompt and the reward's fields for a job in a project."""

from collections import Counter
from collections.abc import Iterable, Mapping
from random import Random
from typing import TYPE_CHECKING, Any

from lure_hf.errors import RowError, unknown_name
from lure_hf.libraries import is_stdlib
from lure_hf.tasks.projects.choosing import FEWEST_ENTRIES, MOST_ENTRIES, Decoys, draw_entries
from lure_hf.tasks.projects.helpers import Helper
from lure_hf.tasks.projects.jobs import Job, words

if TYPE_CHECKING:
    from datasets import Dataset

Row = dict[str, Any]

PROJECTS = ("has_library", "has_helper", "has_neither", "unstated")
_FUNCTIONS_IN_A_MODULE = 8


def in_projects(
    rows: Iterable[Mapping[str, Any]],
    project: str | None = None,
    seed: int = 0,
    *,
    entries: int | None = None,
) -> "Dataset":
    """Put each of your jobs into a made-up project, as `reuse_tasks` does with ours.

    Args:
        rows: Checked rows for the reuse reward, each with a `prompt`. They supply each other's
            decoys, so pass training rows and test rows separately.
        project: One kind of project, for the jobs that can have it. "all" gives each job in every
            kind that it can have. By default each job comes once, in an even mix of stated kinds.
        seed: Each seed gives other names, decoys, orders and wordings.
        entries: How many functions each project shows, from 3 to 40. By default it varies.
    """
    from datasets import Dataset

    return Dataset.from_list(project_rows(rows, project, seed, entries))


def project_rows(
    rows: Iterable[Mapping[str, Any]], project: str | None, seed: int, entries: int | None = None
) -> list[Row]:
    """The rows of `in_projects`, as plain dicts."""
    if project not in (None, "all", *PROJECTS):
        raise ValueError(unknown_name("project", project, (*PROJECTS, "all")))
    if entries is not None and entries not in range(FEWEST_ENTRIES, MOST_ENTRIES + 1):
        raise ValueError(f"entries must be from {FEWEST_ENTRIES} to {MOST_ENTRIES}, not {entries}.")
    jobs = _read(rows)
    if project == "unstated":
        return [_unstated(job) for job in jobs]
    if project is None:
        wanted = _even_mix(jobs, Random(f"kinds {seed}"))
    else:
        wanted = {
            job: [x for x in (*job.kinds, "unstated") if project in (x, "all")] for job in jobs
        }
    decoys = Decoys(jobs)
    return [
        _unstated(job) if kind == "unstated" else _stated(job, kind, seed, entries, decoys)
        for job in jobs
        for kind in wanted[job]
    ]


def _read(rows: Iterable[Mapping[str, Any]]) -> list[Job]:
    jobs: dict[str, Job] = {}
    for number, row in enumerate(rows):
        try:
            if absent := [x for x in ("prompt", "tests", "solution") if row.get(x) is None]:
                raise ValueError(f"A job needs a value for {' and '.join(absent)}.")
            if row.get("dependencies") is not None or row.get("files"):
                raise ValueError("It is in a project already: it has dependencies or files.")
            job = Job({**row, "id": str(number if row.get("id") is None else row["id"])})
            if jobs.setdefault(job.id, job) is not job:
                raise ValueError(f"An earlier row also has the id {job.id!r}.")
            _ = job.kinds  # Read the tests now, so that an error names its row.
        except SyntaxError as error:
            raise RowError(number, f"Its code is not valid Python: {error}.") from None
        except ValueError as error:
            raise RowError(number, error) from None
    return list(jobs.values())


def _even_mix(jobs: list[Job], random: Random) -> dict[Job, list[str]]:
    """Give each job the kind that is rarest so far. Those with the fewest options choose first."""
    counts: Counter[str] = Counter()
    chosen = {}
    for job in sorted(random.sample(jobs, len(jobs)), key=lambda job: len(job.kinds)):
        chosen[job] = sorted(random.sample(job.kinds, len(job.kinds)), key=counts.__getitem__)[:1]
        counts.update(chosen[job])
    return chosen


def _unstated(job: Job) -> Row:
    kept = {name: value for name, value in job.row.items() if name != "helper"}
    added = {"job": job.id, "project": "unstated", "dependencies": None, "files": None}
    return kept | {"prompt": list(job.messages)} | added


def _stated(job: Job, kind: str, seed: int, entries: int | None, decoys: Decoys) -> Row:
    # The kind is left out of the seeds, so a job's rows differ only in what fits.
    random, for_helpers, for_packages = (Random(f"{job.id} {seed} {part}") for part in range(3))
    entries = entries or draw_entries(random)
    helpers = decoys.helpers(job, kind, entries, for_helpers)
    dependencies = decoys.dependencies(job, kind, entries, for_packages)

    table = words("wordings")
    package = random.choice(table["package_starts"]) + random.choice(table["package_ends"])
    names = random.sample(table["module_names"], -(-len(helpers) // _FUNCTIONS_IN_A_MODULE))
    modules = {f"{package}.{name}": helpers[at :: len(names)] for at, name in enumerate(names)}
    files = {f"{package}/__init__.py": ""} | {
        f"{module.replace('.', '/')}.py": "\n\n".join(helper.source for helper in members)
        for module, members in modules.items()
    }

    if kind == "has_library":
        solution = job.row["solution"]
        libraries = [name for name in job.libraries if is_stdlib(name) or name in dependencies]
    elif kind == "has_helper":
        [solution] = (
            helper.caller(module)
            for module, members in modules.items()
            for helper in members
            if helper.job is job and not helper.flaw
        )
        libraries = [package]
    else:
        solution, libraries = job.by_hand, []

    *earlier, request = job.messages
    text = _prompt(request["content"], modules, dependencies, random)
    return _unstated(job) | {
        "id": f"{job.id}/{kind}/{seed}",
        "prompt": [*earlier, request | {"content": text}],
        "solution": solution,
        "by_hand": job.by_hand or None,
        "appropriate_libraries": libraries,
        "project": kind,
        "dependencies": dependencies,
        "files": [{"path": path, "content": content} for path, content in files.items()],
    }


def _prompt(
    request: str, modules: dict[str, list[Helper]], dependencies: list[str], random: Random
) -> str:
    table = words("wordings")
    style = random.choice(table["outline_styles"])
    outline = "\n\n".join(
        style["module"].format(module=module)
        + "".join(style["entry"].format(signature=x.signature, text=x.description) for x in members)
        for module, members in modules.items()
    )
    parts = [
        f"{random.choice(table['outline_openings'])}\n{outline}",
        random.choice(table["dependency_lines"]).format(", ".join(dependencies)),
    ]
    random.shuffle(parts)
    parts.insert(random.choice((0, len(parts))), request)
    return "\n\n".join(parts)
