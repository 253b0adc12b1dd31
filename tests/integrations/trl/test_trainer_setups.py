"""Ordinary set-ups through a real trainer, given no token ids and given the tokenizer's EOS id."""

import pickle

import pytest
from trl import GRPOTrainer

from lure_hf import create_library_reward, create_trl_reward
from tests.integrations.trl import models
from tests.integrations.trl.models import CALL_LOOKUP, LIBRARY, PLAIN, THOUGHT, channels, parsing
from tests.tiny_trainer import EOS, Run, tiny_tokenizer, tiny_trainer, train_step


@pytest.fixture(params=["no ids", "tokenizer.eos_token_id"])
def adapt(request):
    def adapt(tokenizer, reward=None):
        eos_token_id = None if request.param == "no ids" else tokenizer.eos_token_id
        return create_trl_reward(reward, eos_token_id=eos_token_id)

    return adapt


@pytest.fixture
def train(adapt, tmp_path):
    def train(tokenizer, *scripts, **options):
        return train_step(adapt(tokenizer), scripts, tmp_path, tokenizer=tokenizer, **options)

    return train


def test_reasoning_moved_to_reasoning_content(train):
    run = train(
        parsing(models.qwen3()), THOUGHT + LIBRARY + EOS, f"<think>{LIBRARY}</think>{PLAIN}{EOS}"
    )
    assert run.completions[0][0]["reasoning_content"] == "Reuse."
    assert run.rewards == [2.0, 0.5]


def test_reasoning_moved_to_thinking(train):
    run = train(parsing(models.gpt_oss()), channels("Reuse.", LIBRARY), channels(LIBRARY, PLAIN))
    # The older kind of parser gives up on these turns, and leaves them as plain text.
    if getattr(run.trainer.processing_class, "response_template", None):
        assert run.completions[0][0]["thinking"] == "Reuse."
    assert run.rewards == [2.0, 0.5]


def test_template_opens_reasoning(train):
    tokenizer = tiny_tokenizer(models.OPENS_THINK, ordinary=models.THINK_TOKENS)
    run = train(tokenizer, LIBRARY, LIBRARY + EOS, f"Reuse.</think>{LIBRARY}{EOS}")
    assert run.rewards == [0.0, 0.0, 2.0]


def test_think_as_special_tokens(train):
    run = train(
        models.magistral(),
        f"[THINK]{LIBRARY}[/THINK]{PLAIN}{EOS}",
        f"[THINK]Reuse.[/THINK]{LIBRARY}{EOS}",
        f"[THINK]\n{LIBRARY}{EOS}",
    )
    assert "THINK" not in run.completions[0][0]["content"]
    assert run.rewards == [0.5, 2.0, 0.0]


def test_channels_as_special_tokens(train):
    run = train(
        models.gpt_oss(),
        channels(LIBRARY, PLAIN),
        channels("Reuse.", LIBRARY),
        channels("\n" + LIBRARY),
        channels("", LIBRARY),
    )
    assert run.rewards == [0.5, 2.0, 0.0, 1.75]


def test_second_eos_id(train):
    tokenizer = tiny_tokenizer(special=["<|endoftext|>"])
    run = train(tokenizer, THOUGHT + LIBRARY + "<|endoftext|>", more_eos=["<|endoftext|>"])
    assert run.rewards == [2.0]


def test_gemma_end_of_turn(train):
    assert train(models.gemma(), THOUGHT + LIBRARY + "<end_of_turn>").rewards == [2.0]


def test_cut_off_exactly_when_trl_says_so(train):
    answer = THOUGHT + LIBRARY
    run = train(tiny_tokenizer(), answer + EOS, answer, answer + "<|pad|>", answer + "<|im_start|>")
    assert run.rewards == [2.0, 1.75, 2.0, 1.75]
    assert run.metrics["lure/truncated"] == run.metrics["completions/clipped_ratio"] == 0.5


def test_tool_result_earns_nothing(train):
    call = THOUGHT + CALL_LOOKUP + EOS
    run = train(models.qwen3(), [call, ""], [call, PLAIN + EOS], tools=[models.lookup])
    last_message = run.completions[0][-1]
    assert (last_message["role"], last_message["content"]) == ("tool", LIBRARY)
    assert run.rewards == [0.0, 0.5]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["numpy", "numpy.linalg", "app"], [0.5, 0.5, 2.0]), ([["numpy.linalg"], []], [0.5, 2.0])],
)
def test_local_modules_as_text_or_dotted(train, cells, expected):
    script = f"{THOUGHT}```python\nimport numpy.linalg\nprint(numpy.linalg.inv(1))\n```{EOS}"
    run = train(tiny_tokenizer(), *[script] * len(cells), columns={"local_modules": cells})
    assert run.rewards == expected


def test_dropped_column_is_an_error(train):
    with pytest.raises(ValueError, match=r"'local_modules'.*Set remove_unused_columns=False"):
        train(
            tiny_tokenizer(),
            LIBRARY + EOS,
            columns={"local_modules": [["numpy"]]},
            config={"remove_unused_columns": True},
        )


def test_two_rewards_of_one_name(adapt, tmp_path):
    tokenizer = tiny_tokenizer()
    rewards = [None, create_library_reward(local_modules=["numpy"])]
    run = train_step(
        [adapt(tokenizer, one) for one in rewards], [THOUGHT + LIBRARY + EOS], tmp_path
    )
    assert (run.metrics["rewards/lure/mean"], run.metrics["rewards/lure_2/mean"]) == (2.0, 0.5)
    assert (run.metrics["lure/external_lib_used"], run.metrics["lure_2/external_lib_used"]) == (
        1,
        0,
    )
    assert run.table["lure/external_used"] == [["numpy"]] * 2
    assert run.table["lure_2/external_used"] == [[]] * 2


def test_content_missing_or_in_parts(adapt, tmp_path, monkeypatch):
    parts = [{"type": "thinking", "thinking": "Reuse."}, {"type": "text", "text": LIBRARY}]
    shapes = [[{"role": "assistant"}]] * 2 + [[{"role": "assistant", "content": parts}]] * 2
    calculate = GRPOTrainer._calculate_rewards
    monkeypatch.setattr(
        GRPOTrainer,
        "_calculate_rewards",
        lambda self, inputs, prompts, _, ids: calculate(self, inputs, prompts, shapes, ids),
    )
    run = train_step(adapt(tiny_tokenizer()), [EOS, LIBRARY + EOS], tmp_path)
    assert run.rewards == [0.0, 2.0]


def test_pickled_before_and_after_use(adapt, tmp_path):
    adapter = pickle.loads(pickle.dumps(adapt(tiny_tokenizer())))
    trainer = tiny_trainer(adapter, [THOUGHT + LIBRARY + EOS], tmp_path)
    trainer.train()
    assert Run(trainer).rewards == [2.0]
    assert pickle.loads(pickle.dumps(adapter)).__name__ == "lure"
