"""Scores for users without known ratings, from a ridge regression on their responses.

The panel of training users gets the same questions. Their targets are regressed on their responses,
and a new user's responses then give that user's targets. With no response, that is the prior.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array, vstack

from elicitlab.arrays import (
    NO_ITEM,
    Float32Array,
    Float64Array,
    IndexArray,
    Int64Array,
    distinct_rows,
)
from elicitlab.data.ratings import Ratings, SparseArray
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.kernels.ranking import Ranking, Shortlist
from elicitlab.kernels.regression import (
    Sample,
    Solution,
    add_at,
    add_features,
    as_bands,
    to_bits,
    weighted_sums,
)
from elicitlab.memo import cached
from elicitlab.models.base import Model
from elicitlab.models.ridge import choose_ridge
from elicitlab.models.targets import ItemTargets, Targets
from elicitlab.questions import ResponseLog, Responses
from elicitlab.questions.panel import MOST_USERS, Panel, encode
from elicitlab.resources import Resources, Sizes

MOST_GRIDS = 128
"""Past so many different grids, the panel is shown each of their subjects alone."""
_FEWEST_USERS = 3
"""A feature that fewer training users have is left out: the ridge would leave nothing of it."""
_SOLUTION_BYTES = 1 << 28


@dataclass(frozen=True, eq=False)
class Regression:
    training: TrainingData
    targets: Targets
    given_ridge: float | None = None
    ignores_unknown: bool = False
    attributes: tuple[str, ...] = ()

    @cached
    def users(self) -> IndexArray:
        """Those whom it scores."""
        return np.flatnonzero(self.training.known.sizes == 0).astype(np.int32)

    @cached
    def row_of(self) -> IndexArray:
        """By user: their place in `users`."""
        return np.cumsum(self.training.known.sizes == 0, dtype=np.int32) - np.int32(1)

    @property
    def panel(self) -> Panel:
        return self.training.once(Panel.of)

    @property
    def ridge(self) -> float:
        """To add to each feature's variance."""
        return (self.given_ridge or self.training.once(choose_ridge)) / len(self.panel.users)

    @cached
    def panel_targets(self) -> Float32Array:
        return self.targets.once(_of_panel, self.panel)

    def attribute_features(self) -> list[SparseArray]:
        """For each attribute, its bands × the panel's members."""
        bands = (self.training.attributes[name].members for name in self.attributes)
        members = np.tile(self.panel.users, self.panel.copies)
        return [csr_array(np.atleast_2d(each[:, members]).astype(np.float32)) for each in bands]

    @staticmethod
    def resources(
        sizes: Sizes, targets: int, features: int, distinct: int, paths: int
    ) -> Resources:
        """Each user has so many `features`, of `distinct` ones, in one of `paths` sequences."""
        users, solutions = min(sizes.users, MOST_USERS), 8 * features**2 * paths
        moments = Resources(
            5 * users * targets + distinct * (16 * targets + users / 8),
            1e-8 * users * targets + 2e-8 * distinct * targets,
        )
        solving = Resources(
            60 * sizes.new * features + 2.5 * min(solutions, max(_SOLUTION_BYTES, 8 * features**2)),
            sizes.screens * solutions * (3e-10 + 5e-12 * features)
            + 1e-10 * sizes.screens * sizes.new * features * targets,
        )
        return Panel.resources(sizes) + moments + solving

    def fold_in(self, log: ResponseLog) -> Model:
        if not (log.parts or self.attributes):
            return _Prior(self.targets)
        # The beginnings of one log share a solver, which goes on from screen to screen.
        return (log.longer or log).once(_Solver, self).after(log.screens)


class Moments:
    """What the regression needs of the panel. Feature 0 stands for all that are left out."""

    def __init__(self, regression: Regression, features: Sequence[SparseArray]) -> None:
        panel, targets = regression.panel, regression.panel_targets
        stacked = vstack([csr_array((1, panel.size), dtype=np.float32), *features], format="csr")
        kept = np.diff(stacked.indptr) >= _FEWEST_USERS * panel.copies
        self.index_of: IndexArray = (np.cumsum(kept, dtype=np.int32) * kept)[1:]
        """For each of the given features, in order."""
        kept[0] = True
        stacked = stacked[kept]
        ones = Ragged(stacked.indptr.astype(np.int64), stacked.indices.astype(np.int32))
        means = ones.sizes / panel.size
        self.sample = Sample(to_bits(ones, panel.size), means, panel.size, regression.ridge)
        by_user = panel.by_user(stacked)
        is_dense = by_user.nnz > by_user.shape[0] * by_user.shape[1] / 10
        self.sums: Float32Array = (by_user.toarray() if is_dense else by_user) @ targets
        """Features × targets: each target's sum over the members who have the feature."""
        self.target_means: Float32Array = targets.mean(axis=0, dtype=np.float64).astype(np.float32)

    @cached
    def covariances(self) -> Float32Array:
        """Features × targets."""
        expected = np.outer(self.sample.means.astype(np.float32), self.target_means)
        return self.sums / np.float32(self.sample.size) - expected

    @cached
    def bands(self) -> Float32Array:
        return as_bands(self.covariances)


@dataclass
class _Questions:
    """Where one part of the log stands among a user's features."""

    first: int
    features_each: int
    items: IndexArray
    """Users × questions × the items in one question."""


class _Solver:
    """Each user's features in the order observed: the attributes, and then screen after screen."""

    def __init__(self, log: ResponseLog, regression: Regression) -> None:
        self.regression, users = regression, regression.users
        of_panel = regression.attribute_features()
        bands = [regression.training.attributes[name].members for name in regression.attributes]
        values = [np.zeros((len(users), 0), np.bool_), *(each[:, users].T for each in bands)]
        self.ends = [sum(map(len, bands))]
        """How many features there are after each number of screens."""
        numbers = [np.tile(np.arange(self.ends[0], dtype=np.int32), (len(users), 1))]
        self.questions: list[_Questions] = []
        for part in log:
            part = _aligned(part, users)
            features, own_numbers = self._ask_panel(part)
            offset = sum(each.shape[0] for each in of_panel)
            of_panel.append(features)
            numbers.append(np.where(own_numbers >= 0, own_numbers + offset, -1))
            flat = part.values.reshape(len(users), -1)
            values.append(encode(part.kind, flat, regression.training.liked_above))
            each, start = len(part.kind.features), self.ends[-1]
            self.ends += [start + (n + 1) * part.kind.width * each for n in range(part.screens)]
            if part.kind.about == "items":
                items = part.subjects.reshape(len(users), -1, part.kind.linked)
                self.questions.append(_Questions(start, each * part.kind.linked, items))

        self.moments = Moments(regression, of_panel)
        self.features: IndexArray = np.append(self.moments.index_of, np.int32(0))[
            np.hstack(numbers)
        ]
        observed = np.hstack(values) & (self.features > 0)
        self.deviations: Float64Array = observed - self.moments.sample.means[self.features]
        self.groups = self._groups()

    def _ask_panel(self, part: Responses) -> tuple[SparseArray, IndexArray]:
        """The panel's features, and for each user which of them they have: -1 where none."""
        kind, left_out = part.kind, part.subjects == NO_ITEM
        if self.regression.ignores_unknown:
            left_out |= np.isnan(part.values)
        screens = part.subjects.reshape(-1, kind.width)
        distinct, numbers = distinct_rows(screens)
        if kind.width > kind.linked and len(distinct) > MOST_GRIDS:
            screens, left_out = screens.reshape(-1, 1), left_out | kind.unobserved(part.values)
            distinct, numbers = distinct_rows(screens)
        each = screens.shape[1] * len(kind.features)
        numbers = (numbers[:, None] * each + np.arange(each)).reshape(*part.subjects.shape, -1)
        numbers[left_out] = -1
        features = self.regression.panel.ask(kind, screens[distinct])
        return features, numbers.reshape(len(numbers), -1).astype(np.int32)

    def _groups(self) -> list["_Paths"]:
        """One group, unless its paths would take too much memory."""
        rows = np.arange(len(self.features))
        everyone, each = _Paths(self, rows), 8 * self.features.shape[1] ** 2
        count = -(-len(everyone.features) * each // _SOLUTION_BYTES)
        if count <= 1:
            return [everyone]
        return [_Paths(self, some) for some in np.array_split(rows, min(count, len(rows)))]

    def after(self, screens: int) -> "_Regressed":
        end, solved = self.ends[screens], []
        for group in self.groups:
            solved.append(group.solve(end))
            if len(self.groups) > 1:
                group.forget()
        weights, own_items, corrections = map(np.vstack, zip(*solved, strict=True))
        features = np.ascontiguousarray(self.features[:, :end])
        return _Regressed(self.regression, self.moments, features, weights, own_items, corrections)


class _Paths:
    """Some users, by the distinct sequences of features that they have."""

    def __init__(self, solver: _Solver, rows: Int64Array) -> None:
        self.solver: _Solver = weakref.proxy(solver)  # it holds this object
        self.rows = rows
        self.first_user, self.path_of = distinct_rows(solver.features[rows])
        self.features = solver.features[rows[self.first_user]]
        order = np.argsort(self.path_of, kind="stable").astype(np.int32)
        self.users_on = Ragged(starts_of(np.bincount(self.path_of)), order)
        self.forget()

    def forget(self) -> None:
        self.solved, self.solution = 0, Solution(np.zeros((0, 0, 0)), np.zeros((0, 0)))

    def solve(self, end: int) -> tuple[Float32Array, IndexArray, Float32Array]:
        """By user: the first features' weights, the asked items, and their scores' corrections."""
        (paths, length), solver = self.features.shape, self.solver
        if not 0 < self.solved <= end:
            inverse, weights = np.zeros((paths, length, length)), np.zeros((len(self.rows), length))
            self.solved, self.solution = 0, Solution(inverse, weights)
            self.deviations = solver.deviations[self.rows]
        sample, scratch = solver.moments.sample, np.zeros((2, length))
        given = self.features, self.users_on, self.deviations, sample, self.solution, scratch
        add_features(self.solved, end, *given)
        self.solved = end
        items = [np.zeros((len(self.rows), 0), np.int32)]
        corrections: list[Float64Array] = [np.zeros((len(self.rows), 0))]
        for questions in solver.questions:
            if (count := (end - questions.first) // questions.features_each) > 0:
                own = questions.items[self.rows, :count]
                items.append(own.reshape(len(own), -1))
                corrections.append(self._without_own(questions, own, end).reshape(len(own), -1))
        narrowed = self.solution.weights[:, :end].astype(np.float32)
        return narrowed, np.hstack(items), np.hstack(corrections, dtype=np.float32)

    def _without_own(self, questions: _Questions, items: IndexArray, end: int) -> Float64Array:
        """What to add to each asked item's score, to get that of a regression without its question.

        A test item is answered with "don't know", which would otherwise count against it. Leaving
        out the features b moves the weights by −inverse[:, b] · inverse[b, b]⁻¹ · weights[b].
        """
        (paths, _), (_, count, linked), each = (
            self.features.shape,
            items.shape,
            questions.features_each,
        )
        own = slice(questions.first, questions.first + count * each)
        targets, covariances = self.solver.regression.targets, self.solver.moments.covariances
        of_path = items[self.first_user].reshape(paths, -1)
        effects = targets.per_item(covariances, self.features[:, :end], of_path)
        rows = self.solution.inverse[:, own].reshape(paths, count, each, -1)
        blocks = np.einsum("pqaqb->pqab", rows[..., own].reshape(paths, count, each, count, each))
        pulls = rows[..., :end] @ effects.reshape(paths, count, linked, end).swapaxes(2, 3)
        slopes = np.linalg.solve(blocks, pulls)
        weights = self.solution.weights[:, own].reshape(-1, count, each)
        corrections: Float64Array = -np.einsum("uqa,uqai->uqi", weights, slopes[self.path_of])
        return corrections


def _aligned(part: Responses, users: IndexArray) -> Responses:
    """With one row for each of `users`, which are sorted. It is blank if they were not asked."""
    if np.array_equal(part.users, users):
        return part
    asked = np.isin(part.users, users)
    subjects = np.full((len(users), *part.subjects.shape[1:]), NO_ITEM, np.int32)
    values, rows = (
        np.full(subjects.shape, np.nan, np.float32),
        users.searchsorted(part.users[asked]),
    )
    subjects[rows], values[rows] = part.subjects[asked], part.values[asked]
    return Responses(part.kind, users, subjects, values)


@dataclass(frozen=True, eq=False)
class _Prior(Model):
    targets: Targets

    def scores(self, users: IndexArray) -> Float32Array:
        return np.repeat(self.targets.prior_scores, len(users), axis=0)

    def scores_of(self, ratings: Ratings) -> Float32Array:
        return self.targets.prior_scores.take(ratings.items)

    def top(self, users: IndexArray, ranking: Ranking) -> IndexArray:
        return ranking.top_of_shared(self.targets.prior_scores[0], users)


@dataclass(frozen=True, eq=False)
class _Regressed(Model):
    """Each array has one row for each of `regression.users`."""

    regression: Regression
    moments: Moments
    features: IndexArray
    weights: Float32Array
    own_items: IndexArray
    corrections: Float32Array

    def scores(self, users: IndexArray) -> Float32Array:
        targets = self.regression.targets
        if isinstance(targets, ItemTargets):
            return targets.to_scores(self._target_scores(targets, users))
        rows = self.regression.row_of[users]
        # Scoring the change alone leaves a user without responses exactly at the prior.
        scores = targets.to_scores(self._moved(rows, np.zeros_like(targets.prior)))
        scores += targets.prior_scores
        add_at(scores, self.own_items[rows], self.corrections[rows])
        return scores

    def top(self, users: IndexArray, ranking: Ranking) -> IndexArray:
        targets = self.regression.targets
        if not isinstance(targets, ItemTargets):
            return super().top(users, ranking)
        modelled = Shortlist(targets.items, partial(self._target_scores, targets))
        return ranking.top(self.scores, users, [modelled])

    def _target_scores(self, targets: ItemTargets, users: IndexArray) -> Float32Array:
        rows = self.regression.row_of[users]
        scores = self._moved(rows, targets.prior)
        add_at(scores, targets.column_of.take(self.own_items[rows]), self.corrections[rows])
        return scores

    def _moved(self, rows: IndexArray, start: Float32Array) -> Float32Array:
        """The targets, from `start`, after each user's responses."""
        return weighted_sums(self.moments.bands, self.features[rows], self.weights[rows], start)


def _of_panel(targets: Targets, panel: Panel) -> Float32Array:
    return np.ascontiguousarray(targets.of_users(panel.users))
