import numpy as np
import pytest

from elicitlab.models.item_knn import ItemKnn
from elicitlab.resources import Sizes
from tests.cases import dense, random_ratings, ratings, training, with_peak_bytes


def scores(known, **parameters):
    model = ItemKnn(**parameters).fit(training(known))
    return model.scores(np.arange(known.n_users, dtype=np.int32))


def test_by_hand():
    # The items' columns are (3, 4, 0), (4, 0, 3) and (0, 0, 2): cosines 12/25, 0 and 6/10.
    known = ratings([{0: 3, 1: 4}, {0: 4}, {1: 3, 2: 2}], n_items=3)
    assert scores(known)[0] == pytest.approx([4 * 12 / 25, 3 * 12 / 25, 4 * 6 / 10])
    assert scores(known, neighbours=1)[0] == pytest.approx([0, 3 * 12 / 25, 4 * 6 / 10])


def test_equally_near_items_go_by_the_tie_order():
    known, user = ratings([{0: 1}, {0: 1, 1: 1, 2: 1}], n_items=3), np.zeros(1, np.int32)
    for ties, nearest in ([0, 1, 2], 1), ([0, 2, 1], 2):
        model = ItemKnn(neighbours=1).link(known, np.array(ties, np.int32))
        assert np.flatnonzero(model.scores(user)).tolist() == [nearest]


@pytest.mark.parametrize("density", [0.02, 0.4])
def test_it_matches_the_dense_formula(density):
    known = random_ratings(0, users=60, items=200, density=density)
    known.values[:] += np.random.default_rng(0).random(len(known)) / 10
    columns = dense(known) / np.maximum(np.linalg.norm(dense(known), axis=0), 1)
    cosines = (columns.T @ columns * (1 - np.eye(200))).round(7)
    weights = ItemKnn(neighbours=4).train(training(known)).weights.toarray()
    assert np.sort(weights)[:, -4:] == pytest.approx(np.sort(cosines)[:, -4:], abs=1e-5)
    assert weights[weights > 0] == pytest.approx(cosines[weights > 0], abs=1e-5)
    assert np.count_nonzero(weights, axis=1).max() == 4


def test_85_000_items_fit_in_the_stated_memory():
    known = ratings([dict.fromkeys(range(n, n + 10), 4) for n in range(0, 84_991, 50)], 85_000)
    model, peak = with_peak_bytes(lambda: ItemKnn().fit(training(known)))
    assert np.count_nonzero(model.scores(np.array([100], np.int32))) == 10
    assert peak < ItemKnn().resources(Sizes.of(known)).bytes
