"""One reward function for each component."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from lure_hf import LibraryReward, create_trl_components
from tests.integrations.trl.models import LIBRARY, PLAIN, THOUGHT
from tests.tiny_trainer import EOS, train_step


def test_weighted_by_the_trainer_and_measured_once(tmp_path, monkeypatch):
    measured, measure = [], LibraryReward.measure
    monkeypatch.setattr(
        LibraryReward, "measure", lambda self, row: measured.append(row) or measure(self, row)
    )
    functions = create_trl_components()
    config = {"reward_weights": [function.weight for function in functions]}
    run = train_step(functions, [THOUGHT + LIBRARY + EOS, PLAIN + EOS], tmp_path, config=config)
    assert run.rewards_by_name == {
        "lure_correct_format": [1, 0],
        "lure_passes_syntax_check": [1, 1],
        "lure_external_lib_imported": [1, 0],
        "lure_external_lib_used": [1, 0],
    }
    assert run.metrics["reward"] == (2.0 + 0.25) / 2
    assert run.metrics["lure/truncated"] == 0
    assert len(measured) == len(run.table["stop_reason"]) == 4


def test_a_batch_is_never_mistaken_for_another():
    used, imported = create_trl_components(
        components=["external_lib_used", "external_lib_imported"], eos_token_id=0
    )
    call = {"completions": [LIBRARY], "completion_ids": [[0]]}
    assert used(**call) == [1.0]
    assert imported(**call, local_modules=[["numpy"]]) == [0.0]
    call["completions"][0] = PLAIN
    assert used(**call) == imported(**call) == [0.0]


def test_pickled_together_and_called_from_threads():
    functions = pickle.loads(pickle.dumps(create_trl_components(eos_token_id=0)))
    assert len({function.adapter for function in functions}) == 1
    calls = [{"completions": [text], "completion_ids": [[0]]} for text in [LIBRARY, PLAIN] * 10]
    with ThreadPoolExecutor(8) as threads:
        jobs = [[threads.submit(function, **call) for function in functions] for call in calls]
    values = [[job.result()[0] for job in of_call] for of_call in jobs]
    assert values == [[0, 1, 1, 1], [0, 1, 0, 0]] * 10


@pytest.mark.parametrize(
    ("components", "message"),
    [
        (["external_lib_use"], "Did you mean 'external_lib_used'"),
        ([], "one or more"),
        (["correct_format"] * 2, "each once"),
    ],
)
def test_bad_components(components, message):
    with pytest.raises(ValueError, match=message):
        create_trl_components(components=components)
