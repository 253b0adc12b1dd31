"""Picks the block of an answer that the tests are about, and what it needs from the others."""

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from types import EllipsisType

from lure_hf.analysis.nodes import DEFINITIONS, FUNCTIONS, find_nodes, last_name
from lure_hf.parsing.source import Source
from lure_hf.sandbox import Suite
from lure_hf.sandbox.suite import names
from lure_hf.sandbox.suite.names import BUILT_INS

_READS_INPUT = re.compile(r"\b(?:input\b|stdin\b|fileinput\b|open\(0|read\(0)")
_FUTURE = re.compile(r"^from __future__ import [\w, ]+", re.MULTILINE)
_PRINTS = re.compile(r"\b(?:print\b|stdout\b|write\()")
_MOST_BLOCKS_READ = 100
_MOST_VERSIONS_READ = 20  # Making each one takes a search of all the blocks.


def choose_block(blocks: Sequence[Source], suite: Suite) -> int | None:
    """The position of the last valid block that defines the most of the tested names.

    A block that only imports them, as an example of use does, comes after one that writes them.
    A stub defines nothing. A program is the last block that reads input and prints.
    """
    valid = [position for position, source in enumerate(blocks) if source.valid]
    if len(valid) < 2:
        return valid[0] if valid else None
    return max(valid, key=lambda position: (*_fitness(blocks[position], suite), position))


def other_versions(
    code: str, blocks: Sequence[Source], chosen: int | None, suite: Suite
) -> list[str]:
    """The code of each version that the answer offers beside the `code` that ran, less repeats."""
    if chosen is None:
        return []
    versions = chain(
        _shadowed_versions(code, blocks[chosen], suite), _others(blocks, chosen, suite)
    )
    return [x for x in dict.fromkeys(islice(versions, _MOST_VERSIONS_READ)) if x != code]


def _others(blocks: Sequence[Source], chosen: int, suite: Suite) -> Iterator[str]:
    distinct = {x.code: at for at, x in enumerate(blocks) if x.valid and at != chosen}
    for at in list(distinct.values())[-_MOST_BLOCKS_READ:]:
        if (ending := _makes_version(blocks[at], blocks[chosen], suite)) is not None:
            yield with_helpers(blocks, at, suite, ending)


def definitions_of(name: str, body: list[ast.stmt]) -> list[ast.FunctionDef]:
    """A module's plain definitions of a function, of which only the last takes effect."""
    functions = (x for x in body if isinstance(x, ast.FunctionDef) and not x.decorator_list)
    return [x for x in functions if x.name == name and not _is_stub(x)]


def _shadowed_versions(code: str, source: Source, suite: Suite) -> Iterator[str]:
    """One block may offer several options under one name. Each earlier one is made the last."""
    for name in sorted(suite.tested_names):
        for function in definitions_of(name, source.tree.body)[:-1] if source.tree else ():
            yield f"{code}\n{_text_of(function, source.code)}"


def _makes_version(source: Source, chosen: Source, suite: Suite) -> str | None:
    """The line to add for a block to stand in the chosen one's place, or None if it cannot."""
    if suite.is_for_program or source.tree is None or chosen.tree is None:
        return "" if _fitness(source, suite) == _fitness(chosen, suite) else None
    wanted = (suite.entry_names or suite.tested_names) & set.union(*_defined_names(chosen.tree))
    renamed = {x.asname for x in find_nodes(source.tree, ast.alias)}
    if wanted and wanted <= _written_in_full(source.tree) | renamed:
        return ""
    # An alternative often has a name of its own, such as `distance_by_hand`.
    shapes = {x.name: _required(x) for x in find_nodes(chosen.tree, ast.FunctionDef)}
    taken = names.names_in(ast.walk(chosen.tree))
    # A test may compare the answer with a slow version of its own, which is not on offer.
    tests = [x for x in find_nodes(source.tree, *FUNCTIONS) if x.name.startswith("test")]
    is_test = any(wanted & names.names_in(ast.walk(x)) for x in tests)
    for function in reversed(source.tree.body if len(wanted) == 1 and not is_test else ()):
        if function in tests:
            continue
        if isinstance(function, ast.FunctionDef) and function.name not in taken:
            (name,) = wanted
            is_alike = _required(function) == shapes.get(name) and not _is_stub(function)
            is_alike &= any(x.value for x in find_nodes(function, ast.Return, ast.Yield))
            if is_alike and name not in names.names_in(ast.walk(function)):
                return f"\n{name} = {function.name}"
    return None


def _required(function: ast.FunctionDef) -> int:
    return len(function.args.posonlyargs + function.args.args) - len(function.args.defaults)


def _fitness(source: Source, suite: Suite) -> tuple[int, ...]:
    if suite.is_for_program or source.tree is None:
        reads, prints = bool(_READS_INPUT.search(source.code)), bool(_PRINTS.search(source.code))
        return reads + prints, prints
    written, imported = _written_in_full(source.tree), _defined_names(source.tree)[1]
    return (
        len(suite.entry_names & (written | imported)),
        len(suite.entry_names & written),
        len(suite.tested_names & written),
        len(suite.tested_names & imported),
    )


def _written_in_full(tree: ast.Module) -> set[str]:
    return _defined_names(ast.Module([x for x in tree.body if not _is_stub(x)], []))[0]


def _is_stub(statement: ast.stmt) -> bool:
    """Whether it holds nothing but docstrings, `...`, `pass`, `return None` or the like."""
    match statement:
        case (
            ast.Pass()
            | ast.Expr(ast.Constant())
            | ast.Return(None | ast.Constant(None | EllipsisType()))
        ):
            return True
        case ast.Raise(ast.Call(error) | error):
            return last_name(error) == "NotImplementedError"
        case ast.ClassDef() if not find_nodes(statement, *FUNCTIONS):
            return False  # An empty class can be all that is asked for.
    return isinstance(statement, DEFINITIONS) and all(map(_is_stub, statement.body))


def with_helpers(blocks: Sequence[Source], chosen: int, suite: Suite, ending: str = "") -> str:
    """The chosen block's code, after the statements of other blocks that define what it lacks.

    Each name comes from the nearest block before it that has it, or else the nearest after it.
    """
    code = blocks[chosen].code + ending
    nearest_first = [*range(chosen - 1, -1, -1), *range(chosen + 1, len(blocks))]
    trees = {at: tree for at in nearest_first if blocks[at].valid and (tree := blocks[at].tree)}
    if not trees:
        return code
    free, defined = _free_and_bound(code)
    lacking = (free | suite.tested_names) - defined - BUILT_INS
    taken: dict[tuple[int, int], str] = {}
    offers = {at: _offers(tree) for at, tree in trees.items()}
    while lacking:
        name = lacking.pop()
        defined.add(name)
        source = next((at for key in (name, "*") for at in trees if key in offers[at]), None)
        if source is None:
            continue
        for statement in offers[source].get(name) or offers[source]["*"]:
            if (place := (source, trees[source].body.index(statement))) not in taken:
                taken[place] = _text_of(statement, blocks[source].code)
                lacking |= _free_and_bound(taken[place])[0] - defined - BUILT_INS
    pieces = [taken[place] for place in sorted(taken)]
    if not pieces:
        return code
    # These must stand first in a module, and apply to all of it.
    futures = [
        x for at in {chosen, *(at for at, _ in taken)} for x in _FUTURE.findall(blocks[at].code)
    ]
    return "\n".join([*sorted(set(futures)), *pieces, _FUTURE.sub("", code)])


def _offers(tree: ast.Module) -> dict[str, list[ast.stmt]]:
    """For each name that a block binds, the statements that bind it or then fill it in."""
    offers: dict[str, list[ast.stmt]] = {}
    for statement in tree.body:
        if isinstance(statement, ast.If) and "__name__" in names.names_in(ast.walk(statement.test)):
            continue
        written, imported = _defined_names(statement)
        for name in written | imported | (set(_changed_names(statement)) & offers.keys()):
            offers.setdefault(name, []).append(statement)
    return offers


def _changed_names(statement: ast.stmt) -> Iterator[str]:
    """The names in `table[key] = ...`, `table.size = ...` and `table.update(...)`."""
    for node in names.run_at_once(statement):
        match node:
            case (
                ast.Subscript(ast.Name(name), ctx=ast.Store())
                | ast.Attribute(ast.Name(name), ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(name))))
            ):
                yield name


def _text_of(statement: ast.stmt | ast.expr, code: str) -> str:
    """`ast.get_source_segment` would split the code again for each statement."""
    lines = _lines(code)[statement.lineno - 1 : statement.end_lineno]
    lines[-1] = lines[-1][: statement.end_col_offset]
    decorators = (f"@({_text_of(x, code)})\n" for x in getattr(statement, "decorator_list", ()))
    return "".join(decorators) + b"".join(lines)[statement.col_offset :].decode()


@lru_cache(maxsize=16)
def _lines(code: str) -> list[bytes]:
    return code.encode().splitlines(keepends=True)  # The parser counts columns in bytes.


def _free_and_bound(code: str) -> tuple[set[str], set[str]]:
    try:
        return names.free_and_bound(code)
    except (SyntaxError, RecursionError):  # It parses, but will fail to load and say why.
        return set(), set()


def _defined_names(tree: ast.AST | None) -> tuple[set[str], set[str]]:
    written, imported = set(), set()
    nodes: list[ast.AST] = [tree] if tree else []
    while nodes:
        node = nodes.pop()
        if isinstance(node, DEFINITIONS):
            written.add(node.name)
        elif isinstance(node, ast.alias):
            imported.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            written.add(node.id)
        elif not isinstance(node, ast.comprehension):  # Its variables are its own.
            nodes += ast.iter_child_nodes(node)
    return written, imported
