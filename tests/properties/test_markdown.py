"""The fence scanner against markdown-it-py, and on text that follows no rules."""

import textwrap

from markdown_it import MarkdownIt

from lure_hf import create_library_reward, extract_code_blocks
from tests.properties.seeds import generators

PROSE = [
    "Here is the code:",
    "# A heading",
    "Use `x` or ``a ` b`` here.",
    "Run ```pip install x``` first.",
    "It is ~~wrong~~ right.",
    "A fence is ``` and then text.",
    "***",
]
LABELS = ["python", "py", "Python", "python3", "", "bash", "text", "python title='a'", " python"]
PIECES = [
    *["```", "````", "~~~", "```python", "```py ", "```bash", "`", "``", "\n", "\n", "\n", "\r\n"],
    *["\r", " ", "    ", "\t", "> ", "- ", "1. ", '"""', "'''", '"', "#", "\\", "(", ")", "\x00"],
    *["import numpy as np\n", "np.ones(2)", "x = 1", "def f():\n", "pass", "!pip install x\n"],
    *[">>> ", "<answer>", "</answer>", "<|im_end|>", "\ufeff", "\ud800", "\u2028", "İ", "\f"],
    *["# a.py\n", "**a.py**", "Here is prose. ", "from x import *\n"],
]


def fenced_block(rng, number):
    mark = rng.choice(["```", "```", "~~~", "````"])
    lines = [f"value = {number}", *rng.sample(["", "if value:\n    print(value)", "# ``"], 2)]
    if mark != "```":
        lines.append('text = """\n```\n"""')
    closer = mark + rng.choice(["", "", mark[0], "  "])
    block = "\n".join([mark + rng.choice(LABELS), *lines, closer])
    return textwrap.indent(block, " " * rng.choice([0, 0, 1, 3]))


def document(rng, depth=0, numbers=None):
    numbers = numbers or iter(range(1000))
    parts = []
    for _ in range(rng.randint(1, 4)):
        kind = rng.choice(["prose", "fence", "fence", "list", "quote"][: 3 if depth > 2 else 5])
        if kind == "prose":
            parts.append(rng.choice(PROSE))
        elif kind == "fence":
            parts.append(fenced_block(rng, next(numbers)))
        elif kind == "quote":
            inner = document(rng, depth + 1, numbers)
            parts.append("\n".join("> " + line for line in inner.split("\n")))
        else:
            bullet, inner = rng.choice(["- ", "1. ", "1) "]), document(rng, depth + 1, numbers)
            if inner[0] == " " or inner.startswith("***") or rng.random() < 0.5:
                inner = "A step.\n" + inner
            parts.append(bullet + textwrap.indent(inner, " " * len(bullet)).lstrip(" "))
            parts.append("That was a list.")
    return "\n\n".join(parts)


def test_blocks_are_those_of_commonmark():
    markdown, found = MarkdownIt("commonmark"), 0
    for rng in generators(1500):
        text = document(rng)
        if rng.random() < 0.2:
            text = text.replace("\n", "\r\n")
        expected = [
            token.content.strip()
            for token in markdown.parse(text)
            if token.type == "fence" and token.info not in ("bash", "text")
        ]
        assert extract_code_blocks(text) == expected, text
        found += len(expected)
    assert found > 1000


def test_any_jumble_of_fences_scores_in_silence(capfd):
    reward = create_library_reward(require_reasoning=False)
    for rng in generators(1500):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 40)))
        assert 0 <= reward(text, rng.choice(["stop", "length"])) <= 2, ascii(text)
        assert reward.explain(text).reward == reward(text), ascii(text)
    assert capfd.readouterr().err == ""
