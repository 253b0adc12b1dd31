"""An answer's blocks share their names as a notebook's cells do, unless they are separate files."""

import pytest

from lure_hf import create_library_reward, parse_response

IMPORT, USE = "import pandas as pd", "print(pd.read_csv(p))"
OWN = "def slugify(text):\n    return text.lower()"


def answer(*blocks):
    return "\nThen:\n".join(f"```python\n{code}\n```" for code in blocks)


def used(*blocks):
    reward = create_library_reward()
    names = reward.measure(reward.sample(answer(*blocks))).names["external_used"]
    assert set(names) == parse_response(answer(*blocks)).external_used
    return set(names)


@pytest.mark.parametrize(
    "blocks",
    [
        (IMPORT, "x = 1", USE),
        (IMPORT, "def f(:", USE),
        (IMPORT + "\nraise SystemExit", USE),
        (IMPORT + "\nwhile True:\n    pass", USE),
        ("!pip install pandas\n" + IMPORT, USE),
        (IMPORT, "read = pd.read_csv", "read(p)"),
        (IMPORT, "def f(frame: pd.DataFrame):\n    return frame.sum()"),
        ("from pandas import *", "read_csv(p)"),
        (f"def f():\n    {USE}", IMPORT + "\nf()"),
        (f"{IMPORT}\ndef f():\n    {USE}", "pd = None"),
        (f"{IMPORT}\ndef f():\n    {USE}", "import polars as pd"),
        ("# a.py\n" + IMPORT, USE),
        ("# a.py\n" + IMPORT, "# b.py\npd = 1", "# a.py\n" + USE),
    ],
)
def test_a_name_carries_over(blocks):
    assert used(*blocks) == {"pandas"}


@pytest.mark.parametrize(
    "blocks",
    [
        (IMPORT, "pd = None", USE),
        (IMPORT, "del pd", f"def f():\n    {USE}"),
        (f"def f():\n    {IMPORT}", USE),
        (IMPORT, "# b.py\n" + USE),
        ("# a.py\n" + IMPORT, "# b.py\nx = 1", USE),
        (IMPORT + "\n" + USE, "pd.sun()"),
        (f"# a.py\n{IMPORT}\n{USE}", f"# b.py\n{IMPORT}\npd.sun()"),
    ],
)
def test_no_use(blocks):
    assert used(*blocks) == set()


def test_a_use_belongs_to_the_block_that_makes_it():
    blocks = parse_response(answer(IMPORT, USE)).code_blocks
    assert [(x.external_imports, x.external_used) for x in blocks] == [
        ({"pandas"}, set()),
        (set(), {"pandas"}),
    ]
    explanation = create_library_reward().explain(answer(IMPORT, "x = 1\n" + USE))
    assert explanation.sentences("external_lib_used") == [
        "block 2: pandas imported on line 1 of block 1, used on line 2"
    ]
    assert explanation.components["main_block_uses_lib"].value


@pytest.mark.parametrize(
    "blocks",
    [
        (OWN, "from slugify import slugify as s\ns(x)"),
        (OWN, "import slugify\nslugify.slugify(x)"),
        (OWN, "from slugify import slugify\ndef test():\n    assert slugify(x)"),
        (OWN, "from your_module import slugify\nslugify(x)"),
        (OWN, "import my_text_tools_9\nmy_text_tools_9.slugify(x)"),
        ("from slugify import slugify\nslugify(x)", OWN),
        (OWN + "\nfrom slugify import slugify\nslugify(x)",),
        ("class Arrow: ...", "from arrow import Arrow\nArrow()"),
        ("def tidy(x): ...", "from pandas import tidy\ntidy(x)"),
    ],
)
def test_an_import_of_the_answers_own_code_is_local(blocks):
    parsed = parse_response(answer(*blocks))
    assert not (parsed.external_imports or parsed.unknown_imports or parsed.unknown_members)
    reward = create_library_reward()
    assert not any(reward.measure(reward.sample(answer(*blocks))).names.values())


@pytest.mark.parametrize(
    "blocks",
    [
        ("def mean(x): ...", "from numpy import mean\nmean(x)"),
        ("from slugify import slugify as s\ndef slugify(x):\n    return s(x)",),
        ("def slugify(x):\n    from slugify import slugify as s\n    return s(x)", "slugify(x)"),
        (OWN, "from slugify import slugify as s\ndef slugify(x):\n    return s(x)"),
        ("from slugify import slugify\ndef url(x):\n    return slugify(x)", OWN),
        ("# text.py\n" + OWN, "# main.py\nfrom slugify import slugify\nslugify(x)"),
        ("class A:\n    def slugify(self): ...", "from slugify import slugify\nslugify(x)"),
    ],
)
def test_a_library_beside_code_of_the_same_name_is_still_used(blocks):
    assert len(used(*blocks)) == 1


@pytest.mark.parametrize(
    ("blocks", "libraries"),
    [
        (("import swifter", "frame['a'].swifter.apply(f)"), {"swifter"}),
        (("import rioxarray\ndef f(x):\n    return x.rio.crs",), {"rioxarray"}),
        (("import hvplot.pandas\nframe.plot()",), set()),
        (("import hvplot.pandas\nif 0:\n    frame.hvplot()",), set()),
        (("import numpy\ntensor.numpy()",), set()),
    ],
)
def test_accessors(blocks, libraries):
    assert used(*blocks) == libraries
