"""Code in reasoning earns nothing, however the model, the template and TRL mark it."""

import pytest
from trl.chat_template_utils import parse_response

from lure_hf import create_library_reward, create_trl_reward
from tests.integrations.trl import models
from tests.integrations.trl.models import LIBRARY, PLAIN, THINK_TOKENS, THOUGHT, parsing
from tests.tiny_trainer import EOS, tiny_tokenizer, train_step

CALL_LOOKUP_XML = (
    "<tool_call>\n<function=lookup>\n<parameter=topic>\nx\n</parameter>\n</function>\n</tool_call>"
)


@pytest.fixture
def rewards(tmp_path):
    def rewards(tokenizer, *scripts, reward=None, **options):
        adapter = create_trl_reward(reward)
        return train_step(adapter, scripts, tmp_path, tokenizer=tokenizer, **options).rewards

    return rewards


def call(tokenizer, *scripts, prompt=None, **options):
    """The rewards for these texts, decoded as TRL does, from a call with no trainer."""
    ids = [tokenizer.encode(script, add_special_tokens=False) for script in scripts]
    return create_trl_reward(tokenizer=tokenizer, **options)(
        prompts=[prompt or [{"role": "user", "content": "Write code."}]] * len(ids),
        completions=tokenizer.batch_decode(ids, skip_special_tokens=True),
        completion_ids=ids,
    )


@pytest.mark.parametrize("dropped", [True, False])
@pytest.mark.parametrize(
    ("opener", "closer", "tokens"),
    [
        ("<think>", "</think>", None),
        ("[THINK]", "[/THINK]", None),
        ("<seed:think>", "</seed:think>", None),
        ("<|START_THINKING|>", "<|END_THINKING|>", None),
        ("<|begin_of_thought|>", "<|end_of_thought|>", None),
        ("<|channel>thought\n", "<channel|>", ["<|channel>", "<channel|>"]),
        ("<|content_thinking|>", "<|content_text|>", None),
        (
            " to=self<|message|>",
            "<|eom|><|start|>assistant to=user<|message|>",
            ["<|message|>", "<|eom|>", "<|start|>"],
        ),
    ],
)
def test_each_way_of_marking_reasoning(opener, closer, tokens, dropped):
    added = {"special" if dropped else "ordinary": tokens or (opener, closer)}
    assert call(
        tiny_tokenizer(**added),
        f"{opener}Reuse.{closer}{LIBRARY}{EOS}",
        f"{opener}Reuse.{closer}import numpy\nprint(numpy.eye(2)){EOS}",
        f"{opener}\n{LIBRARY}\n{closer}{PLAIN}{EOS}",
        f"{opener}\n{LIBRARY}{EOS}",
        f"{opener}{closer}{LIBRARY}{EOS}",
        f"{opener}Hm.{closer}{PLAIN}\n{opener}\n{LIBRARY}{EOS}",
        LIBRARY + EOS,
    ) == [2.0, 2.0, 0.5, 0.0, 1.75, 0.5, 1.75]


def test_the_rewards_own_tags_as_special_tokens():
    reward = create_library_reward(reasoning_tags=("<|plan|>", "<|act|>"))
    tokenizer = tiny_tokenizer(special=["<|plan|>", "<|act|>"])
    assert call(tokenizer, f"<|plan|>\n{LIBRARY}\n<|act|>{PLAIN}{EOS}", reward=reward) == [0.5]


@pytest.mark.parametrize("ending", ["", "é" * 9, "é" * 9 + "."])
def test_text_that_repeats_does_not_move_the_end_of_reasoning(ending):
    edge = f"That is all for now{ending}"
    script = f"[THINK]{edge}Here is the code:\n{LIBRARY}\n{edge}[/THINK]Here is the code:\n{PLAIN}"
    assert call(models.magistral(), script + EOS) == [0.5]


def test_commentary_channel_is_not_the_answer():
    turn = f"<|channel|>commentary to=python<|message|>\n{LIBRARY}\n<|call|>"
    assert call(models.gpt_oss(), turn) == [0.0]


def test_template_opens_reasoning_with_a_special_token(rewards):
    tokenizer = tiny_tokenizer(models.OPENS_THINK, special=THINK_TOKENS)
    scripts = LIBRARY + EOS, f"Reuse.</think>{LIBRARY}{EOS}", f"</think>{LIBRARY}{EOS}"
    assert rewards(tokenizer, *scripts) == [0.0, 2.0, 1.75]


def test_parser_calls_unclosed_reasoning_content(rewards):
    scripts = LIBRARY, LIBRARY + EOS, f"Reuse.</think>{LIBRARY}{EOS}", f"</think>{LIBRARY}{EOS}"
    assert rewards(parsing(models.nemotron()), *scripts) == [0.0, 0.0, 2.0, 1.75]


def test_parsed_by_another_copy_of_the_tokenizer():
    """AsyncGRPOTrainer parses with a tokenizer of its own, and passes no trainer."""
    theirs, prompt = parsing(models.nemotron()), [{"role": "user", "content": "Write code."}]
    prefix = theirs.apply_chat_template(prompt, add_generation_prompt=True)["input_ids"]
    scripts = LIBRARY, LIBRARY + EOS, f"Reuse.</think>{LIBRARY}{EOS}", f"</think>{LIBRARY}{EOS}"
    ids = [theirs.encode(script, add_special_tokens=False) for script in scripts]
    assert create_trl_reward(tokenizer=models.nemotron(), chat_template_kwargs={})(
        prompts=[prompt] * len(ids),
        completions=[[parse_response(theirs, each, prefix=prefix)] for each in ids],
        completion_ids=ids,
    ) == [0.0, 0.0, 2.0, 1.75]


def test_template_opens_reasoning_again_after_a_tool(rewards):
    first = f"Look.</think>{CALL_LOOKUP_XML}{EOS}"
    assert rewards(
        models.nemotron(),
        [first, LIBRARY + EOS],
        [first, f"</think>{LIBRARY}{EOS}"],
        [f"{LIBRARY}\n{CALL_LOOKUP_XML}{EOS}", f"Done.</think>{PLAIN}{EOS}"],
        tools=[models.lookup],
    ) == [0.0, 2.0, 0.5]


def test_broken_tool_call_does_not_turn_reasoning_into_an_answer(rewards):
    broken = "<|tool_call>call:lookup{{{<tool_call|>"
    script = f"<|channel>thought\n{LIBRARY}\n<channel|>{PLAIN}\n{broken}<turn|>"
    assert rewards(parsing(models.gemma4()), script) == [0.5]


def test_stop_token_that_the_parser_leaves_in_the_text(rewards):
    tokenizer = parsing(tiny_tokenizer(models.template("qwen3"), ["<|eot|>"], THINK_TOKENS))
    script = f"{THOUGHT}import numpy\nprint(numpy.eye(2))<|eot|>"
    assert rewards(tokenizer, script, more_eos=["<|eot|>"]) == [2.0]


def test_cut_off_answer_is_an_answer_when_the_prompt_opened_nothing(rewards):
    assert rewards(tiny_tokenizer(), LIBRARY + "\nThis code") == [1.75]


def test_template_options_decide_whether_reasoning_is_open(rewards):
    no_thinking = {"enable_thinking": False}
    script = LIBRARY + EOS
    assert rewards(models.nemotron(), script, config={"chat_template_kwargs": no_thinking}) == [
        1.75
    ]
    assert call(models.nemotron(), script, chat_template_kwargs=no_thinking) == [1.75]
    assert call(models.nemotron(), script, chat_template_kwargs={}) == [0.0]
    with pytest.warns(UserWarning, match="chat_template_kwargs"):
        assert call(models.nemotron(), script) == [0.0]


def test_template_may_decide_from_each_prompt(rewards):
    switch = "{% if '/think' in messages[-1].content %}<think>{% endif %}"
    tokenizer = tiny_tokenizer(models.OPENS_THINK.replace("<think>\n", switch))
    prompts = [[{"role": "user", "content": text}] for text in ("/think", "Start with\n<think>")]
    assert rewards(tokenizer, LIBRARY + EOS, LIBRARY + EOS, prompts=prompts) == [0.0, 1.75]


def test_text_prompts(rewards):
    opens = {
        "User: Write code.\nAssistant: <think>": True,
        "User: Write code.\nAssistant: <think> First,": True,
        "Write code.\n<think>\nFirst,": True,
        "<|im_start|>user\nCode.<|im_end|>\n<|im_start|>assistant\n<think>\nFirst,": True,
        "<|im_start|>user\n<think>\nCode.<|im_end|>\n<|im_start|>assistant\n": False,
        "Put any reasoning after <think> and then write code.\n": False,
        "Reason like this:\n<think>...</think>\nWrite code.\n": False,
        "Write code.\n": False,
    }
    got = rewards(tiny_tokenizer(), *[LIBRARY + EOS] * len(opens), prompts=list(opens))
    assert got == [0.0 if is_open else 1.75 for is_open in opens.values()]


def test_custom_rollout_earns_nothing_from_the_environments_turns(rewards, monkeypatch):
    monkeypatch.setenv("TRL_EXPERIMENTAL_SILENCE", "1")
    tokenizer = tiny_tokenizer()
    feedback = f"\n<|im_start|>user\n{LIBRARY}{EOS}\n<|im_start|>assistant\n"
    episodes = [f"{THOUGHT}Ask.{EOS}{feedback}{answer}{EOS}" for answer in (PLAIN, LIBRARY)]

    def rollout(prompts, trainer):
        ids = [tokenizer.encode(episode) for episode in episodes for _ in range(2)]
        return {"prompt_ids": [[1]] * len(ids), "completion_ids": ids, "logprobs": None}

    assert rewards(tokenizer, *episodes, rollout_func=rollout) == [0.5, 2.0]


@pytest.mark.parametrize(
    ("added", "most_decoded"),
    [({"ordinary": THINK_TOKENS}, 0), ({"special": THINK_TOKENS}, 40)],
)
def test_little_is_decoded_again(added, most_decoded, monkeypatch):
    tokenizer = tiny_tokenizer(**added)
    ids = tokenizer.encode(f"<think>{'Hm. ' * 200}</think>{LIBRARY}{EOS}")
    text = tokenizer.decode(ids, skip_special_tokens=True)
    decoded, decode = [], tokenizer.decode
    monkeypatch.setattr(
        tokenizer, "decode", lambda ids, **options: decoded.extend(ids) or decode(ids, **options)
    )
    assert create_trl_reward(tokenizer=tokenizer)(completions=[text], completion_ids=[ids]) == [2.0]
    assert len(decoded) <= most_decoded
