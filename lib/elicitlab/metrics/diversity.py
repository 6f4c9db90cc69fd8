"""Whether a list's items differ from each other, by their features."""

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float64Array, IndexArray, Int64Array, ratio
from elicitlab.data.ratings import HIGHEST
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged
from elicitlab.metrics.base import selection_metric, user_metric
from elicitlab.metrics.lists import Lists, Selection, TestSet

_ALPHA = 0.5


@selection_metric("diversity", "features")
def eild(lists: Lists, selection: Selection) -> Float64Array:
    """Expected intra-list distance: a listed item's mean distance to the others."""
    total, _, pairs = lists.distances(lists.chosen(selection))
    others = np.maximum(pairs - 1, 0)  # less the item itself
    return lists.per_entry(ratio(total, others), selection)


@selection_metric("diversity", "features")
def subtopic_recall(lists: Lists, selection: Selection) -> Float64Array:
    """The share of all features that the list covers."""
    everything = np.ones(lists.test_set.cutoff)
    covered = _cascade(lists, selection, np.where(selection, 1.0, 0), everything)
    return covered / lists.test_set.features.total


@user_metric("diversity", "features")
def alpha_ndcg(lists: Lists) -> Float64Array:
    """An nDCG in which a hit gains 1 for each feature, halved by each earlier hit with it."""
    chances = np.where(lists.hits, _ALPHA, 0)
    gained = _cascade(lists, lists.hits, chances, lists.test_set.discounts) / _ALPHA
    return lists.if_relevant(ratio(gained, lists.test_set.once(_ideal_alpha_dcg)))


@user_metric("diversity", "features")
def err_ia(lists: Lists) -> Float64Array:
    """Intent-aware expected reciprocal rank: how soon each of the user's interests is satisfied."""
    chances = lists.at_hits((np.exp2(lists.test_set.stars) - 1) / 2**HIGHEST)
    reciprocals = 1 / np.arange(1, lists.test_set.cutoff + 1)
    return lists.if_relevant(_cascade(lists, lists.hits, chances, reciprocals, by_profile=True))


def _cascade(
    lists: Lists,
    selection: Selection,
    chances: Float64Array,
    discounts: Float64Array,
    by_profile: bool = False,
) -> Float64Array:
    """Read down each list. An item satisfies, by its chance, what is left of each of its features.

    All features weigh 1, or each its share of the features in the user's profile.
    """
    users, features = lists.test_set.users, lists.test_set.features
    of_item, total = features.of_item, features.total
    items, gained = np.where(selection, lists.items, NO_ITEM), np.zeros(len(users))
    profiles = lists.known.profiles if by_profile else Ragged.empty(len(lists.counts.sizes))
    owner, left = np.full(total, -1), np.empty(total)
    rows = np.flatnonzero(selection.any(axis=1))
    _read(
        rows,
        items,
        chances,
        discounts,
        users,
        profiles,
        not by_profile,
        of_item,
        owner,
        left,
        gained,
    )
    return gained


@kernel
def _read(
    rows: Int64Array,
    items: IndexArray,
    chances: Float64Array,
    discounts: Float64Array,
    users: IndexArray,
    profiles: Ragged,
    uniform: bool,
    features: Ragged,
    owner: Int64Array,
    left: Float64Array,
    gained: Float64Array,
) -> None:
    # `left[feature]` counts only while `owner[feature]` is this row, so it needs no clearing.
    for row in rows:
        mentions = 0
        for item in profiles.members[profiles.starts[users[row]] : profiles.starts[users[row] + 1]]:
            for at in range(features.starts[item], features.starts[item + 1]):
                feature = features.members[at]
                left[feature] = (left[feature] if owner[feature] == row else 0) + 1
                owner[feature] = row
                mentions += 1
        for rank, item in enumerate(items[row]):
            if item == NO_ITEM:
                continue
            for at in range(features.starts[item], features.starts[item + 1]):
                feature = features.members[at]
                wanted = left[feature] if owner[feature] == row else 1.0 * uniform
                gained[row] += discounts[rank] * chances[row, rank] * wanted
                left[feature], owner[feature] = wanted * (1 - chances[row, rank]), row
        gained[row] /= max(mentions, 1)


def _ideal_alpha_dcg(test_set: TestSet) -> Float64Array:
    relevant, of_item, total = test_set.relevant, test_set.features.of_item, test_set.features.total
    ideal, taken = np.zeros(relevant.n_users), np.zeros(len(relevant), np.bool_)
    _greedy(
        relevant.profiles, of_item, test_set.ties, test_set.discounts, np.ones(total), taken, ideal
    )
    return ideal[test_set.users]


@kernel
def _greedy(
    relevant: Ragged,
    features: Ragged,
    ties: IndexArray,
    discounts: Float64Array,
    left: Float64Array,
    taken: BoolArray,
    ideal: Float64Array,
) -> None:
    for user in range(len(ideal)):
        start, stop = relevant.starts[user], relevant.starts[user + 1]
        for discount in discounts[: stop - start]:
            best, most = start, -1.0
            for place in range(start, stop):
                item, gain = relevant.members[place], 0.0
                for at in range(features.starts[item], features.starts[item + 1]):
                    gain += left[features.members[at]]
                if not taken[place] and (
                    gain > most or (gain == most and ties[item] < ties[relevant.members[best]])
                ):
                    best, most = place, gain
            taken[best], item = True, relevant.members[best]
            ideal[user] += discount * most
            for at in range(features.starts[item], features.starts[item + 1]):
                left[features.members[at]] *= 1 - _ALPHA
        for item in relevant.members[start:stop]:
            for at in range(features.starts[item], features.starts[item + 1]):
                left[features.members[at]] = 1
