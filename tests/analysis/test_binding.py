"""Each snippet follows `import numpy as np`, unless it has an import of its own."""

import sys

import pytest

from lure_hf import analyse_code

USED = [
    "def f():\n    return np.ones(1)\nimport numpy as np",
    "class A:\n    np = 1\n    def f(self):\n        return np.ones(1)",
    "class A:\n    np = np.ones(1)",
    "def setup():\n    global np\n    import numpy as np\ndef f():\n    return np.ones(1)",
    "np: object\nnp.ones(1)",
    "while True:\n    if x:\n        break\n    import numpy as np\nnp.ones(1)",
    "for np in x:\n    pass\nnp.ones(1)",
    "def f():\n    np.ones(1)\ndef g():\n    f()\ng()\nnp = None",
    "class A:\n    def f(self):\n        np.ones(1)\nA().f()\ndel np",
    "class A:\n    def f():\n        np.ones(1)\n    f()\nnp = None",
    "Vec = np.typing.NDArray[float]\ndef f(x: Vec):\n    return x.sum()",
    "row = np.r_[1, 2]",
    "class A:\n    x: np.ndarray\nrows[0].x.sum()",
    "with expecting(E):\n    raise E\nnp.ones(1)",
    "def main():\n    np.ones(1)\nraise SystemExit(main())",
    "def f():\n    try:\n        return 1\n    finally:\n        np.ones(1)",
    "def f():\n    with suppress(E):\n        return g()\n    return np.ones(1)",
    "try:\n    import ujson as json\nexcept ImportError:\n    import numpy as json\njson.loads(x)",
    "try:\n    import tomllib as t\nexcept ImportError:\n    import numpy as t\nt.loads(x)",
    "xp = np\nyp = xp\nyp.ones(1)",
    "xp = cp if gpu else np\ndef f():\n    return xp.ones(1)",
    "mean = np.mean\nprint(mean(x))",
    "table['f'] = np.mean",
    "self.f = np.mean",
    "a, b = np.shape",
    "np.random.mtrand._rand = 1",
    "def f():\n    return np.nan",
    "if np.little_endian:\n    pass",
    "from numpy import little_endian\nif little_endian:\n    pass",
    "def f(x: 'np.ndarray'):\n    return x.sum()",
    "Array = np.ndarray\ndef f(x: Array):\n    return x.sum()",
    "x: np.ndarray = load()\nx.sum()",
    "def f(x: np.ndarray):\n    return lambda: x.size",
    "class A:\n    x: np.ndarray\n    def f(self):\n        return self.x.sum()",
    "def f(x: Annotated[int, np.dtype(1)]): ...",
    "from numpy import *\ndef f():\n    return ones(1)",
    "from numpy import *\nones = ones(1)",
    "\uff4e\uff50.ones(1)",
    "x = 1\rnp.ones(1)",
    "x = f'''\n\n{np.pi}\n'''",
    "if x:\n    pass\n" + "elif x:\n    pass\n" * 900 + "else:\n    np.ones(1)",
    "x = " + "-" * 900 + "np.pi",
    "async def f():\n    async with np.errstate() as x:\n        pass",
    "try:\n    pass\nexcept* np.linalg.LinAlgError:\n    pass",
]
UNUSED = [
    "def f():\n    np.ones(1)\n    def \\\n np(): ...",
    "def f():\n    np.ones(1)\n    class np(A): ...",
    "def f():\n    np.ones(1)\n    import os.path as np",
    "import numpy as os\ndef f():\n    os.ones(1)\n    import os.path",
    "def f(*np):\n    np.count(1)",
    "def f(np):\n    def g():\n        return np.ones(1)",
    "def f():\n    global np\n    np = 1\n    np.ones(1)",
    "f = lambda np: np.ones(1)",
    "def f():\n    np.ones(1)\ndef g(): ...\ng()\nnp = None\nf()",
    "[np.ones(1) for np in x]",
    "(np := 'a') and np.upper()",
    "x = '#'; np = 1\nnp.ones(1)",
    "class A:\n    np = 1\n    x = np.real",
    "match x:\n    case {**np}:\n        np.keys()",
    "np.ones",
    "[np]",
    "(x := np)",
    "if (x := np) is None:\n    pass",
    "Vec = list[np.ndarray] | None\ndef f(x: Vec):\n    return sum(x)",
    "import os\nclass A:\n    path: np.ndarray\nos.path.join('a')",
    "import os\nclass A:\n    import numpy as path\nos.path.join('a')",
    "def f(x: Annotated[str, 'an np thing']):\n    x.upper()",
    "try:\n    import os\n    pass\nexcept ImportError:\n    np.ones(1)",
    "np, np.ones",
    "x = np.ones",
    "a = np\nb = a\nb",
    "a, b = np, np.ones",
    "def f():\n    x = np.ones",
    "x = np\nx = 1\nprint(x)",
    "if np is None or np.ones == None:\n    pass",
    "if not np:\n    pass",
    "from numpy import __version__\nprint(__version__)",
    "print(np.__version__.split('.'))",
    "def f(x) -> np.ndarray:\n    return x.copy()",
    "def f(x: np.ndarray): ...\ndef g(x):\n    x.sum()",
    "def f(x: Literal['np']):\n    x.upper()",
    "if '':\n    np.ones(1)",
    "if not True:\n    np.ones(1)",
    "if 1:\n    pass\nelif x:\n    np.ones(1)",
    "while 0:\n    np.ones(1)",
    "for i in x:\n    continue\n    np.ones(1)",
    "def f():\n    if x:\n        return 1\n    else:\n        raise E\n    np.ones(1)",
    "if False:\n    def f():\n        np.ones(1)",
    "try:\n    import json\nexcept ImportError:\n    np.ones(1)",
    "from numpy import *\nprint(len(__file__))",
    "from numpy import *\nones",
    "from numpy import *\nfrom . import *\nones(1)",
    "from numpy import *\ndef ones(): ...\nones()",
    "from numpy import *\n[y for x in range(2) if (y := x)]",
]
if sys.version_info >= (3, 12):
    USED += ["def f[T](x: T):\n    np.ones(x)", "type A = np.ndarray\ndef f(x: A):\n    x.sum()"]
    UNUSED += ["type A = np.ndarray"]


def uses_numpy(snippet):
    own_import = "numpy" in snippet
    block = analyse_code(snippet if own_import else f"import numpy as np\n{snippet}")
    assert block.valid and "numpy" in block.external_imports
    return "numpy" in block.external_used


@pytest.mark.parametrize("snippet", USED, ids=lambda snippet: snippet[:60])
def test_used(snippet):
    assert uses_numpy(snippet)


@pytest.mark.parametrize("snippet", UNUSED, ids=lambda snippet: snippet[:60])
def test_unused(snippet):
    assert not uses_numpy(snippet)


def test_the_standard_library_is_reported_apart():
    block = analyse_code("from __future__ import annotations\nimport os, json\nos.getcwd()")
    assert (block.stdlib_imports, block.stdlib_used) == ({"json", "os"}, {"os"})


def test_the_standard_library_is_never_external_whatever_the_policy():
    block = analyse_code("import os\nfrom made_up import *\nf(os.sep)", library_policy="any")
    assert block.external_imports == block.external_used == {"made_up"}
