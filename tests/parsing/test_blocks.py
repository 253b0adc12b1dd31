import pytest

from lure_hf import extract_code_blocks, parse_response

CODE = "import numpy as np\nnp.ones(1)"


@pytest.mark.parametrize(
    ("answer", "blocks"),
    [
        (f"```{{.python .numberLines}}\n{CODE}\n```", [CODE]),
        (f"```python\n\t{CODE}\n```".replace("\nnp", "\n\tnp"), [CODE]),
        (f"{CODE}\n```\nThat is all.", [CODE]),
        (f"{CODE}\n```\nTry it:\n```python\nx = 1\n```", [CODE, "x = 1"]),
        (f"{CODE}<|im_end|>", [CODE]),
        (f"```python\n{CODE}```\nThen:\n```python\nx = 1\n```", [CODE, "x = 1"]),
        (f"```python\n{CODE}\n``` and so on", []),
        (f"```python\n{CODE}\n# ```\ndef f(:\n```", [f"{CODE}\n# ```\ndef f(:"]),
        (f"```python\n{CODE}\n# a```\ndef f(:\n```", [f"{CODE}\n# a```\ndef f(:"]),
        (f"```python\n{CODE}\n# remove ```\nfor a in", []),
        (f"```python\n{CODE}  # one```\nIt prints:\n```\n1\n```", [f"{CODE}  # one"]),
        (f"Here: ``` python\n{CODE}\n```", [CODE]),
        (f"Here: ```python a.py\n{CODE}\n```", [CODE]),
        *[
            (f"```\n{first}\nwhat now\n```", [f"{first}\nwhat now"])
            for first in (
                "class A:  # note",
                "class A[T]:",
                "import os; import re",
                "from .import a",
            )
        ],
        ("```\nimport java.util.List;\nclass A {}\n```", []),
        ("```\nclass A : B {\n}\n```", []),
        (f"```pycon\n{CODE}\n```", []),
        ("```\nimport os\nwhat now\n```", ["import os\nwhat now"]),
        ("```\nimport the data first\n```", []),
        ("```\nx if y else z()\n```", ["x if y else z()"]),
        *[(text, []) for text in ("42", "N/A", "Answer: x", "{'a': [1]}", "# note", "pass")],
    ],
)
def test_blocks(answer, blocks):
    assert extract_code_blocks(answer) == blocks


@pytest.mark.parametrize(
    "line",
    ["%%time", "!{sys.executable} -m pip", "files = !ls", "! pip install \\\n  x", "if x:\n  !ls"],
)
def test_a_notebook_cell_is_invalid_but_keeps_its_libraries(line):
    parsed = parse_response(f"```python\n{line}\n{CODE}\nx = (1\n  % y)\n```")
    assert (parsed.valid, parsed.external_used) == (False, {"numpy"})


@pytest.mark.parametrize(
    "code",
    [
        "x = 1if y else z",
        "x = 1.e5if y else 1or z",
        "x = a if b else 1",
        "x = a!=b",
        "x = 'two words?'",
        "x = 1  # two words, `quoted`",
        "x = \u00e9tat in y",
        "match x:\n    case 1:\n        f()",
    ],
)
def test_code_that_resembles_prose_is_still_code(code):
    assert extract_code_blocks(code) == extract_code_blocks(f"```\n{code}\n```") == [code]


def test_a_broken_definition_with_no_label_is_not_taken_for_prose():
    assert extract_code_blocks("```\ndef f(a b):\n    pass\n```") == ["def f(a b):\n    pass"]


def test_the_longest_block():
    assert parse_response(f"```py\nx = 1\n```\n```py\n{CODE}\n```").longest_block.code == CODE
    assert parse_response("No code.").longest_block is None
