"""Which users are in each group, segment and batch."""

from typing import NamedTuple

import numpy as np

from elicitlab.arrays import BoolArray, Float64Array, IndexArray, ratio
from elicitlab.data.ratings import Ratings
from elicitlab.metrics.distances import jaccard
from elicitlab.protocols import Scenario
from elicitlab.questions import ResponseLog
from elicitlab.results import GROUPS, Group
from elicitlab.seeds import stream
from elicitlab.simulation.records import BaselineMetrics
from elicitlab.spec import Segments

BATCHES = 32


class Cells(NamedTuple):
    """Each group as a whole, and then in each segment."""

    groups: tuple[Group, ...]
    segments: tuple[str | None, ...]
    members: BoolArray
    """(Groups × segments) × tested users."""


def cells(
    spec: Segments,
    scenario: Scenario,
    log: ResponseLog,
    step: int,
    users: IndexArray,
    baseline: BaselineMetrics,
    in_detail: bool,
) -> Cells:
    """Unless `in_detail`, only the active users as a whole."""
    active = scenario.active(step)
    if not in_detail:
        return Cells(("active",), (None,), active[None, users])
    solicitees, respondents = log.solicitees(len(active)), log.respondents(len(active))
    members: dict[Group, BoolArray] = {
        "all": np.ones_like(active),
        "active": active,
        "solicitees": solicitees,
        "respondents": respondents,
        "solicitees_less_respondents": solicitees & ~respondents,
        "all_less_respondents": ~respondents,
    }
    in_group = np.array([members[group][users] for group in GROUPS])
    in_segment = np.vstack([np.ones((1, len(users)), np.bool_), baseline.segments])
    names = (None, *(segment.name for segment in spec.listed(scenario.population)))
    shape = len(GROUPS) * len(names), len(users)
    return Cells(GROUPS, names, (in_group[:, None] & in_segment).reshape(shape))


def segment_members(spec: Segments, scenario: Scenario, known: Ratings) -> BoolArray:
    """Segments × all users, in the order of `spec.listed`.

    A new user has no known profile, so a sign-up goes by all that the user rated in the data.
    """
    population = scenario.population
    profiles = population.ratings if scenario.is_signup else known
    rows = [np.zeros((0, known.n_users), np.bool_)]

    def divide(trait: Float64Array, upper: tuple[float, ...], defined: BoolArray | bool) -> None:
        rows.append((np.searchsorted(upper, trait) == np.arange(len(upper) + 1)[:, None]) & defined)

    if spec.profile_size:
        divide(profiles.sizes.astype(np.float64), (0, *spec.profile_size), True)
    if spec.rating_variance:
        means = ratio(profiles.sum_by_user(profiles.values), profiles.sizes)
        squares = profiles.sum_by_user((profiles.values - means[profiles.users]) ** 2)
        divide(ratio(squares, profiles.sizes), spec.rating_variance, profiles.sizes > 1)
    if spec.profile_diversity:
        everyone = np.arange(profiles.n_users, dtype=np.int32)
        total, _, pairs = jaccard(
            profiles.profiles, everyone, profiles.profiles, population.features
        )
        pairs = profiles.sum_by_user(np.maximum(pairs - 1, 0))  # no item is paired with itself
        divide(ratio(profiles.sum_by_user(total), pairs), spec.profile_diversity, pairs > 0)
    return np.vstack(rows + [population.attribute(name).members for name in spec.attributes])


def batches(scenario: Scenario, seed: int) -> IndexArray:
    """Each user's batch, which is the same in every repeat."""
    users = scenario.population.ratings.n_users
    if not scenario.is_signup:
        return np.zeros(users, np.int32)
    return (stream(seed, "batches").permutation(users) % n_batches(scenario)).astype(np.int32)


def n_batches(scenario: Scenario) -> int:
    """With few users, about four in each."""
    users = scenario.population.ratings.n_users
    return int(np.clip(users // 4, 2, BATCHES)) if scenario.is_signup else 1
