"""The scoring rules by example: model-written, model-labelled cases."""

import json
import sys
from pathlib import Path

import pytest

from lure_hf import create_library_reward, parse_response


def read_cases(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").rstrip().split("\n")
    return {case["id"]: case for case in map(json.loads, lines)}


CASES, USE_CASES = read_cases("cases.jsonl"), read_cases("use_cases.jsonl")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CASES)
def test_case(name, capfd):
    if name.endswith("-py312") and sys.version_info < (3, 12):
        pytest.skip("needs Python 3.12's syntax")
    response, options = CASES[name]["response"], dict(CASES[name].get("options") or {})
    stop_reason = options.pop("stop_reason", None)
    reward = create_library_reward(**options)
    measurement = reward.measure(reward.sample(response, stop_reason))
    found = measurement.values | {key: list(names) for key, names in measurement.names.items()}
    expected = CASES[name]["expect"]
    assert {key: found[key] for key in expected} == expected, CASES[name]["why"]

    parsed = parse_response(
        response,
        stop_reason,
        options.get("local_modules"),
        reward.reasoning_tags,
        require_reasoning=reward.require_reasoning,
        known_libraries=options.get("appropriate_libraries"),
    )
    assert sorted(parsed.external_used) == found["external_used"]
    assert parsed.valid == found["passes_syntax_check"]
    assert reward.explain(response, stop_reason).reward == reward(response, stop_reason)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", USE_CASES)
def test_what_counts_as_use(name):
    case = USE_CASES[name]
    reward = create_library_reward(**case["options"])
    assert reward(case["response"]) == case["reward"], case["why"]
    assert reward.explain(case["response"]).reward == case["reward"]
