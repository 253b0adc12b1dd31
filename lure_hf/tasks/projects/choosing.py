"""Chooses the functions and the dependencies that a project has.

The shape of a project is drawn without regard to its kind. The kind only decides which place in
that shape the requested job takes, so nothing but reading can tell the kinds apart.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from random import Random
from typing import TypeVar

from lure_hf.tasks.projects.helpers import Flaw, Helper, flaws_of
from lure_hf.tasks.projects.jobs import Job, words

Item = TypeVar("Item")

FEWEST_ENTRIES, MOST_ENTRIES = 3, 40
_MOST_DEPENDENCIES = 14
_SHARE_PLAIN = 0.25
_SHARE_WITH_NEAR_MISSES = 0.85
_FAMILY_SIZES = (1, 2, 2, 3)


def draw_entries(random: Random) -> int:
    """How many functions a project has. Short lists are the commonest."""
    if random.random() < _SHARE_PLAIN:
        return FEWEST_ENTRIES
    return round(4 * math.pow(MOST_ENTRIES / 4, random.random()))


class Decoys:
    """A set of jobs, each of which lends its function and libraries to the others' projects."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.flaws = {job: flaws_of(job) for job in jobs if job.function}
        # A library is as likely to be a decoy as to be the answer, so repeats are kept.
        self.libraries = [name for job in jobs for name in job.solution_needs]
        self.domain_libraries: dict[str, set[str]] = defaultdict(set)
        for job in jobs:
            self.domain_libraries[job.domain].update(job.libraries, job.solution_needs)
        self.lenders = list(self.flaws)
        self.domain_lenders: dict[str, list[Job]] = defaultdict(list)
        for job in self.lenders:
            self.domain_lenders[job.domain].append(job)

    def helpers(self, job: Job, kind: str, entries: int, random: Random) -> list[Helper]:
        """The project's functions, in a mixed order.

        They come in families, each made from one job. A family has either one sound member or
        none, and the rest are near misses. The first family always has one, and the second none.
        """
        is_plain = entries == FEWEST_ENTRIES
        has_misses = not is_plain and random.random() < _SHARE_WITH_NEAR_MISSES
        has_misses &= bool(self.flaws.get(job))
        others = self._others(job, has_misses, is_plain, random)
        sizes = [random.choice(_FAMILY_SIZES) if has_misses else 1 for _ in others]
        sizes[1] = sizes[0] = min(sizes[0], entries // 2)
        is_sound = [True, not has_misses, *(random.random() < 0.5 for _ in others[2:])]
        if kind == "has_helper":
            others[0] = job
        elif has_misses:
            others[1] = job

        helpers: list[Helper] = []
        taken = {job.row.get("entry_point") or "", *job.parameters}
        for member, size, has_sound in zip(others, sizes, is_sound, strict=True):
            if len(helpers) >= entries:
                break
            own = Random(random.random())  # So that one family's draws do not move the next's.
            flaws: list[Flaw | None] = [None] if has_sound or not has_misses else []
            flaws += _sample(self.flaws[member], own) * size
            for flaw in flaws[: min(size, entries - len(helpers))]:
                name = _new_name(member, taken, own)
                helpers.append(Helper(member, name, flaw, is_plain, own))
        random.shuffle(helpers)
        return helpers

    def _others(self, job: Job, has_misses: bool, is_plain: bool, random: Random) -> list[Job]:
        """The jobs that may be this one's decoys. Unless the list is plain, related ones lead."""
        alike = {name for x in words("decoys")["alike_jobs"] if job.id in x for name in x}

        def some_of(jobs: list[Job]) -> list[Job]:
            return [
                other
                for other in _sample(jobs, random)
                if (self.flaws[other] or not has_misses)
                and other.id not in alike
                and other.by_hand != job.by_hand
                and all(name in job.always_needs for name in other.always_needs)
            ]

        related = [] if is_plain else some_of(self.domain_lenders[job.domain])
        others = list(dict.fromkeys(related[: random.randint(2, 6)] + some_of(self.lenders)))
        if len(others) < FEWEST_ENTRIES:
            raise ValueError(
                f"Too few of the rows can be decoys for {job.id!r}. Give at least "
                f"{FEWEST_ENTRIES + 1} different jobs, each with an entry_point, a by_hand that "
                "defines it, and tests that compare its result with a literal."
            )
        return others

    def dependencies(self, job: Job, kind: str, entries: int, random: Random) -> list[str]:
        """The project's packages, in a mixed order. No decoy is of use in the job's domain."""
        table = words("decoys")
        count = random.randint(FEWEST_ENTRIES, min(entries, _MOST_DEPENDENCIES))
        count = max(count, len({*job.always_needs, *job.solution_needs}))
        is_known = any(job.domain in domains for domains in table["domains"].values())
        barred = self.domain_libraries[job.domain] | {
            name
            for name, domains in table["domains"].items()
            if job.domain in domains or not is_known
        }
        decoys = _sample(self.libraries, random) + _sample(table["spare_libraries"], random)
        needed = job.always_needs + (job.solution_needs if kind == "has_library" else [])
        allowed = (name for name in decoys if name not in barred)
        chosen = list(dict.fromkeys([*needed, *allowed]))[:count]
        return _sample(chosen, random)


def _sample(items: list[Item], random: Random) -> list[Item]:
    """The items in a mixed order, but no more than a project could use, for the sake of speed."""
    return random.sample(items, min(len(items), 2 * MOST_ENTRIES))


def _new_name(job: Job, taken: set[str], random: Random) -> str:
    table = words("wordings")
    stems = [job.summary.name] if job.summary.name else table["neutral_names"]
    names = [form.format(stem) for stem in stems for form in table["name_forms"]]
    name: str = random.choice([x for x in names if x not in taken] or [f"{stems[0]}_{len(taken)}"])
    taken.add(name)
    return name
