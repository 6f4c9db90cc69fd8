"""Training users who stand in for new ones: they get the same questions, and respond alike.

Since their other ratings are known, they show what a response says about a user's taste.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, IndexArray, indices_of
from elicitlab.data.ratings import SparseArray
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.kernels.ranking import blocks_of_work
from elicitlab.questionnaire import RESPONSES
from elicitlab.questions.kinds import QuestionKind
from elicitlab.questions.responses import classify
from elicitlab.questions.users import SimulatedUsers
from elicitlab.resources import Resources, Sizes
from elicitlab.seeds import derive, stream

MOST_USERS = 1 << 15
_WANTED_MEMBERS, _MOST_COPIES = 1 << 13, 8
_RESPONSES_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class Panel:
    """Get it with `training.once(Panel.of)`.

    A small panel holds several copies of each user, with other ratings hidden in each, so that the
    chance of that draw averages out. Member `m` is a copy of `users[m % len(users)]`.
    """

    users: IndexArray
    copies: int
    simulated: SimulatedUsers

    @classmethod
    def of(cls, training: TrainingData) -> Self:
        users = indices_of(training.known.sizes > 0)
        if len(users) > MOST_USERS:
            users = np.sort(stream(training.seed, "panel").choice(users, MOST_USERS, replace=False))
        if not len(users):  # one who knows nothing, so that all means are defined
            users = np.zeros(1, np.int32)
        copies = int(np.clip(_WANTED_MEMBERS // len(users), 1, _MOST_COPIES))
        ratings = training.known.of_users(np.tile(users, copies))
        seed = derive(training.seed, "panel")
        hidden = ratings.where(training.hide(ratings, seed))
        return cls(users, copies, SimulatedUsers(hidden, training, seed))

    @staticmethod
    def resources(sizes: Sizes) -> Resources:
        ratings = sizes.known / sizes.users * np.clip(sizes.users, _WANTED_MEMBERS, MOST_USERS)
        return Resources(50 * float(ratings) + 3e7, 0.05 + 5e-8 * float(ratings))

    @property
    def size(self) -> int:
        return self.copies * len(self.users)

    def ask(self, kind: QuestionKind, screens: IndexArray) -> SparseArray:
        """Features × members, 0 or 1. The features go by screen, subject and `kind.features`."""
        at_most = self._raters_of(kind, screens) * screens.shape[1]
        some = blocks_of_work(at_most, _RESPONSES_AT_ONCE)
        return vstack([self._ask(kind, screens[rows]) for rows in some], format="csr")

    def by_user(self, features: SparseArray) -> SparseArray:
        """Features × users: in how many of a user's copies the feature is 1."""
        columns = features.indices % np.int32(len(self.users))
        return csr_array(
            (features.data, columns, features.indptr), (features.shape[0], len(self.users))
        )

    def _raters_of(self, kind: QuestionKind, screens: IndexArray) -> IndexArray:
        if kind.about == "tags":
            return np.full(len(screens), self.size, np.int32)
        raters = self.simulated.hidden.popularity[screens].sum(axis=1)
        return np.asarray(np.minimum(raters, self.size), np.int32)

    def _ask(self, kind: QuestionKind, screens: IndexArray) -> SparseArray:
        able = self._able_to_respond(kind, screens)
        screen, members = able.owners, able.members
        values = kind.respond(self.simulated, members, screens[screen])
        features = encode(kind, values, self.simulated.training.liked_above)
        rows, columns = np.divmod(np.flatnonzero(features), features.shape[1])
        numbers = screen[rows] * np.int32(features.shape[1]) + columns.astype(np.int32)
        shape = len(screens) * features.shape[1], self.size
        return csr_array((np.ones(len(rows), np.float32), (numbers, members[rows])), shape)

    def _able_to_respond(self, kind: QuestionKind, screens: IndexArray) -> Ragged:
        """For each screen, its members. One who knows none of its items has nothing to say."""
        if kind.about == "tags":
            everyone = np.tile(np.arange(self.size, dtype=np.int32), len(screens))
            return Ragged(np.arange(len(screens) + 1) * self.size, everyone)
        shown = screens != NO_ITEM
        ones = np.ones(np.count_nonzero(shown), np.float32)
        shape = len(screens), self._raters.shape[0]
        on_screen = csr_array((ones, screens[shown], starts_of(shown.sum(axis=1))), shape)
        able = on_screen @ self._raters
        return Ragged(able.indptr.astype(np.int64), able.indices.astype(np.int32))

    @cached_property
    def _raters(self) -> SparseArray:
        """Items × members."""
        return self.simulated.hidden.by_item.rated_or_not().to_sparse()


def encode(kind: QuestionKind, values: Float32Array, liked_above: float) -> BoolArray:
    """Responses as a regression's inputs: each one on the last axis becomes `kind.features`."""
    table = np.array([[response in ones for ones in kind.features] for response in RESPONSES])
    features = table.take(classify(values, liked_above), axis=0)
    return features.reshape(*values.shape[:-1], values.shape[-1] * len(kind.features))
