"""Whether the lists hold relevant test items. A hit is a listed item that is one."""

import numpy as np

from elicitlab.arrays import Float64Array, Int64Array
from elicitlab.kernels import kernel
from elicitlab.metrics.base import user_metric
from elicitlab.metrics.lists import Exam, Lists, row_sums, share


@user_metric("accuracy")
def precision(lists: Lists) -> Float64Array:
    """The hits as a share of the cutoff."""
    return lists.if_relevant(lists.n_hits / lists.exam.cutoff)


@user_metric("accuracy")
def recall(lists: Lists) -> Float64Array:
    """The hits as a share of the user's relevant test items."""
    return lists.if_relevant(share(lists.n_hits, lists.exam.n_relevant))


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
    exam = lists.exam
    precisions = lists.hits.cumsum(axis=1, dtype=np.int16) / np.arange(1, exam.cutoff + 1)
    most = np.minimum(exam.n_relevant, exam.cutoff)
    return lists.if_relevant(share(row_sums(precisions * lists.hits), most))


@user_metric("accuracy")
def ndcg(lists: Lists) -> Float64Array:
    """Hits discounted by log2(rank + 1), as a share of what the best possible list would gain."""
    exam = lists.exam
    ideal = np.append(0, exam.discounts.cumsum())[np.minimum(exam.n_relevant, exam.cutoff)]
    return lists.if_relevant(share(lists.hits.astype(np.float64) @ exam.discounts, ideal))


@user_metric("accuracy")
def ndcg_graded(lists: Lists) -> Float64Array:
    """Like `ndcg`, but a hit gains 2^(rating − relevant_above) − 1, on the scale of 1 to 5."""
    gains, ideal = lists.exam.once(_graded_gains)
    return lists.if_relevant(share(lists.at_hits(gains) @ lists.exam.discounts, ideal))


def _graded_gains(exam: Exam) -> tuple[Float64Array, Float64Array]:
    implicit = exam.test.implicit
    gains = np.ones_like(exam.stars) if implicit else np.exp2(exam.stars - exam.threshold) - 1
    best = np.zeros((exam.relevant.n_users, exam.cutoff))
    _keep_highest(exam.relevant.starts, gains, best)
    return gains, best[exam.users] @ exam.discounts


@kernel
def _keep_highest(starts: Int64Array, gains: Float64Array, best: Float64Array) -> None:
    for user in range(len(best)):
        for gain in gains[starts[user] : starts[user + 1]]:
            if gain > best[user, -1]:
                for rank in range(best.shape[1]):
                    best[user, rank], gain = (
                        max(best[user, rank], gain),
                        min(best[user, rank], gain),
                    )
