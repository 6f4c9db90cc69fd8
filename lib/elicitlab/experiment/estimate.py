"""An experiment's memory and time, added up from what its parts state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from statistics import fmean

import numpy as np

from elicitlab.data.dataset import Dataset
from elicitlab.experiment.export import MOST_FEATURES
from elicitlab.experiment.plan import count_units
from elicitlab.metrics import METRICS
from elicitlab.models import Recommender
from elicitlab.models.factors import FactorRecommender
from elicitlab.protocols import Scenario
from elicitlab.questions.kinds import PLAUSIBLE_NOISE, Tags
from elicitlab.resources import Resources, Sizes
from elicitlab.results import EFFECTS, GROUPS
from elicitlab.simulation import groups
from elicitlab.simulation.unit import Unit, population_of
from elicitlab.spec import Spec
from elicitlab.spec.experiment import Setting
from elicitlab.strategies import Stage

BYTES_AT_REST = 350 << 20
"""Of a process that has loaded the engine."""
_LOADED_BYTES_PER_RATING = 50
_TRACE_COPIES = 4.5
"""A unit holds its own trace and the baseline's, and each also as it is stored."""
_BYTES_PER_ROW, _SECONDS_PER_ROW = 3000, 3e-5
_SECONDS_PER_UNIT, _SECONDS_PER_STEP = 0.02, 0.002


@dataclass(frozen=True)
class Estimate:
    bytes: float
    """At the peak of its largest job: a unit, making the results, a report or an audit."""
    seconds: float
    """Of all its work on one core, if no unit is reused and no gate needs more repeats."""
    longest_seconds: float
    """Of its longest unit, which no number of workers shortens."""


def estimate(spec: Spec, dataset: Dataset) -> Estimate:
    """Takes a prepared spec."""
    protocol = spec.protocol.first
    return Estimator(spec, protocol.scenario(population_of(dataset, protocol), spec.seed)).total()


def dataset_bytes(ratings: int) -> float:
    """The memory of a process that has loaded so many ratings, and done nothing with them."""
    return BYTES_AT_REST + _LOADED_BYTES_PER_RATING * ratings


def export_resources(units: Sequence[Unit], dataset: Dataset) -> Resources:
    """Of fitting an arm on all the data, and of writing its regression as JSON."""
    population = population_of(dataset, units[0].protocol)
    sizes = Sizes.of(population.ratings, tags=population.features.total, asked=1, new=1, tested=1)
    needed = max((_export(unit, sizes) for unit in units), key=lambda each: each.bytes)
    return needed + Resources(dataset_bytes(len(dataset.ratings)))


def _export(unit: Unit, sizes: Sizes) -> Resources:
    needed = unit.protocol.resources(sizes) + unit.recommender.resources(sizes)
    features = 0
    for stage in unit.stages:
        own = _of_stage(sizes, stage)
        needed += stage.kind.resources(own) + stage.strategy.resources(own)
        features += _distinct_features(own.changed(asked=sizes.users), stage)
    features = min(features, MOST_FEATURES)
    written = unit.recommender.exported_numbers(sizes, features)
    regression = unit.recommender.regression_resources(sizes, 0, features, 0)
    return needed + regression + Resources(100 * written, 3e-7 * written)


def _sizes_of(scenario: Scenario, cutoff: int) -> Sizes:
    ratings, middle = scenario.population.ratings, (scenario.rounds + 1) // 2
    known, asked = scenario.arrived(middle), scenario.active(middle)
    tests = ratings.where(scenario.test(middle))
    return Sizes.of(
        known,
        asked=int(asked.sum()),
        new=int((asked & (known.sizes == 0)).sum()),
        tested=int(np.count_nonzero(tests.sizes)),
        tests=len(tests),
        cutoff=cutoff,
        tags=scenario.population.features.total,
    ).changed(ratings=len(ratings))


class Estimator:
    def __init__(self, spec: Spec, scenario: Scenario) -> None:
        self._spec, self._scenario = spec, scenario
        self.sizes = _sizes_of(scenario, spec.cutoff)
        if spec.sweep == "active_fraction":  # the scenario is that of the first value
            self.sizes = self.sizes.changed(asked=self.sizes.users)
        self._segments = 1 + len(spec.segments.listed(scenario.population))
        self._metrics = [METRICS[name] for name in spec.metrics]
        self._figures = len(EFFECTS) * len(spec.metrics)

    def total(self) -> Estimate:
        spec = self._spec
        units = [each for setting in spec.settings for each in self._units(setting)]
        folds, results = spec.protocol.first.n_folds, self._results()
        return Estimate(
            dataset_bytes(self.sizes.ratings) + max(results.bytes, *(u.bytes for u, _ in units)),
            results.seconds + spec.repeats * folds * sum(u.seconds * runs for u, runs in units),
            max(unit.seconds for unit, _ in units),
        )

    def result_rows(self) -> int:
        """At most, since a cell without users has none."""
        spec, headline = self._spec, len(GROUPS) * self._segments
        steps = (
            self._steps(grid.first.stages(setting.questions))
            for setting in spec.settings
            for grid in spec.strategies
        )
        each_step = 1 if self._scenario.is_signup else len(GROUPS)
        has_curve = self._scenario.is_signup or self._scenario.rounds > 1
        return self._figures * sum(headline + has_curve * each_step * (1 + n) for n in steps)

    def _units(self, setting: Setting) -> Iterator[tuple[Resources, float]]:
        """What each kind of unit needs, and how many of it run for one fold."""
        trials, recommenders = self._spec.tuning.repeats, setting.recommender.candidates
        baselines = [self._unit(setting, each, []) for each in recommenders]
        runs = 1 / len(baselines) + trials * bool(setting.recommender.axes)
        yield from ((baseline, runs) for baseline in baselines)
        # Arms get the memory of the largest recommender, and the mean time of all of them.
        largest = max(range(len(baselines)), key=lambda n: baselines[n].bytes)
        time_ratio = fmean(each.seconds for each in baselines) / baselines[largest].seconds
        for grid in self._spec.strategies:
            for strategy in grid.candidates:
                stages = strategy.stages(setting.questions)
                noises = len(PLAUSIBLE_NOISE) * any(isinstance(s.kind, Tags) for s in stages)
                runs = (1 + noises) / len(grid.candidates) + trials * bool(grid.axes)
                yield self._unit(setting, recommenders[largest], stages).repeated(time_ratio), runs

    def _unit(self, setting: Setting, recommender: Recommender, stages: list[Stage]) -> Resources:
        """Without stages, the baseline."""
        scenario, sizes = self._scenario, self.sizes
        steps = self._steps(stages) if stages or not scenario.is_static else 1
        retrains = self._spec.update == "retrain" or not scenario.is_static
        restores = bool(stages) and isinstance(recommender, FactorRecommender)
        fit = recommender.resources(sizes).repeated(steps if retrains else not restores)
        listed = sizes.tested if retrains or not stages else min(sizes.asked, sizes.tested)
        ranking = recommender.ranking_seconds(sizes) * any(m.of_lists for m in self._metrics)
        each_step = self._evaluation() + Resources(0, _SECONDS_PER_STEP + listed * ranking)
        interviews = self._interview(recommender, stages).repeated(scenario.rounds)
        return (
            Resources(0, _SECONDS_PER_UNIT)
            + setting.protocol.resources(sizes)
            + fit
            + interviews.then(each_step.repeated(steps))
            + self._cold_start(recommender, stages)
            + self._trace(stages)
        )

    def _interview(self, recommender: Recommender, stages: list[Stage]) -> Resources:
        model_seconds = self.sizes.asked * recommender.ranking_seconds(self.sizes)
        model_seconds += self._cold_start(recommender, stages).seconds / self._steps(stages)
        needed = Resources()
        for stage in stages:
            sizes = _of_stage(self.sizes, stage).changed(model_seconds=model_seconds)
            needed += stage.kind.resources(sizes) + stage.strategy.resources(sizes)
        return needed

    def _cold_start(self, recommender: Recommender, stages: list[Stage]) -> Resources:
        """Of the regression on new users' responses."""
        if not (stages and self.sizes.new):
            return Resources()
        own = [(_of_stage(self.sizes, stage), stage) for stage in stages]
        paths = max(stage.strategy.variants(sizes) for sizes, stage in own)
        screens = sum(stage.screens for stage in stages)
        return recommender.regression_resources(
            self.sizes.changed(screens=screens),
            features=sum(sizes.subjects * sizes.inputs for sizes, _ in own),
            distinct=sum(_distinct_features(*each) for each in own),
            paths=min(paths * (screens if self._spec.behaviour.patience else 1), self.sizes.new),
        )

    def _evaluation(self) -> Resources:
        """Of one step: the metrics one after the other, and then their means in each cell."""
        sizes, cells = self.sizes, len(GROUPS) * self._segments
        metrics = reduce(Resources.then, (metric.resources(sizes) for metric in self._metrics))
        means = Resources(
            sizes.tested * (110 * self._figures + 10 * cells),
            sizes.tested * self._figures * (3e-8 + 2e-10 * cells),
        )
        return metrics.then(means) + Resources(0, 2e-8 * sizes.ratings)

    def _trace(self, stages: list[Stage]) -> Resources:
        scenario, sizes = self._scenario, self.sizes
        predicts = not all(metric.of_lists for metric in self._metrics)
        cells = 1 if scenario.is_signup else len(GROUPS) * self._segments
        step = 8 * sizes.cutoff * sizes.tested + 4 * sizes.tests * predicts + 12 * sizes.users
        step += 120 * self._figures * cells
        values = 8 * self._figures * sizes.tested * (1 if scenario.is_static else scenario.rounds)
        subjects = sum(stage.screens * stage.kind.width for stage in stages)
        size = (1 + self._steps(stages)) * step + 8 * sizes.asked * subjects * scenario.rounds
        return Resources(_TRACE_COPIES * (size + values / 2), 1e-8 * size)

    def _results(self) -> Resources:
        """All outcomes and rows are in memory to make the results, and the rows for a report."""
        spec, rows = self._spec, self.result_rows()
        row_in_outcome = 100 + 50 * groups.n_batches(self._scenario)
        outcome = rows / len(spec.arms) * row_in_outcome + 30 * self.sizes.items
        comparisons = len(spec.arms) ** 2 * self._figures
        return Resources(
            _BYTES_PER_ROW * (rows + comparisons) + outcome * count_units(spec, spec.looks[-1]),
            _SECONDS_PER_ROW * (rows + comparisons),
        )

    def _steps(self, stages: list[Stage]) -> int:
        """How often an arm is tested."""
        if self._scenario.is_signup:
            return max(sum(stage.screens for stage in stages), 1)
        return self._scenario.rounds


def _of_stage(sizes: Sizes, stage: Stage) -> Sizes:
    kind = stage.kind
    return sizes.changed(screens=stage.screens, width=kind.width, inputs=len(kind.features))


def _distinct_features(sizes: Sizes, stage: Stage) -> int:
    """The regression's features over all users, since not all are asked the same."""
    subjects = stage.strategy.variants(sizes) * sizes.subjects
    if stage.kind.linked == 1:  # or else each combination is a question of its own
        subjects = min(subjects, sizes.tags if stage.kind.about == "tags" else sizes.items)
    return max(subjects, sizes.subjects) * sizes.inputs
