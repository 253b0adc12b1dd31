"""Counts the operations in code: how much of the work it does itself."""

import ast
import re
from collections import Counter
from collections.abc import Iterable

from lure_hf.rewards.reuse.names import spellings
from lure_hf.rewards.reuse.trees import walk

_ONE_EACH = (
    *(ast.Call, ast.BinOp, ast.AugAssign, ast.Subscript, ast.FormattedValue),
    *(ast.If, ast.IfExp, ast.match_case, ast.ExceptHandler, ast.Assert),
    *(ast.For, ast.AsyncFor, ast.While),
)
_DISPLAYS = (ast.List, ast.Tuple, ast.Set)
_MARKERS = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)

# Literals and names can hold a table, a pattern or a program, so they count by their size, in
# which a letter is 1 and a punctuation mark 3. Each 12 count as one operation, as in terse code.
_SIZE_OF_AN_OPERATION = 12
_SIZE_OF_AN_ITEM = 2
_SYMBOL = re.compile(r"[^A-Za-z0-9 ]")
FREE_NAME_BYTES = 100
# The code's own names are shortened before they are counted, and a library's seldom add up to this
# much. Bytes beyond this total probably hold compressed data, so each counts four times.
_USUAL_NAME_BYTES = 150
# Ordinary code has three or four pieces of syntax for each operation. Far more than that are data,
# or operations in disguise, such as reads of a property.
_PIECES_PER_OPERATION = 7


def operations_by_line(tree: ast.AST) -> Counter[int]:
    """Calls, operators, comparisons, subscripts, branches, loops and literals, for each line.

    Line 0 has what is counted for the code as a whole: its names and its sheer length.
    """
    counts: Counter[int] = Counter()
    nodes = walk(tree)
    sizes: Counter[int] = Counter({0: _size_of_names(name_bytes(nodes))})
    seen: set[object] = set()  # A value that is repeated costs what naming it would.
    pieces = 0
    for node in nodes:
        line = _line(node)
        counts[line] += _operations(node)
        pieces += max(not isinstance(node, _MARKERS), len(spellings(node)))
        if isinstance(node, (*_DISPLAYS, ast.Dict)):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            sizes[line] += _SIZE_OF_AN_ITEM * sum(not isinstance(x, ast.Name) for x in items)
        elif isinstance(node, ast.Constant) and node.value not in seen:
            seen.add(node.value)
            sizes[line] += _size(node.value)
    carried = 0
    for line in sorted(sizes):
        whole, carried = divmod(carried + sizes[line], _SIZE_OF_AN_OPERATION)
        counts[line] += whole
    counts[0] += max(0, pieces // _PIECES_PER_OPERATION - counts.total())
    return +counts


def count_operations(tree: ast.AST) -> int:
    return operations_by_line(tree).total()


def name_bytes(nodes: Iterable[ast.AST]) -> int:
    """The size of all the distinct names."""
    return sum(len(name.encode()) for name in {x for y in nodes for x in spellings(y)})


def _size_of_names(count: int) -> int:
    return max(0, count - FREE_NAME_BYTES) + 3 * max(0, count - _USUAL_NAME_BYTES)


def _operations(node: ast.AST) -> int:
    if isinstance(node, _ONE_EACH):
        return 1
    if isinstance(node, ast.UnaryOp):
        return not isinstance(node.operand, ast.Constant)
    if isinstance(node, ast.BoolOp):
        return len(node.values) - 1
    if isinstance(node, ast.Compare):
        return len(node.ops)
    if isinstance(node, ast.comprehension):
        return 1 + len(node.ifs)
    if isinstance(node, _DISPLAYS):  # `[*a, *b]` joins, as `a + b` does.
        return sum(isinstance(item, ast.Starred) for item in node.elts)
    if isinstance(node, ast.Dict):
        return node.keys.count(None)
    return len(getattr(node, "decorator_list", ()))


def _size(value: object) -> int:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        return len(value.encode(errors="replace")) + 2 * len(_SYMBOL.findall(value))
    if isinstance(value, int):
        return value.bit_length() // 3
    return len(repr(value)) - 2 if isinstance(value, float | complex) else 0


def _line(node: ast.AST) -> int:
    if isinstance(node, ast.comprehension):
        return node.iter.lineno
    if isinstance(node, ast.match_case):
        return node.pattern.lineno
    return getattr(node, "lineno", 0)
