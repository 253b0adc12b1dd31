"""What in a dataset's lists of appropriate libraries would spoil a training run."""

from collections.abc import Mapping, Sequence

from lure_hf.errors import some_of
from lure_hf.libraries import LibraryPolicy, index_date, library_list
from lure_hf.rewards.library.list_options import Names

_MOST_NAMES = 10


def list_problems(
    weights: Mapping[str, float],
    lists: Sequence[Names | None],
    known_libraries: Names,
    policy: LibraryPolicy,
) -> list[str]:
    given = {names for names in lists if names is not None}
    listed = library_list(tuple(sorted({name for names in given for name in names})))
    problems = []
    vouched = library_list(known_libraries)
    unknown = [
        name
        for name in listed.unknown
        if not any(vouched.matches(path) for path in listed.import_names(name))
    ]
    if unknown:
        problems.append(
            f"These appropriate libraries are not in the index of {index_date()}: "
            f"{some_of(unknown, _MOST_NAMES)}. Check the spelling; "
            "name private ones in known_libraries too."
        )
    if listed.stdlib:
        problems.append(
            f"These appropriate libraries are in the standard library, and never earn credit: "
            f"{some_of(listed.stdlib, _MOST_NAMES)}. Remove them; "
            "[] marks a task that needs no library."
        )
    can_fit = any(set(names) - set(listed.stdlib) for names in given)
    causes = {
        "appropriate_lib_used": None if can_fit else "no row has an appropriate library",
        "appropriate_lib_imported": None if can_fit else "no row has an appropriate library",
        "inappropriate_lib_used": None if given else "no row has appropriate_libraries",
        "unknown_lib_imported": "library_policy='any' knows every name"
        if policy == "any"
        else None,
    }
    for component, cause in causes.items():
        if cause and weights[component]:
            problems.append(f"{component} has a weight, but can never be true: {cause}.")
    return problems
