import pytest

from lure_hf import create_library_reward
from lure_hf.libraries import index_date


def explain(code, **fields):
    return create_library_reward().explain(f"```python\n{code}\n```", **fields)


@pytest.mark.parametrize(
    ("code", "sentence"),
    [
        ("import pandas as pd\n\n\npd.read_csv(p)", "pandas imported on line 1, used on line 4"),
        ("import numpy as np\n\nnp = 1\nnp.real()", "numpy is rebound on line 3"),
        ("import numpy as np\ndef f(np):\n    np.x()", "numpy is rebound on line 2"),
        ("import numpy as np\nif 0:\n    np.x()", "only in dead code or out of reach"),
        ("import numpy as np\nx: np.int8 = 1", "only a type annotation on line 2"),
        ("import numpy as np\nx = np", "is given another name"),
        ("import numpy as np\nnp", "only mentioned"),
        ("import numpy", "never referred to"),
        ("def f():\n    import numpy\nnumpy.x()", "out of reach"),
        ("if 0:\n    import numpy", "numpy is imported in dead code on line 2"),
        ("import fastcsvx", f"`fastcsvx` is not in the index of {index_date()}"),
        ("x = 1\ndef f(:", "SyntaxError: invalid syntax (line 2)"),
        ("import numpy as np\ndef f(:", "the block does not parse, so its imports earn nothing"),
        ("import numpy as np\nnp.zeroes(1)", "the nearest real member is `numpy.zeros`"),
        (
            "import numpy as np\nnp()",
            "no use: `numpy` on line 2 is a module, so it cannot be called",
        ),
        ("from numpy import zeroes", "the import would fail: `numpy.zeroes` on line 1"),
        ("import numpy\nif hasattr(numpy, 'sun'):\n    numpy.sun()", "guarded: `numpy.sun`"),
        ("x = 1", "there is no reasoning"),
    ],
)
def test_evidence(code, sentence):
    assert sentence in str(explain(code))


def test_evidence_points_at_lines_and_parts_add_up():
    explanation = explain("import numpy as np\nnp.ones(1)", appropriate_libraries=["pandas"])
    assert explanation.components["external_lib_used"].evidence[0].lines == (1, 2)
    assert sum(part.earned for part in explanation.components.values()) == explanation.reward
    assert "is not on the list" in explanation.sentences("inappropriate_lib_used")[0]


def test_a_block_that_does_not_parse_is_not_said_to_import_nothing():
    explanation = explain("import numpy as np\ndef f(:")
    assert "imports no external library" not in str(explanation)
    assert explanation.components["has_code"].value
    assert not create_library_reward().explain("No code.").components["has_code"].value


def test_an_answer_without_code_is_left_out_of_the_rates_of_faults():
    reward = create_library_reward()
    assert "unknown_lib_imported" in reward.measure(reward.sample("No code.")).inapplicable
    assert "unknown_lib_imported" not in reward.measure(reward.sample("x = 1")).inapplicable


def test_an_unclosed_fence_is_named():
    assert "never closed" in str(create_library_reward().explain("```python\nx = 1"))


def test_given_text_stays_text():
    explanation = explain("x = \x1b[2J", stop_reason="stop")
    assert "\x1b" not in str(explanation)
