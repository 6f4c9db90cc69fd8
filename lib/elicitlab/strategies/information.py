"""Which questions tell most about a user's taste, judged on the training users.

Each training user is a hypothesis about the new one. A weight for each says how well it fits the
responses so far. All arrays of weights are paths × hypotheses, and each row adds up to 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import eigh

from elicitlab.arrays import NO_ITEM, BoolArray, Float32Array, IndexArray, Int64Array
from elicitlab.data.training import TrainingData
from elicitlab.interrupts import checkpoint
from elicitlab.questions import QuestionKind
from elicitlab.questions.panel import Panel
from elicitlab.seeds import stream

MOST_HYPOTHESES = 8192
_ITEMS, _RANK, _TASTES = 300, 24, 16
_DISCOUNT = 0.7
"""Of a change that lifts all scores in proportion. It marks a busy user, and reorders nothing."""
_RESIDUAL_WEIGHT = 0.5
"""What the main axes leave of a like is part taste and part chance."""
_RIDGE = 0.03
_LEAST_CHANCE = 0.02
_PATHS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Get it with `training.once(Hypotheses.of)`."""

    panel: Panel
    columns: IndexArray
    """Their places among the panel's users."""
    latent: Float32Array
    """Hypotheses × rank, orthonormal: the main ways in which users differ."""
    tastes: Float32Array
    """Hypotheses × a few: their likes, as far as those decide the top of a list."""
    column_of: IndexArray
    """Each item's column in `residuals` and row in `loadings`. Rare items share one of zeros."""
    residuals: Float32Array
    """Hypotheses × items: the part of a like that `latent` does not explain."""
    loadings: Float32Array
    """Items × a few: what a like adds to `tastes`."""

    @classmethod
    def of(cls, training: TrainingData) -> Self:
        panel, items = training.once(Panel.of), training.most_liked[:_ITEMS]
        drawn = stream(training.seed, "hypotheses").permutation(len(panel.users))[:MOST_HYPOTHESES]
        columns = np.sort(drawn).astype(np.int32)
        ratings = training.known.to_dense(panel.users[columns], items)
        both = np.hstack([ratings > 0, ratings > max(training.liked_above, 0)], dtype=np.float32)
        shares = both.mean(axis=0)
        both -= shares
        likes, shares = both[:, len(items) :], shares[len(items) :]
        latent = _latent(both)
        residuals = _RESIDUAL_WEIGHT * (likes - latent @ (latent.T @ likes))
        likes = latent @ (latent.T @ likes) + residuals

        # An item counts by the square of its share of likes, since few lists ever hold a rare one.
        busy = shares**2 / (np.linalg.norm(shares**2) + 1e-12)
        weighting = shares[:, None] * (
            np.eye(len(items), dtype=np.float32) - _DISCOUNT * np.outer(busy, busy)
        )
        spread = weighting.T @ (likes.T @ likes) @ weighting
        loadings = np.asarray(weighting @ _main_axes(spread, _TASTES), np.float32)
        column_of = np.full(len(training.ties), len(items), np.int32)
        column_of[items] = np.arange(len(items))
        padded = np.pad(residuals, [(0, 0), (0, 1)]), np.pad(loadings, [(0, 1), (0, 0)])
        return cls(panel, columns, latent, likes @ loadings, column_of, *padded)

    @property
    def prior(self) -> Float32Array:
        """The weights of one path, on which nothing has been asked."""
        return np.full((1, len(self.columns)), 1 / len(self.columns), np.float32)

    def features(self, kind: QuestionKind, screens: IndexArray) -> BoolArray:
        """Copies × hypotheses × the screens' features."""
        features = self.panel.ask(kind, screens)
        by_member = np.zeros(features.shape[::-1], np.bool_)
        owners = np.arange(features.shape[0]).repeat(np.diff(features.indptr))
        by_member[features.indices, owners] = True
        by_copy = by_member.reshape(self.panel.copies, -1, features.shape[0])
        return by_copy.take(self.columns, axis=1)

    def chances(self, kind: QuestionKind, screen: IndexArray) -> Float32Array:
        """Subjects × `RESPONSES` × hypotheses.

        They are smoothed: a hypothesis that happens not to know one item is not ruled out by it.
        """
        observed = self.features(kind, screen[None]).mean(axis=0, dtype=np.float32)
        means = observed.mean(axis=0)
        smooth = means + self.latent @ (self.latent.T @ (observed - means))
        smooth = smooth.T.reshape(len(screen), len(kind.features), -1)
        answered = np.clip(smooth[:, 0], 2 * _LEAST_CHANCE, 1 - _LEAST_CHANCE)
        liked = answered
        if len(kind.features) > 1 and not self.panel.simulated.hidden.implicit:
            liked = np.clip(smooth[:, -1], _LEAST_CHANCE, answered - _LEAST_CHANCE / 2)
        return np.stack([1 - answered, answered - liked, liked], axis=1)


def _latent(rated_and_liked: Float32Array) -> Float32Array:
    """Users' places on the main axes, without the axes that chance alone could make as strong."""
    gram = rated_and_liked.T @ rated_and_liked
    axes, squares = _main_axes(gram, _RANK), gram.diagonal()
    # About the largest eigenvalue that independent items would give, after Marchenko and Pastur.
    by_item = squares.reshape(2, -1).sum(axis=0).max()
    by_user = squares.sum() / len(rated_and_liked)
    by_chance = 0.8 * (np.sqrt(by_item) + np.sqrt(by_user)) ** 2
    rank = max(int((((gram @ axes) * axes).sum(axis=0) > by_chance).sum()), 2)
    return np.asarray(np.linalg.qr(rated_and_liked @ axes[:, -rank:])[0], np.float32)


def _main_axes(gram: Float32Array, count: int) -> Float32Array:
    """As columns, the strongest last."""
    size = len(gram)
    return np.asarray(eigh(gram, subset_by_index=[max(size - count, 0), size - 1])[1], np.float32)


class Candidates:
    """Some questions, with each hypothesis's responses to them."""

    def __init__(self, hypotheses: Hypotheses, kind: QuestionKind, questions: IndexArray) -> None:
        self.hypotheses, self.questions = hypotheses, questions
        self.each = each = len(kind.features) * kind.linked
        features = hypotheses.features(kind, questions)
        features = features.reshape(*features.shape[:2], len(questions), each)
        self.features = _mean_over_copies(features).reshape(features.shape[1], -1)
        """Hypotheses × the questions' features."""
        self.products = _mean_over_copies(
            features.repeat(each, axis=-1) & features.take(np.tile(np.arange(each), each), axis=-1)
        ).reshape(*features.shape[1:], each)
        """Hypotheses × questions × features × features, within one question."""
        own = hypotheses.column_of[questions] if kind.about == "items" else questions[:, :0]
        self.own_residuals = hypotheses.residuals[:, own]
        self.own_loadings = hypotheses.loadings[own]
        same_subject = questions[:, None, :, None] == questions[:, None, :]
        self.overlap: BoolArray = same_subject.any(axis=(2, 3))
        """Questions × questions: whether they share a subject."""

    def choose(self, weights: Float32Array, taken: BoolArray, counts: list[int]) -> IndexArray:
        """For each path its count of questions, padded: each adds most to those before it.

        `counts` must not rise. `taken` is paths × questions, and gains those that are chosen or
        overlap with them.
        """
        chosen = np.full((len(weights), counts[0]), NO_ITEM, np.int32)
        for start in range(0, len(weights), _PATHS_AT_ONCE):
            some = slice(start, start + _PATHS_AT_ONCE)
            self._choose(weights[some], taken[some], np.array(counts[some]), chosen[some])
        return chosen

    def _choose(
        self, weights: Float32Array, taken: BoolArray, counts: Int64Array, chosen: IndexArray
    ) -> None:
        """Forward selection for a regression of tastes on responses, on all paths at once."""
        paths, each = np.arange(len(weights)), self.each
        means, variances, covariances = self._moments(weights)
        explained = np.zeros((len(weights), 0, means.shape[1]), np.float32)
        for place in range(min(counts[0], len(self.questions))):
            checkpoint()
            gains = np.where(taken, -1, _explained_variance(variances, covariances))
            best = gains.argmax(axis=1)
            chosen[paths, place] = np.where(taken[paths, best], NO_ITEM, best)
            taken |= self.overlap[best]
            # The paths that need more questions stand first.
            if not (n := np.count_nonzero(counts > place + 1)):
                break
            paths, best, taken, weights = paths[:n], best[:n], taken[:n], weights[:n]
            means, variances, covariances = means[:n], variances[:n], covariances[:n]
            explained = explained[:n]
            # Take out of every other question what the chosen one tells already.
            own = best[:, None] * each + np.arange(each)
            weighted = (weights[:, None] * self._feature_rows[own]).reshape(-1, weights.shape[1])
            shared = (weighted @ self.features).reshape(len(weights), each, -1)
            shared -= means[paths[:, None], own, None] * means[:, None]
            shared -= explained[paths[:, None], :, own] @ explained
            shared *= np.repeat(~taken, each, axis=1)[:, None]
            whitening = np.linalg.inv(np.linalg.cholesky(variances[paths, best]))
            shared, told = whitening @ shared, whitening @ covariances[paths, best]
            explained = np.concatenate([explained, shared], axis=1)
            covariances -= (shared.transpose(0, 2, 1) @ told).reshape(covariances.shape)
            for row in shared.reshape(len(weights), each, -1, each).transpose(1, 0, 2, 3):
                variances -= row[..., :, None] * row[..., None, :]

    @cached_property
    def _feature_rows(self) -> Float32Array:
        return np.ascontiguousarray(self.features.T)

    def _moments(self, weights: Float32Array) -> tuple[Float32Array, Float32Array, Float32Array]:
        """By path: the features' means, and each question's variance and covariance with taste."""
        (paths, size), tastes = weights.shape, self.hypotheses.tastes
        shape = paths, len(self.questions), self.each

        def mean(values: Float32Array) -> Float32Array:
            return (weights @ values.reshape(size, -1)).reshape(paths, *values.shape[1:])

        means = weights @ self.features
        own = means.reshape(shape)
        variances = mean(self.products) - own[..., :, None] * own[..., None, :]
        variances += _RIDGE * np.eye(self.each, dtype=np.float32)
        centred = (tastes.T[None] - mean(tastes)[:, :, None]) * weights[:, None]
        covariances = (centred.reshape(-1, size) @ self.features).reshape(paths, -1, *shape[1:])
        # No item is predicted from its own response, so what only that tells is worth nothing.
        residuals = (
            mean(self._residual_products) - own[..., None] * mean(self.own_residuals)[:, :, None]
        )
        of_own = residuals @ self.own_loadings
        covariances = np.subtract(covariances.transpose(0, 2, 3, 1), of_own, order="C")
        return means, variances, covariances

    @cached_property
    def _residual_products(self) -> Float32Array:
        features = self.features.reshape(len(self.features), -1, self.each)
        return features[..., None] * self.own_residuals[:, :, None]


def _mean_over_copies(features: BoolArray) -> Float32Array:
    counts = np.ascontiguousarray(features.sum(axis=0, dtype=np.uint8))
    return np.asarray(counts * np.float32(1 / len(features)))


def _explained_variance(variances: Float32Array, covariances: Float32Array) -> Float32Array:
    """trace(covariancesᵀ · variances⁻¹ · covariances), by eliminating one feature after another."""
    left, squares = variances.copy(), np.vecdot(covariances[:, :, :, None], covariances[:, :, None])
    total = np.zeros(variances.shape[:2], np.float32)
    while left.shape[-1]:
        total += squares[..., 0, 0] / left[..., 0, 0]
        slopes = left[..., 1:, :1] / left[..., :1, :1]
        left = left[..., 1:, 1:] - slopes * left[..., :1, 1:]
        squares = squares[..., 1:, :] - slopes * squares[..., :1, :]
        squares = squares[..., 1:] - squares[..., :1] * slopes.swapaxes(-1, -2)
    return total
