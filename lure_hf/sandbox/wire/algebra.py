"""The forms of sympy's expressions, mpmath's numbers and scipy's sparse matrices."""

import sys
from importlib import import_module
from typing import Any

from lure_hf.sandbox.wire.forms import Form, Value, imported

_SPARSE_CLASSES = frozenset(
    f"{layout}_{kind}"
    for layout in ("bsr", "coo", "csc", "csr", "dia", "dok", "lil")
    for kind in ("array", "matrix")
)


def algebra_form_name(kind: type) -> str | None:
    package, name = str(kind.__module__).partition(".")[0], kind.__name__
    if package == "scipy" and name in _SPARSE_CLASSES:
        return "scipy.sparse"
    if package == "mpmath" and name in ("mpf", "mpc", "constant", "matrix"):
        return "mpmath.mpf" if name == "constant" else f"mpmath.{name}"
    if package != "sympy":
        return None
    sympy = sys.modules["sympy"]
    if type(kind).__name__ == "Singleton":
        return "sympy.constant"
    if f"sympy.{name}" in ALGEBRA_FORMS:
        return f"sympy.{name}"
    is_compound = vars(sympy).get(name) is kind and not issubclass(kind, sympy.Atom)
    return "sympy.compound" if is_compound and issubclass(kind, sympy.Basic) else None


def _expressions(parts: list[Any]) -> list[Any]:
    """Refuse strings, which sympy would run as code."""
    if not all(issubclass(type(part), import_module("sympy").Basic) for part in parts):
        raise TypeError("An expression is made of expressions")
    return parts


def _build_compound(parts: list[Any]) -> Any:
    sympy = import_module("sympy")
    kind, operands = vars(sympy)[parts[0]], _expressions(parts[1:])
    if not issubclass(kind, sympy.Basic):
        raise TypeError(f"{kind} is no expression")
    if issubclass(kind, sympy.Add | sympy.Mul | sympy.Pow | sympy.Rel):
        return kind(*operands, evaluate=False)  # Keep 2*(x + 1) from being multiplied out.
    return kind(*operands)


def _build_constant(parts: list[Any]) -> Any:
    return _expressions([getattr(import_module("sympy").S, parts[0])])[0]


def _build_float(parts: list[Any]) -> Any:
    *number, precision = map(int, parts)
    return import_module("sympy").Float(tuple(number), precision=precision)


def _build_mpf(parts: list[Any]) -> Any:
    """From its sign, mantissa, exponent and size, so that no digit is rounded away."""
    return import_module("mpmath").mp.make_mpf(tuple(map(int, parts)))


def _build_mpc(parts: list[Any]) -> Any:
    return import_module("mpmath").mp.make_mpc(tuple(_build_mpf(part)._mpf_ for part in parts))


def _matrix_form(name: str) -> Value:
    return Value(
        lambda matrix: [*matrix.shape, *matrix],
        lambda got: imported("sympy", name)(int(got[0]), int(got[1]), _expressions(got[2:])),
    )


def _sparse_parts(matrix: Any) -> list[Any]:
    cells = matrix.tocoo()
    return [type(matrix).__name__, matrix.shape, cells.data, cells.row, cells.col]


def _build_sparse(parts: list[Any]) -> Any:
    name, shape, data, rows, columns = parts
    if name not in _SPARSE_CLASSES:
        raise TypeError(f"{name} is no sparse matrix")
    sparse = import_module("scipy.sparse")
    return getattr(sparse, name)(sparse.coo_array((data, (rows, columns)[-len(shape) :]), shape))


ALGEBRA_FORMS: dict[str, Form] = {
    "mpmath.mpf": Value(lambda number: map(int, number._mpf_), _build_mpf),
    "mpmath.mpc": Value(lambda number: [tuple(map(int, x)) for x in number._mpc_], _build_mpc),
    "mpmath.matrix": Value(
        lambda matrix: map(tuple, matrix.tolist()),
        lambda rows: import_module("mpmath").matrix(list(map(list, rows))),
    ),
    "scipy.sparse": Value(_sparse_parts, _build_sparse),
    "sympy.constant": Value(lambda constant: [type(constant).__name__], _build_constant),
    "sympy.compound": Value(lambda whole: [type(whole).__name__, *whole.args], _build_compound),
    "sympy.Symbol": Value(
        lambda symbol: [symbol.name, tuple(symbol.assumptions0.items())],
        lambda parts: import_module("sympy").Symbol(parts[0], **dict(parts[1])),
    ),
    "sympy.Float": Value(lambda number: map(int, [*number._mpf_, number._prec]), _build_float),
    **dict.fromkeys(
        ("sympy.Integer", "sympy.Rational"),
        Value(
            lambda number: [number.p, number.q],
            lambda parts: imported("sympy", "Rational")(*map(int, parts)),
        ),
    ),
    "sympy.MutableDenseMatrix": _matrix_form("MutableDenseMatrix"),
    "sympy.ImmutableDenseMatrix": _matrix_form("ImmutableDenseMatrix"),
}
