"""The default recommender for new users: what they will like, regressed on how they respond."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field
from scipy.sparse import hstack

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import Ratings, SparseArray
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ranking import Ranking, Shortlist
from elicitlab.models.base import RECOMMENDERS, Model
from elicitlab.models.cold_start import MODELLED_ITEMS, Personalised
from elicitlab.models.item_weights import ItemWeights
from elicitlab.models.ridge import choose_ridge
from elicitlab.models.targets import ItemTargets
from elicitlab.questions import ResponseLog
from elicitlab.questions.panel import MOST_USERS, Panel
from elicitlab.resources import Resources, Sizes

_PROFILE_ITEMS = 512


@RECOMMENDERS.register("linear")
class Linear(Personalised):
    """A ridge regression of what users like on how they respond. It only ranks.

    With no response it gives the most liked items. It learns from every kind of question, and from
    "don't know". A user with known ratings counts as asked about the 512 most liked items.
    """

    items: int = Field(
        MODELLED_ITEMS,
        ge=1,
        le=10_000,
        description="How many of the most liked items it ranks. The others follow, by their likes",
    )

    def train(self, training: TrainingData) -> Model:
        return _OfProfiles(self._targets(training), lambda: self._regress(training))

    def targets(self, model: Model, training: TrainingData) -> ItemTargets:
        return self._targets(training)

    def _targets(self, training: TrainingData) -> ItemTargets:
        return training.once(_likes, self.items)

    def _regress(self, training: TrainingData) -> tuple[ItemWeights, Float32Array]:
        """The weights of rated and of liked for each item of a profile, and the intercepts."""
        users, targets = training.once(Panel.of).users, self._targets(training)
        asked = targets.items[:_PROFILE_ITEMS]

        def to_inputs(ratings: Ratings) -> SparseArray:
            both = ratings, ratings.where(ratings.values > training.liked_above)
            return hstack(
                [each.rated_or_not().to_sparse()[:, asked] for each in both], format="csr"
            )

        inputs = to_inputs(training.known)
        features = inputs[users].toarray()
        features -= (means := features.mean(axis=0))
        # So many features need a heavier ridge than an interview's few.
        ridge = (self.ridge or training.once(choose_ridge)) + len(asked)
        inverse = np.linalg.inv(
            features.T @ features + ridge * np.eye(len(means), dtype=np.float32)
        )
        weights = inverse @ (features.T @ targets.of_users(users))
        # No item is predicted from its own two features.
        columns = np.arange(len(asked))[:, None]
        own = np.hstack([columns, columns + len(asked)])
        shares = np.linalg.solve(
            inverse[own[:, :, None], own[:, None]], weights[own, columns, None]
        )
        weights[:, : len(asked)] -= (inverse[:, own] * shares[..., 0]).sum(axis=2)
        intercepts = targets.prior - means @ weights
        return ItemWeights(training.known, to_inputs, inputs, weights), intercepts

    def n_targets(self, sizes: Sizes) -> int:
        return min(sizes.items, self.items)

    def resources(self, sizes: Sizes) -> Resources:
        if sizes.new == sizes.tested:  # then no profile is ever scored
            return Resources(10 * sizes.known, 1e-8 * sizes.known)
        cells = (self.n_targets(sizes) + 2 * _PROFILE_ITEMS) * (min(sizes.users, MOST_USERS) + 2048)
        return Panel.resources(sizes) + Resources(6 * cells + 40 * sizes.known, 4e-8 * cells)

    def ranking_seconds(self, sizes: Sizes) -> float:
        return super().ranking_seconds(sizes.changed(items=self.n_targets(sizes)))


def _likes(training: TrainingData, count: int) -> ItemTargets:
    liked, items = training.liked, training.most_liked[:count]
    prior = liked.popularity[items] / max(int(np.count_nonzero(training.known.sizes)), 1)

    def likes(users: IndexArray) -> Float32Array:
        ones = liked.of_users(users).rated_or_not()
        return ones.to_dense(np.arange(len(users), dtype=np.int32), items)

    return ItemTargets(prior.astype(np.float32), likes, training.most_liked)


@dataclass(frozen=True, eq=False)
class _OfProfiles(Model):
    """It is trained on first use, since a sign-up never scores a user who has known ratings."""

    targets: ItemTargets
    train: Callable[[], tuple[ItemWeights, Float32Array]]

    @cached_property
    def _trained(self) -> tuple[ItemWeights, Float32Array]:
        return self.train()

    def scores(self, users: IndexArray) -> Float32Array:
        return self.targets.to_scores(self._target_scores(users))

    def top(self, users: IndexArray, ranking: Ranking) -> IndexArray:
        return ranking.top(self.scores, users, [Shortlist(self.targets.items, self._target_scores)])

    def fold_in(self, log: ResponseLog) -> Model:
        return _OfProfiles(self.targets, lambda: (self._trained[0].fold_in(log), self._trained[1]))

    def _target_scores(self, users: IndexArray) -> Float32Array:
        model, intercepts = self._trained
        return model.scores(users) + intercepts
