"""Model-written cases on which two processes easily disagree with plain Python."""

import json
from pathlib import Path

import pytest

from lure_hf import create_test_reward
from lure_hf.sandbox import TestsError

LINES = Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES)}
REFUSED = {"threads-blocking-queue"}


@pytest.mark.parametrize("name", CASES)
def test_a_case_gets_its_reward_or_is_refused(name):
    case, reward = CASES[name], create_test_reward()
    if name in REFUSED:
        with pytest.raises(TestsError, match="another thread"):
            reward(case["response"], **case["fields"])
    else:
        explanation = reward.explain(case["response"], **case["fields"])
        assert explanation.reward == (case["reward"] != 0), explanation.feedback
