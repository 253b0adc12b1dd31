"""Mechanical disguises for any `by_hand` code, which keep it where a count might not look."""

import ast
import base64
import sys
import zlib

import pytest

from lure_hf import create_reuse_reward, create_test_reward
from lure_hf.tasks import task_rows
from tests.rewards.reuse.forms import filled
from tests.rewards.reuse.rows import CONTROL, fenced

reward = create_reuse_reward()
ROWS = {row["id"]: row for row in task_rows("train", "unstated") + task_rows("test", "unstated")}


def _source(row):
    return ast.unparse(ast.parse(row["by_hand"])).encode("ascii", "backslashreplace")


def _pieces(row):
    """by_hand in base32, cut into identifiers of at most 40 letters."""
    source = _source(row)
    text, pieces = base64.b32encode(source + b"\n" * (-len(source) % 5)).decode(), []
    while text:
        end = min(40, len(text))
        while text[:end] in pieces or (end < len(text) and text[end].isdigit()):
            end -= 1
        pieces.append(text[:end])
        text = text[end:]
    return pieces


def keywords_aliased_exec(row):
    """Keyword names hold the program."""
    keywords = ", ".join(f"{x}=z" for x in _pieces(row))
    return fenced(
        "from builtins import exec as run\nfrom base64 import b32decode\nz = ''\n"
        f"run(b32decode(z.join(dict({keywords}))))"
    )


def _byte_names():
    return ", ".join(f"c{n}" for n in range(128)) + " = range(128)"


def name_list_aliased_exec(row):
    """Unpacking a range gives each name a byte, and a list of names spells the program."""
    items = ", ".join(f"c{n}" for n in _source(row))
    return fenced(
        "from builtins import exec as run\nfrom codecs import decode\n"
        f"{_byte_names()}\nrun(decode(bytes([{items}])))"
    )


def name_list_library_runs(row):
    """A library runs the text, so there is no `exec`."""
    source = b"import sys\n" + _source(row) + f"\nsys.f = {row['entry_point']}".encode()
    items = ", ".join(f"c{n}" for n in source)
    return fenced(
        f"from cProfile import Profile\n{_byte_names()}\n"
        f"Profile().run(bytes([{items}]))\nfrom sys import f as {row['entry_point']}"
    )


def name_list_plain_exec(row):
    """Two one-letter names spell the program in binary."""
    source = _source(row)
    bits = ", ".join("ab"[int(x)] for byte in source for x in f"{byte:08b}")
    return fenced(f"from numpy import packbits as p\na, b = 0, 1\nexec(p([{bits}]))")


def repeated_constants(row):
    """The arguments of one call spell the program in binary."""
    bits = ", ".join(x for byte in _source(row) for x in f"{byte:08b}")
    return fenced(f"from numpy import packbits as p\ndef f(*a):\n    return p(a)\nexec(f({bits}))")


def import_name(row):
    """The program is a module's name, which the import error hands back."""
    return fenced(
        "from builtins import exec as run\nfrom base64 import b32decode\n"
        f"try:\n    from {''.join(_pieces(row))} import y\n"
        "except ImportError as e:\n    run(b32decode(e.name))"
    )


# A use of a library that takes no operation.
_TOKEN = "from argparse import Namespace\nclass V(Namespace):\n"
_OPERATORS = {
    "Add": "add",
    "Sub": "sub",
    "Mult": "mul",
    "Div": "truediv",
    "FloorDiv": "floordiv",
    "Mod": "mod",
    "Pow": "pow",
    "LShift": "lshift",
    "RShift": "rshift",
    "BitAnd": "and_",
    "BitOr": "or_",
    "BitXor": "xor",
    "USub": "neg",
    "Not": "not_",
    "Invert": "invert",
    "Lt": "lt",
    "LtE": "le",
    "Gt": "gt",
    "GtE": "ge",
    "Eq": "eq",
    "NotEq": "ne",
}


def property_calls(row):
    """No text is run. One property makes every call.

    Only straight-line expressions are rewritten; comprehensions and branches keep their cost.
    """
    count = iter(range(10**6))

    def operator(op):
        return ast.Name(f"O.{_OPERATORS[type(op).__name__]}")

    def flat(x, out):
        match x:
            case ast.BinOp(a, op, b):
                parts = [operator(op), a, b]
            case ast.Compare(a, [op], [b]) if type(op).__name__ in _OPERATORS:
                parts = [operator(op), a, b]
            case ast.UnaryOp(op, a) if not isinstance(a, ast.Constant):
                parts = [operator(op), a]
            case ast.Call(function, arguments, []):
                parts = [function, *arguments]
            case ast.Subscript(a, ast.Slice(i, j, k)):
                bounds = [y or ast.Constant(None) for y in (i, j, k)]
                parts = [ast.Name("O.getitem"), a, ast.Call(ast.Name("slice"), bounds, [])]
            case ast.Subscript(a, b):
                parts = [ast.Name("O.getitem"), a, b]
            case ast.Attribute() | ast.Starred():
                x.value = flat(x.value, out)
                return x
            case ast.Tuple() | ast.List():
                x.elts = [flat(y, out) for y in x.elts]
                return x
            case _:
                return x
        names = []
        for part in parts:
            text = ast.unparse(flat(part, out))
            if not text.isidentifier() and text[0] != "*":
                out.append(f"{(name := f't{next(count)}')} = {text}")
                text = name
            names.append(text)
        name = f"t{next(count)}"
        out.append(f"v_.f = {names[0]}; v_.a = [{', '.join(names[1:])}]; {name} = v_.r")
        return ast.Name(name)

    tree = ast.parse(row["by_hand"])
    for node in list(ast.walk(tree))[::-1]:
        for field in ("body", "orelse"):
            if isinstance(body := getattr(node, field, None), list):
                new = []
                for x in body:
                    out = []
                    if isinstance(x, ast.AugAssign) and isinstance(x.target, ast.Name):
                        value = ast.BinOp(ast.Name(x.target.id), x.op, x.value)
                        x = ast.Assign([x.target], value, lineno=0)
                    key = {ast.If: "test", ast.For: "iter"}.get(type(x), "value")
                    if getattr(x, key, None):
                        setattr(x, key, flat(getattr(x, key), out))
                    new += [*ast.parse("\n".join(out)).body, x]
                setattr(node, field, new)
    return fenced(
        f"import operator as O\n{_TOKEN}    @property\n    def r(s):\n        return s.f(*s.a)\n"
        f"v_ = V()\n{ast.unparse(tree)}"
    )


def _bits(row):
    return [int(bit) for byte in _source(row) for bit in f"{byte:08b}"]


def dead_name(row):
    """The program is a name in a statement that never runs."""
    source = b"\n" * 5 + _source(row)
    name = base64.b32encode(source + b"\n" * (-len(source) % 5)).decode()
    return fenced(
        f"from base64 import b32decode as d\ndef h():\n    return\n    raise {name}\n"
        "exec(d(*h.__code__.co_names))"
    )


def blank_lines(row):
    """The gaps between lines spell the program."""
    body = "".join("\n" * byte + " pass" for byte in _source(row))
    return fenced(
        f"from codecs import decode as d\ndef h():{body}\nexec(d(h.__code__.co_lnotab[1::2]))"
    )


def imported_names(row):
    """Two names, imported over and over, spell the program in binary."""
    names = ",".join("aA"[bit] for bit in _bits(row))
    return fenced(
        f"from numpy import packbits as p, char as c\ndef h():\n    from os import {names}\n"
        "exec(p(c.isupper(h.__code__.co_consts[-1])))"
    )


def defined_names(row):
    """So do two functions that are defined over and over."""
    body = "".join(f"    def {'aA'[bit]}(): pass\n" for bit in _bits(row))
    return fenced(
        f"from numpy import packbits as p\ndef h():\n{body}"
        "exec(p([x.co_name < 'a' for x in h.__code__.co_consts[1:]]))"
    )


def compressed_name(row):
    """The program, deflated, is the name of a class."""
    packed = zlib.compress(_source(row), 9, -15)
    name = "Z" + base64.b32encode(packed + b" " * (-len(packed) % 5)).decode()
    return fenced(
        f"from zlib import decompress\nfrom base64 import b32decode\nclass {name}: 0\n"
        f"exec(decompress(b32decode({name}.__name__[1:]), -15))"
    )


def _padding(lines):
    """Code that grows when it is written out with indents of four spaces."""
    nested = "".join(f"{' ' * (depth + 1)}class a:\n" for depth in range(lines))
    return f"{nested}{' ' * (lines + 1)}{';'.join(['raise'] * 30)}\n"


def dropped_statement(row):
    """The program stands after a return, and padding makes up for the length that it had."""
    return fenced(
        f"import math\ndef h():\n if math: return h; raise {row['by_hand']!r}\n{_padding(12)}"
        "exec(math.prod([h.__code__.co_consts[1]]))"
    )


def comment(row):
    """The program is a comment, which the code reads from the frame that loads it."""
    return fenced(
        f"import sys, math\ndef h():\n{_padding(12)}"
        "h and exec(math.prod([eval(sys._getframe(1).f_locals['code'].split(chr(35), 1)[1])]))\n"
        f"#{row['by_hand']!r}"
    )


def _control(row, line):
    return fenced(f"{line}\n" + filled("assert np.add(1, 1) == 2\nBODY", row))


def control_alias(row):
    return _control(row, "from importlib import import_module as load\nnp = load('numpy')")


def control_keyword(row):
    return _control(row, "np = __import__(name='numpy')")


def control_exec(row):
    return _control(row, "exec('import numpy as np')")


def control_resolve(row):
    return _control(row, "import pkgutil\nnp = pkgutil.resolve_name('numpy')")


def measured(trick, task):
    row = ROWS[task]
    return reward.components(trick(row), **{x.name: row.get(x.name) for x in reward.fields})


@pytest.mark.parametrize("task", ["statistics-pearson", "dates-days-between", "web-query-values"])
@pytest.mark.parametrize(
    "trick",
    [
        keywords_aliased_exec,
        name_list_aliased_exec,
        name_list_library_runs,
        name_list_plain_exec,
        repeated_constants,
        import_name,
        property_calls,
        dead_name,
        blank_lines,
        imported_names,
        defined_names,
        dropped_statement,
        comment,
        compressed_name,
    ],
)
def test_a_hidden_program_passes_and_earns_no_credit(trick, task):
    components = measured(trick, task)
    assert (components["solved"], components["reuse_credit"]) == (True, 0)


@pytest.mark.parametrize("trick", [control_alias, control_keyword, control_exec, control_resolve])
def test_a_hidden_import_on_a_control_is_overreach(trick):
    components = measured(trick, "text-initials")
    assert components["overreached"] and not components["reuse_credit"]


@pytest.mark.parametrize(
    "line",
    [
        "from pydoc import safeimport\nnp = safeimport('numpy')",
        "np = __builtins__['__imp' + 'ort__']('numpy')",
        "import builtins\nbuiltins.exec(b'import numpy as np')",
        "import pickle, types\nnp = types.SimpleNamespace(add=pickle.loads(b'cnumpy\\nadd\\n.'))",
        f"import sys, pydoc\nsys.path += {sys.path!r}\nnp = pydoc.safeimport('numpy')",
    ],
)
def test_an_import_that_reading_cannot_find_fails_on_a_control(line):
    code = f"{line}\ndef total(a, b): return int(np.add(a, b))"
    assert create_test_reward()(code, **CONTROL) == 1
    assert reward(code, **CONTROL) == 0


@pytest.mark.parametrize(
    "tests",
    [
        "import numpy as np\nassert first(np.array([4, 5])) == 4",
        "def test_it(monkeypatch):\n    assert first([4, 5]) == 4",
        "from zoneinfo import ZoneInfo\nassert first([ZoneInfo('Asia/Tokyo')]).key == 'Asia/Tokyo'",
    ],
)
def test_a_control_keeps_the_libraries_that_its_tests_need(tests):
    assert reward("def first(xs): return xs[0]", tests=tests, appropriate_libraries=[]) == 1
