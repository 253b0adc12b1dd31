"""A piece of passing code, and the views of it that the judge's steps share."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from lure_hf.analysis import imported_roots
from lure_hf.analysis.nodes import DEFINITIONS, find_nodes
from lure_hf.rewards.reuse.checks import Work
from lure_hf.rewards.reuse.cuts import Cut, Doubt, Trimmed
from lure_hf.rewards.reuse.library_work import LibraryWork, library_work
from lure_hf.rewards.reuse.reach import REBINDS, Reach, find_reach
from lure_hf.rewards.reuse.trees import Place, fresh_tree, place_of, replace_nodes, walk
from lure_hf.rewards.reuse.trials import Trials
from lure_hf.rewards.reuse.trimming import trim

_TESTING_MODULES = {"lure_hf", "math", "pytest", "unittest"}
_MOST_NODES = 15_000  # About 700 lines. The time to trim can grow with the square of this.


@dataclass(frozen=True)
class Code:
    """Python text, with what it hands to libraries.

    Attributes:
        tree: The whole text, parsed. It is shared, so do not change it.
        unentered: The starts of the branches that the tests never enter. Trimming leaves them out.
    """

    text: str
    tree: ast.Module
    trials: Trials
    work: tuple[LibraryWork, ...]
    unentered: frozenset[Place] = frozenset()
    _trimmed: dict[Doubt, Trimmed] = field(default_factory=dict, init=False)

    @classmethod
    def read(cls, text: str, trials: Trials) -> "Code":
        tree = fresh_tree(text)
        work = library_work(tree, trials.tested, fresh_tree(trials.setup))
        # If neither the code nor its tests import a library, no member can belong to one.
        has_imports = imported_roots(tree) or trials.suite.modules - _TESTING_MODULES
        return cls(text, tree, trials, tuple(x for x in work if x.library or has_imports))

    def keeping(self, work: Iterable[LibraryWork]) -> "Code":
        return replace(self, work=tuple(work))

    def work_in(self, tree: ast.Module) -> list[LibraryWork]:
        """The work that is still there in a trimmed copy."""
        places = set(map(place_of, walk(tree)))
        return [each for each in self.work if each.place in places]

    def up_to(self, doubt: Doubt) -> Trimmed:
        """A copy with every cut whose doubt is at most this. It is shared, so do not change it."""
        if doubt not in self._trimmed:
            self._trimmed[doubt] = self.trim(lambda cut: cut.doubt <= doubt)
        return self._trimmed[doubt]

    @cached_property
    def size(self) -> int:
        """The nodes of syntax, each counted again for every function or class that it is in."""
        return sum(len(walk(x)) for x in (self.tree, *find_nodes(self.tree, *DEFINITIONS)))

    def trim(self, allowed: Callable[[Cut], bool]) -> Trimmed:
        if self.size > _MOST_NODES:
            raise ValueError("The code is too long to be counted.")
        tree = replace_nodes(fresh_tree(self.text), dict.fromkeys(self.unentered, _refusal))
        if self.unentered:
            _drop_after_refusals(tree)
        return trim(tree, self.trials.tested, self.places_of_work, allowed)

    @cached_property
    def job(self) -> ast.Module:
        """A copy without annotations, demonstrations, and whatever only those two used."""
        kinds = ("annotation", "demonstration", "unused")
        most = Doubt.NONE if self._may_replace_functions() else Doubt.MUCH
        trimmed = self.trim(lambda cut: cut.kind in kinds and cut.doubt <= most)
        return ast.fix_missing_locations(trimmed.tree)

    def _may_replace_functions(self) -> bool:
        """Whether what looks like a demonstration could change the function that it shows."""
        shared = {name for x in find_nodes(self.tree, ast.Global) for name in x.names}
        return bool(shared & self.trials.tested or self.reach.reflection & REBINDS)

    @cached_property
    def reach(self) -> Reach:
        return find_reach(self.tree, self.trials.tested)

    @property
    def places_of_work(self) -> Work:
        return Work(frozenset(each.place for each in self.work))


def _refusal(node: ast.AST) -> ast.AST:
    refusal = ast.Raise() if isinstance(node, ast.stmt) else ast.Constant(None)
    return ast.copy_location(refusal, node)


def _drop_after_refusals(tree: ast.Module) -> None:
    for node in walk(tree):
        for name in ("body", "orelse"):
            if isinstance(body := getattr(node, name, None), list):
                ends = (at for at, x in enumerate(body, 1) if isinstance(x, ast.Raise))
                del body[next(ends, len(body)) :]
