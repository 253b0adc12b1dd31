"""Finds the tasks that set the same job, by reading alone, so their libraries are not needed."""

import ast
import re
from collections import defaultdict
from functools import cache

from lure_hf.authoring.soundness import UnsoundError
from lure_hf.tasks.loading import job_rows
from lure_hf.tasks.sources import Task

_SHARED_WORDS = 0.7  # Of the words in two prompts whose solutions make the same calls.
_PLAIN_METHODS = {"tolist", "item", *dir(str), *dir(list), *dir(dict)}


class Jobs:
    """The `tasks` that have been set so far."""

    def __init__(self) -> None:
        self.tasks: list[Task] = []
        self._by_mark: dict[object, list[tuple[Task, set[str]]]] = defaultdict(list)

    def add(self, task: Task) -> None:
        self.tasks.append(task)
        for mark in filter(None, _marks(task)):
            self._by_mark[mark].append((task, set(_words(task))))

    def like(self, task: Task, shared_words: float) -> Task | None:
        """A task with the same prompt, the same solution, or the same calls and enough words."""
        words = set(_words(task))
        for mark, least in zip(_marks(task), (0, 0, shared_words), strict=True):
            for other, theirs in self._by_mark.get(mark, ()):
                if _job(other) != _job(task) and len(words & theirs) >= least * len(words | theirs):
                    return other
        return None

    def admit(self, task: Task) -> UnsoundError | None:
        """Add the task, or say that it repeats one of these or one of our test split."""
        if other := self.like(task, _SHARED_WORDS):
            return UnsoundError("the job repeats another row", f"It is like {other['id']}.")
        # The same calls are enough here: training on them would give the test task away.
        ours = _test_split()
        if _job(task) not in map(_job, ours.tasks) and (other := ours.like(task, 0)):
            detail = f"It has the calls or the prompt of {other['id']}."
            return UnsoundError("the job repeats one of the test split", detail)
        self.add(task)
        return None


@cache
def _test_split() -> Jobs:
    jobs = Jobs()
    for row in job_rows("test"):
        jobs.add(row)
    return jobs


def _job(task: Task) -> str:
    """One job in several projects is no repeat."""
    return str(task.get("job", task["id"]))


def _words(task: Task) -> list[str]:
    prompt = re.sub(r"`\w+\(.*?\)`", "", str(task["prompt"][-1]["content"]))
    return re.findall(r"\w+|[-+*/<>=]", prompt.lower())


def _marks(task: Task) -> tuple[str, str, frozenset[str]]:
    """The prompt without the signature, the solution without its own names, and its calls.

    The calls are its libraries, members and operators. A control has none.
    """
    tree = ast.parse(task["solution"])
    nodes = list(ast.walk(tree))
    calls = _members(tree) - _members(ast.parse(task.get("by_hand", ""))) - _PLAIN_METHODS
    has_calls = bool(calls) and task.get("appropriate_libraries") != []
    calls |= {type(x).__name__ for x in nodes if isinstance(x, ast.operator)}
    stored = {x.id for x in nodes if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}
    numbers: dict[str, str] = {}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            node.name, node.returns = numbers.setdefault(node.name, str(len(numbers))), None
            node.body = node.body[bool(ast.get_docstring(node)) :]
        elif isinstance(node, ast.arg):
            node.arg, node.annotation = numbers.setdefault(node.arg, str(len(numbers))), None
        elif isinstance(node, ast.Name) and (node.id in stored or node.id in numbers):
            node.id = numbers.setdefault(node.id, str(len(numbers)))
    return " ".join(_words(task)), ast.dump(tree), frozenset(calls if has_calls else ())


def _members(tree: ast.Module) -> set[str]:
    """Each part of each dotted name, so that `a.b.f` and `from a.b import f` are alike."""
    names = [
        getattr(node, field, None) or ""
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute | ast.ImportFrom | ast.alias)
        for field in ("attr", "module", "name")
    ]
    return {part for name in names for part in name.split(".") if part}
