"""Small wrong changes to code, which good tests notice."""

import ast
import random
from collections.abc import Iterator

_SWAPS: dict[type[ast.AST], type[ast.AST]] = {
    ast.Add: ast.Sub,
    ast.BitAnd: ast.BitOr,
    ast.LShift: ast.RShift,
    ast.And: ast.Or,
    ast.Eq: ast.NotEq,
    ast.Lt: ast.GtE,
    ast.LtE: ast.Gt,
    ast.In: ast.NotIn,
    ast.Is: ast.IsNot,
}
_SWAPS |= {opposite: operator for operator, opposite in _SWAPS.items()}
_SWAPS |= dict.fromkeys((ast.Div, ast.FloorDiv, ast.Pow), ast.Mult)
_SWAPS |= {ast.Mult: ast.Add, ast.Mod: ast.FloorDiv, ast.BitXor: ast.BitOr}
_OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list"}


def mutants(code: str, most: int) -> Iterator[tuple[str, str]]:
    """A repeatable sample of changed programs, each with a description of its change."""
    places = [at for at, node in enumerate(ast.walk(ast.parse(code))) if _mutate(node)]
    for place in sorted(random.Random(0).sample(places, min(most, len(places)))):
        tree = ast.parse(code)
        node = list(ast.walk(tree))[place]
        before = ast.unparse(node)
        _mutate(node)
        line = code.splitlines()[getattr(node, "lineno", 1) - 1].strip()
        change = f"{before:.50} -> {ast.unparse(node):.50} in `{line:.80}`"
        yield ast.unparse(tree), change


def _mutate(node: ast.AST) -> bool:
    """Change the node, if it is of a kind that can be changed, and say whether it was."""
    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) if type(op) in _SWAPS:
            node.op = _SWAPS[type(op)]()  # type: ignore[assignment]
        case ast.Compare(ops=[op, *_]):
            node.ops[0] = _SWAPS[type(op)]()  # type: ignore[call-overload]
        case ast.Constant(value=bool(value)):
            node.value = not value
        case ast.Constant(value=int(value) | float(value)):
            node.value = value + 1
        case ast.Name(id=name, ctx=ast.Load()) if name in _OPPOSITES:
            node.id = _OPPOSITES[name]
        case _:
            return False
    return True
