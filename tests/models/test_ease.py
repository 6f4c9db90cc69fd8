from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from elicitlab.components import Capabilities
from elicitlab.errors import Refusal
from elicitlab.models.ease import Ease
from tests.cases import dense, random_ratings, ratings, training


def test_by_hand():
    # With two items, the weight of one on the other is their common raters ÷ (its raters + λ).
    known = ratings([{0: 5, 1: 5}, {0: 5}, {0: 5}, {1: 5}], n_items=2)
    scores = Ease(regularization=1).fit(training(known)).scores(np.array([1, 3], np.int32))
    assert scores.ravel() == pytest.approx([0, 1 / (3 + 1), 1 / (2 + 1), 0])


@pytest.mark.parametrize(("implicit", "users"), [(False, 280), (True, 200), (False, 400)])
def test_each_column_is_a_ridge_regression_on_the_other_items(implicit, users):
    known = replace(random_ratings(0, users=users, items=600), implicit=implicit)
    inputs = (dense(known) > 0) * 1.0 if implicit else dense(known) / 5
    weights = Ease(regularization=10).train(training(known)).weights
    for item in (0, 300, 599):
        others = np.delete(inputs, item, axis=1)
        exact = np.linalg.solve(others.T @ others + 10 * np.eye(599), others.T @ inputs[:, item])
        assert weights[:, item] == pytest.approx(np.insert(exact, item, 0), abs=1e-4)


def test_a_large_catalogue_is_refused_with_a_remedy():
    def with_items(count):
        return Capabilities(
            frozenset(), SimpleNamespace(ratings=ratings([], count), users=pl.DataFrame())
        )

    Ease().check(with_items(10_000))
    with pytest.raises(Refusal, match=r"up to 10,000 items.* has 10,001; use `item_knn`"):
        Ease().check(with_items(10_001))
