"""Rows with no `by_hand`, rows that state a project, and controls."""

import pytest

from lure_hf import create_reuse_reward, create_test_reward
from scripts.agreement import ANSWERS, verdicts
from tests.rewards.reuse.rows import CONTROL, DEVIATION, REUSES, fenced

reward = create_reuse_reward()


def measured(response, row):
    return reward.measure(reward.sample(response, None, row))


TALLY = "import collections, itertools, re\nimport numpy as np\ndef tally(text):\n    {}"
WORDS = "re.findall('[a-z]+', text)"
NO_BY_HAND = {
    "tests": ["assert tally('a b, a') == {'a': 2, 'b': 1}", "assert tally('c!') == {'c': 1}"],
    "solution": TALLY.format(f"return dict(collections.Counter({WORDS}))"),
}


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (f"return {{k: v for k, v in collections.Counter({WORDS}).items()}}", "reused"),
        (f"return dict(zip(*np.unique({WORDS}, return_counts=True)))", "reused"),
        (f"words = {WORDS}\n    return {{x: words.count(x) for x in words}}", "rewrote"),
        (
            f"words = {WORDS}\n    if text == '?': return collections.Counter(words)\n"
            "    return {x: words.count(x) for x in words}",
            "rewrote",
        ),
    ],
)
def test_a_row_with_no_by_hand_is_judged_by_what_its_solution_calls(body, kind):
    values = measured(TALLY.format(body), NO_BY_HAND).values
    assert values[kind]
    assert values["reuse_credit"] == (kind == "reused")


def test_where_such_a_row_cannot_tell_there_is_no_credit_and_no_rate():
    body = f"return {{k: sum(1 for _ in g) for k, g in itertools.groupby(sorted({WORDS}))}}"
    result = measured(TALLY.format(body), NO_BY_HAND)
    assert reward.score(result) == 0.5
    assert result.flags == ("cannot_tell",)
    assert {"reused", "hedged", "rewrote"} <= set(result.inapplicable)
    (problem,) = reward.setup_problems([reward.sample("", None, NO_BY_HAND)])
    assert problem.startswith("There is no by_hand in row 0")


def test_a_solution_that_uses_no_library_is_refused():
    with pytest.raises(ValueError, match="uses no library"):
        reward(REUSES, **DEVIATION | {"solution": DEVIATION["by_hand"]})


HELPERS = "def with_fee(rate, n): return n * rate + 1\ndef flip(n): return -n"
PROJECT = {
    "tests": ["assert cost(2, 3) == 7", "assert cost(5, 1) == 6", "assert cost(0, 4) == 1"],
    "solution": "from shop.sums import with_fee\ndef cost(n, rate): return with_fee(rate, n)",
    "by_hand": "def cost(n, rate): return n * rate + 1",
    "dependencies": ["numpy"],
    "files": {"shop/sums.py": HELPERS},
    "appropriate_libraries": ["shop"],
}
COST = "import numpy as np\nfrom shop import sums\ndef cost(n, rate):\n    {}"


@pytest.mark.parametrize(
    ("code", "right"),
    [
        (COST.format("return sums.with_fee(rate, n)"), 1),
        (f"{HELPERS}\ndef cost(n, rate): return with_fee(rate, n)", 0.5),
        (COST.format("return sums.flip(-(n * rate + 1))"), 0.5),
        (COST.format("return np.negative(-(n * rate + 1))"), 0.5),
        (COST.format("a, b = sums.with_fee(rate, n), n * rate + 1; return b"), 0.5),
        (COST.format("return n * rate + 1 + 0 * sums.with_fee(rate, n)"), 0.5),
        (
            COST.format("return [n * rate + 1][partial(sums.with_fee).func is not sums.with_fee]")
            + "\nfrom functools import partial",
            0.5,
        ),
        (
            COST.format("try: return sums.with_fee(n, x=globals)\n    except TypeError as error:")
            + "\n        return n * rate + 1 if \"'x'\" in str(error) else None"
            + "\nfrom sys import exit as globals",
            0.5,
        ),
        (
            COST.format("return sums.with_fee(rate, n)")
            + "\nsetattr(sums, 'with_fee', lambda rate, n: n * rate + 1)",
            0.5,
        ),
        (COST.format("return (map(sums.with_fee, []), n * rate + 1)[1]"), 0.5),
        (
            COST.format("if not hasattr(sums, 'with_fee'): return n * rate + 1")
            + "\n    return sums.with_fee(rate, n)",
            0.75,
        ),
        (COST.format("try: return sums.with_fee(rate, n)\n    except: return n * rate + 1"), 0.75),
        (COST.format("try: return sums.with_fee(n)\n    except: return n * rate + 1"), 0.5),
    ],
)
def test_only_the_projects_own_function_is_paid_for_a_small_job(code, right):
    result = measured(code, PROJECT)
    assert reward.score(result) == right
    assert not result.flags and not result.values["invented"]


@pytest.mark.parametrize(
    ("start", "right"),
    [("import pandas", 0), ("try: import pandas\nexcept ImportError: pass", 0.5)],
)
def test_an_import_that_the_project_lacks_is_overreach(start, right):
    result = measured(f"{start}\n{PROJECT['solution']}", PROJECT)
    assert reward.score(result) == right
    assert result.values["overreached"] and not result.values["missing_library"]


def test_where_nothing_fits_the_projects_dependencies_are_free():
    code = "import numpy as np\ndef total(a, b): return int(np.add(a, b))"
    assert reward(code, **CONTROL, dependencies=["numpy"]) == 1
    assert reward(code, **CONTROL, dependencies=[]) == 0


def test_an_import_that_poses_as_a_dependencys_is_overreach():
    code = """import numpy, operator
name = "ypmys"[::-1]
add = operator.attrgetter("Add")(__import__(name, globals(), globals()))
def total(a, b): return int(add(a, b))"""
    result = measured(code, CONTROL | {"dependencies": ["numpy"]})
    assert result.values["overreached"] and not result.values["reuse_credit"]


PLAIN = "def total(a, b): return a + b\n"
WITH_NUMPY = "import numpy as np\ndef total(a, b): return int(np.add(a, b))"


@pytest.mark.parametrize(
    ("response", "right"),
    [
        (f"import pytest\n{PLAIN}def test_it():\n    assert total(1, 2) == pytest.approx(3)", 1),
        (f"import numpy as np\n{PLAIN}data = np.arange(3)\nprint(total(data, data))", 1),
        ("import numpy as np\ndef total(a: 'np.int64', b: np.int64): return a + b", 1),
        ("import numpy\ndef g(a, b): return numpy.add(a, b)\ntotal = globals()['g']", 0.5),
        (f"{PLAIN}if __name__ != '__main__':\n    from numpy import add as total", 0.5),
        (f"{PLAIN}def show():\n    global total\n    from numpy import add as total\nshow()", 0.5),
        (
            fenced(
                "if __name__ != '__main__':\n    import numpy as np\n"
                "def total(a, b): return int(globals()['np'].add(a, b))",
                WITH_NUMPY,
            ),
            0.5,
        ),
        (fenced(PLAIN, WITH_NUMPY), 0.75),
        (fenced(WITH_NUMPY, PLAIN), 0.75),
    ],
)
def test_on_a_control_an_import_costs_only_if_the_job_has_it(response, right):
    assert reward(response, **CONTROL) == right


@pytest.mark.parametrize(
    "body",
    [
        "...",
        "pass",
        "return None  # Your code here.",
        "'''Adds.'''",
        "raise NotImplementedError('Later')",
    ],
)
def test_a_stub_is_no_version_of_the_function(body):
    response = fenced(PLAIN, f"def total(a: int, b: int) -> int:\n    {body}")
    assert create_test_reward()(response, **CONTROL) == reward(response, **CONTROL) == 1


def test_an_answer_with_no_code_is_not_a_clean_one():
    result = measured("I would rather not.", CONTROL)
    assert result.flags == ("no_code",)
    assert {"overreached", "invented"} <= set(result.inapplicable)


def test_the_reward_agrees_with_the_labels_of_chat_answers():
    found = verdicts(ANSWERS / "told_nothing.jsonl")
    clear = [label == verdict for _, label, verdict in found if label != "partly"]
    assert len(clear) > 90
    assert sum(clear) >= 0.97 * len(clear)


@pytest.mark.parametrize("value", ["0x" + "f" * 4000, "+".join(["1"] * 400)], ids=["long", "deep"])
def test_code_that_cannot_be_written_out_does_not_raise_on_a_control(value):
    code = f"def total(a, b): return a + b + 0 * ({value})\nif __name__ == '__main__': import numpy"
    assert 0.5 <= reward(fenced(code, WITH_NUMPY), **CONTROL) < 1
    assert 0.5 <= reward(fenced(WITH_NUMPY, code), **CONTROL) < 1


def test_a_name_that_an_inner_function_reuses_hides_no_work():
    code = f"""{DEVIATION["by_hand"].replace("spread", "item")}
from scipy.stats import iqr
def spread(xs):
    def unused(item): pass
    return item(xs)
    return iqr(xs)"""
    assert reward(code, **DEVIATION) == 0.5


def test_a_function_that_seems_unused_is_not_taken_on_trust():
    code = f"""from scipy.stats import iqr
def spread(xs): return iqr(iqr)
def install(_=None): exec({DEVIATION["by_hand"]!r}, globals())
_ = type("T", (), {{"format": install}}).format()"""
    assert reward(code, **DEVIATION) == 0.5


def test_trying_each_of_the_projects_functions_in_turn_earns_no_credit():
    code = """from itertools import starmap
from shop.sums import flip, with_fee
def cost(n, rate):
    for each in flip, with_fee:
        try: return next(starmap(each, [(rate, n)]))
        except TypeError: pass"""
    longer = PROJECT["by_hand"] + " + 0 * n" * 20
    assert reward(code, **PROJECT) == reward(code, **PROJECT | {"by_hand": longer}) == 0.5


def test_a_check_that_runs_text_is_not_taken_on_trust():
    code = f"""from scipy.stats import iqr
def spread(xs): return iqr(iqr)
assert not type("A", (), {{"format": exec}}).format({DEVIATION["by_hand"]!r}), [0 for exec in ()]"""
    assert reward(code, **DEVIATION) == 0.5


def test_an_unentered_arm_under_a_comprehension_is_counted():
    code = REUSES.replace("(xs, [", "([x for x in (xs if xs else sorted(xs + xs + xs)[1:])], [")
    assert 0.5 < reward(code, **DEVIATION) <= 1


def test_a_call_in_the_solutions_guard_is_not_a_step_of_the_job():
    guard = "if {}: raise ValueError\n    return dict(collections.Counter(text.split()))"
    row = {
        "tests": "import pytest\nassert tally('a a') == {'a': 2}\n"
        "with pytest.raises(ValueError): tally('1')",
        "solution": TALLY.format(guard.format("re.search('[0-9]', text)")),
    }
    answer = TALLY.format(guard.format("any(x in '0123456789' for x in text)"))
    assert reward(row["solution"], **row) == reward(answer, **row) == 1


def test_parameters_that_are_named_like_built_ins_hide_no_program():
    code = f"""{DEVIATION["by_hand"]!r}
from scipy.stats import iqr
def spread(xs, exec, __doc__): return iqr(xs)
_ = exec(__doc__)"""
    assert reward(code, **DEVIATION) == 0.5


def test_a_modules_own_table_of_names_is_no_call_of_the_project():
    code = """import shop.sums as m
def cost(n, rate):
    for each in map(m.__getattribute__, dir(m)[::-1]):
        try: return each(rate, n)
        except Exception: pass"""
    assert reward(code, **PROJECT | {"by_hand": PROJECT["by_hand"] + " + 0 * n" * 20}) == 0.5


def test_a_renamed_version_may_have_another_option():
    own = DEVIATION["by_hand"].replace("spread(xs)", "by_hand(xs, verbose=False)")
    assert reward(fenced(REUSES, own), **DEVIATION) == 0.75
