"""Brings the model up to date with an arm's responses, by retraining it or by folding them in."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.models import Model
from elicitlab.models.base import Stored
from elicitlab.models.cold_start import Spliced
from elicitlab.protocols import Scenario
from elicitlab.questions import ResponseLog
from elicitlab.simulation.external import ExternalCode, Pausable
from elicitlab.simulation.known import KnownRatings
from elicitlab.simulation.records import Trace
from elicitlab.simulation.unit import Unit


class Trainer:
    """No model is trained twice: the trace keeps the latest, and the baseline's trace its first."""

    def __init__(
        self, unit: Unit, known: KnownRatings, external: ExternalCode, trace: Trace, baseline: Trace
    ) -> None:
        self.unit, self.known, self.external, self.trace = unit, known, external, trace
        self._of_baseline = baseline.models
        self._at_start = known.scenario.once(_training_at_start, unit.baseline or unit)
        self._latest_data = self._at_start
        self._latest_model: tuple[int, Model | None] = -1, None

    @staticmethod
    def version(training: TrainingData) -> int:
        """Tells one arm's training data apart, since it only ever gains ratings and items."""
        return len(training.known) + int(np.count_nonzero(training.catalogue))

    def training_data(self, step: int, with_elicited: bool = True) -> TrainingData:
        scenario = self.known.scenario
        known = self.known.at(step) if with_elicited else scenario.arrived(step)
        catalogue = scenario.catalogue(step)
        for recent in self._at_start, self._latest_data:
            if np.array_equal(recent.catalogue, catalogue) and _same(recent.known, known):
                return recent
        self._latest_data = self.unit.training_data(scenario.population, known, catalogue)
        return self._latest_data

    def model_at(self, step: int) -> Pausable[Model]:
        """The model that has learned all that the arm knows at a step."""
        model_after = yield from self.learner(step)
        log = self.known.responses(step)
        if self.unit.update == "fold_in" and "scores" not in self.unit.recommender.offers():
            asked = log.solicitees(self.known.ratings.n_users)
            if asked.any():  # a team that sends lists folds in by itself
                lists = yield from self.external.fold_in(step, log, asked)
                folded = self.unit.recommender.restore(self._at_start, lists)
                return Spliced(model_after(ResponseLog()), folded, asked)
        return model_after(ResponseLog())

    def learner(self, step: int) -> Pausable[Callable[[ResponseLog], Model]]:
        """A function from further responses to the model. It trains only when first called."""
        recommender, folds_in = self.unit.recommender, self.unit.update == "fold_in"
        training = self.training_data(step, with_elicited=not folds_in)
        version = self.version(training)
        if recommender.external and version not in self._of_baseline | self.trace.models:
            stored = yield from self.external.train(step, training, version, not folds_in)
            self._keep(version, stored)
        unseen = self.known.responses(step) if folds_in else ResponseLog()
        can_fold_in = recommender.offers() >= {"fold_in", "scores"}

        def model_after(more: ResponseLog) -> Model:
            with self._timed():
                model = self._trained(training)
                log = unseen + more if more.parts else unseen
                return model.fold_in(log) if log.parts and can_fold_in else model

        return model_after

    def finish(self) -> None:
        """Drop all stored models but the baseline's first, from which the other arms start."""
        first = self.version(self._at_start)
        for version in list(self.trace.models):
            if self.unit.strategy or version != first:
                del self.trace.models[version]

    def _trained(self, training: TrainingData) -> Model:
        version, recommender = self.version(training), self.unit.recommender
        latest, model = self._latest_model
        if model is None or latest != version:
            if stored := (self._of_baseline | self.trace.models).get(version):
                model = recommender.restore(training, stored)
            else:
                model = recommender.fit(training)
                if stored := model.stored():
                    self._keep(version, stored)
            self._latest_model = version, model
        return model

    def _keep(self, version: int, stored: Stored) -> None:
        for other in self.trace.models.keys() - {self.version(self._at_start)}:
            del self.trace.models[other]
        self.trace.models[version] = stored

    @contextmanager
    def _timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.trace.retraining_seconds += time.perf_counter() - started


def _same(one: Ratings, other: Ratings) -> bool:
    return one is other or (
        np.array_equal(one.starts, other.starts) and np.array_equal(one.items, other.items)
    )


def _training_at_start(scenario: Scenario, baseline: Unit) -> TrainingData:
    return baseline.training_data(scenario.population, scenario.arrived(0), scenario.catalogue(0))
