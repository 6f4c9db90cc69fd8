import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from elicitlab.analysis.pairing import compare
from elicitlab.analysis.statistics import change, estimate, holm, in_percent, or_none, overall
from elicitlab.results import Reference
from tests.cases import TEMPORAL, row, run

BOTH = ["popularity", "random"]


@given(st.integers(0, 999), st.integers(2, 40))
def test_estimates_are_those_of_a_t_test(seed, repeats):
    samples = np.random.default_rng(seed).normal(0.3, 1, repeats)
    test = stats.ttest_1samp(samples, 0)
    expected = (samples.mean(), *test.confidence_interval(0.95), test.pvalue)
    assert estimate(np.append(samples, np.nan)[:, None]) == approx(expected)


def test_identical_samples_gain_exactly_0_with_p_1():
    same = np.array([[0.3], [0.0], [0.5]])
    assert or_none(estimate(in_percent(same, same))) == [0, 0, 0, 1]


def test_a_baseline_of_0_gives_null():
    assert or_none(in_percent(np.array([[0.5], [0.0]]), np.zeros((2, 1)))) == [None, None]


def test_a_lower_error_is_a_gain():
    assert overall(in_percent(np.array([[0.9]]), np.array([[1.0]]), -1)) == approx(10)


def test_with_one_repeat_the_interval_is_a_t_test_over_the_batches():
    batches = np.random.default_rng(0).normal(0.3, 1, 32)
    test = stats.ttest_1samp(batches, 0)
    assert estimate(batches[None])[1:] == approx((*test.confidence_interval(0.95), test.pvalue))


@pytest.mark.parametrize(
    ("users", "splits", "noise"), [(1, 0, 1), (0, 0.3, 1), (1, 0.3, 1), (0, 0, 1)]
)
def test_the_interval_covers_both_the_users_and_the_splits(users, splits, noise):
    rng, shape = np.random.default_rng(0), (8, 4000, 32)
    samples = noise * rng.normal(size=shape) + users * rng.normal(size=(1, 4000, 32))
    _, low, high, _ = estimate(samples + splits * rng.normal(size=(8, 4000, 1)))
    assert 0.92 < np.mean((low < 0) & (high > 0)) < 0.98


def test_the_interval_of_a_large_gain_covers_the_chance_in_its_baseline_too():
    rng = np.random.default_rng(0)
    baseline, value = (rng.normal(mean, 0.3, (1, 4000, 32)) for mean in (1, 1.8))
    _, low, high, _ = change(value, baseline)
    assert 0.94 < np.mean((low < 80) & (high > 80)) < 0.96


def test_an_interval_leaves_out_0_just_when_the_difference_is_significant():
    rng = np.random.default_rng(0)
    baseline, value = (rng.normal(mean, 1, (3, 4000, 32)) for mean in (1, 1.2))
    _, low, high, p_value = change(value, baseline)
    assert np.array_equal((low > 0) | (high < 0), p_value < 0.05)


def test_other_segments_make_no_difference_between_two_runs():
    one, other = (run(protocol="signup", segments={"profile_size": s}) for s in ([30], [40, 50]))
    found = compare(*(Reference(spec=r.spec, samples=r.samples) for r in (one, other)))
    assert {each.gain_pct for each in found.differences} == {0}


def test_the_order_of_two_strategies_changes_no_test_and_no_winner():
    spec = {"repeats": 3, "metrics": ["ndcg", "precision"]}
    one, other = (run(**spec, strategies=s).comparisons for s in (BOTH, BOTH[::-1]))
    assert [c.p_value for c in one] == approx([c.p_value for c in other])
    assert [c.winner for c in one] == [c.winner for c in other]


def test_a_change_is_that_of_the_rows_own_value_and_baseline():
    found = [each for each in run(strategies=BOTH, repeats=5).rows if each.change_pct is not None]
    assert [r.change_pct for r in found] == approx(
        [100 * (r.value / r.baseline - 1) for r in found], abs=1e-9
    )


def test_holm_passes_over_what_is_undefined():
    assert or_none(holm(np.array([0.02, np.nan, 0.6, 0.7]))) == approx([0.06, None, 1, 1])


def test_comparisons_are_paired_by_repeat_and_name_a_winner_only_after_correction():
    twin = {"type": "popularity", "name": "twin"}
    results = run(
        strategies=["lowest_predicted", "popularity", twin],
        metrics=["ndcg"],
        repeats=8,
        recommender={"type": "als", "factors": 3},
    )
    clear, _, even = (c for c in results.comparisons if (c.group, c.effect) == ("active", "total"))
    low, high, _ = (
        np.array(s.values) for s in results.samples if (s.group, s.effect) == ("active", "total")
    )
    assert clear.p_holm == approx(3 * stats.ttest_rel(low, high).pvalue)
    assert (clear.winner, even.winner, even.gain_pct, even.p_holm) == ("popularity", None, 0, 1)


def test_standings_count_the_rounds_as_best_and_second_best():
    names = ["random", "popularity", "highest_predicted"]
    results = run(protocol=TEMPORAL, strategies=names, metrics=["mae"])
    errors = [[row(results, strategy=name, round=n).value for name in names] for n in (1, 2, 3)]
    places = np.argsort(np.argsort(errors))
    found = [s for s in results.standings if (s.group, s.effect) == ("active", "learning")]
    assert [(s.rounds, s.best, s.second) for s in found] == [
        (3, sum(p == 0), sum(p == 1)) for p in places.T
    ]


def test_switching_reports_each_rounds_winner():
    switches = run(protocol=TEMPORAL, strategies=["switching", "random"], repeats=3).switches
    assert [(s.strategy, s.round, sum(s.wins.values())) for s in switches] == [
        ("switching", n, 3) for n in (1, 2, 3)
    ]
