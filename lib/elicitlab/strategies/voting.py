from collections.abc import Iterator

import numpy as np
from pydantic import Field

from elicitlab.arrays import NO_ITEM, IndexArray, Int64Array
from elicitlab.kernels import kernel
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, Questionnaire, Strategy
from elicitlab.strategies.committee import USUAL_MEMBERS, Members
from elicitlab.strategies.view import View


@STRATEGIES.register("voting")
class Voting(Questionnaire):
    """Each member lists its top items, and the items on the most lists are asked."""

    serves = "rate"

    members: Members = USUAL_MEMBERS
    depth: int = Field(100, ge=1, le=1000, description="How many items each member lists")

    def delegations(self, count: int) -> Iterator[tuple[Strategy, int]]:
        return super().delegations(self.depth)

    def resources(self, sizes: Sizes) -> Resources:
        """A member lists as if it held an interview of `depth` questions."""
        listed = sizes.asked * self.depth
        votes = listed * len(self.members)
        return super().resources(sizes) + Resources(30 * listed + 20 * votes, 1e-7 * votes)

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        ballots = np.hstack([member.propose(view, users, self.depth) for member in self.members])
        ties = view.training.ties
        places = np.zeros((len(users), max(ballots.shape[1], count)), np.int64)
        _tally(ballots, ties, np.zeros(len(ties), np.int64), places)
        places = np.sort(places, axis=1)[:, :count]
        return np.where(places < 0, np.argsort(ties)[places % len(ties)], NO_ITEM).astype(np.int32)


@kernel
def _tally(ballots: IndexArray, ties: IndexArray, votes: Int64Array, places: Int64Array) -> None:
    """Give each item, once, a negative number that sorts by its votes and then by the tie order."""
    for row in range(len(ballots)):
        for item in ballots[row]:
            if item != NO_ITEM:
                votes[item] += 1
        for at, item in enumerate(ballots[row]):
            if item != NO_ITEM:
                places[row, at] = ties[item] - votes[item] * len(ties)
                votes[item] = 0
