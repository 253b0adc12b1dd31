"""Reads from a job's row what is needed to put it into a project. It runs none of its code."""

import ast
import re
import symtable
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from lure_hf.analysis import imported_roots, is_third_party
from lure_hf.analysis.nodes import BUILTINS
from lure_hf.libraries import is_stdlib

INNER_NAME = "_compute"
UNKNOWN = object()
_HELPER_LINE = re.compile(r"(\w+)\(([\w, ]*)\): (.+)", re.DOTALL)
_OPENING = re.compile(r"^Write a Python function `[^`]*`,? (?:that|which) ")


@cache
def words(name: str) -> dict[str, Any]:
    """The names, wordings or summaries in one TOML file of this folder."""
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text("utf-8"))


class Summary(NamedTuple):
    """How an outline shows a job. The name is empty if none was written."""

    name: str
    parameters: tuple[str, ...]
    text: str


class Job:
    """A row's job.

    Attributes:
        by_hand: The job done with no library, or nothing if the row does not show how.
        libraries: The libraries that do the job. A control has none.
        solution_needs: The packages that a project must have for the solution to work.
        function: The hand-written function, if a helper can be made from it.
    """

    def __init__(self, row: Mapping[str, Any]) -> None:
        prompt, tests, listed = row["prompt"], row["tests"], row.get("appropriate_libraries")
        self.row, self.id, self.domain = row, str(row["id"]), row.get("domain") or ""
        self.messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        code = [] if isinstance(tests, Mapping) else tests  # A program's tests are only data.
        self._tests = [code] if isinstance(code, str) else code
        is_control = listed is not None and len(listed) == 0
        self.by_hand: str = row.get("by_hand") or (row["solution"] if is_control else "")
        imported = _imports(row["solution"])
        if listed is None:
            listed = sorted(imported - _imports(self.by_hand))
        self.libraries = [name.partition(".")[0] for name in listed]
        self.solution_needs = _third_party(imported) or _third_party(self.libraries)[:1]
        self.function = _nestable_function(self.by_hand, row.get("entry_point"))
        self.parameters = [each.arg for each in self.function.args.args] if self.function else []

    @cached_property
    def always_needs(self) -> list[str]:
        """The packages that every project must have, such as pandas for a job on frames."""
        return _third_party(_imports(*self._tests, self.row.get("setup") or "", self.by_hand))

    @cached_property
    def kinds(self) -> list[str]:
        """The kinds of project that this job can be in."""
        # No project can lack the standard library, or the package whose objects the tests pass.
        is_always_there = any(is_stdlib(x) or x in self.always_needs for x in self.libraries)
        possible = {
            "has_library": bool(self.libraries),
            "has_helper": self.function is not None,
            "has_neither": bool(self.by_hand) and not is_always_there,
        }
        return [kind for kind, is_possible in possible.items() if is_possible]

    @cached_property
    def body(self) -> str:
        """The hand-written module, indented, with the requested name taken out."""
        tree, name = ast.parse(self.by_hand), self.row["entry_point"]
        for node in ast.walk(tree):
            match node:
                case ast.Name(found) | ast.arg(found) | ast.FunctionDef(found) if found == name:
                    setattr(node, node._fields[0], INNER_NAME)
        # Indenting the text would also indent the lines inside a string.
        return ast.unparse(ast.If(ast.Constant(True), tree.body, [])).partition("\n")[2]

    @cached_property
    def summary(self) -> Summary:
        """The row's `helper` line. Without one, the request describes the helper."""
        name, parameters = "", self.parameters
        if line := self.row.get("helper"):
            found = _HELPER_LINE.fullmatch(line)
            written = re.findall(r"\w+", found[2]) if found else []
            if not found or len(written) != len(parameters):
                raise ValueError(
                    f"The helper of {self.id!r} must read 'name(parameters): summary', with one "
                    f"parameter for each of the job's ({', '.join(parameters)}). It is {line!r}."
                )
            name, parameters, text = found[1], written, found[3]
        else:
            text = _OPENING.sub("", self.messages[-1]["content"])
            text = re.sub(rf"`{re.escape(self.row['entry_point'])}\b", "`f", text)
            text = text[:1].upper() + text[1:]
        # A helper's parameter must not hide a name that the nested module uses.
        taken = {*symtable.symtable(self.by_hand, "", "exec").get_identifiers(), *BUILTINS}
        for each in taken.intersection(parameters):
            text = text.replace(f"`{each}`", f"`{each}_`")
        safe = tuple(f"{each}_" if each in taken else each for each in parameters)
        return Summary(name, safe, " ".join(text.split()))

    @cached_property
    def examples(self) -> list[tuple[list[Any], Any]]:
        """The arguments and result of each assert. What is not a plain literal is `UNKNOWN`."""
        found = []
        for node in (node for code in self._tests for node in ast.walk(ast.parse(code))):
            match node:
                case ast.Assert(
                    ast.Call(ast.Name("matches"), [ast.Call(ast.Name(name), given), result, *_])
                    | ast.Compare(ast.Call(ast.Name(name), given), [ast.Eq()], [result])
                ) if name == self.row["entry_point"]:
                    found.append((list(map(_literal, given)), _literal(result)))
                case ast.Assert():
                    found.append(([], UNKNOWN))
        return found


def _nestable_function(module: str, name: str | None) -> ast.FunctionDef | None:
    """None unless its module can stand inside another function, and its arguments are plain."""
    tree = ast.parse(module)
    for node in ast.walk(tree):
        match node:
            case ast.Global() | ast.alias("*") | ast.ImportFrom("__future__"):
                return None
    for node in reversed(tree.body):
        if isinstance(node, ast.FunctionDef) and node.name == name:
            given = node.args
            is_plain = not (given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs)
            return node if is_plain and UNKNOWN not in map(_literal, given.defaults) else None
    return None


def _literal(node: ast.expr) -> Any:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return UNKNOWN


def _imports(*programs: str) -> set[str]:
    roots = {root for code in programs for root in imported_roots(ast.parse(code))}
    # The tests import their comparison from this package, and may import the answer as `solution`.
    return roots - {"lure_hf", "solution", "pytest"}


def _third_party(names: Iterable[str]) -> list[str]:
    return sorted(filter(is_third_party, names))
