"""Which units an experiment needs. Tuning comes first, so some depend on the outcomes of others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from elicitlab.analysis.arms import HEADLINE, WHOLE, Samples, sign_of
from elicitlab.analysis.statistics import or_none, overall
from elicitlab.questions.kinds import PLAUSIBLE_NOISE, Tags
from elicitlab.results import Arm, Trial, Tuning
from elicitlab.simulation.records import Outcome, unpack
from elicitlab.simulation.unit import Split, Unit
from elicitlab.spec import Grid, Segments, Spec
from elicitlab.spec.experiment import arm_name
from elicitlab.spec.gates import BASELINE
from elicitlab.strategies import Stage
from elicitlab.strategies.popularity import Popularity

Runner: TypeAlias = Callable[[Sequence[Unit]], Mapping[str, bytes]]
"""Gives each unit's outcome, by key. The units differ, and are best started in their order, in
which each comes after its baseline.

A runner that cannot wait raises instead, and runs the experiment again when the units are done.
"""

Role: TypeAlias = Literal["recommender", "strategy"]


@dataclass
class Slot:
    """An arm's place in one fold. Tuning fills in its unit's recommender, and then its strategy."""

    arm: Arm
    unit: Unit
    grids: Mapping[Role, Grid[Any]]


def plan(spec: Spec, repeats: Iterable[int], run: Runner) -> tuple[list[Slot], list[Tuning]]:
    shared = "engine_version", "dataset_hash", "seed", "cutoff", "relevant_above", "metrics"
    first = Unit(
        **{name: getattr(spec, name) for name in (*shared, "segments", "update", "behaviour")},
        protocol=spec.protocol.first,
        recommender=spec.recommenders[0].first,
        repeat=0,
    )
    arms = [
        (setting, grid, setting.arm(grid.first))
        for setting in spec.settings
        for grid in spec.strategies
    ]
    slots = [
        Slot(
            arm,
            first.changed(
                repeat=repeat,
                fold=fold,
                protocol=setting.protocol,
                recommender=setting.recommender.first,
                strategy=grid.first,
                questions=setting.questions,
            ),
            {"recommender": setting.recommender, "strategy": grid},
        )
        for repeat in repeats
        for fold in range(spec.protocol.first.n_folds)
        for setting, grid, arm in arms
    ]
    return slots, _tune(spec, "recommender", slots, run) + _tune(spec, "strategy", slots, run)


def with_other_noise(slots: Sequence[Slot]) -> dict[float, list[Slot]]:
    """The slots that ask about tags, at each end of the plausible range of noise."""
    tagged = [slot for slot in slots if _has_tags(slot.unit.stages)]
    return {
        noise: [replace(slot, unit=slot.unit.changed(tag_noise=noise)) for slot in tagged]
        for noise in (PLAUSIBLE_NOISE if tagged else ())
    }


def outcomes(units: Iterable[Unit], run: Runner) -> dict[str, Outcome]:
    wanted = {unit.key: unit for unit in units}
    needed = {u.key: u for unit in wanted.values() for u in (unit.baseline, unit) if u}
    packed = run(_in_running_order(needed.values())) if needed else {}
    return {key: unpack(Outcome, packed[key]) for key in wanted}


def count_units(spec: Spec, repeats: int) -> int:
    """How many units so many repeats take, tuning included."""
    tuned = sum(len(grid.candidates) for grid in spec.strategies if grid.axes)
    tagged = sum(_has_tags(grid.first.stages(1)) for grid in spec.strategies)
    baselines = spec.settings[:1] if spec.sweep == "questions" else spec.settings
    trials = len(spec.settings) * tuned
    for grid in (setting.recommender for setting in baselines):
        trials += len(grid.candidates) if grid.axes or tuned else 0
    if spec.protocol.first.begins_empty:
        trials += sum(len(s.recommender.candidates) for s in spec.settings if s.recommender.axes)
    arms = len(spec.settings) * (len(spec.strategies) + len(PLAUSIBLE_NOISE) * tagged)
    return (
        repeats
        * spec.protocol.first.n_folds
        * (len(baselines) + arms + spec.tuning.repeats * trials)
    )


def units_by_arm(units: Iterable[Unit], sweep: str | None) -> dict[str, list[Unit]]:
    """Of all units that an experiment ran, those behind its rows, with the baselines'."""
    found: dict[str, list[Unit]] = {}
    for unit in units:
        if unit.tuning_split is None and unit.tag_noise is None:
            values = {"questions": unit.questions or None, "recommender": unit.recommender.label}
            value = sweep and values.get(sweep, getattr(unit.protocol, sweep, None))
            name = arm_name(unit.strategy.label if unit.strategy else BASELINE, value)
            found.setdefault(name, []).append(unit)
    return found


def _in_running_order(units: Iterable[Unit]) -> list[Unit]:
    """Split by split, since a process keeps only two with all that it has derived from them.

    So that no worker waits for a baseline, each runs among the arms of the split before, and the
    last split's goes first.
    """
    by_split: dict[Split, list[Unit]] = {}
    for unit in units:
        by_split.setdefault(unit.split, []).append(unit)
    baselines = [[unit for unit in own if not unit.strategy] for own in by_split.values()]
    arms = [[unit for unit in own if unit.strategy] for own in by_split.values()]
    *earlier, last = baselines
    ordered = [*last, *(earlier[0] if earlier else ())]
    for own, following in zip_longest(arms, earlier[1:], fillvalue=list[Unit]()):
        ordered += [*own[:1], *following, *own[1:]]
    return ordered


def _has_tags(stages: Iterable[Stage]) -> bool:
    return any(isinstance(stage.kind, Tags) for stage in stages)


def _tune(spec: Spec, role: Role, slots: Sequence[Slot], run: Runner) -> list[Tuning]:
    """Try each candidate on inner splits of the slot's known ratings, and put the best in place."""
    goal, of_strategy = spec.tuning, role == "strategy"

    def trial(unit: Unit, candidate: object, split: int) -> Unit:
        unit = unit.changed(metrics=(goal.metric,), segments=Segments(profile_size=()))
        unit = unit.changed(**{role: candidate}, tuning_split=split)
        if of_strategy:
            return unit
        # Before any question, all models give a new user much the same list.
        return (
            unit.changed(strategy=Popularity())
            if unit.protocol.begins_empty
            else unit.baseline or unit
        )

    slots = [slot for slot in slots if slot.grids[role].axes]
    trials = [
        [
            [trial(slot.unit, one, n) for n in range(goal.repeats)]
            for one in slot.grids[role].candidates
        ]
        for slot in slots
    ]
    found = outcomes((unit for each in trials for splits in each for unit in splits), run)
    judged = HEADLINE & WHOLE & (pl.col("group") == goal.group) & (pl.col("effect") == goal.effect)
    judged &= pl.col("metric") == goal.metric

    @cache
    def merit(keys: tuple[str, ...]) -> float:
        samples = Samples.of([[found[key].figures] for key in keys]).where(judged)
        return float(overall(samples.gains if of_strategy else samples.value)[0])

    records, sign = {}, 1 if of_strategy else sign_of(str(goal.metric))
    for slot, each in zip(slots, trials, strict=True):
        grid, unit = slot.grids[role], slot.unit
        merits = np.array([merit(tuple(one.key for one in splits)) for splits in each])
        best, points = int(np.nan_to_num(merits * sign, nan=-np.inf).argmax()), grid.points()
        slot.unit = unit.changed(**{role: grid.candidates[best]})
        # The arms of a fold share the recommender's trials, and so one record.
        records[slot.arm.name if of_strategy else each[0][0].key, unit.repeat, unit.fold] = Tuning(
            strategy=slot.arm.name if of_strategy else None,
            repeat=unit.repeat,
            fold=unit.fold,
            chosen=points[best],
            curve=[
                Trial(parameters=p, value=v) for p, v in zip(points, or_none(merits), strict=True)
            ],
        )
    return list(records.values())
