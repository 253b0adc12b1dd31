"""What the imported names in some code refer to, worked out without running it.

`Analysis`, in the module of that name, takes some blocks of code through the first four steps.

1. **Find the names to follow.** `imports` lists what each import statement binds, and `lines`
   finds the lines that hold those names. Every other line is skipped, which is what makes it quick.
2. **Walk the code** in the order that it would run. One walker is built in three layers:
   `expressions`, then `flow` (branches, loops and handlers), then `statements`. It fills a
   `scopes.WalkRecord` with each *binding* of a followed name (an import, an assignment, a
   parameter) and each *mention* of one, with its role: called, indexed, passed and so on.
   `static_facts` says what cannot run, such as the body of `if False`. If the walk meets an alias,
   such as `la = np.linalg`, it is repeated with `la` followed too.
3. **Match mentions to bindings.** `reach` applies Python's rules of scope to find the bindings
   that may be in force at each mention.
4. **Spell out the paths.** Where a binding is an import, or an alias of one, `references` makes a
   `Reference` with the full dotted path. Its `does_work` says whether that counts as a use.
   `annotations` and `accessors` add the uses that no call shows.
5. **Check the members.** `inventions.check_members` looks each path up in the table of members,
   and `guards` excuses a missing one where the code is prepared for that, as with `hasattr`.

`parser` and `nodes` are helpers for making and reading syntax trees.

Example:
    >>> import ast
    >>> tree = ast.parse("import numpy as np\\nla = np.linalg\\nla.solve(a, b)")
    >>> [(each.path, each.line, each.role) for each in analyse(tree).references]
    [('numpy.linalg', 2, 'alias'), ('numpy.linalg.solve', 3, 'called')]
"""

from lure_hf.analysis.analysis import Analysis, analyse
from lure_hf.analysis.imports import Import, import_statements, imported_names, imported_roots
from lure_hf.analysis.inventions import Invention, check_members, invented_names
from lure_hf.analysis.references import Reference

__all__ = [
    "Analysis",
    "Import",
    "Invention",
    "Reference",
    "analyse",
    "check_members",
    "import_statements",
    "imported_names",
    "imported_roots",
    "invented_names",
]
