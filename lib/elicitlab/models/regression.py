"""Scores for users without known ratings, from a ridge regression on their responses.

The panel of training users gets the same questions. Their targets are regressed on their responses,
and a new user's responses then give that user's targets. With no response, that is the prior.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from elicitlab.arrays import NO_ITEM, Float32Array, IndexArray, distinct_rows, indices_of
from elicitlab.data.ratings import Ratings, SparseArray
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ranking import Ranking, Shortlist
from elicitlab.kernels.regression import add_at, weighted_sums
from elicitlab.models.base import Model
from elicitlab.models.moments import Moments
from elicitlab.models.ridge import choose_ridge
from elicitlab.models.solver import Design, ItemQuestions, Solved, Solver
from elicitlab.models.targets import ItemTargets, Targets
from elicitlab.questions import ResponseLog, Responses
from elicitlab.questions.panel import MOST_USERS, Panel, encode
from elicitlab.resources import Resources, Sizes

MOST_GRIDS = 128
"""Past so many different grids, the panel is shown each of their subjects alone."""
_SOLUTION_BYTES = 1 << 28


@dataclass(frozen=True, eq=False)
class Regression:
    training: TrainingData
    targets: Targets
    given_ridge: float | None = None
    ignores_unknown: bool = False
    attributes: tuple[str, ...] = ()

    @cached_property
    def users(self) -> IndexArray:
        """Those whom it scores."""
        return indices_of(self.training.known.sizes == 0)

    @cached_property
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

    def moments(self, features: Sequence[SparseArray]) -> Moments:
        """Of some of the panel's features, each given as features × members."""
        return Moments(self.panel, features, self.targets, self.ridge)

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
        return (log.longer or log).once(_EncodedLog, self).model_after(log.screens)


class _EncodedLog:
    """A log as each new user's features: the attributes, and then screen after screen."""

    def __init__(self, log: ResponseLog, regression: Regression) -> None:
        self.regression, users = regression, regression.users
        of_panel = regression.attribute_features()
        bands = [regression.training.attributes[name].members for name in regression.attributes]
        values = [np.zeros((len(users), 0), np.bool_), *(each[:, users].T for each in bands)]
        self.ends = [sum(map(len, bands))]
        """How many features there are after each number of screens."""
        numbers = [np.tile(np.arange(self.ends[0], dtype=np.int32), (len(users), 1))]
        questions: list[ItemQuestions] = []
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
                questions.append(ItemQuestions(start, each * part.kind.linked, items))

        self.moments = regression.moments(of_panel)
        index_of = np.append(self.moments.index_of, np.int32(0))  # the number -1 gives feature 0
        self.features: IndexArray = index_of[np.hstack(numbers)]
        observed = np.hstack(values) & (self.features > 0)
        deviations = observed - self.moments.sample.means[self.features]
        design = Design(self.moments, regression.targets, self.features, deviations, questions)
        self.solver = Solver(design, _SOLUTION_BYTES)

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

    def model_after(self, screens: int) -> "_Regressed":
        end = self.ends[screens]
        solved, features = self.solver.solve(end), np.ascontiguousarray(self.features[:, :end])
        return _Regressed(self.regression, self.moments, features, solved)


def _aligned(part: Responses, users: IndexArray) -> Responses:
    """With one row for each of `users`, which are sorted. It is blank if they were not asked."""
    if np.array_equal(part.users, users):
        return part
    asked = np.isin(part.users, users)
    subjects = np.full((len(users), *part.subjects.shape[1:]), NO_ITEM, np.int32)
    values = np.full(subjects.shape, np.nan, np.float32)
    rows = users.searchsorted(part.users[asked])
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
    solved: Solved

    def scores(self, users: IndexArray) -> Float32Array:
        targets = self.regression.targets
        if isinstance(targets, ItemTargets):
            return targets.to_scores(self._target_scores(targets, users))
        rows = self.regression.row_of[users]
        # Scoring the change alone leaves a user without responses exactly at the prior.
        scores = targets.to_scores(self._moved(rows, np.zeros_like(targets.prior)))
        scores += targets.prior_scores
        add_at(scores, self.solved.asked_items[rows], self.solved.corrections[rows])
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
        columns = targets.column_of.take(self.solved.asked_items[rows])
        add_at(scores, columns, self.solved.corrections[rows])
        return scores

    def _moved(self, rows: IndexArray, start: Float32Array) -> Float32Array:
        """The targets, from `start`, after each user's responses."""
        weights = self.solved.weights[rows]
        return weighted_sums(self.moments.bands, self.features[rows], weights, start)
