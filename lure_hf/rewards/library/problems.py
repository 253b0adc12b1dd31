"""What in a dataset's lists of appropriate libraries would spoil a training run."""

from collections.abc import Mapping, Sequence

from lure_hf.errors import some_of
from lure_hf.libraries import LibraryPolicy, index_date, library_list
from lure_hf.parsing.origins import Names

_MOST_NAMES = 10
_NEED_A_LIBRARY = ["appropriate_lib_used", "appropriate_lib_imported"]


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
    unknown = [x for x in listed.unknown if not any(map(vouched.matches, listed.import_names(x)))]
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
    for is_cause, components, cause in (
        (not can_fit, _NEED_A_LIBRARY, "no row has an appropriate library"),
        (not given, ["inappropriate_lib_used"], "no row has appropriate_libraries"),
        (policy == "any", ["unknown_lib_imported"], "library_policy='any' knows every name"),
    ):
        never_true = [name for name in components if is_cause and weights[name]]
        problems += [f"{name} has a weight, but can never be true: {cause}." for name in never_true]
    return problems
