"""How well the test ratings themselves are predicted. The same under both effects."""

import numpy as np

from elicitlab.arrays import Float32Array, Float64Array, IndexArray, ratio
from elicitlab.data.ratings import HIGHEST, LOWEST, Ratings
from elicitlab.metrics.base import user_metric
from elicitlab.metrics.lists import Lists


@user_metric("error", "predictions", higher=False, by_rating=True)
def mae(lists: Lists) -> Float64Array:
    """The mean absolute error over the group's test ratings, on the dataset's scale."""
    return _mean_error(lists, power=1)


@user_metric("error", "predictions", higher=False, by_rating=True, power=2)
def rmse(lists: Lists) -> Float64Array:
    """The root of the mean squared error over the group's test ratings, on the dataset's scale."""
    return np.sqrt(_mean_error(lists, power=2))


@user_metric("accuracy", "predictions")
def ndcg_rated(lists: Lists) -> Float64Array:
    """The nDCG of a user's test items (two or more) in predicted order; the gain is the rating."""
    test_set = lists.test_set
    values = ndcg_by_user(test_set.ratings, lists.predicted, test_set.ties)
    return np.where(test_set.ratings.sizes > 1, values, np.nan)[test_set.users]


def errors(ratings: Ratings, predicted: Float32Array) -> Float32Array:
    return np.clip(predicted, LOWEST, HIGHEST) - ratings.values


def ndcg_by_user(ratings: Ratings, predicted: Float32Array, ties: IndexArray) -> Float64Array:
    discounts = 1 / np.log2(np.arange(len(ratings)) - ratings.starts[ratings.users] + 2)

    in_order = ratings.values[np.lexsort((ties[ratings.items], -predicted, ratings.users))]
    # Set apart by user, all ratings take one plain sort, which is far quicker than `lexsort`.
    offsets = ratings.users * 2.0 * HIGHEST
    ideal = offsets - np.sort(offsets - ratings.values)
    return ratio(*(ratings.sum_by_user(each * discounts) for each in (in_order, ideal)))


def _mean_error(lists: Lists, power: int) -> Float64Array:
    test, per_star = lists.test_set.ratings, lists.test_set.scale.per_star
    terms = np.abs(errors(test, lists.predicted).astype(np.float64) * per_star) ** power
    return ratio(test.sum_by_user(terms), test.sizes)[lists.test_set.users]
