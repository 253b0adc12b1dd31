"""A piece of passing code, and the views of it that the judge's steps share."""

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from lure_hf.analysis import imported_roots
from lure_hf.rewards.reuse.checks import Work
from lure_hf.rewards.reuse.library_work import LibraryWork, library_work
from lure_hf.rewards.reuse.trials import Place, Trials, fresh_tree, place_of, replace_nodes
from lure_hf.rewards.reuse.trimming import Cut, Doubt, Trimmed, trim

_TESTING_MODULES = {"lure_hf", "math", "pytest", "unittest"}


@dataclass(frozen=True)
class Code:
    """Python text, with what it hands to libraries.

    Attributes:
        unentered: The starts of the branches that the tests never enter. Trimming leaves them out.
    """

    text: str
    trials: Trials
    work: tuple[LibraryWork, ...]
    unentered: frozenset[Place] = frozenset()

    @classmethod
    def read(cls, text: str, trials: Trials) -> "Code":
        tree = fresh_tree(text)
        work = library_work(tree, trials.tested, fresh_tree(trials.setup))
        # With no import on either side, an unknown member cannot be a library's.
        has_imports = imported_roots(tree) or trials.suite.modules - _TESTING_MODULES
        return cls(text, trials, tuple(x for x in work if x.library or has_imports))

    def keeping(self, work: Iterable[LibraryWork]) -> "Code":
        return replace(self, work=tuple(work))

    def work_in(self, tree: ast.Module) -> list[LibraryWork]:
        """The work that is still there in a trimmed copy."""
        places = set(map(place_of, ast.walk(tree)))
        return [each for each in self.work if each.place in places]

    def trim(self, allowed: Callable[[Cut], bool] | Doubt) -> Trimmed:
        """A copy with the allowed cuts, or with every cut up to some doubt."""
        if isinstance(most := allowed, Doubt):
            allowed = lambda cut: cut.doubt <= most  # noqa: E731
        tree = replace_nodes(fresh_tree(self.text), dict.fromkeys(self.unentered, _refusal))
        if self.unentered:
            _drop_after_refusals(tree)
        return trim(tree, self.trials.tested, self.places_of_work, allowed)  # type: ignore[arg-type]

    def without_demonstrations(self) -> ast.Module:
        """A copy that also lacks its annotations, and whatever only those two used."""
        return self.trim(lambda cut: cut.kind in ("annotation", "demonstration", "unused")).tree

    @property
    def places_of_work(self) -> Work:
        return Work(frozenset(each.place for each in self.work))


def _refusal(node: ast.AST) -> ast.AST:
    return ast.Raise() if isinstance(node, ast.stmt) else ast.Constant(None)


def _drop_after_refusals(tree: ast.Module) -> None:
    for node in ast.walk(tree):
        for field in ("body", "orelse"):
            if isinstance(body := getattr(node, field, None), list):
                ends = (at for at, x in enumerate(body, 1) if isinstance(x, ast.Raise))
                del body[next(ends, len(body)) :]
