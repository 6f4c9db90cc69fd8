"""One fold's split, as plain arrays. It is all that the simulation loop knows of a protocol."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from elicitlab.arrays import BoolArray, IndexArray, Int64Array, indices_of
from elicitlab.data.population import Population
from elicitlab.data.ratings import Ratings
from elicitlab.memo import Memo

Rounds: TypeAlias = NDArray[np.int16]
"""A round for each rating, user or item. Round 0 is the start, before any question."""

NEVER = 30_000
ALWAYS = -1


class Calendar(NamedTuple):
    """Ties rounds to dates."""

    first_round: int
    """When round 1 begins, in epoch seconds."""
    period: int
    """In seconds."""

    def round_of(self, times: Int64Array) -> Int64Array:
        return (times - self.first_round) // self.period + 1

    def start_of(self, rounds: Int64Array) -> Int64Array:
        return self.first_round + (rounds - 1) * self.period


@dataclass(frozen=True, eq=False)
class Scenario(Memo):
    population: Population
    rounds: int
    arrives: Rounds
    """When each rating becomes known without being asked for."""
    hidden: BoolArray
    """The ratings that a question can elicit."""
    tested: Rounds
    """The round at whose end each rating is a test rating."""
    active_from: Rounds
    """When each user is first asked."""
    listed_from: Rounds
    """The round at whose end each item is in the catalogue."""
    calendar: Calendar | None = None
    is_signup: bool = False
    """Only the active users are tested, after each screen, and they stand for future users."""
    most_per_item: int | None = None
    """How many users may be asked about one item."""

    @property
    def is_static(self) -> bool:
        """Without a calendar nothing arrives by itself, and every round has the same test."""
        return self.calendar is None

    def arrived(self, round: int) -> Ratings:
        """What is known at the end of a round without any question."""
        return self._at_start if self.is_static or round == 0 else self._arrived(round)

    @cached_property
    def _at_start(self) -> Ratings:
        return self._arrived(0)

    def _arrived(self, round: int) -> Ratings:
        return self.population.ratings.where(self.arrives <= round)

    @cached_property
    def hidden_ratings(self) -> Ratings:
        return self.population.ratings.where(self.hidden)

    def test(self, round: int) -> BoolArray:
        return np.equal(self.tested, round) | np.equal(self.tested, ALWAYS)

    def active(self, round: int) -> BoolArray:
        return self.active_from <= max(round, 1)

    def active_users(self, round: int) -> IndexArray:
        return indices_of(self.active(round))

    def catalogue(self, round: int) -> BoolArray:
        return self.listed_from <= round


def only(mask: BoolArray, round: int) -> Rounds:
    """`round` where the mask holds, and never elsewhere."""
    return NEVER - mask * np.int16(NEVER - round)  # unlike `where`, no branch to mispredict
