"""Whether a list's items differ from each other, by their features."""

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float64Array, IndexArray, Int64Array, ratio
from elicitlab.data.ratings import HIGHEST
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged, span
from elicitlab.metrics.base import selection_metric, user_metric
from elicitlab.metrics.features import GROUP, FeatureGroups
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
    rows, gained = np.flatnonzero(selection.any(axis=1)), np.zeros(len(users))
    items, groups = np.where(selection, lists.items, NO_ITEM), features.once(FeatureGroups.of)
    profiles = lists.known.profiles if by_profile else Ragged.empty(len(lists.counts.sizes))
    given = rows, items, chances, discounts, users, profiles, features.of_item, groups
    _read(*given, float(not by_profile), np.zeros(groups.total), gained)
    return gained


@kernel
def _read(
    rows: Int64Array,
    items: IndexArray,
    chances: Float64Array,
    discounts: Float64Array,
    users: IndexArray,
    profiles: Ragged,
    features: Ragged,
    groups: FeatureGroups,
    start: float,
    left: Float64Array,
    gained: Float64Array,
) -> None:
    """Each feature weighs `start`, plus its mentions in the profile."""
    for row in rows:
        # Only the list's own features are read, so what other rows left elsewhere does no harm.
        for rank in range(items.shape[1]):
            if items[row, rank] != NO_ITEM:
                for at in range(*span(features, items[row, rank])):
                    left[features.members[at]] = start
        mentions = 0
        for at in range(*span(profiles, users[row])):
            item = np.uint32(profiles.members[at])
            mentions += groups.sizes[item]
            for group in range(np.uint64(groups.starts[item]), np.uint64(groups.starts[item + 1])):
                for n in range(GROUP):
                    left[np.uint32(groups.members[group, n])] += 1
        for rank in range(items.shape[1]):
            if items[row, rank] != NO_ITEM:
                for at in range(*span(features, items[row, rank])):
                    gained[row] += discounts[rank] * chances[row, rank] * left[features.members[at]]
                    left[features.members[at]] *= 1 - chances[row, rank]
        gained[row] /= max(mentions, 1)


def _ideal_alpha_dcg(test_set: TestSet) -> Float64Array:
    relevant, features = test_set.relevant, test_set.features
    ideal, taken = np.zeros(relevant.n_users), np.zeros(len(relevant), np.bool_)
    groups = features.once(FeatureGroups.of)
    left = (np.arange(groups.total) < features.total).astype(np.float64)  # a filler gains nothing
    given = relevant.profiles, features.of_item, groups, test_set.ties, test_set.discounts
    _greedy(*given, left, taken, ideal)
    return ideal[test_set.users]


@kernel
def _greedy(
    relevant: Ragged,
    features: Ragged,
    groups: FeatureGroups,
    ties: IndexArray,
    discounts: Float64Array,
    left: Float64Array,
    taken: BoolArray,
    ideal: Float64Array,
) -> None:
    for user in range(len(ideal)):
        start, stop = relevant.starts[user], relevant.starts[user + 1]
        for rank in range(min(len(discounts), stop - start)):
            best, most = start, -1.0
            for place in range(start, stop):
                item, gain = relevant.members[place], 0.0
                for group in range(groups.starts[item], groups.starts[item + 1]):
                    for n in range(GROUP):
                        gain += left[groups.members[group, n]]
                if not taken[place] and (
                    gain > most or (gain == most and ties[item] < ties[relevant.members[best]])
                ):
                    best, most = place, gain
            taken[best] = True
            ideal[user] += discounts[rank] * most
            for at in range(*span(features, relevant.members[best])):
                left[features.members[at]] *= 1 - _ALPHA
        for place in range(start, stop):
            for at in range(*span(features, relevant.members[place])):
                left[features.members[at]] = 1
