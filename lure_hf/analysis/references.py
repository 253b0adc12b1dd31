"""What the walk records: each place where live code names something that it imported."""

import ast
from dataclasses import dataclass
from typing import Literal

from lure_hf.analysis.imports import Import
from lure_hf.libraries.members import is_module

DottedPath = tuple[str, ...]
Role = Literal[
    "called",  # np.mean(x)
    "indexed",  # np.r_[1, 2]
    "stored",  # np.random.seed = x
    "passed",  # Given to a function, returned, or put in a container.
    "examined",  # Tested, made an operand, or given to a built-in such as `print`.
    "idle",  # Nothing is done with it, as when `np.mean` is a whole statement.
    "alias",  # la = np.linalg
    "annotation",  # x: np.ndarray
]

# Attributes that describe a module or a class, and do none of its work.
_METADATA = frozenset({"__dict__", "__doc__", "__file__", "__module__", "__name__", "__version__"})


@dataclass(slots=True, eq=False)
class Reference:
    """One meaning of a name in live code, with the attributes that follow it.

    Attributes:
        parts: The full path, such as `("numpy", "linalg", "solve")`. It ends at a call or index.
        written: How many of the last parts are written here, and not in an import or an alias.
            It is 1 in `la.solve` after `la = np.linalg`.
        imported: The import that it starts from.
        role: What the code does with it.
        meanings: How many things the name may mean here, after branches that bind it differently.
        node: The name in the tree. A name with several meanings has a reference for each.
        annotates: In an annotation, the variable (or `.name` for a field) and its function, if any.
    """

    parts: DottedPath
    written: int
    imported: Import
    role: Role
    meanings: int
    block: int
    node: ast.expr
    annotates: tuple[str, ast.AST | None] | None = None

    @property
    def root(self) -> str:
        return self.parts[0]

    @property
    def path(self) -> str:
        return ".".join(self.parts)

    @property
    def line(self) -> int:
        return self.node.lineno

    @property
    def does_work(self) -> bool:
        """Whether it puts the import to work. `annotations_at_work` judges annotations."""
        if self.role == "examined":  # `print(np.pi)` is a use, and `print(np)` is not.
            is_imported_module = self.imported.is_module and self.path == self.imported.stands_for
            if is_imported_module or is_module(self.parts):
                return False
        elif self.role in ("idle", "alias", "annotation"):
            return False
        is_special = len(self.parts) > 1 and self.parts[1].startswith("__")  # As in `np.__path__`.
        return not is_special and _METADATA.isdisjoint(self.parts)
