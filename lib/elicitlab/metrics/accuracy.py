"""Whether the lists hold relevant test items. A hit is a listed item that is one."""

import numpy as np

from elicitlab.arrays import Float64Array, Int64Array, ratio
from elicitlab.kernels import kernel
from elicitlab.metrics.base import user_metric
from elicitlab.metrics.lists import Lists, TestSet, row_sums


@user_metric("accuracy")
def precision(lists: Lists) -> Float64Array:
    """The hits as a share of the cutoff."""
    return lists.if_relevant(lists.n_hits / lists.test_set.cutoff)


@user_metric("accuracy")
def recall(lists: Lists) -> Float64Array:
    """The hits as a share of the user's relevant test items."""
    return lists.if_relevant(ratio(lists.n_hits, lists.test_set.n_relevant))


@user_metric("accuracy")
def hit_rate(lists: Lists) -> Float64Array:
    """Whether the list has any hit."""
    return lists.if_relevant(np.minimum(lists.n_hits, 1))


@user_metric("accuracy")
def mrr(lists: Lists) -> Float64Array:
    """One over the rank of the first hit."""
    return lists.if_relevant((lists.n_hits > 0) / (lists.hits.argmax(axis=1) + 1))


@user_metric("accuracy")
def map_(lists: Lists) -> Float64Array:
    """The sum of the precision at each hit, over the most hits that the list could have."""
    test_set = lists.test_set
    precisions = lists.hits.cumsum(axis=1, dtype=np.int16) / np.arange(1, test_set.cutoff + 1)
    most = np.minimum(test_set.n_relevant, test_set.cutoff)
    return lists.if_relevant(ratio(row_sums(precisions * lists.hits), most))


@user_metric("accuracy")
def ndcg(lists: Lists) -> Float64Array:
    """Hits discounted by log2(rank + 1), as a share of what the best possible list would gain."""
    test_set = lists.test_set
    ideal = np.append(0, test_set.discounts.cumsum())[
        np.minimum(test_set.n_relevant, test_set.cutoff)
    ]
    return lists.if_relevant(ratio(lists.hits.astype(np.float64) @ test_set.discounts, ideal))


@user_metric("accuracy")
def ndcg_graded(lists: Lists) -> Float64Array:
    """Like `ndcg`, but a hit gains 2^(rating − relevant_above) − 1, on the scale of 1 to 5."""
    gains, ideal = lists.test_set.once(_graded_gains)
    return lists.if_relevant(ratio(lists.at_hits(gains) @ lists.test_set.discounts, ideal))


def _graded_gains(test_set: TestSet) -> tuple[Float64Array, Float64Array]:
    implicit = test_set.ratings.implicit
    gains = (
        np.ones_like(test_set.stars)
        if implicit
        else np.exp2(test_set.stars - test_set.threshold) - 1
    )
    best = np.zeros((test_set.relevant.n_users, test_set.cutoff))
    _keep_highest(test_set.relevant.starts, gains, best)
    return gains, best[test_set.users] @ test_set.discounts


@kernel
def _keep_highest(starts: Int64Array, gains: Float64Array, best: Float64Array) -> None:
    for user in range(len(best)):
        for gain in gains[starts[user] : starts[user + 1]]:
            if gain > best[user, -1]:
                for rank in range(best.shape[1]):
                    held = best[user, rank]
                    best[user, rank], gain = max(held, gain), min(held, gain)
