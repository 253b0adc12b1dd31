"""Finds the imports that an answer should have done without."""

import ast
import re
from dataclasses import replace

from lure_hf.analysis import (
    analyse,
    import_statements,
    imported_names,
    imported_roots,
    is_third_party,
)
from lure_hf.analysis.nodes import find_nodes, last_name
from lure_hf.rewards.reuse.code import Code
from lure_hf.rewards.reuse.trials import Trials
from lure_hf.sandbox import Project


def third_party_imports(tree: ast.Module) -> set[str]:
    """What the code visibly imports from outside the standard library, even where it never runs."""
    # The analysis skips dead code, but it alone sees `__import__("numpy")`.
    roots = imported_roots(tree).union(each.root for each in analyse(tree).imports)
    return set(filter(is_third_party, roots)) - {"solution"}


def has_computed_import(tree: ast.Module) -> bool:
    """Whether `__import__` gets anything but a literal name. It can pose as a library's import."""
    calls = find_nodes(tree, ast.Call)
    plain = {x.func for x in calls if x.args and isinstance(x.args[0], ast.Constant)}
    uses = (x for x in find_nodes(tree, ast.Name, ast.Attribute) if last_name(x) == "__import__")
    return not plain.issuperset(uses)


def only_beside_the_job(
    text: str, tree: ast.Module, lacking: set[str], trials: Trials, passed: bool
) -> set[str]:
    """Those of the `lacking` imports that serve only annotations and demonstrations."""
    try:
        job = Code(text, tree, trials, ()).job
        needed = third_party_imports(job)
        excused = lacking - needed - _never_mentioned(tree)
        project = Project(needed, trials.sandbox.project.files)
        without = replace(trials, sandbox=replace(trials.sandbox, project=project))
        is_enforced = not any(map(trials.sandbox.project.allows, excused))
        return excused if is_enforced or not passed or without.passes(job) else set()
    except (RecursionError, ValueError):  # It is too deep, or has a number too long, to trim.
        return set()


def _never_mentioned(tree: ast.Module) -> set[str]:
    """Packages imported at the top level but never mentioned, even in a quoted annotation."""
    texts = (x.value for x in find_nodes(tree, ast.Constant) if isinstance(x.value, str))
    mentioned = {x.id for x in find_nodes(tree, ast.Name)}
    mentioned.update(word for text in texts for word in re.findall(r"\w+", text))
    always_run = [x for x in tree.body if isinstance(x, ast.Import | ast.ImportFrom | ast.Try)]
    statements = import_statements(ast.Module([*always_run], []))
    imports = [each for statement in statements for each in imported_names(statement)]
    return {x.root for x in imports} - {x.root for x in imports if x.name in mentioned}
