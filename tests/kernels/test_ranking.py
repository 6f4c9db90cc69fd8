import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.ranking import Ranking, Shortlist, first_allowed
from elicitlab.models import Factors
from tests.cases import ragged, unpadded, with_peak_bytes


def slow_top(scores, n, excluded, catalogue, ties):
    order = np.lexsort((ties, -scores))
    return [i for i in order if catalogue[i] and i not in excluded and scores[i] > -np.inf][:n]


@settings(max_examples=80)
@given(st.integers(0, 999), st.integers(1, 400), st.integers(1, 60), st.sampled_from([2, 9, 10**6]))
def test_lists_are_those_of_a_full_sort(seed, items, n, distinct_scores):
    rng = np.random.default_rng(seed)
    scores = rng.integers(-distinct_scores, distinct_scores, (6, items)).astype(np.float32)
    scores[rng.random(scores.shape) < 0.05] = -np.inf
    first, second = ([np.flatnonzero(rng.random(items) < p) for p in rng.random(6)] for _ in "12")
    catalogue, ties = rng.random(items) < rng.choice([0.7, 1]), rng.permutation(items).astype("i4")
    users, bars = np.array([4, 0, 5], np.int32), [ragged(first), ragged(second)]

    ranking = Ranking(n, bars, catalogue, ties)
    once, twice = ranking.top(lambda some: scores[some], users)
    order = ragged([slow_top(scores[0], items, (), ties >= 0, ties)])
    shared = first_allowed(order, users * 0, users, np.full(3, n), bars[0], catalogue)
    half = np.arange(0, items, 2, dtype=np.int32)
    ceilings = scores[:, 1::2].max(axis=1, initial=-np.inf)
    shortlist = Shortlist(half, lambda some: scores[some][:, half].copy(), ceilings.__getitem__)

    assert np.array_equal(ranking.top(lambda some: scores[some], users, [shortlist]), [once, twice])
    assert unpadded(once) == [slow_top(scores[u], n, first[u], catalogue, ties) for u in users]
    assert unpadded(shared) == [slow_top(scores[0], n, first[u], catalogue, ties) for u in users]
    both = [slow_top(scores[u], n, {*first[u], *second[u]}, catalogue, ties) for u in users]
    assert unpadded(twice) == both


def test_ten_thousand_users_by_a_hundred_thousand_items_fit_in_little_memory():
    rng = np.random.default_rng(0)
    model = Factors(*(rng.standard_normal((n, 2), np.float32) for n in (10_000, 100_000)))
    users, ties = (np.arange(n, dtype=np.int32) for n in (10_000, 100_000))
    ranking = Ranking(3, [Ragged.empty(10_000)], ties >= 0, ties)
    (lists,), peak = with_peak_bytes(lambda: model.top(users, ranking))
    assert lists[-1, 0] == (model.items @ model.users[-1]).argmax()
    assert peak < 100 << 20  # all the scores at once would take 4 GB


def test_skipping_the_items_with_short_vectors_changes_no_list():
    rng = np.random.default_rng(0)
    lengths = rng.pareto(2, (9000, 1))
    whole_numbers = (
        np.rint(9 * rng.standard_normal((n, 4)) * s) for n, s in [(300, 1), (9000, lengths)]
    )
    model = Factors(*(each.astype(np.float32) for each in whole_numbers))
    model.users[0] = 0
    users, ties = np.arange(300, dtype=np.int32), rng.permutation(9000).astype(np.int32)
    longest = np.argsort(-lengths[:, 0])
    rated = ragged([longest[: rng.integers(3000)] for _ in users])
    ranking = Ranking(10, [Ragged.empty(300), rated], ties % 9 > 0, ties)
    assert np.array_equal(model.top(users, ranking), ranking.top(model.scores, users))


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("i8", "C"), ("f4", "F")])
def test_scores_of_any_type_and_layout_give_the_same_lists(dtype, order):
    scores = np.random.default_rng(0).permutation(1200).reshape(3, 400)
    users, ties = np.arange(3, dtype=np.int32), np.arange(400, dtype=np.int32)
    ranking = Ranking(5, [Ragged.empty(3)], ties >= 0, ties)
    (lists,) = ranking.top(lambda some: np.array(scores[some], dtype, order=order), users)
    assert np.array_equal(lists, np.argsort(-scores)[:, :5])
