from functools import partial
from math import isnan, log2, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from elicitlab.metrics import METRICS, UserMetric
from elicitlab.metrics.distances import jaccard
from tests.cases import features, measure, ragged, with_peak_bytes

A, B, X, Y = range(4)
OF_LISTS = [n for n, m in METRICS.items() if isinstance(m, UserMetric) and m.of_lists]


def test_the_ideal_list_is_built_from_the_relevant_items_not_from_the_hits():
    values = measure("ndcg", [[A, X, Y], [A, X, B], [X, A, Y]], [{A: 5, B: 5}] * 3, cutoff=3)
    assert values == approx([0.6131, 0.9197, 0.3869], abs=5e-5)


@pytest.mark.parametrize("metric", ["ndcg", "ndcg_graded", "map"])
def test_the_ideal_list_is_cut_too(metric):
    assert measure(metric, [range(10)], [dict.fromkeys(range(20), 5)]) == approx([1], abs=1e-12)


def test_precision_divides_by_the_cutoff():
    assert measure("precision", [[A]], [{A: 5}]) == [0.1]


def test_a_user_without_a_list_scores_0_and_stays_in():
    assert np.mean(measure("ndcg", [[A], []], [{A: 5}, {A: 5}])) == 0.5


@pytest.mark.parametrize("metric", OF_LISTS)
def test_an_empty_list_scores_0(metric):
    assert measure(metric, [[]], [{A: 5}], known=[{B: 4}], of_items=[[0], [1]]) == [0]


def test_a_user_with_nothing_relevant_is_left_out_only_where_relevance_counts():
    assert isnan(measure("epc", [[A]], [{A: 3}])[0])
    assert measure("epc_all", [[A]], [{A: 3}]) == [1]


def test_surprise_is_the_distance_to_the_nearest_known_item():
    case = {"known": [{2: 5, 3: 1, 4: 3}], "of_items": [[0, 1], [2], [0], [1, 2, 3], []]}
    assert measure("cbs_all", [[0, 1]], [{0: 5}], **case) == approx([(1 / 2 + 2 / 3) / 2])
    assert measure("cbs", [[0, 1]], [{0: 5}], **case) == approx([(1 / 2) / 2])


def test_average_popularity():
    known = [{A: 1, B: 1}, {A: 1}]
    assert measure("average_popularity", [[A, B, X], [B]], [{Y: 1}] * 2, known=known) == [1, 1]


def test_errors_are_of_clipped_predictions():
    assert measure("mae", [[]], [{A: 5, B: 2}], predicted=[7, 4]) == [(0 + 2) / 2]
    assert measure("rmse", [[]], [{A: 5, B: 2}], predicted=[7, 4]) == [sqrt((0 + 4) / 2)]


def test_ndcg_rated_orders_by_unclipped_predictions_and_needs_two_items():
    two, one = measure("ndcg_rated", [[], []], [{A: 5, B: 2}, {A: 5}], predicted=[6, 7, 3])
    assert two == approx((2 + 5 / log2(3)) / (5 + 2 / log2(3)))
    assert isnan(one)


@pytest.mark.parametrize(
    ("counts", "coverage", "gini", "spread"),
    [
        ([2, 2, 2, 2], 1, 0, 2),
        ([0, 8, 0, 0], 1 / 4, 3 / 4, 0),
        ([1, 0, 2, 1], 3 / 4, 3 / 8, 1.5),
        ([0, 0], 0, 0, 0),
    ],
)
def test_catalogue_metrics(counts, coverage, gini, spread):
    given = np.array(sorted(filter(None, counts)), int), len(counts)
    values = [METRICS[name].measure(*given) for name in ("coverage", "gini", "spread")]
    assert values == approx([coverage, gini, spread])


@given(st.integers(0, 999), st.integers(1, 40))
def test_distances_are_those_of_python_sets(seed, length):
    rng = np.random.default_rng(seed)
    sets = [set(rng.permutation(12)[: rng.integers(10)].tolist()) for _ in range(50)]
    listed, profile = rng.permutation(50)[:length], rng.permutation(50)[: rng.integers(9)]
    found = jaccard(ragged([listed]), np.array([1], "i4"), ragged([[0], profile]), features(sets))
    for item, *theirs in zip(listed, *found, strict=True):
        a = sets[item]
        apart = [1 - len(a & sets[j]) / len(a | sets[j]) for j in profile if a and sets[j]]
        assert theirs == approx([sum(apart), min(apart, default=0), len(apart)], abs=1e-5)


def test_thousands_of_features_and_a_hundred_thousand_items_fit_in_little_memory():
    rng = np.random.default_rng(0)
    of_items = (rng.integers(1000, size=(100_000, 5)) * 5 + np.arange(5)).tolist()
    lists = rng.permutation(100_000)[:20_000].reshape(-1, 10).tolist()
    test, known = [{row[0]: 5} for row in lists], [dict.fromkeys(row[5:], 4) for row in lists]
    case = {"lists": lists, "test": test, "known": known, "of_items": of_items}
    for metric in ("eild_all", "epd_all", "subtopic_recall_all", "alpha_ndcg", "err_ia"):
        values, peak = with_peak_bytes(partial(measure, metric, **case))
        assert max(values) > 0 and peak < 60 << 20  # items by features would take 500 MB
