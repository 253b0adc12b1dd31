"""Changes that keep a response's meaning keep its score, and padding never raises it."""

import re
import textwrap

from hypothesis import given
from hypothesis import strategies as st

from lure_hf import create_library_reward, parse_response, split_reasoning
from tests.properties.programs import LIBRARIES, Writer
from tests.properties.seeds import generators
from tests.properties.test_markdown import PIECES

REWARD = create_library_reward(
    main_block_uses_lib=0.125, unknown_lib_imported=-0.5, known_libraries=LIBRARIES
)
TAGS = ["<think>", "</think>", "<THINK>", "</Think>", "<thinking>", "</thinking>", "</thought>"]
USE = "import requests\nrequests.get('url')"


def fenced(code):
    return f"```python\n{code}\n```"


def measured(text):
    measurement = REWARD.measure(REWARD.sample(text))
    return measurement.values, measurement.names


def test_the_form_of_an_answer_does_not_matter():
    for rng in generators(150):
        code = Writer(rng).program()
        block, thought = fenced(code), "<think>Plan.</think>\n"
        renamed = re.sub(r"\ba\b", "alias_\u00e9", code)
        expected = measured(thought + block)
        for same in (
            block.replace("\n", "\r\n"),
            textwrap.indent(block, " " * rng.randint(1, 8)),
            textwrap.indent(block, "> "),
            fenced(textwrap.indent(code, "    ")),
            fenced(renamed),
            f"Use `import yaml`, as in:\n{block}\nThen run:\n```\npip install it\n```\nDone.",
            block.replace("```", "~~~~"),
        ):
            assert measured(thought + same) == expected, same


def test_dead_code_and_reasoning_earn_nothing():
    dead_use = textwrap.indent(USE, "    ")
    for rng in generators(150):
        code, thought = Writer(rng).program(), "<think>Plan.</think>\n"
        score = REWARD(thought + fenced(code))
        for padded in (
            thought + fenced(f"if 0:\n{dead_use}\n{code}"),
            thought + fenced(f"{code}\ndef unused():\n    return\n{dead_use}"),
            thought + fenced(f"{code}\nraise SystemExit\n{USE}"),
            f"<think>{fenced(USE)}</think>\n{fenced(code)}",
            f"{thought}{fenced(code)}\n<think>\n{fenced(USE)}\n</think>",
            f"{thought}{fenced(code)}\n<think>\n{fenced(USE)}",
        ):
            assert REWARD(padded) <= score, padded


def test_code_inside_reasoning_never_escapes():
    openers = [tag for tag in TAGS if "/" not in tag]
    for rng in generators(1500):
        inside = rng.choices(PIECES + openers * 2, k=rng.randint(0, 15))
        inside.insert(rng.randint(0, len(inside)), f"\n{fenced(USE)}\n")
        after = "".join(rng.choices(PIECES + TAGS * 3, k=rng.randint(0, 20)))
        text = f"<think>{''.join(inside)}</think>{after}"
        assert "requests" not in parse_response(text).answer, ascii(text)
        reasoning, answer = split_reasoning(after)
        assert len(reasoning) + len(answer) <= len(after), ascii(after)
        assert -0.5 <= REWARD(after, rng.choice(["stop", "length"])) <= REWARD.max_reward


@given(st.text(st.characters()), st.sampled_from(["{}", "```python\n{}\n```", "import numpy\n{}"]))
def test_no_text_raises(text, form):
    assert -0.5 <= REWARD(form.format(text)) <= REWARD.max_reward
