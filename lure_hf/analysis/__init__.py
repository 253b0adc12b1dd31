"""What the imported names in some code refer to, worked out without running it.

`statements`, `flow` and `expressions` walk a tree into a `scopes.Record`. `reach` finds the
bindings in force at each mention of a name, and `references` turns those into dotted paths.
`inventions` checks the paths against the table of members.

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
