import io
import pickle
import tokenize
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lure_hf
from lure_hf.rewards.combine import combine_rewards
from lure_hf.rewards.jaccard import create_jaccard_reward, python_token_set
from lure_hf.rewards.syntax import create_syntax_reward

WORDS = create_jaccard_reward()
TOKENS = create_jaccard_reward(python_tokens=True)
CODE = create_jaccard_reward(code_only=True)
CODE_TOKENS = create_jaccard_reward(code_only=True, python_tokens=True)

PIECES = [
    *"aAb1()=#'\"\\ \n\t\u00a0\u00e9",
    "'''",
    "\r\n",
    "import ",
    "x = 1\n",
    "```python\n",
    "\n```",
]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


def fenced(code):
    return f"Here it is:\n```python\n{code}\n```\nEnjoy."


@given(texts, texts)
def test_words_follow_the_formula(first, second):
    a, b = set(first.split()), set(second.split())
    assert WORDS(first, ground_truth=second) == (len(a & b) / len(a | b) if a | b else 0.0)


@given(texts, texts)
def test_range_symmetry_and_identity(first, second):
    for reward in (WORDS, TOKENS, CODE, CODE_TOKENS):
        assert 0 <= reward(first, ground_truth=second) <= reward.max_reward == 1
    for reward in (WORDS, TOKENS):
        assert reward(first, ground_truth=second) == reward(second, ground_truth=first)
        assert reward(f"x {first}", ground_truth=f"x {first}") == 1
    one, other = fenced(f"x = {first!r}"), fenced(f"x = {second!r}")
    for reward in (CODE, CODE_TOKENS):
        assert reward(one, ground_truth=other) == reward(other, ground_truth=one)
        assert reward(one, ground_truth=one) == 1


@pytest.mark.parametrize(
    ("reward", "response", "truth", "expected"),
    [
        (WORDS, "a b c", "b c d", 2 / 4),
        (WORDS, "a a a b", "b a", 1),
        (WORDS, "Return", "return", 0),
        (WORDS, "", "", 0),
        (WORDS, None, "a", 0),
        (WORDS, "f(x)", "f( x )", 0),
        (WORDS, "```python\na\n```", "a", 1 / 3),
        (WORDS, "<think>a b</think>c", "a b", 0),
        (WORDS, "<think>a b", "a b", 0),
        (WORDS, "a b</think>c", "c", 1),
        (WORDS, "c", "<think>a b</think>c", 1),
        (WORDS, [{"role": "assistant", "content": "c", "reasoning_content": "a"}], "c", 1),
        (WORDS, [{"role": "user", "content": "a"}, {"role": "assistant", "content": "c"}], "a", 0),
        (TOKENS, "f(x)", "f( x )", 1),
        (TOKENS, "x=1  # one\r\ny = \\\r\n  2", "x = 1\ny = 2", 1),
        (TOKENS, "x **= 2", "x ** 2", 2 / 4),
        (TOKENS, "s = 'a # b'", "s = 'a # c'", 2 / 4),
        (TOKENS, "f('open\ny", "f(y", 3 / 4),
        (TOKENS, "# x = 1", "x = 1", 0),
        (CODE, fenced("x = 1"), "x = 1", 1),
        (CODE, "x = 1", fenced("x = 1"), 1),
        (CODE, fenced("x = 1") + "\n" + fenced("y = 2"), "x = 1\ny = 2", 1),
        (CODE, fenced("def f(:"), "def f():", 1 / 3),
        (CODE, fenced("x = 1"), "  x = 1 +", 3 / 4),
        (CODE, "    return a + b", "    return a + b\n", 1),
        (CODE, "I would write x = 1 here.", "x = 1", 0),
        (CODE, "```bash\nx = 1\n```", "x = 1", 0),
        (CODE, f"<think>{fenced('x = 1')}</think>No.", "x = 1", 0),
        (CODE_TOKENS, fenced("print( x )"), "print(x)", 1),
    ],
)
def test_scores(reward, response, truth, expected):
    assert reward(response, ground_truth=truth) == expected


def test_reasoning_options():
    reward = create_jaccard_reward(reasoning_tags=("[T]", "[/T]"), require_reasoning=True)
    assert reward("[T]b[/T]a", ground_truth="a") == 1
    assert reward("a", "length", ground_truth="a") == 0


def test_tokens_are_those_of_pythons_own_tokenizer():
    unusual = "x = 1_0.5e-3j + .5 + 0xFE-1 + 1.\ny: t = rb'\\'' if a[...] else (z := b @ c) >> 2\n"
    sources = [path.read_text() for path in Path(lure_hf.__file__).parent.glob("parsing/*.py")]
    for code in [unusual, *sources]:
        tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
        if any(tokenize.tok_name[token.type] == "FSTRING_START" for token in tokens):
            continue  # From Python 3.12 on it splits them.
        expected = {token.string for token in tokens if token.type != tokenize.COMMENT}
        assert python_token_set(code) == {text for text in expected if text.strip()}


@pytest.mark.parametrize("unit", [" ", "'\\", '"""\'', '\\"', "1_", "r", "#", "\ud800"])
def test_a_degenerate_answer_is_scored(unit):
    assert TOKENS("x " + unit * 200_000, ground_truth="y") == 0


def test_mistakes_are_named():
    for fields in ({}, {"ground_truth": None}, {"ground_truth": float("nan")}):
        with pytest.raises(ValueError, match="needs a value for 'ground_truth'"):
            WORDS("a", **fields)
    with pytest.raises(TypeError, match="Did you mean 'ground_truth'"):
        WORDS("a", groundtruth="a")
    with pytest.raises(TypeError, match=r"one text, .*not \['a'"):
        WORDS("a", ground_truth=["a", "b"])
    with pytest.raises(TypeError, match="code_only must be True or False"):
        create_jaccard_reward(code_only="false")


def test_an_empty_ground_truth_is_a_setup_problem():
    samples = [WORDS.sample("", fields={"ground_truth": text}) for text in ("a", " ", "")]
    assert WORDS.setup_problems(samples[:1]) == []
    assert "2 of 3 rows (the first is row 1)" in WORDS.setup_problems(samples)[0]


def test_the_explanation_lists_the_differences():
    assert WORDS.explain("a b c", ground_truth="b c d").sentences("similarity") == [
        "2 of 4 distinct words are in both",
        "only in the ground truth: d",
        "only in the answer: a",
    ]


def test_it_pickles_and_combines():
    parts = {"near": CODE_TOKENS, "syntax": create_syntax_reward()}
    combined = pickle.loads(pickle.dumps(combine_rewards(parts)))
    assert combined(fenced("x = 1"), ground_truth="x=2") == 0.75
