"""From users' values to the figures of each cell, which is one segment of one group."""

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float64Array, IndexArray
from elicitlab.data.population import Features
from elicitlab.data.ratings import Ratings
from elicitlab.metrics import CatalogueMetric, UserMetric
from elicitlab.metrics.distances import jaccard
from elicitlab.metrics.lists import share
from elicitlab.results import GROUPS, Group
from elicitlab.simulation.examiner import Examiner
from elicitlab.simulation.ledger import Ledger
from elicitlab.spec import Segments


def groups(ledger: Ledger, round: int) -> BoolArray:
    """Who is in each group, by group and user."""
    solicitees, respondents = ledger.solicitees, ledger.respondents
    members: dict[Group, BoolArray] = {
        "all": np.ones_like(solicitees),
        "active": ledger.scenario.active(round),
        "solicitees": solicitees,
        "respondents": respondents,
        "solicitees_less_respondents": solicitees & ~respondents,
        "all_less_respondents": ~respondents,
    }
    return np.array([members[group] for group in GROUPS])


def segments(edges: Segments, known: Ratings, features: Features) -> BoolArray:
    """Who is in each segment: everyone in the first, and then in the order of `edges.labels`."""
    rows = [np.ones(known.n_users, np.bool_)]

    def divide(trait: Float64Array, upper: tuple[float, ...], defined: BoolArray | bool) -> None:
        bucket = np.searchsorted(upper, trait)
        rows.extend((bucket == n) & defined for n in range(len(upper) + 1))

    if edges.profile_size:
        divide(known.sizes.astype(np.float64), (0, *edges.profile_size), True)
    if edges.rating_variance:
        means = share(known.sum_by_user(known.values), known.sizes)
        squares = known.sum_by_user((known.values - means[known.users]) ** 2)
        divide(share(squares, known.sizes), edges.rating_variance, known.sizes > 1)
    if edges.profile_diversity:
        everyone = np.arange(known.n_users, dtype=np.int32)
        total, _, pairs = jaccard(known.profiles, everyone, known.profiles, features)
        pairs = known.sum_by_user(np.maximum(pairs - 1, 0))  # no item is paired with itself
        divide(share(known.sum_by_user(total), pairs), edges.profile_diversity, pairs > 0)
    return np.array(rows)


def pool(
    examiner: Examiner, cells: BoolArray, values: Float64Array, lists: IndexArray
) -> tuple[Float64Array, Float64Array]:
    """How many users count, and their figure, by group, segment, effect and metric."""
    members, exam = cells.astype(np.float64), examiner.exam
    counted = ~np.isnan(values)
    weights, terms = counted.astype(np.float64), np.where(counted, values, 0)
    powers = np.ones(len(examiner.metrics))
    for n, metric in enumerate(examiner.metrics):
        if isinstance(metric, UserMetric) and metric.by_rating:
            weights[:, n] *= exam.test.sizes[exam.users]
            terms[:, n], powers[n] = terms[:, n] ** metric.power * weights[:, n], metric.power

    def summed(by_user: Float64Array | BoolArray) -> Float64Array:
        return np.tensordot(members, by_user, axes=(2, 2))

    users = summed(counted)
    with np.errstate(invalid="ignore"):
        figures = (summed(terms) / summed(weights)) ** (1 / powers)

    whole = [(n, m) for n, m in enumerate(examiner.metrics) if isinstance(m, CatalogueMetric)]
    for cell in map(tuple, np.argwhere(cells.any(axis=2))) if whole else ():
        for effect, listed in enumerate(lists.compress(cells[cell], axis=1)):
            counts = np.bincount(listed.ravel() - NO_ITEM, minlength=len(examiner.catalogue) + 1)
            counts = counts[1:][examiner.catalogue]
            for n, metric in whole:
                users[*cell, effect, n] = len(listed)
                figures[*cell, effect, n] = metric.measure(counts)
    return users, figures
