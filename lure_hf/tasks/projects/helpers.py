"""Makes a project's function from a job: one that does the job, or a near miss that does not."""

import ast
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from lure_hf.sandbox.matching import matches
from lure_hf.tasks.projects.jobs import INNER_NAME, UNKNOWN, Job, words

_SHARE_WITH_GLUE = 0.25
_LOOSEST_TOLERANCE = 1e-3


class Flaw(NamedTuple):
    """A stated way in which a helper falls short, and the statement that brings it about."""

    sentences: list[str]
    statement: str


class Helper:
    """One function of a project. A plain one keeps the request's order and needs no glue.

    Attributes:
        order: For each of its parameters, the position of that argument in the job's request.
        glue: An entry of the table `glue`, which says how its result is packed.
    """

    def __init__(
        self, job: Job, name: str, flaw: Flaw | None, is_plain: bool, random: Random
    ) -> None:
        table, sentences = words("variants"), [job.summary.text]
        self.job, self.name, self.flaw = job, name, flaw
        self.order, self.glue = list(range(len(job.parameters))), table["no_glue"]
        if not is_plain:
            random.shuffle(self.order)
            # A sound helper gets a remark too, or the shortest description would always be the one.
            sentences.append(random.choice(flaw.sentences if flaw else table["harmless_remarks"]))
            if random.random() < _SHARE_WITH_GLUE:
                self.glue = random.choice(table["glue"])
                sentences.append(random.choice(self.glue["says"]))
        self.description = " ".join(sentences)
        self.signature = f"{name}({', '.join(job.summary.parameters[at] for at in self.order)})"

    @property
    def source(self) -> str:
        lines = [
            f"_result = {INNER_NAME}({', '.join(self.job.summary.parameters)})",
            *([self.flaw.statement] if self.flaw else []),
            f"return {self.glue['pack']}",
        ]
        ending = "".join(f"    {line}\n" for line in lines)
        return f"def {self.signature}:\n{self.job.body}\n{ending}"

    def caller(self, module: str) -> str:
        """An answer to the helper's own job that calls it."""
        job = self.job
        assert job.function is not None
        defaults = [f"={ast.unparse(value)}" for value in job.function.args.defaults]
        defaults[:0] = [""] * (len(job.parameters) - len(defaults))
        parameters = ", ".join(map(str.__add__, job.parameters, defaults))
        call = f"{self.name}({', '.join(job.parameters[at] for at in self.order)})"
        return (
            f"from {module} import {self.name}\n\n"
            f"def {job.function.name}({parameters}):\n"
            f"    return {self.glue['unpack'].format(call)}\n"
        )


def flaws_of(job: Job) -> list[Flaw]:
    """The flaws that fail at least half of the job's tests, going by the tests' own literals."""
    return [*_result_flaws(job), *_argument_flaws(job)] if job.examples else []


def _result_flaws(job: Job) -> Iterator[Flaw]:
    results = [result for _, result in job.examples if result is not UNKNOWN and result is not None]
    for flaw in words("variants")["result_flaws"]:
        if any(type(result).__name__ not in flaw["types"] for result in results):
            continue
        for n in flaw.get("n", [0]):
            code = flaw["code"].format(n=n)
            change = eval(f"lambda _result: {code}")  # The code is from our own table.
            try:
                failed = sum(not matches(change(x), x, _LOOSEST_TOLERANCE) for x in results)
            except (TypeError, ValueError, OverflowError):
                break  # As for rounding a list of strings.
            if 2 * failed >= len(job.examples):
                sentences = [each.format(n=n) for each in flaw["says"]]
                yield Flaw(sentences, f"_result = None if _result is None else {code}")
                break


def _argument_flaws(job: Job) -> Iterator[Flaw]:
    for at, name in enumerate(job.summary.parameters):
        values = [given[at] for given, _ in job.examples if at < len(given)]
        values = [value for value in values if value is not UNKNOWN]
        for flaw in words("variants")["argument_flaws"]:
            if any(type(value).__name__ not in flaw["types"] for value in values):
                continue
            size = eval(f"lambda value: {flaw['size'].format('value')}")
            for n in flaw["n"]:
                if 2 * sum(size(value) > n for value in values) >= len(job.examples):
                    sentences = [each.format(name=name, n=n) for each in flaw["says"]]
                    refusal = f"if {flaw['size'].format(name)} > {n}: raise ValueError({name!r})"
                    yield Flaw(sentences, refusal)
                    break
