"""What in a dataset's lists of appropriate libraries would spoil a training run."""

from collections.abc import Mapping, Sequence

from lure_hf.libraries import LibraryPolicy, index_date, library_list
from lure_hf.rewards.library.lists import Names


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
            f"{_some(unknown)}. Check the spelling; name private ones in known_libraries too."
        )
    if listed.stdlib:
        problems.append(
            f"These appropriate libraries are in the standard library, and never earn credit: "
            f"{_some(listed.stdlib)}. Remove them; [] marks a task that needs no library."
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


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
