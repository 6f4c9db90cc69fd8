"""Tests a model at the end of a round, under both effects."""

from dataclasses import replace

import numpy as np

from elicitlab.arrays import Float32Array, Float64Array, IndexArray
from elicitlab.data.ratings import Ratings
from elicitlab.interrupts import checkpoint
from elicitlab.kernels.ranking import top_scored
from elicitlab.metrics import METRICS, Exam, Lists, UserMetric
from elicitlab.models import Model
from elicitlab.protocols import Scenario
from elicitlab.simulation.records import Observation
from elicitlab.simulation.unit import Unit


class Examiner:
    """Where there is an axis of effects, `total` comes first and `learning` second."""

    def __init__(self, unit: Unit, scenario: Scenario, round: int) -> None:
        self.metrics = [METRICS[name] for name in unit.metrics]
        self._needs_lists = any(metric.of_lists for metric in self.metrics)
        self.catalogue = scenario.catalogue(round)
        self._scenario, self._round, population = scenario, round, scenario.population
        self._is_test = scenario.test(round)
        self.exam = Exam(
            population.ratings.where(self._is_test),
            population.threshold(unit.relevant_above),
            unit.cutoff,
            population.features,
            population.scale,
            unit.ties(population),
        )

    def observe(self, model: Model, known: Ratings) -> Observation:
        """Ask the model for what the metrics need, and no more."""
        lists, predicted = np.empty((2, len(self.exam.users), 0), np.int32), np.empty(0, np.float32)
        if self._needs_lists:
            lists = self._recommend(model, known)
        if not all(metric.of_lists for metric in self.metrics):
            predicted = model.scores_of(self.exam.test)
        return Observation(lists, predicted)

    def measure(self, observation: Observation, known: Ratings) -> Float64Array:
        """Each user's values, by effect, metric and user."""
        values = np.full((2, len(self.metrics), len(self.exam.users)), np.nan)
        total = learning = Lists(self.exam, observation.lists[0], known, observation.predicted)
        if self._needs_lists:
            unasked = self._scenario.population.ratings.where(self._scenario.arrives <= self._round)
            learning = replace(total, items=observation.lists[1], known=unasked)
        for n, metric in enumerate(self.metrics):
            checkpoint()
            if isinstance(metric, UserMetric):
                values[:, n] = metric.measure(total)
                if metric.of_lists:
                    values[1, n] = metric.measure(learning)
        return values

    def _recommend(self, model: Model, known: Ratings) -> IndexArray:
        def scores(users: IndexArray) -> Float32Array:
            scored = model.scores(users)
            scored[known.sizes[users] == 0] = known.popularity
            return scored

        # `total` bars what the arm knows. `learning` bars all that a user rated outside the test,
        # so that no list gains from a hidden item's leaving it.
        untested = self._scenario.population.ratings.where(~self._is_test)
        bars, exam = [known.profiles, untested.profiles], self.exam
        return top_scored(scores, exam.users, exam.cutoff, bars, self.catalogue, exam.ties)
