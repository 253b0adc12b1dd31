"""Reads from a job's row what is needed to put it into a project. It runs none of its code."""

import ast
import re
import symtable
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lure_hf.analysis import is_third_party
from lure_hf.analysis.nodes import BUILTINS
from lure_hf.libraries import is_stdlib

INNER_NAME = "_compute"
UNKNOWN = object()
_HELPER_LINE = re.compile(r"(\w+)\(([\w, ]*)\): (.+)", re.DOTALL)
_OPENING = re.compile(r"^Write a Python function `[^`]*`,? (?:that|which) ")


@dataclass(frozen=True)
class Summary:
    """How an outline shows a job. The name is empty if none was written."""

    name: str
    parameters: tuple[str, ...]
    text: str


@dataclass(frozen=True, eq=False)
class Job:
    row: Mapping[str, Any]

    @property
    def id(self) -> str:
        return str(self.row["id"])

    @property
    def domain(self) -> str:
        return self.row.get("domain") or ""

    @property
    def messages(self) -> list[dict[str, str]]:
        prompt = self.row["prompt"]
        return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)

    @cached_property
    def libraries(self) -> list[str]:
        """The libraries that do the job. A control has none."""
        listed = self.row.get("appropriate_libraries")
        if listed is None:
            return sorted(_imports([self.row["solution"]]) - _imports([self.by_hand]))
        return [name.partition(".")[0] for name in listed]

    @property
    def by_hand(self) -> str:
        """The job done with no library, or nothing if the row does not show how."""
        listed = self.row.get("appropriate_libraries")
        is_control = listed is not None and len(listed) == 0
        return self.row.get("by_hand") or (self.row.get("solution") if is_control else "") or ""

    @cached_property
    def always_needs(self) -> list[str]:
        """The packages that every project must have, such as pandas for a job on frames."""
        return _third_party(_imports([*self._tests, self.row.get("setup") or "", self.by_hand]))

    @cached_property
    def solution_needs(self) -> list[str]:
        imported = _third_party(_imports([self.row.get("solution") or ""]))
        return imported or _third_party(self.libraries)[:1]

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
    def function(self) -> ast.FunctionDef | None:
        """The hand-written function, if a helper can be made by nesting its module in another."""
        tree = ast.parse(self.by_hand)
        for node in ast.walk(tree):
            if isinstance(node, ast.Global) or (isinstance(node, ast.alias) and node.name == "*"):
                return None
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                return None
        for node in reversed(tree.body):
            if isinstance(node, ast.FunctionDef) and node.name == self.row.get("entry_point"):
                given = node.args
                is_plain = not (
                    given.vararg or given.kwarg or given.kwonlyargs or given.posonlyargs
                )
                has_literal_defaults = UNKNOWN not in map(_literal, given.defaults)
                return node if is_plain and has_literal_defaults else None
        return None

    @cached_property
    def parameters(self) -> list[str]:
        return [each.arg for each in self.function.args.args] if self.function else []

    @cached_property
    def body(self) -> str:
        """The hand-written module, indented, with the requested name taken out."""
        tree, name = ast.parse(self.by_hand), self.row["entry_point"]
        for node in ast.walk(tree):
            for attribute in ("id", "arg", "name"):
                is_own = isinstance(node, ast.Name | ast.arg | ast.FunctionDef)
                if is_own and getattr(node, attribute, None) == name:
                    setattr(node, attribute, INNER_NAME)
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

    @property
    def _tests(self) -> list[str]:
        tests = self.row["tests"]
        return [tests] if isinstance(tests, str) else [] if isinstance(tests, Mapping) else [*tests]


def _literal(node: ast.expr) -> Any:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return UNKNOWN


def _imports(programs: Iterable[str]) -> set[str]:
    paths = []
    for node in (node for code in programs for node in ast.walk(ast.parse(code))):
        if isinstance(node, ast.Import):
            paths += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            paths.append(node.module)
    # The tests import their comparison from this package, and may import the answer as `solution`.
    return {path.partition(".")[0] for path in paths} - {"lure_hf", "solution", "pytest"}


def _third_party(names: Iterable[str]) -> list[str]:
    return sorted(filter(is_third_party, names))
