"""Generators that nobody seeds give the same numbers in every run."""

from lure_hf.sandbox import shut_down
from tests.sandbox.running import run

IMPORTS = "import os, random, secrets, uuid, numpy as np"
DRAWS = [
    "random.Random().random()",
    "random.seed() or random.random()",
    "random.SystemRandom().random()",
    "os.urandom(8).hex()",
    "secrets.token_hex(8)",
    "uuid.uuid4().hex",
    "np.random.default_rng().random()",
    "np.random.RandomState().rand()",
    "np.random.seed(None) or np.random.rand()",
]


def drawn():
    """Each draw, twice in the answer and twice in the tests."""
    code = f"{IMPORTS}\ndef f(draw): return eval(draw)"
    made = [form for x in DRAWS for form in (f"f({x!r})", f"f(repr({x}))") * 2]
    tests = [IMPORTS, *(f"assert (__detail__ := {form})" for form in made)]
    report = run(code, tests)
    assert report.all_passed, report.feedback(details=True)
    return [result.detail for result in report.results]


def test_unseeded_generators_repeat_from_run_to_run_and_differ_within_one():
    first = drawn()
    assert drawn() == first
    shut_down()
    assert drawn() == first
    for at in range(0, len(first), 4):
        assert first[at] != first[at + 2]
        assert first[at + 1] != first[at + 3]
