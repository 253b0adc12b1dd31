import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, ttest_rel

from lure_hf import create_library_reward
from lure_hf.stats import mean_interval, paired_difference, unpaired_difference
from lure_hf.stats.metrics import metric_differences, metric_intervals, metric_values
from lure_hf.stats.prompts import Prompts

TRIALS = 2000
# Prompts, samples of each (from and to), the true rate, and the correlation within a prompt.
DESIGNS = [
    (30, (4, 4), 0.5, 0.3),
    (30, (1, 1), 0.5, 0.3),
    (30, (8, 8), 0.2, 0.5),
    (30, (1, 12), 0.7, 0.4),
    (100, (3, 3), 0.1, 0.3),
    (300, (2, 6), 0.9, 0.6),
]


class Simulation:
    """Each prompt has its own chance of success, drawn around the true rate."""

    def __init__(self, prompts, samples):
        self.random, self.count = np.random.default_rng(0), prompts
        sizes = self.random.integers(samples[0], samples[1] + 1, prompts)
        self.prompts = Prompts(np.repeat(np.arange(prompts), sizes))

    def chances(self, rate, correlation):
        strength = (1 - correlation) / correlation
        return self.random.beta(rate * strength, (1 - rate) * strength, self.count)

    def rows(self, chances):
        codes = self.prompts.codes
        return (self.random.random(len(codes)) < np.broadcast_to(chances, self.count)[codes]) * 1.0


def coverage(truth, intervals):
    return np.mean([found.low <= truth <= found.high for found in intervals])


@pytest.mark.parametrize(("prompts", "samples", "rate", "correlation"), DESIGNS)
def test_intervals_cover_the_truth_95_times_in_100(prompts, samples, rate, correlation):
    world, single, paired = Simulation(prompts, samples), [], []
    for _ in range(TRIALS):
        chances = world.chances(rate, correlation)
        better = chances + (1 - chances) * world.chances(0.2, 0.3)
        before, after = world.rows(chances), world.rows(better)
        single.append(mean_interval(before, world.prompts))
        paired.append(paired_difference(before, after, world.prompts, world.prompts))
    assert 0.93 <= coverage(rate, single) <= 0.97
    # With few prompts, allowing for those that were not drawn makes a change's interval wider.
    assert 0.94 <= coverage((1 - rate) * 0.2, paired) <= (0.97 if prompts >= 100 else 1)


@pytest.mark.parametrize("prompts", [30, 100, 300])
def test_a_change_in_only_a_few_prompts_is_covered(prompts):
    keys, gains = Prompts(range(prompts)), np.arange(prompts + 1)
    after = (np.arange(prompts) < count for count in gains)
    found = [paired_difference(np.zeros(prompts), each, keys, keys) for each in after]
    for truth in np.linspace(0.002, 0.3, 150):
        covered = [each.low <= truth <= each.high for each in found]
        assert binom.pmf(gains, prompts, truth) @ covered >= 0.94


def test_the_reward_is_covered_when_its_heaviest_component_is_rare():
    reward, world = create_library_reward(), Simulation(30, (3, 3))

    def values(chances):
        used, tidy = world.rows(chances), world.rows(0.9)
        found = dict.fromkeys(reward.weights, 0 * used) | {"correct_format": tidy}
        found |= {"external_lib_imported": used, "external_lib_used": used}
        return {"reward": 1.5 * used + 0.25 * tidy, **found}

    trials = (values(world.chances(0.1, 0.7)) for _ in range(TRIALS // 2))
    found = (metric_intervals(reward, trial, world.prompts)["reward"] for trial in trials)
    assert 0.95 <= coverage(1.5 * 0.1 + 0.25 * 0.9, found) <= 0.99  # Few prompts show it.
    change = metric_differences(reward, values(0), values(0), world.prompts, world.prompts)
    assert change["reward"].high - change["reward"].mean >= change["external_lib_used"].high - 1e-9


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("other", ["Sorry.", "import numpy\nnumpy.ones(1)"])
def test_less_spread_is_never_wider(samples, other):
    reward, prompts = create_library_reward(require_reasoning=False), np.arange(480) // samples
    usual, unusual = reward.measure_batch(map(reward.sample, ["print(1)", other]))
    same, widths = metric_values(reward, [usual] * 480), []
    for count in 0, 1, 2, 5, 10, 40:
        rows = metric_values(reward, [unusual] * count + [usual] * (480 - count))
        alone = metric_intervals(reward, rows, prompts)["reward"]
        change = metric_differences(reward, same, rows, prompts, prompts)["reward"]
        widths.append([alone.high - alone.low, change.high - change.low])
    assert (np.diff(widths, axis=0) >= -1e-12).all()
    assert 0 < widths[0][0] < 0.05


def test_independent_rows_get_wilsons_interval():
    for hits, rows in (0, 1), (0, 50), (50, 50), (40, 100), (7, 1000):
        wilson = binomtest(hits, rows).proportion_ci(method="wilson")
        found = mean_interval([1] * hits + [0] * (rows - hits))
        assert found[1:] == pytest.approx(wilson, abs=1e-3)


def test_paired_scores_get_students_interval():
    before, after = np.random.default_rng(0).random((2, 200))
    found = paired_difference(before, after, range(200), range(200))
    students = tuple(ttest_rel(after, before).confidence_interval())
    assert found[1:3] == pytest.approx(students, abs=1e-3)


ROWS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from([-1, 0, 0.25, 2])), min_size=1)


@settings(max_examples=60)
@given(ROWS, ROWS)
def test_intervals_have_width_stay_in_bounds_and_ignore_copies(first, second):
    (keys, values), (other_keys, others) = zip(*first, strict=True), zip(*second, strict=True)
    found = mean_interval(values, keys, (-1, 2))
    assert -1 <= found.low <= found.mean <= found.high <= 2
    assert found.low < found.high
    assert mean_interval(values * 10, keys * 10, (-1, 2)) == pytest.approx(found)
    difference = paired_difference if set(keys) & set(other_keys) else unpaired_difference
    change = difference(values, others, keys, other_keys, (-1, 2))
    assert -3 <= change.low <= change.mean <= change.high <= 3
    assert change.low < change.high
    assert difference(values * 10, others, keys * 10, other_keys, (-1, 2)) == pytest.approx(change)
    backwards = difference(others, values, other_keys, keys, (-1, 2))
    assert backwards[:3] == pytest.approx((-change.mean, -change.high, -change.low))


def test_keys_match_across_formats():
    message = {"role": "user", "content": "Hi"}
    keys = [
        7,
        7.0,
        " 7",
        np.int64(7),
        [message],
        [{"name": None, **message}],
        None,
        "",
        np.nan,
        0,
        0,
    ]
    assert Prompts(keys).sizes.tolist() == [4, 2, 1, 1, 1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mean_interval([]), "at least one row"),
        (lambda: mean_interval([0.5, 1.75]), "Row 1 is 1.75.*bounds="),
        (lambda: mean_interval([None]), "Row 0 is nan"),
        (lambda: mean_interval([1], bounds=(2, 0)), "the lower first"),
        (lambda: mean_interval([1, 0], ["a"]), "2 values but 1 prompt keys"),
        (lambda: mean_interval([1, 0], "id"), "not the text 'id'"),
        (lambda: paired_difference([1], [0], ["a"], ["b"]), "share no prompt"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
