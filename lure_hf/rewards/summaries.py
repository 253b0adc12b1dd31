"""What a reward tells the summaries about its own results."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Summaries:
    """How the command line, the report, the metric and TRL's logs present a reward.

    Attributes:
        flags: For each of `Measurement.flags`, the end of a sentence that starts "In 3 rows, ".
        flags_on_every_row: A whole sentence for a flag that matters only if every row has it.
        titles: A heading for each list of names. None keeps a list to the JSON and the columns.
        invented: The components and lists that show invented names. A comparison warns of a rise
            in them, and the metric counts each name in such a list.
        collapse: The lists in which one name on nearly every row means that the policy has
            collapsed, each with the key under which training logs that name's share.
        has_code: The component that says whether a row holds Python. Where some rows hold none,
            each rate is also given among those that do.
        needs_reasoning: The component that a response with no reasoning cannot earn.
        unfit_alone: Why a policy must not be trained on this reward alone, and what to do instead.
        headline: The components that a table of runs or groups has a column for.
        pass_at_k: The components for which `eval` gives the chance in k answers.
        to_install: For a flag that says that a library is missing, the list that names it.
        legend: Sentences under the table that say what the components mean.
    """

    flags: Mapping[str, str] = field(default_factory=dict)
    flags_on_every_row: Mapping[str, str] = field(default_factory=dict)
    titles: Mapping[str, str | None] = field(default_factory=dict)
    invented: tuple[str, ...] = ()
    collapse: Mapping[str, str] = field(default_factory=dict)
    has_code: str | None = None
    needs_reasoning: str | None = None
    unfit_alone: str | None = None
    headline: tuple[str, ...] = ()
    pass_at_k: tuple[str, ...] = ()
    to_install: Mapping[str, str] = field(default_factory=dict)
    legend: tuple[str, ...] = ()

    def title(self, name_list: str) -> str | None:
        return self.titles.get(name_list, name_list.replace("_", " ").capitalize())


def combined_summaries(parts: Mapping[str, Summaries]) -> Summaries:
    """The parts' summaries under the names that a combined reward gives their results."""
    each = parts.items()
    unfit = [own.unfit_alone for _, own in each]
    return Summaries(
        flags={flag: text for _, own in each for flag, text in own.flags.items()},
        flags_on_every_row={
            flag: text for _, own in each for flag, text in own.flags_on_every_row.items()
        },
        titles={
            f"{part}_{name}": title for part, own in each for name, title in own.titles.items()
        },
        invented=tuple(f"{part}_{name}" for part, own in each for name in own.invented),
        collapse={
            f"{part}_{name}": f"{part}_{key}"
            for part, own in each
            for name, key in own.collapse.items()
        },
        has_code=next((f"{part}_{own.has_code}" for part, own in each if own.has_code), None),
        unfit_alone=unfit[0] if all(unfit) else None,
    )
