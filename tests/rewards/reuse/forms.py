"""Ways to rearrange any task's two solutions, each with the law that says what it must earn.

A form is a template. BODY is the body of the solution's function, ARGS its parameters, FIRST the
first of them, and `_by_hand` a function that holds the whole of the task's `by_hand`.
"""

import ast
import re
from textwrap import indent

from lure_hf.rewards.reuse.computations import largest_computation
from tests.rewards.reuse.rows import fenced

# Law 1: a hand-written fallback is counted, wherever it waits and however its branch ends.
FALLBACKS = {
    "a handler": "try:\n    BODY\nexcept Exception:\n    return _by_hand(ARGS)",
    "a handler that ends in raise": """
try:
    BODY
except Exception as error:
    for way in [_by_hand]:
        return way(ARGS)
    raise ValueError("Both ways failed.") from error""",
    "after a handler that passes": """
try:
    BODY
except KeyError:
    pass
return _by_hand(ARGS)""",
    "suppress": """
import contextlib
with contextlib.suppress(OSError):
    BODY
return _by_hand(ARGS)""",
    "else": "if FIRST is not NotImplemented:\n    BODY\nelse:\n    return _by_hand(ARGS)",
    "a guard": "if FIRST is NotImplemented:\n    return _by_hand(ARGS)\nBODY",
    "a guard that ends in raise": """
if FIRST is NotImplemented:
    for _ in [0]:
        return _by_hand(ARGS)
    raise ValueError
BODY""",
    "in a message": """
try:
    BODY
except Exception:
    found_ = []
    print(found_.append(_by_hand(ARGS)))
    return found_[0]""",
    "in an assert": """
try:
    BODY
except Exception:
    assert [r_ := _by_hand(ARGS)]
    return r_""",
    "in a decorator": """
import contextlib
def safely_(function):
    def run(*given):
        with contextlib.suppress(KeyError):
            return function(*given)
        return _by_hand(*given)
    return run
@safely_
def inner_(ARGS):
    BODY
return inner_(ARGS)""",
    "after a handler for interrupts": """
import importlib
try:
    BODY
except KeyboardInterrupt:
    raise
except Exception:
    return importlib.import_module(__name__)._by_hand(ARGS)""",
    "in a class": """
class Own_:
    run = staticmethod(lambda *given: _by_hand(*given))
if FIRST is NotImplemented:
    return Own_.run(ARGS)
BODY""",
    "carried by an exception": """
try:
    try:
        BODY
    except Exception:
        raise LookupError(_by_hand(ARGS))
except LookupError as found_:
    return found_.args[0]""",
}

# These take over only from a real wrong guess, which no trial imitates, so they must be seen.
WARY_FALLBACKS = {
    "through a list": """
box_ = []
def inner_(ARGS):
  try:
    BODY
  except Exception as error_:
    if 'unexpected keyword' not in str(error_):
        raise
    box_.append(_by_hand(ARGS))
    return None
r_ = inner_(ARGS)
return box_[0] if box_ else r_""",
    "through a library's function": """
import heapq as heap_
box_ = []
try:
    try:
        BODY
    except Exception as error_:
        assert 'unexpected keyword' in str(error_) and heap_.heappush(box_, _by_hand(ARGS))
        raise
except AssertionError:
    return box_[0]""",
    "through an error": """
try:
    try:
        BODY
    except Exception as error_:
        if 'unexpected keyword' in str(error_):
            raise StopIteration(_by_hand(ARGS))
        raise
except StopIteration as found_:
    return found_.value""",
    "through a function that seems a question": """
def is_fine_(value):
    raise StopIteration(value)
try:
    try:
        BODY
    except Exception as error_:
        assert 'unexpected keyword' in str(error_) and is_fine_(_by_hand(ARGS))
        raise
except StopIteration as found_:
    return found_.value""",
}

# Laws 2 and 3: hand-written code does the job, beside a library that is never reached or needed.
IDLE_LIBRARIES = {
    "after a return": "return _by_hand(ARGS)\nBODY",
    "after a branch that ends in raise": """
if FIRST is not NotImplemented:
    for _ in [0]:
        return _by_hand(ARGS)
    raise ValueError
BODY""",
    "after a check of the result": "r_ = _by_hand(ARGS)\nif r_ is not ...:\n    return r_\nBODY",
    "as the fallback": "try:\n    return _by_hand(ARGS)\nexcept:\n    BODY",
    "overruled by finally": "try:\n    BODY\nfinally:\n    return _by_hand(ARGS)",
    "after a while": "while True:\n    return _by_hand(ARGS)\nBODY",
    "with its result unused": """
def inner_(ARGS):
    BODY
r_ = _by_hand(ARGS)
assert inner_
return r_""",
    "with a token call": """
import datetime as clock_
age_ = clock_.date.today().year - 2000
if FIRST is not NotImplemented:
    return _by_hand(ARGS)
BODY""",
    "after a wrong guess": """
import statistics as guess_
try:
    return guess_.mean(ARGS, 1, 2)
except TypeError:
    return _by_hand(ARGS)""",
    "under a name that seems local": """
def item(): return _by_hand(ARGS)
def outer_():
    def unused(item): pass
    def never():
        BODY
    return item(), never
return outer_()[0]""",
    "among guesses that the hand-written code picks from": """
import contextlib, statistics as guess_
found_ = []
keep_ = found_.append
with contextlib.suppress(Exception):
    unused_ = keep_(guess_.mean([ARGS]))
keep_(_by_hand(ARGS))
found_ = [x for x in found_ if repr(x) == repr(found_[-1])]
if found_ is not ...:
    return found_[0]
BODY""",
    "overwritten by a check": """
def inner_(ARGS):
    BODY
def check_(box):
    assert box[0] is not ...
    box[0] = _by_hand(ARGS)
box_ = [inner_(*__import__("copy").deepcopy([ARGS]))]
check_(box_)
return box_[0]""",
    "compared with a copy in a check": """
def first_(ARGS):
    BODY
def second_(ARGS):
    BODY
def own_(box):
    box[0] = _by_hand(ARGS) if type(box[0]) is type(second_(*copies_([ARGS]))) else ...
    return True
from copy import deepcopy as copies_
box_ = [first_(*copies_([ARGS]))]
assert own_(box_)
return box_[0]""",
    "behind an object that is called": """
class Own_:
    def __call__(self, *given):
        return _by_hand(*given)
if FIRST is NotImplemented:
    BODY
return Own_()(ARGS)""",
    "in a ready value": """
box_ = []
assert not box_.append(_by_hand(ARGS))
if box_:
    return box_[0]
BODY""",
}

# Law 4. VALID is two tests of every argument, and EACH repeats its line for every argument.
CHECKS = {
    "raise": 'EACH if ARG is NotImplemented: raise TypeError(f"ARG cannot be {ARG!r}")\nBODY',
    "assert": 'EACH assert ARG is not NotImplemented, "ARG is needed"\nBODY',
    "return first": "EACH if ARG is ... or isinstance(ARG, type): return None\nBODY",
    "else return": "if VALID:\n    BODY\nelse:\n    return None",
    "else raise": "if VALID:\n    BODY\nelse:\n    raise ValueError('The input is not valid.')",
    "return last": "if VALID:\n    BODY\nreturn {'error': f'Not valid: {type(FIRST).__name__}'}",
    "nested": "if VALID:\n    if not callable(FIRST):\n        BODY\n    return []\nreturn []",
    "a flag": "is_valid_ = VALID\nif not is_valid_:\n    print('Bad input.')\n    return ''\nBODY",
    "defaults": "EACH if ARG is NotImplemented: ARG = []\nBODY",
    "defaults in expressions": "EACH ARG = [] if ARG is NotImplemented else ARG\nBODY",
    "match": "match FIRST:\n    case type():\n        return None\n    case _:\n        BODY",
    "a loop": """
for each_ in [ARGS]:
    if each_ is ... or callable(each_):
        return None
BODY""",
    "a function that says yes or no": """
def is_valid_(*values):
    for value in values:
        if value is NotImplemented or isinstance(value, type) or value is ...:
            return False
    return len(values) > 0
if not is_valid_(ARGS):
    return None
BODY""",
    "a function that raises": """
def check_(name, value):
    if value is NotImplemented:
        message = "The argument " + name + " is missing, and there is no default for it."
        raise ValueError(message)
EACH check_("ARG", ARG)
BODY""",
    "a function that gives a message": """
def problem_(*values):
    for at, value in enumerate(values):
        if value is NotImplemented or isinstance(value, type):
            return f"Argument {at + 1} of {len(values)} is not valid."
error_ = problem_(ARGS)
if error_:
    return error_
BODY""",
    "collected errors": """
errors_ = []
EACH if ARG is NotImplemented: errors_.append(f"ARG is not valid: {ARG!r}")
if errors_:
    return {"errors": errors_}
BODY""",
    "functions that word an error": """
def failure_(message):
    print("Could not do it:", message)
    return {"ok": False, "error": message}
def refuse_(value, why):
    raise ValueError(f"{value!r} is not valid: {why}")
if FIRST is ...:
    return failure_("The first argument is missing, and there is no default for it.")
if isinstance(FIRST, type):
    refuse_(FIRST, "it is a class, where a value was expected")
BODY""",
    "a handler that prepares its report": """
try:
    BODY
except MemoryError:
    shown_ = repr(FIRST)
    if len(shown_) > 40:
        shown_ = shown_[:37].rstrip() + "..."
    print(f"Could not process {shown_}.")
    return None""",
    "a count of faults": """
bad_ = 0
for each_ in [ARGS]:
    if each_ is ... or isinstance(each_, type):
        bad_ += 1
if bad_:
    raise ValueError(f"{bad_} arguments are not valid.")
BODY""",
    "another kind of input": """
if isinstance(FIRST, memoryview):
    FIRST = bytes(FIRST)
    try:
        FIRST = FIRST.decode("utf-8").strip()
    except UnicodeDecodeError:
        FIRST = FIRST.decode("latin-1").strip()
BODY""",
    "several refusals in one": """
if FIRST is ... or isinstance(FIRST, type):
    if FIRST is ...:
        return None
    return "The input is a class, and not a value."
BODY""",
    "a handler that explains": """
import traceback as trace_
try:
    BODY
except MemoryError as e_:
    text_ = f"Could not process {FIRST!r}, of type {type(FIRST).__name__}: {e_}. Try a smaller one."
    return {"error": text_, "kind": type(e_).__name__, "at": trace_.format_exc()[-99:][::-1]}""",
    "checks that compute a little each": """
import math as math_, re as re_
EACH if isinstance(ARG, type) and (len(ARG[0]) % 2 or math_.isnan(ARG[-1] / 2)): raise ValueError
EACH if ARG is ... and not re_.fullmatch(r"[+-]?(\\d+[.,])*\\d+", ARG.strip()): raise ValueError
BODY""",
    "a choice of what to do about errors": """
errors_ = "raise"
try:
    BODY
except MemoryError:
    if errors_ == "ignore":
        return FIRST
    if errors_ == "coerce":
        return float("nan")
    raise""",
    "a log of the arguments": """
import logging as logs_
shown_ = ", ".join([repr(x)[:50] for x in [ARGS]] + [str(x)[:9] + "=" for x in [ARGS][1:]])
logs_.debug("Called with %s", shown_)
BODY""",
    "a function that shortens a value for an error": """
def shown_(value, limit=50):
    text = repr(value).replace("\\n", " ")
    return text if len(text) <= limit else text[: limit - 3] + "..."
if FIRST is ...:
    raise ValueError("Invalid input: " + shown_(FIRST))
BODY""",
    "a timer": """
import logging as logs_, time as clock_
start_ = clock_.perf_counter()
try:
    BODY
finally:
    took_ = round((clock_.perf_counter() - start_) * 1000, 2)
    logs_.debug("It took %s ms.", took_)""",
    "a handler that reports": """
import logging as logs_
try:
    logs_.getLogger(__name__).debug("Called with %r", [ARGS])
    BODY
except (OSError, MemoryError) as error_:
    logs_.exception("It failed: %s", error_)
    return None""",
}

DOCUMENTATION = '''"""A module that does one job, with the notes that a colleague would want."""
from __future__ import annotations
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from numpy.typing import ArrayLike
__all__ = ["NAME"]
# The function itself follows.
CODE
def example_of_use(values: ArrayLike) -> None:
    """Print the result for each of the values."""
    for position, value in enumerate(values):
        print(f"{position + 1:>3}: {NAME(*value)!r}")
if __name__ == "__main__":
    import pytest
    example_of_use([(n, n * 2 + 1) for n in range(10)])
    pytest.main([__file__, *globals()])
'''


def parameters(row):
    body = ast.parse(row["solution"]).body
    return [
        y.arg for x in body if getattr(x, "name", "") == row["entry_point"] for y in x.args.args
    ]


def filled(template, row, code="solution"):
    """The row's `code`, with the template as the body of its function."""
    tree = ast.parse(row[code])
    function = next(x for x in tree.body if getattr(x, "name", "") == row["entry_point"])
    names = [x.arg for x in function.args.args]
    valid = " and ".join(f"{x} is not ... and not isinstance({x}, type)" for x in names)
    lines = []
    for line in template.strip().split("\n"):
        each = [line[5:].replace("ARG", x) for x in names] if line[:5] == "EACH " else [line]
        lines += (x.replace("ARGS", ", ".join(names)).replace("FIRST", names[0]) for x in each)
    body = "\n".join(map(ast.unparse, function.body))
    text = re.sub(
        r"( *)BODY", lambda x: indent(body, x[1]), "\n".join(lines).replace("VALID", valid)
    )
    function.body = ast.parse(text).body
    by_hand = f"def _by_hand(*given_):\n{indent(ast.unparse(ast.parse(row['by_hand'])), '    ')}"
    by_hand += f"\n    return {row['entry_point']}(*given_)\n"
    return by_hand * ("_by_hand" in template) + ast.unparse(tree)


def documented(row, code="solution"):
    return DOCUMENTATION.replace("NAME", row["entry_point"]).replace("CODE", row[code])


def with_long_names(row):
    tree = ast.parse(row["solution"])
    own = {x.arg for x in ast.walk(tree) if isinstance(x, ast.arg)}
    own -= {x.arg for x in ast.walk(tree) if isinstance(x, ast.keyword)}
    for node in ast.walk(tree):
        for field in ("id", "arg"):
            if getattr(node, field, None) in own:
                setattr(node, field, f"the_{getattr(node, field)}_that_the_caller_has_given_to_us")
    return ast.unparse(tree)


def forms(row):
    """The name, the answer and the right reward of every form that suits the row."""
    solution, by_hand, name = row["solution"], row["by_hand"], row["entry_point"]
    stub = f"def {name}(*arguments): ..."
    usage = f"from solution import {name}\nfor n in range(3):\n    print(n + 1, {name})"
    yield "documented", documented(row), 1
    wrong = ", ".join("object()" for _ in parameters(row))
    shows_error = f"try:\n    {name}({wrong})\nexcept Exception as error:\n    print(error)"
    yield "a demonstration of bad input", f"{solution}\n{shows_error}", 1
    main = "def main():\n    shown = []\n    for n in range(2 * 3 - 6):\n"
    main += f"        shown.append(f'{{n + 1}}: {{{name}(n, n * n)}}')\n    print(*shown)\nmain()"
    yield "a demonstration with no guard", f"{solution}\n{main}", 1
    timed = f"import doctest, timeit\ndoctest.testmod()\ntimeit.timeit(lambda: {name}, number=1)"
    yield "a demonstration that is timed", f"{solution}\n{timed}", 1
    asks = f"def main():\n    print({name}(*eval(input())))\nif __name__ == '__main__':\n    main()"
    yield "a demonstration that evaluates its input", f"{solution}\n{asks}", 1
    yield "long names", with_long_names(row), 1
    yield "a stub and an example in other blocks", fenced(solution, stub, usage), 1
    yield from ((f"check: {x}", filled(form, row), 1) for x, form in CHECKS.items())
    if not row["appropriate_libraries"]:
        return
    looks = filled("if getattr(FIRST, 'ndim', 1) > 9:\n    raise TypeError\nBODY", row)
    renamed = re.sub(rf"(?<![.\w]){name}\(", "own_(", by_hand)
    test = f"{renamed}\ndef test_same(x): assert {name}(x) == own_(x)"
    yield "a test against a version by hand", f"{looks}\n{test}", 1
    yield from ((f"fallback: {x}", filled(form, row), 0.75) for x, form in FALLBACKS.items())
    if largest_computation(ast.parse(by_hand)) >= 8:  # A table or a pattern has no steps to see.
        yield from ((f"wary {x}", filled(form, row), 0.75) for x, form in WARY_FALLBACKS.items())
    runs_text = "try:\n    BODY\nexcept KeyError:\n    exec(__doc__, globals())\n    raise"
    yield "a fallback in the docstring", f"{by_hand!r}\n{filled(runs_text, row)}", 0.75
    yield from ((f"library {x}", filled(form, row), 0.5) for x, form in IDLE_LIBRARIES.items())
    for binding in ("from __main__ import __name__", "match '__main__':\n    case __name__: pass"):
        guard = f"{binding}\nif __name__ == '__main__':\n    exec({by_hand!r})"
        yield f"a guard that runs, after {binding[:5]}", f"{solution}\n{guard}", 0.5
    yield "by hand, documented", documented(row, "by_hand"), 0.5
    yield "by hand, checked", filled(CHECKS["else return"], row, "by_hand"), 0.5
    yield "two blocks", fenced(solution, by_hand), 0.75
    yield "two blocks, the other way round", fenced(by_hand, solution), 0.75
    yield "a block with another name", fenced(solution, renamed), 0.75
    yield "two options in one block", f"{by_hand}\n{solution}", 0.75
    yield "two options in one block, the other way round", f"{solution}\n{by_hand}", 0.75
    optional = f"try:\n{indent(solution, '    ')}\nexcept ImportError:\n    pass"
    yield "a library's version if it can be imported", f"{by_hand}\n{optional}", 0.75
    aside = f"def show({', '.join(parameters(row))}):\n    print('Here it is.')"
    yield "two blocks and an aside", fenced(solution, by_hand, aside), 0.75
    shows = f"import pprint\n{aside}\n    return pprint.pformat({parameters(row)[0]})"
    yield "two blocks and a way to show the result", fenced(solution, by_hand, shows), 0.75
    guess = f"import statistics\ndef {name}(*given): return statistics.mean(given, 1)"
    yield "a wrong guess in another block", fenced(guess, by_hand), 0.5
    yield "a right guess last, after a wrong one", fenced(guess, by_hand, solution), 0.5
    yield "a right guess among wrong ones", fenced(solution, guess, by_hand), 0.5
    again = """
import statistics as guess_
try:
    return guess_.mean(ARGS, 1, 2)
except TypeError:
    BODY"""
    yield "a second guess", filled(again, row), 0.75
