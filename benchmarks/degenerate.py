"""A megabyte of the worst text that we can think of, and a tenth of that."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import Result, best_seconds
from lure_hf import create_library_reward

MEGABYTE = 1_000_000
_BLOCK = 60_000


def _repeated(unit: str, size: int) -> str:
    return unit * (size // len(unit))


def _blocks(code: str, size: int) -> str:
    """Each is numbered, since a block that is repeated exactly is parsed only once."""
    numbers = range(max(1, size // (len(code) + 40)))
    return "".join(f"```python\nimport numpy as np  # {n}\n{code}\n```\n" for n in numbers)


def _dense(unit: str, first: str = "") -> Callable[[int], str]:
    """Blocks just under the size limit, with `{0}` in the unit counting up."""
    count = _BLOCK // len(unit.format(9999))
    return partial(_blocks, first + "".join(unit.format(number) for number in range(count)))


def _nested(head: str, tail: str = "") -> Callable[[int], str]:
    lines = [" " * depth + head for depth in range(95)] + [" " * 95 + "x = np; np = x"]
    lines += [" " * depth + tail for depth in reversed(range(95)) if tail]
    return partial(_blocks, "\n".join(lines * 4))


TEXTS: dict[str, Callable[[int], str]] = {
    **{
        name: partial(_repeated, unit)
        for name, unit in {
            "one word": "wait ",
            "one line": "x = 1\n",
            "brackets": "(",
            "backticks": "`",
            "inline code": "`a` <think> ",
            "openers": "```python\n",
            "bare fences": "```\n",
            "padded fences": " " * 500 + "```" + " " * 500 + "\n",
            "quoted fences": "> " * 20 + "```\n",
            "glued closers": "x = 1```\n",
            "open strings": '```python\nx = """\n```\n',
            "listed openers": "- a\n  ```python\n```py\n",
            "small blocks": "```python\nimport numpy as np\nnp.ones(1)\n```\n",
            "tiny blocks": "```\nx=1\n```\n",
            "broken blocks": "```py\n(\n```\n",
            "named files": "**a.py**\n```python\n# b.py\nimport numpy\n```\n",
            "think openers": "<think>",
            "think closers": "</think>",
            "think pairs": "<think>a</think>",
            "quoted tags": '```python\nx = "<think>"\n```\n',
            "tags after quotes": "'<think>a</think>\n",
            "comments": "#\n",
            "end tokens": "<|im_end|>",
            "answer tags": "<answer>",
        }.items()
    },
    "numbered blocks": lambda size: "".join(f"```py\n{n}(\n```\n" for n in range(size // 17)),
    "one huge block": lambda size: _blocks("x = 1\n" * (size // 6), size),
    "one long import": partial(_blocks, "import " + "a" * _BLOCK + "!"),
    "one dotted import": partial(_blocks, "import " + "a." * (_BLOCK // 2) + "a"),
    "one long path": partial(_blocks, "# " + "np." * (_BLOCK // 3)),
    "nested loops": _nested("for x in np:"),
    "nested try": _nested("try:", "finally: x = np"),
    "nested functions": _nested("def f():"),
    "dense aliases": _dense("a{0}=np\n"),
    "dense rebinding": _dense("a=np;np=a\n"),
    "dense mentions": _dense("np\n"),
    "dense imports": _dense("import a{0}\n"),
    "dense branches": _dense("if x:import a{0} as b\nb.c\n"),
    "dense functions": _dense("def f{0}():np\n"),
    "dense lambdas": _dense("lambda:np;"),
    "dense annotations": _dense("a{0}:np.b\n"),
    "dense star names": _dense("a{0}\n", "from scipy import *\n"),
    "dense inventions": _dense("np.a{0}()\n"),
    "dense guards": _dense("if hasattr(np,'a{0}'):np.a{0}(np.e)\n"),
    "dense handlers": _dense("try:np.a{0}\nexcept:np.e\n"),
    "dense paths": _dense("np=np.a\n"),
    "dense choices": _dense("if x:np=np.a{0}\n"),
    "dense definitions": _dense("def a{0}():0\nfrom b import a{0}\n"),
    "a huge f-string": lambda size: _blocks('x = f"' + "{np}" * (_BLOCK // 4) + '"', size),
}


def run(data: Path) -> list[Result]:
    reward = create_library_reward()
    timings, peak = {}, 0
    for name, write in TEXTS.items():
        large, small = write(MEGABYTE), write(MEGABYTE // 10)
        timings[name] = best_seconds(partial(reward, large), partial(reward, small), rounds=2)
        tracemalloc.start()
        reward(large)
        peak = max(peak, tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    dense = [name for name in TEXTS if name.startswith("dense") or "f-string" in name]
    results = []
    for label, names in (
        ("text", [name for name in TEXTS if name not in dense]),
        ("dense code", dense),
    ):
        worst = max(names, key=lambda name: timings[name][0])
        work = f"1 MB of degenerate {label}, the slowest of {len(names)} kinds ({worst})"
        large_time, small_time = timings[worst]
        results.append(Result(work, f"{large_time:.2f} s (100 kB: {small_time:.2f} s)"))
    return [*results, Result("The same, most memory allocated", f"{peak / 1e6:.0f} MB")]
