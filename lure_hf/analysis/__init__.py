"""What the imported names in some code refer to, worked out without running it.

One walk goes through the code in source order, and keeps track of what each imported name means.
Start reading at `statements`.

- `statements` walks the statements. It treats branches as alternatives, and reads a function's
  body after the code round it.
- `expressions` walks the expressions. For each imported name that it meets, it records a
  `Reference` with the full dotted path and what the code does with it.
- `scopes` holds the meanings of names, and looks them up by Python's rules.
- `dead_code` finds the code that cannot run, and `lines` marks the lines that mention a name of
  interest. The walk skips dead code, and any statement that has no marked line.

Two checks then read the references. The first, `annotations`, finds the type annotations that
count as a use of a library. The second, `inventions`, finds the members that never existed. It
asks `guards` whether the code is prepared for such a member to be missing.

Example:
    >>> import ast
    >>> tree = ast.parse("import numpy as np\\nla = np.linalg\\nla.solve(a, b)")
    >>> [(each.path, each.line, each.role) for each in analyse(tree).references]
    [('numpy.linalg', 2, 'alias'), ('numpy.linalg.solve', 3, 'called')]
"""

from lure_hf.analysis.analysis import Analysis, analyse, analyse_blocks
from lure_hf.analysis.imports import Import, import_statements, imported_names, imported_roots
from lure_hf.analysis.inventions import Invention, check_members, invented_names
from lure_hf.analysis.references import Reference
from lure_hf.libraries import is_third_party

__all__ = [
    "Analysis",
    "Import",
    "Invention",
    "Reference",
    "analyse",
    "analyse_blocks",
    "check_members",
    "import_statements",
    "imported_names",
    "imported_roots",
    "invented_names",
    "is_third_party",
]
