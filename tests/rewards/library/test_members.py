"""Invented members, the guards that excuse them, and what a lazy policy might try instead.

Each snippet follows imports of numpy and pandas, unless it starts with an import of its own.
"""

import ast

import pytest

from lure_hf import analyse_code, create_library_reward
from lure_hf.analysis import analyse, invented_names

REAL = "\nnp.ones(1)"
# Each is followed by a real use of numpy, which the invention must cost.
CRASHES = {
    "np.sun(x)": "numpy.sun",
    "np.sun": "numpy.sun",
    "np.sun.more.still()": "numpy.sun",
    "np.linalg(a)": "numpy.linalg()",
    "np.random[0]": "numpy.random[...]",
    "np[0] = 1": "numpy[...]",
    "np.sun.x = 1": "numpy.sun",
    "f = np.sun": "numpy.sun",
    "xp = np\nxp()": "numpy()",
    "a = np\nb = a.linalg\ndef f():\n    return b.sun()": "numpy.linalg.sun",
    "a, b = np, 1\na.sun()": "numpy.sun",
    "def f():\n    la = np.linalg\n    return lambda: la.sun()": "numpy.linalg.sun",
    "def f(x: np.sun): ...": "numpy.sun",
    "class A(np.sun): ...": "numpy.sun",
    "@np\ndef f(): ...": "numpy()",
    "f'{np.sun}'": "numpy.sun",
    "getattr(np, 'sun')(x)": "numpy.sun",
    "__import__('numpy').sun()": "numpy.sun",
    "from numpy import sun": "numpy.sun",
    "from numpy import linalg\nlinalg.sun()": "numpy.linalg.sun",
    "from numpy import *\nlinalg.sun()": "numpy.linalg.sun",
    "try:\n    import numpy as xp\nexcept ImportError:\n    xp = None\nxp.sun()": "numpy.sun",
    # These look like guards, and are none.
    "try:\n    np.sun()\nexcept ValueError:\n    pass": "numpy.sun",
    "try:\n    np.sun()\nexcept ImportError:\n    pass": "numpy.sun",
    "try:\n    np.sun()\nfinally:\n    pass": "numpy.sun",
    "try:\n    np.sun()\nexcept Exception:\n    raise": "numpy.sun",
    "try:\n    np.sun()\nexcept AttributeError:\n    sys.exit(1)": "numpy.sun",
    "try:\n    f()\nexcept AttributeError:\n    np.sun()": "numpy.sun",
    "try:\n    f()\nexcept AttributeError:\n    pass\nelse:\n    np.sun()": "numpy.sun",
    "try:\n    def f():\n        np.sun()\nexcept AttributeError:\n    pass": "numpy.sun",
    "try:\n    import numpy.sun\nexcept AttributeError:\n    pass": "numpy.sun",
    "with suppress(KeyError):\n    np.sun()": "numpy.sun",
    "if hasattr(np, 'sum'):\n    np.sun()": "numpy.sun",
    "if not hasattr(np, 'sun'):\n    np.sun()": "numpy.sun",
    "if hasattr(np, 'sun'):\n    pass\nnp.sun()": "numpy.sun",
    "if hasattr(np, 'sun'):\n    pass\nelse:\n    np.sun()": "numpy.sun",
    "hasattr(np, 'sun')\nif __name__ == '__main__':\n    np.sun()": "numpy.sun",
    "if version:\n    np.sun()": "numpy.sun",
}
# Alone, none earns a use. None costs a real use that comes before it, and none is reported.
EXCUSED = [
    "if hasattr(np, 'sun'):\n    np.sun(np.array(x))",
    "if x and hasattr(np.linalg, 'sun'):\n    np.linalg.sun()",
    "if not hasattr(np, 'sun'):\n    pass\nelse:\n    np.sun()",
    "def f():\n    if not hasattr(np, 'sun'):\n        return\n    np.sun()",
    "y = np.sun() if hasattr(np, 'sun') else 0",
    "hasattr(np, 'sun') and np.sun()",
    "if 'sun' in dir(np):\n    np.sun()",
    "if getattr(np, 'sun', None) is not None:\n    np.sun()",
    "HAS_SUN = hasattr(np, 'sun')\ndef f():\n    if HAS_SUN:\n        np.sun()",
    "if np.__version__ >= '9':\n    np.sun()",
    "if TYPE_CHECKING:\n    from numpy import Sun",
    "try:\n    np.sun(np.array(x))\nexcept AttributeError:\n    pass",
    "try:\n    np.sun()\nexcept (KeyError, AttributeError):\n    pass",
    "try:\n    np()\nexcept TypeError:\n    pass",
    "try:\n    f = np.sun\nexcept AttributeError:\n    f = None\nf()",
    "with contextlib.suppress(AttributeError):\n    np.sun()",
    "try:\n    from numpy import sun\nexcept ImportError:\n    sun = None\nsun()",
    "try:\n    from numpy.sun import f\nexcept Exception:\n    f = None\nf()",
    "if False:\n    np.sun()",
    "def f(np):\n    np.sun()",
    "def f(x: 'np.Sun'):\n    x.sum()",
    "xp = other if x else np\nxp.sun()",
    "try:\n    import ours_9 as xp\nexcept ImportError:\n    import numpy as xp\nxp.sun()",
    "np.sun = sum\nnp.sun(x)",
    "if not hasattr(np, 'sun'):\n    np.sun = sum\nnp.sun(x)",
    "setattr(np, 'sun', sum)\nnp.sun(x)",
    "f = getattr(np, 'sun', sum)\nf(x)",
]
# A handler for everything stops the crash, so a real use outside stands. The invention is reported.
HIDDEN = [
    "try:\n    print(np.sun(np.array(x)))\nexcept Exception:\n    pass",
    "try:\n    a = np.array(x)\n    np.sun(a)\nexcept:\n    print('failed')",
    "with suppress(BaseException):\n    np.sun(np.array(x))",
]
NO_USE = [
    "print(np)",
    "print(np.linalg, [np])",
    "print(f'{np}')",
    "print(np.__name__, np.__file__, np.__doc__)",
    "print(np.__dict__['sun'](x))",
    "print(len(np), type(np), dir(np))",
    "print(np + 1, abs(np), x[np], *np)",
    "print(np.__getattr__('sun'))",
    "with np:\n    raise np",
    "class A(np): ...",
    "for x in np:\n    pass",
    "xp = np\nif xp:\n    pass",
    "from numpy import *\nprint(sun(x))",
    "if 2 < 1:\n    np.ones(1)",
    "def f(x: np.ndarray):\n    return x[0] + x[1]",
]
USE = [
    "try:\n    np.sun(x)\nexcept Exception:\n    np.sum(x)",
    "try:\n    f = np.sun\nexcept AttributeError:\n    f = np.sum\nf(x)",
    "f = getattr(np, 'sun', None) or np.sum\nf(x)",
    "f = getattr(np, 'sum', None)\nf(x)",
    "np.ones(1).sun()",
    "np._core.umath.add(a, b)",
    "f = getattr(np, 'sun', np.sum)\nf(x)",
    "np.ndarray.sun = f",
    "getattr(np, name)(x)",
    "run(backend=np)",
    "from numpy import *\nfrom pandas import *\nprint(ones(1))",
    "from importlib import import_module\nimport_module('numpy.linalg').solve(a, b)",
    "import importlib.util\ndef f():\n    xp = importlib.import_module('numpy')\n    xp.ones(1)",
    "xp = __import__('numpy.linalg')\nxp.ones(1)",
    "def f(x: np.ndarray):\n    return (x[1:] * 2).sum()",
    "class A:\n    x: np.ndarray\n    def f(self):\n        return self.x[0].sum()",
    "if 1 < 2 < n:\n    np.ones(1)",
    "import numpy\ntry:\n    f()\n    numpy = None\n    g()\nexcept E:\n    numpy.ones(1)",
]


def verdict(snippet):
    lead = "" if snippet.startswith("import") else "import numpy as np, pandas as pd\n"
    code = lead + snippet
    block = analyse_code(code)
    reward = create_library_reward()
    names = reward.measure(reward.sample(code)).names
    assert block.valid and block.external_used == set(names["external_used"])
    assert names["unknown_members"] == invented_names(ast.parse(code))
    return "numpy" in block.external_used, set(block.unknown_members)


@pytest.mark.parametrize("snippet", CRASHES)
def test_an_invention_costs_the_library_its_use(snippet):
    assert verdict(snippet + REAL) == (False, {CRASHES[snippet]})


@pytest.mark.parametrize("snippet", EXCUSED)
def test_an_excused_invention_neither_earns_nor_costs(snippet):
    assert verdict(snippet) == (False, set())
    assert verdict(f"{REAL}\n{snippet}") == (True, set())


@pytest.mark.parametrize("snippet", HIDDEN)
def test_a_handler_for_everything_hides_nothing(snippet):
    assert verdict(snippet) == (False, {"numpy.sun"})
    assert verdict(snippet + REAL) == (True, {"numpy.sun"})


@pytest.mark.parametrize("snippet", NO_USE)
def test_no_use(snippet):
    assert verdict(snippet) == (False, set())


@pytest.mark.parametrize("snippet", USE)
def test_use(snippet):
    assert verdict(snippet) == (True, set())


def test_an_invention_costs_only_its_own_library():
    block = analyse_code("import numpy as np, pandas as pd\npd.sun(np.ones(1))")
    assert block.external_used == {"numpy"}


@pytest.mark.parametrize(
    "code",
    [
        "import numpy.sun",
        "import numpy.sum",
        "from numpy.sum import x",
        "from numpy import ones, sun\nones(1)",
        "from numpy.sun import *\nones(1)",
        "import importlib\nimportlib.import_module('numpy.sun').f()",
    ],
)
def test_an_import_that_would_fail_is_no_import(code):
    block = analyse_code(code)
    assert block.unknown_members and not block.external_imports and not block.external_used


@pytest.mark.parametrize(
    ("known", "score"),
    [(["numpy.linalg.sun"], 2), (["numpy.linalg.sun.f"], 2), (["numpy.linalg"], 1), (["numpy"], 1)],
)
def test_known_libraries_admit_the_member_that_they_name(known, score):
    reward = create_library_reward(known_libraries=known, require_reasoning=False)
    assert reward("import numpy as np\nnp.linalg.sun(x)") == score
    assert reward("import numpy as np\nnp.linalg.moon(x)") == 1


def test_the_projects_own_module_is_not_judged():
    assert not analyse_code("import numpy\nnumpy.sun()", local_modules=["numpy"]).unknown_members


def test_the_component_can_be_weighted():
    reward = create_library_reward(unknown_member_used=-1, require_reasoning=False)
    assert (reward("import numpy\nnumpy.sun()"), reward.max_reward) == (0, 2)


def test_other_rewards_get_the_standard_librarys_paths_and_inventions():
    tree = ast.parse("import os.path as p, datetime\nj = p.join\nj(p.sun, datetime(1))")
    assert invented_names(tree) == ("datetime()", "os.path.sun")
    called = [(x.path, x.line) for x in analyse(tree).references if x.role == "called"]
    assert called == [("os.path.join", 3), ("datetime", 3)]
