"""The reward function for verl, called as verl calls it. These need no verl."""

import pytest

from lure_hf.integrations.verl import compute_score
from tests.integrations.trl import models
from tests.integrations.trl.models import LIBRARY
from tests.tiny_trainer import tiny_tokenizer


def score(text, extra_info=None, **settings):
    return compute_score("any", text, None, extra_info, reward="library", **settings)["score"]


def saved(tokenizer, folder):
    tokenizer.save_pretrained(folder)
    return str(folder)


def test_cut_off_reasoning_earns_nothing(tmp_path):
    opens = saved(tiny_tokenizer(models.OPENS_THINK), tmp_path / "opens")
    for settings in ({"tokenizer": opens}, {"opens_reasoning": True}):
        assert [score(x, **settings) for x in (LIBRARY, f"Hm.</think>{LIBRARY}")] == [0, 2]
    plain = saved(tiny_tokenizer(), tmp_path / "plain")
    for settings in ({"tokenizer": plain}, {"opens_reasoning": False}):
        assert [score(x, **settings) for x in (LIBRARY, f"<think>\n{LIBRARY}")] == [1.75, 0]


def test_the_models_own_tags_and_the_templates_options(tmp_path):
    seed = saved(tiny_tokenizer(ordinary=("<seed:think>", "</seed:think>")), tmp_path / "seed")
    assert score(f"<seed:think>\n{LIBRARY}", tokenizer=seed) == 0
    switched = saved(models.nemotron(), tmp_path / "switched")
    assert score(LIBRARY, tokenizer=switched, chat_template_kwargs={}) == 0
    assert score(LIBRARY, tokenizer=switched, chat_template_kwargs={"enable_thinking": False}) > 1
    with pytest.raises(ValueError, match="chat_template_kwargs="):
        score(LIBRARY, tokenizer=switched)


def test_what_the_text_cannot_show_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"reward_kwargs\.tokenizer="):
        score(LIBRARY)
    with pytest.raises(ValueError, match=r"\[THINK\].*name=RewardManager"):
        score(LIBRARY, tokenizer=saved(models.magistral(), tmp_path))
    with pytest.raises(ValueError, match="several turns"):
        score(LIBRARY, {"num_turns": 4}, opens_reasoning=False)


def test_options_and_columns():
    settings = {"options": {"require_reasoning": False}, "opens_reasoning": False}
    assert score(LIBRARY, **settings) == 2
    assert score(LIBRARY, {"mine": ["numpy"]}, columns={"local_modules": "mine"}, **settings) == 0.5
