"""Which imports a block makes, and which of them it puts to work.

`statements`, `flow` and `expressions` walk the tree into a `scopes.Record`, `reach` resolves each
mention to its bindings, and `uses` keeps the mentions that do something. `search` decides how much
of a block needs walking.
"""

from lure_hf.parsing.usage.obstacles import Obstacles
from lure_hf.parsing.usage.scopes import Import
from lure_hf.parsing.usage.search import Usage, find_library_usage, find_usage
from lure_hf.parsing.usage.uses import Use

__all__ = ["Import", "Obstacles", "Usage", "Use", "find_library_usage", "find_usage"]
