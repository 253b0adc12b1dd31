"""Sorts imports into the project's own, real libraries and unknown names."""

from collections.abc import Container
from functools import lru_cache
from itertools import accumulate
from typing import Any, cast, get_args
from unicodedata import normalize

from lure_hf.errors import unknown_name
from lure_hf.inputs import text_list
from lure_hf.libraries import LibraryPolicy, is_real_library, is_third_party, library_list

Names = tuple[str, ...]
_DEEPEST_MODULE = 16


class Origins:
    """What the user says about where imports come from.

    Attributes:
        appropriate: The row's appropriate libraries, if it has a list.
        named: Those and the known libraries, which are real whatever the index says.
    """

    def __init__(
        self, local: Names | None, appropriate: Names | None, known: Names, policy: LibraryPolicy
    ) -> None:
        self.local_modules, self.policy = frozenset(local or ()), policy
        self.appropriate = None if appropriate is None else library_list(appropriate)
        self.named = library_list(known + (appropriate or ()))

    @lru_cache(maxsize=1024)  # noqa: B019 - Origins are small, and are kept anyway.
    def is_real(self, root: str) -> bool:
        """Whether a top-level name is a library that the index or one of the lists has."""
        is_listed = self.named.makes_real(root)
        return is_third_party(root) and (is_listed or is_real_library(root, self.policy))

    def is_local(self, path: str) -> bool:
        root = path.partition(".")[0]
        # `app.models` makes all of `app` local, but `google.ourteam` only its part of `google`.
        return is_within(path, self.local_modules) or (
            any(module.startswith(root + ".") for module in self.local_modules)
            and not (self.named.makes_real(root) or is_real_library(root, "published"))
        )


def is_within(path: str, modules: Container[str], excluding: str | None = None) -> bool:
    """Whether a dotted path lies in one of the modules, not counting `excluding`."""
    leads = accumulate(path.split(".", _DEEPEST_MODULE), "{}.{}".format)
    return any(lead in modules and lead != excluding for lead in leads)


def module_names(value: Any) -> tuple[str, ...]:
    """Check `local_modules`. A file or folder stands for its module: `app/db.py` is `app.db`."""
    modules = []
    for name in _names(value, "local_modules"):
        path = name.replace("\\", "/").removesuffix(".py").removesuffix("/__init__")
        module = path.strip("./").replace("/", ".").replace("-", "_")
        if not all(f"_{part}".isidentifier() and part for part in module.split(".")):
            raise ValueError(
                f"local_modules holds {name!r}, which is not a module's name such as 'app' or "
                "'app.models'. Give each module as an entry of its own."
            )
        modules.append(module)
    return tuple(modules)


def library_names(value: Any, option: str = "appropriate_libraries") -> tuple[str, ...]:
    """Check a list of libraries."""
    names = () if value is None else _names(value, option)
    try:
        library_list(names)
    except ValueError as error:
        raise ValueError(f"In {option}, {error}") from None
    return names


def _names(value: Any, option: str) -> tuple[str, ...]:
    """The names, with full-width letters made plain, as Python's parser does in code."""
    return tuple(normalize("NFKC", name) for name in text_list(value, option))


def checked_policy(policy: Any) -> LibraryPolicy:
    if policy not in get_args(LibraryPolicy):
        raise ValueError(unknown_name("library_policy", policy, get_args(LibraryPolicy)))
    return cast("LibraryPolicy", policy)
