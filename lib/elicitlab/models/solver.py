"""Solves many users' ridge regressions, each on the features of that user's own questions.

Users who have the same features in the same order are on one path, and share its inverse matrix.
"""

from typing import NamedTuple

import numpy as np

from elicitlab.arrays import Float32Array, Float64Array, IndexArray, Int64Array, distinct_rows
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.kernels.regression import Solution, add_features
from elicitlab.models.moments import Moments
from elicitlab.models.targets import Targets


class ItemQuestions(NamedTuple):
    """One stage's questions about items, and where their features stand among a user's."""

    first: int
    features_each: int
    items: IndexArray
    """Users × questions × the items in one question."""


class Design(NamedTuple):
    """The regressions' inputs. Each user's features are in the order in which they were seen."""

    moments: Moments
    targets: Targets
    features: IndexArray
    """Users × features: their numbers in `moments`."""
    deviations: Float64Array
    """Users × features: the user's 0 or 1, less the panel's mean."""
    questions: list[ItemQuestions]


class Solved(NamedTuple):
    """Each array has one row for each user."""

    weights: Float32Array
    """One for each feature. Times the features' covariances, they give the change in targets."""
    asked_items: IndexArray
    corrections: Float32Array
    """To add to the scores of `asked_items`, so that none is predicted from its own question."""


class Solver:
    def __init__(self, design: Design, most_bytes: int) -> None:
        """If the inverse matrices would pass `most_bytes`, it solves a few users at a time."""
        users, length = design.features.shape
        self._groups = [_Paths(design, np.arange(users))]
        count = -(-len(self._groups[0].features) * 8 * length**2 // most_bytes)
        if count > 1:
            groups = np.array_split(np.arange(users), min(count, users))
            self._groups = [_Paths(design, rows) for rows in groups]

    def solve(self, end: int) -> Solved:
        """With each user's first `end` features. It goes on from the last call, where it can."""
        solved = []
        for group in self._groups:
            solved.append(group.solve(end))
            if len(self._groups) > 1:
                group.forget()
        return Solved(*map(np.vstack, zip(*solved, strict=True)))


class _Paths:
    """The users in some rows of a design, by path."""

    def __init__(self, design: Design, rows: Int64Array) -> None:
        self.design, self.rows = design, rows
        self.first_user, self.path_of = distinct_rows(design.features[rows])
        self.features = design.features[rows[self.first_user]]
        order = np.argsort(self.path_of, kind="stable").astype(np.int32)
        self.users_on = Ragged(starts_of(np.bincount(self.path_of)), order)
        self.forget()

    def forget(self) -> None:
        self.solved, self.solution = 0, Solution(np.zeros((0, 0, 0)), np.zeros((0, 0)))

    def solve(self, end: int) -> Solved:
        paths, length = self.features.shape
        if not 0 < self.solved <= end:
            inverse, weights = np.zeros((paths, length, length)), np.zeros((len(self.rows), length))
            self.solved, self.solution = 0, Solution(inverse, weights)
            self.deviations = self.design.deviations[self.rows]
        sample, scratch = self.design.moments.sample, np.zeros((2, length))
        given = self.features, self.users_on, self.deviations, sample, self.solution, scratch
        add_features(self.solved, end, *given)
        self.solved = end
        items = [np.zeros((len(self.rows), 0), np.int32)]
        corrections: list[Float64Array] = [np.zeros((len(self.rows), 0))]
        for questions in self.design.questions:
            if (count := (end - questions.first) // questions.features_each) > 0:
                own = questions.items[self.rows, :count]
                items.append(own.reshape(len(own), -1))
                corrections.append(self._without_own(questions, own, end).reshape(len(own), -1))
        narrowed = self.solution.weights[:, :end].astype(np.float32)
        return Solved(narrowed, np.hstack(items), np.hstack(corrections, dtype=np.float32))

    def _without_own(self, questions: ItemQuestions, items: IndexArray, end: int) -> Float64Array:
        """What to add to each asked item's score, to get that of a regression without its question.

        A test item is answered with "don't know", which would otherwise count against it. Leaving
        out the features b moves the weights by −inverse[:, b] · inverse[b, b]⁻¹ · weights[b].
        """
        paths, each = len(self.features), questions.features_each
        _, count, linked = items.shape
        own = slice(questions.first, questions.first + count * each)
        targets, covariances = self.design.targets, self.design.moments.covariances
        of_path = items[self.first_user].reshape(paths, -1)
        effects = targets.per_item(covariances, self.features[:, :end], of_path)
        rows = self.solution.inverse[:, own].reshape(paths, count, each, -1)
        blocks = np.einsum("pqaqb->pqab", rows[..., own].reshape(paths, count, each, count, each))
        pulls = rows[..., :end] @ effects.reshape(paths, count, linked, end).swapaxes(2, 3)
        slopes = np.linalg.solve(blocks, pulls)
        weights = self.solution.weights[:, own].reshape(-1, count, each)
        corrections: Float64Array = -np.einsum("uqa,uqai->uqi", weights, slopes[self.path_of])
        return corrections
