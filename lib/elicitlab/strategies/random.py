import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from elicitlab.arrays import NO_ITEM, IndexArray
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged
from elicitlab.strategies.base import STRATEGIES, Questionnaire
from elicitlab.strategies.view import View


@STRATEGIES.register("random")
class Random(Questionnaire):
    """Items drawn at random, for each user anew."""

    seed: int = Field(0, ge=0, lt=2**31, description="Picks another random stream")

    def propose(self, view: View, users: IndexArray, count: int) -> IndexArray:
        states = view.stream("random", self.seed).bit_generator.random_raw(view.known.n_users)
        catalogue = np.flatnonzero(view.knowledge.catalogue).astype(np.int32)
        lists = np.full((len(users), count), NO_ITEM, np.int32)
        barred_to = np.full(view.known.n_items, -1, np.int32)
        _draw(states, users, view.barred, catalogue, barred_to, np.empty_like(catalogue), lists)
        return lists


@kernel
def _draw(
    states: NDArray[np.uint64],
    users: IndexArray,
    barred: Ragged,
    catalogue: IndexArray,
    barred_to: IndexArray,
    swaps: IndexArray,
    lists: IndexArray,
) -> None:
    """Shuffle the catalogue only as far as needed, with a generator of each user's own."""
    for row in range(len(users)):
        user, state, taken, drawn = users[row], states[users[row]], 0, 0
        for item in barred.members[barred.starts[user] : barred.starts[user + 1]]:
            barred_to[item] = user
        while taken < lists.shape[1] and drawn < len(catalogue):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            pick = drawn + (np.int64(state >> np.uint64(32)) * (len(catalogue) - drawn) >> 32)
            item = catalogue[pick]
            catalogue[pick], catalogue[drawn], swaps[drawn] = catalogue[drawn], item, pick
            drawn += 1
            if barred_to[item] != user:
                lists[row, taken] = item
                taken += 1
        for at in range(drawn - 1, -1, -1):  # undone, so that no user's list depends on another's
            catalogue[at], catalogue[swaps[at]] = catalogue[swaps[at]], catalogue[at]
