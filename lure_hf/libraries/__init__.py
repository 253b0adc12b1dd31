"""What an import names: the standard library, a real library, or nothing that we know.

`stdlib` and `index` look top-level names up in the files that `tables` reads. `members` checks
dotted paths against the files that `member_tables` reads. `lists` resolves a user's own lists.
"""

from lure_hf.libraries.index import (
    LibraryPolicy,
    index_date,
    index_version,
    is_real_library,
    pip_package,
)
from lure_hf.libraries.lists import LibraryList, library_list
from lure_hf.libraries.stdlib import always_importable, is_stdlib, is_third_party

__all__ = [
    "LibraryList",
    "LibraryPolicy",
    "always_importable",
    "index_date",
    "index_version",
    "is_real_library",
    "is_stdlib",
    "is_third_party",
    "library_list",
    "pip_package",
]
