"""Whether the lists hold what the user would not have found alone. Formulas after RankSys."""

import numpy as np

from elicitlab.arrays import Float64Array, ratio
from elicitlab.metrics.base import selection_metric, user_metric
from elicitlab.metrics.lists import Lists, Selection


@selection_metric("novelty")
def epc(lists: Lists, selection: Selection) -> Float64Array:
    """Expected popularity complement: the share of users who have not rated a listed item."""
    raters = int(np.count_nonzero(lists.counts.sizes)) or 1
    return lists.per_entry(1 - lists.popularity / raters, selection)


@selection_metric("novelty")
def efd(lists: Lists, selection: Selection) -> Float64Array:
    """Expected free discovery: −log2 of a listed item's share of all known ratings."""
    counts = lists.counts.popularity
    total = max(int(counts.sum()), 1)
    rarest = counts.min(where=counts > 0, initial=total)  # an unseen item counts as this rare
    return lists.per_entry(np.log2(total / np.maximum(counts, rarest))[lists.items], selection)


@selection_metric("novelty", "features")
def epd(lists: Lists, selection: Selection) -> Float64Array:
    """Expected profile distance: a listed item's mean distance to what the user has rated."""
    return lists.per_entry(ratio(lists.to_profile.total, lists.to_profile.pairs), selection)


@selection_metric("serendipity", "features")
def cbs(lists: Lists, selection: Selection) -> Float64Array:
    """Content-based surprise: a listed item's distance to the nearest that the user has rated."""
    return lists.per_entry(lists.to_profile.least, selection)


@user_metric("novelty", higher=False)
def average_popularity(lists: Lists) -> Float64Array:
    """The mean number of known ratings of the listed items."""
    return lists.per_entry(lists.popularity, lists.listed)
