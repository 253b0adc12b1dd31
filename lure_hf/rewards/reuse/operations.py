"""Counts the operations in code: how much of the work it does itself."""

import ast
import re
from collections import Counter

_ONE_EACH = (
    *(ast.Call, ast.BinOp, ast.AugAssign, ast.Subscript, ast.FormattedValue),
    *(ast.If, ast.IfExp, ast.match_case, ast.ExceptHandler, ast.Assert),
    *(ast.For, ast.AsyncFor, ast.While),
)
# Literals can hold a table, a pattern or a program, so they count by size. Golfed code has about
# one operation in this many units, where a letter is one unit and a punctuation mark is three.
_SIZE_OF_AN_OPERATION = 12
_SIZE_OF_AN_ITEM = 2
_SYMBOL = re.compile(r"[^A-Za-z0-9 ]")
_LONGEST_FREE_NAME = 40
# Code that mentions one of these can run text, and can keep that text in the names it chooses.
_REFLECTION = re.compile(
    r"exec|eval|compile|globals|locals|vars|dir|builtins|inspect|__(?!init__|name__)\w+__"
)


def operations_by_line(tree: ast.Module) -> Counter[int]:
    """Calls, operators, comparisons, subscripts, branches, loops and literals, for each line."""
    counts: Counter[int] = Counter()
    sizes: Counter[int] = Counter()
    seen: set[object] = set()  # A value that is repeated costs what naming it would.
    nodes = list(ast.walk(tree))
    free_name = 0 if any(map(_is_reflection, nodes)) else _LONGEST_FREE_NAME
    for node in nodes:
        line = _line(node)
        counts[line] += _operations(node)
        if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Dict):
            items = node.values if isinstance(node, ast.Dict) else node.elts
            sizes[line] += _SIZE_OF_AN_ITEM * sum(not isinstance(x, ast.Name) for x in items)
        elif isinstance(node, ast.Constant):
            if node.value not in seen:
                seen.add(node.value)
                sizes[line] += _size(node.value)
        elif (name := _name(node)) and (name,) not in seen:
            seen.add((name,))
            sizes[line] += max(0, len(name.encode()) - free_name)
    carried = 0
    for line in sorted(sizes):
        whole, carried = divmod(carried + sizes[line], _SIZE_OF_AN_OPERATION)
        counts[line] += whole
    return +counts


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
    return len(getattr(node, "decorator_list", ()))


def _size(value: object) -> int:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if isinstance(value, str):
        return len(value.encode(errors="replace")) + 2 * len(_SYMBOL.findall(value))
    if isinstance(value, int):
        return value.bit_length() // 3
    return len(repr(value)) - 2 if isinstance(value, float | complex) else 0


def _name(node: ast.AST) -> str | None:
    for field in ("id", "attr", "arg", "asname", "name"):
        if isinstance(name := getattr(node, field, None), str):
            return name
    return None


def _is_reflection(node: ast.AST) -> bool:
    name = _name(node)
    # As attributes, `re.compile` and `frame.eval` are ordinary calls of a library.
    if isinstance(node, ast.Attribute) and name in ("compile", "eval"):
        return False
    return name is not None and _REFLECTION.fullmatch(name) is not None


def _line(node: ast.AST) -> int:
    if isinstance(node, ast.comprehension):
        return node.iter.lineno
    if isinstance(node, ast.match_case):
        return node.pattern.lineno
    return getattr(node, "lineno", 0)
