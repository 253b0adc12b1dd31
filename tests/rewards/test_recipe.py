"""The recipe that docs/combining.md recommends, in a real trainer."""

import pytest

from lure_hf import combine_rewards, create_library_reward, create_test_reward, create_trl_reward
from tests.tiny_trainer import EOS, train_step

TESTS = ["assert median([3, 1, 2]) == 2", "assert median([1, 2, 4, 9]) == 3"]
BY_HAND = (
    "def median(xs):\n    xs = sorted(xs)\n    return (xs[len(xs) // 2] + xs[~(len(xs) // 2)]) / 2"
)
RELIES = "import numpy as np\ndef median(xs):\n    return np.median(xs)"
ANSWERS = {
    "relies on numpy": [RELIES],
    "by hand": [BY_HAND],
    "pointless call": [f"import numpy as np\nnp.zeros(1)\n{BY_HAND}"],
    "numpy in another block": [RELIES.replace("def median", "def other"), BY_HAND],
    "half right with numpy": [RELIES.replace("np.median", "np.mean")],
    "wrong with numpy": [RELIES.replace("np.median", "np.max")],
}

recipe = combine_rewards(
    {
        "tests": create_test_reward(library_needed=1.0),
        "library": create_library_reward(require_reasoning=False),
    },
    gate={"library": "tests"},
)
RESPONSES = ["".join(f"```python\n{x}\n```\n" for x in blocks) for blocks in ANSWERS.values()]


def test_grpo_pays_for_a_library_only_where_working_code_relies_on_it(tmp_path):
    run = train_step(
        create_trl_reward(reward=recipe),
        [response + EOS for response in RESPONSES],
        tmp_path,
        columns={"tests": [TESTS] * len(ANSWERS)},
    )
    assert dict(zip(ANSWERS, run.rewards, strict=True)) == {
        "relies on numpy": 1,
        "by hand": 0.25,
        "pointless call": 0.25,
        "numpy in another block": 0.25,
        "half right with numpy": 0.125,
        "wrong with numpy": 0,
    }
    (needed,) = (value for key, value in run.metrics.items() if key.endswith("library_needed"))
    assert needed == pytest.approx(1 / 6)


def test_a_batch_measures_as_single_calls_do():
    samples = [recipe.sample(response, None, {"tests": TESTS}) for response in RESPONSES]
    assert recipe.measure_batch(iter(samples)) == [recipe.measure(sample) for sample in samples]
