"""Tests a model under both effects, and sets it against the baseline on the same users."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from elicitlab.arrays import NO_ITEM, BoolArray, Float64Array
from elicitlab.data.ratings import Ratings
from elicitlab.interrupts import checkpoint
from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.ranking import Ranking
from elicitlab.metrics import METRICS, Known, Lists, TestSet, UserMetric
from elicitlab.models import Model
from elicitlab.protocols import Scenario
from elicitlab.simulation import groups
from elicitlab.simulation.aggregate import Aggregator
from elicitlab.simulation.known import KnownRatings
from elicitlab.simulation.records import BaselineMetrics, Evaluation, Observation, Trace
from elicitlab.simulation.unit import Unit


class Evaluator:
    """One round's test, which is the same in every arm."""

    def __init__(self, scenario: Scenario, baseline: Unit, round: int) -> None:
        self.scenario, self.round, population = scenario, round, scenario.population
        self.metrics = [METRICS[name] for name in baseline.metrics]
        self._is_test = scenario.test(round)
        self.test_set = TestSet(
            population.ratings.where(self._is_test),
            population.threshold(baseline.relevant_above),
            baseline.cutoff,
            population.features,
            population.scale,
            baseline.ties(population),
        )
        batches = groups.batches(scenario, baseline.seed)[self.test_set.users]
        n_items, n_batches = int(scenario.catalogue(round).sum()), groups.n_batches(scenario)
        self.aggregator = Aggregator(self.metrics, self.test_set, n_items, batches, n_batches)

    @classmethod
    def of(cls, unit: Unit, scenario: Scenario, round: int) -> "Evaluator":
        if scenario.is_static:
            return scenario.once(cls, unit.baseline or unit, 0)
        return cls(scenario, unit, round)

    def evaluate(
        self,
        unit: Unit,
        model: Model,
        known: KnownRatings,
        step: int,
        trace: Trace,
        baseline: Trace,
    ) -> Evaluation:
        """The baseline also adds its users' values to its trace, for the other arms."""
        checkpoint()
        users, log = self.test_set.users, known.responses(step)
        if unit.strategy is None:
            observation = unasked = self.observe(model, known.elicited(step))
            values = self.measure(observation, lambda: Known.of(self.arrived))
            segments = groups.segment_members(unit.segments, self.scenario, self.arrived)
            trace.baseline_metrics.append(BaselineMetrics(values, segments[:, users]))
        else:
            unasked = baseline.evaluations[self.round].observation
            changed = log.solicitees(known.ratings.n_users) if unit.update == "fold_in" else None
            observation = self.observe(model, known.elicited(step), changed, unasked)
            if unit.behaviour.leavers == "lost":
                observation.lists[:, trace.interviews[-1].leaves_at[users] <= step] = NO_ITEM
            values = self.measure(observation, lambda: known.counted(step, self.arrived))

        of_baseline = baseline.baseline_metrics[self.round]
        in_detail = not self.scenario.is_signup or step in (0, unit.screens)
        cells = groups.cells(unit.segments, self.scenario, log, step, users, of_baseline, in_detail)
        figures = self.aggregator.table(
            cells, (of_baseline.values, unasked.lists), (values, observation.lists)
        )
        return Evaluation(observation, figures, self.aggregator.test_ratings(cells))

    def observe(
        self,
        model: Model,
        elicited: Ragged,
        changed: BoolArray | None = None,
        unasked: Observation | None = None,
    ) -> Observation:
        """Ask the model for what the metrics need. Users who are not `changed` keep their lists."""
        users = self.test_set.users
        lists, predicted = np.empty((2, len(users), 0), np.int32), np.empty(0, np.float32)
        if any(metric.of_lists for metric in self.metrics):
            # `total` leaves out what the arm knows. `learning` leaves out all that a user rated
            # outside the test, so that no list gains from a hidden item's leaving it.
            excluded = self._profiles.joined(elicited), self._untested
            catalogue = self.scenario.catalogue(self.round)
            ranking = Ranking(self.test_set.cutoff, excluded, catalogue, self.test_set.ties)
            if changed is None or unasked is None or changed[users].all():
                lists = model.top(users, ranking)
            else:
                lists = unasked.lists.copy()
                lists[:, changed[users]] = model.top(users[changed[users]], ranking)
        if not all(metric.of_lists for metric in self.metrics):
            predicted = model.scores_of(self.test_set.ratings)
        return Observation(lists, predicted)

    def measure(self, observation: Observation, known: Callable[[], Known]) -> Float64Array:
        """`EFFECTS` × metrics × tested users."""
        values = np.full((2, len(self.metrics), len(self.test_set.users)), np.nan)
        total = Lists(self.test_set, observation.lists[0], known, observation.predicted)
        learning = replace(
            total, items=observation.lists[1], get_counts=lambda: Known.of(self.arrived)
        )
        for n, metric in enumerate(self.metrics):
            checkpoint()
            if isinstance(metric, UserMetric):
                values[:, n] = metric.measure(total)
                if metric.of_lists:
                    values[1, n] = metric.measure(learning)
        return values

    @cached_property
    def arrived(self) -> Ratings:
        return self.scenario.arrived(self.round)

    @cached_property
    def _profiles(self) -> Ragged:
        """Each user's items that are known without asking. A sign-up needs only the new users'."""
        if self.scenario.is_signup:
            return self.arrived.where(self.scenario.active(1).repeat(self.arrived.sizes)).profiles
        return self.arrived.profiles

    @cached_property
    def _untested(self) -> Ragged:
        """What each user rated, apart from the test and from what has arrived."""
        later = ~self._is_test & (self.scenario.arrives > self.round)
        return self.scenario.population.ratings.where(later).profiles
