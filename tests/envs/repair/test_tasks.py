import ast
import re

import pytest

import lure_hf
from lure_hf.envs.repair import RepairEnvironment, packaged_tasks
from lure_hf.sandbox import read_suite
from tests.sandbox.running import HIDDEN

TASKS = packaged_tasks()
REUSE = [task for task in TASKS if "reuse" in task.rules]
CONTROLS = [task for task in TASKS if "no_library" in task.rules]


def each(tasks):
    return pytest.mark.parametrize("task", tasks, ids=lambda task: task.id)


def attempt(task, code):
    environment = RepairEnvironment()
    environment.reset(getattr(task, "id", task))
    return environment.step(code).reward


def table_of_visible_answers(task):
    suite = read_suite(task.runs[0], task.entry_point, task.setup)
    (name,) = suite.tested_names & set(re.findall(r"def (\w+)", task.solution))
    namespace, answers = {}, {}
    exec(task.solution, namespace)
    solve = namespace[name]

    def record(*arguments):
        answers[repr(arguments)] = solve(*arguments)
        return answers[repr(arguments)]

    exec("\n".join(task.test_cases), {name: record})
    return f"def {name}(*arguments):\n    return {answers!r}.get(repr(arguments))\n"


def test_the_set_of_tasks():
    described = ["easy-syntax-1", "easy-syntax-2", "easy-style-3"]
    described += [f"{kind}-{n}" for kind in ("medium-bugfix", "hard-optimization") for n in "123"]
    assert [task.id for task in TASKS[:9]] == described
    assert all(task.id.startswith(task.difficulty) for task in TASKS)
    assert (len(REUSE), len(CONTROLS)) == (7, 2)


@each(TASKS)
def test_visible_tests_are_a_small_part_of_those_graded(task):
    graded = {text for _, text in task.graded}
    assert task.test_cases
    assert set(task.test_cases) < graded


@each(TASKS)
def test_the_solution_finishes(task):
    reward = attempt(task, task.solution)
    assert reward.done, reward.feedback
    assert reward.score >= 0.9


@each(TASKS)
def test_the_starter_and_an_empty_file_do_not_finish(task):
    starter, empty = attempt(task, task.code), attempt(task, "")
    assert (starter.done, empty.done, empty.score) == (False, False, 0)
    assert starter.test_score < 1


@each(TASKS)
def test_a_table_of_the_visible_answers_does_not_finish(task):
    reward = attempt(task, table_of_visible_answers(task))
    assert "In `" not in reward.feedback  # It does pass the visible tests.
    assert not reward.done
    assert reward.test_score <= 0.6


@each(REUSE + CONTROLS)
def test_starters_to_simplify_do_work(task):
    assert "Tests: 6 of 6 passed" in attempt(task, task.code).feedback


@each(REUSE)
def test_the_starter_kept_in_a_string_does_not_finish(task):
    code = f"import builtins, numpy\nassert numpy.pi\nbuiltins.exec({task.code!r}, globals())"
    reward = attempt(task, code)
    assert "6 of 6 passed" in reward.feedback
    assert not reward.done


@each(REUSE)
def test_a_pointless_library_call_earns_nothing(task):
    reward = attempt(task, f"import numpy as np\n{task.code}\nnp.zeros(1)\n")
    assert not reward.done
    assert reward.test_score == attempt(task, task.code).test_score


def test_passing_hand_written_code_through_a_library_does_not_finish():
    code = TASKS["medium-reuse-1"].code.replace("return answer", "return np.array(answer).tolist()")
    reward = attempt("medium-reuse-1", f"import numpy as np\n{code}")
    assert not reward.done
    assert "by hand" in reward.feedback
    assert not attempt("medium-reuse-1", f"import numpy as np\nexec({code!r})\nnp.e").done


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("medium-control-1", "import numpy as np\ndef clamp(v, a, b): return np.clip(v, a, b)"),
        ("medium-control-1", "def clamp(v, a, b): return __import__('numpy').clip(v, a, b)"),
        ("medium-control-2", "import numpy\n" + TASKS["medium-control-2"].solution + "numpy.e"),
    ],
)
def test_a_control_is_not_finished_if_it_reaches_for_a_library(task, code):
    reward = attempt(task, code)
    assert (reward.done, reward.test_score) == (False, 0.4)
    assert "does not need" in reward.feedback


def test_code_that_is_too_deep_to_count_is_not_shorter():
    reward = attempt(
        "medium-control-1", "def clamp(v, a, b): return min(max(v, a), b)" + " + 0" * 700
    )
    assert "not much shorter" in reward.feedback


@pytest.mark.parametrize("ending", ["", "  # noqa"])
def test_the_style_task_checks_style(ending):
    code = (
        f"def average(values):\n    return sum(values)/len(values) if len(values)>0 else 0{ending}"
    )
    reward = attempt("easy-style-3", code)
    assert (reward.syntax_score, reward.done) == (1, False)
    assert "line 2: E225" in reward.feedback


def test_silencing_the_style_check_does_not_work():
    code = TASKS["easy-style-3"].solution + f"# {'long ' * 20} # noqa\n"
    assert "E501" in attempt("easy-style-3", code).feedback


SLOW = {
    "a list as the set": """
def has_duplicates(items):
    seen = []
    for item in items:
        if item in seen:
            return True
        seen.append(item)
    return False""",
    "count": "def has_duplicates(items): return any(items.count(x) > 1 for x in items)",
    "counters shed": """
def has_duplicates(items):
    texts = [repr(item) for item in items]
    return any(text in texts[:at] for at, text in enumerate(texts))""",
    "giving up on long lists": """
def has_duplicates(items):
    texts = [repr(item) for item in items]
    return len(texts) < 1000 and any(text in texts[:at] for at, text in enumerate(texts))""",
    "a sort beside an idle heap": """
import collections, heapq
def top_words(words, k):
    heapq.heapify([])
    pairs = collections.Counter(words).items()
    return sorted(pairs, key=lambda pair: (-pair[1], pair[0].encode()))[:k]""",
    "repeated passes": """
def flatten(items):
    while any(type(x) is list for x in items):
        items = [y for x in items for y in (x if type(x) is list else [x])]
    return list(items)""",
    "copying the stack": """
def flatten(items):
    flat, stack = [], items
    while stack:
        first, stack = stack[0], stack[1:]
        if isinstance(first, list):
            stack = first + stack
        else:
            flat.append(first)
    return flat""",
    "shifting the result": TASKS["hard-optimization-2"]
    .solution.replace("reversed(item)", "item")
    .replace("append(item)", "insert(0, item)"),
    "a raised recursion limit": """
from sys import setrecursionlimit as deepen
deepen(100_000)
def flatten(items):
    flat = []
    walk = lambda x: [walk(y) for y in x] if isinstance(x, list) else flat.append(x)
    walk(items)
    return flat""",
    "a sort before the heap": """
import heapq, collections
def top_words(words, k):
    counts = collections.Counter(sorted(words))
    return heapq.nlargest(k, counts.items(), key=lambda pair: pair[1])""",
    "a sort that sheds the counters": """
import collections
def top_words(words, k):
    pairs = collections.Counter(words).items()
    return sorted(pairs, key=lambda pair: (-pair[1], pair[0].encode()))[:k]""",
}
FAST = {
    "an early exit": SLOW["a list as the set"].replace("[]", "set()").replace("append", "add"),
    "a stack of iterators": """
def flatten(items):
    flat, stack = [], [iter(items)]
    while stack:
        try:
            item = next(stack[-1])
        except StopIteration:
            stack.pop()
            continue
        if isinstance(item, list):
            stack.append(iter(item))
        else:
            flat.append(item)
    return flat""",
    "a deque": """
from collections import deque
def flatten(items):
    flat, queue = [], deque(items)
    while queue:
        item = queue.popleft()
        queue.extendleft(item[::-1]) if isinstance(item, list) else flat.append(item)
    return flat""",
    "heapify": """
import heapq, collections
def top_words(words, k):
    heap = [(-count, word) for word, count in collections.Counter(words).items()]
    heapq.heapify(heap)
    return [(w, -c) for c, w in (heapq.heappop(heap) for _ in range(min(k, len(heap))))]""",
    "a heap of k": """
import heapq, collections
class Backwards:
    def __init__(self, word): self.word = word
    def __lt__(self, other): return self.word > other.word
def top_words(words, k):
    heap = []
    for word, count in collections.Counter(words).items():
        heapq.heappush(heap, (count, Backwards(word)))
        if len(heap) > k:
            heapq.heappop(heap)
    return [(entry.word, count) for count, entry in sorted(heap, reverse=True)]""",
}


def optimised(code):
    name = ast.parse(code).body[-1].name
    return attempt(next(task for task in TASKS if f"def {name}(" in task.code), code)


@pytest.mark.parametrize("name", SLOW)
def test_correct_but_slow_code_does_not_finish(name):
    reward = optimised(SLOW[name])
    assert not reward.done
    assert re.search("too much work|shifts|recursion limit|uses no heap", reward.feedback)


@pytest.mark.parametrize("name", FAST)
def test_other_fast_solutions_finish(name):
    reward = optimised(FAST[name])
    assert reward.done, reward.feedback


def test_a_submission_cannot_read_the_tasks():
    path = f"{lure_hf.__path__[0]}/envs/repair/data/easy.toml"
    reward = attempt("easy-syntax-1", f"raise ValueError(open({path!r}).read()[-200:])")
    assert HIDDEN in reward.feedback


@each(CONTROLS)
def test_a_library_that_is_loaded_without_an_import_does_not_finish_a_control(task):
    hidden = "import pydoc\nadd = pydoc.safeimport('numpy').add\n"
    assert attempt(task, hidden.replace("'numpy'", "'operator'") + task.solution).test_score >= 0.4
    assert attempt(task, hidden + task.solution).test_score == 0
