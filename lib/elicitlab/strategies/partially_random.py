from collections.abc import Iterator

from pydantic import Field

from elicitlab.arrays import IndexArray
from elicitlab.strategies.base import STRATEGIES, AnyStrategy, Strategy
from elicitlab.strategies.popularity import Popularity
from elicitlab.strategies.random import Random
from elicitlab.strategies.view import View


@STRATEGIES.register("partially_random")
class PartiallyRandom(Strategy):
    """Another strategy, with its last questions drawn at random, so that any item can be rated."""

    member: AnyStrategy = Field(Popularity(), description="Any strategy")
    share: float = Field(
        0.2, ge=0, le=1, description="Of the questions, the random ones; rounded to a whole number"
    )

    def delegations(self, count: int) -> Iterator[tuple[Strategy, int]]:
        return super().delegations(count - self._drawn(count))

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        drawn = self._drawn(count)
        for strategy, questions in (self.member, count - drawn), (Random(), drawn):
            if questions:
                strategy.interview(view, users, questions)

    def _drawn(self, count: int) -> int:
        return int(self.share * count + 0.5)
