"""Runs repeats until the gates are decided, and makes the results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import polars as pl

from elicitlab.analysis import comparisons, elicitation
from elicitlab.analysis.arms import HEADLINE, MEASURED, SHARED, WHOLE, ArmResults, deciding
from elicitlab.analysis.conclusions import Evidence
from elicitlab.analysis.gates import Judge, verdict
from elicitlab.analysis.rows import rows, stored_samples
from elicitlab.analysis.statistics import mean, or_none
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.experiment.plan import Runner, Slot, outcomes, plan, with_other_noise
from elicitlab.experiment.prepare import prepare_gates
from elicitlab.metrics import METRICS
from elicitlab.results import SHARED_GROUPS, Data, GateResult, Reference, Results, Tuning
from elicitlab.simulation.records import Outcome
from elicitlab.simulation.unit import Unit, population_of
from elicitlab.spec import Gate, Spec

References: TypeAlias = Mapping[int, Reference]
"""The earlier experiments that were found by id or labels, by the position of their gate."""


def run_experiment(
    spec: Spec, dataset: Dataset, run: Runner, references: References | None = None
) -> Results:
    """Takes a prepared spec. It keeps no state: the same outcomes always give the same results."""
    population = population_of(dataset, spec.protocol.first)
    segments, lead = spec.segments.listed(population), spec.lead_metric
    for repeats in spec.looks:
        slots, tuning = plan(spec, range(repeats), run)
        varied = with_other_noise(slots)
        found = outcomes((slot.unit for some in (slots, *varied.values()) for slot in some), run)
        arms = _by_arm(slots, found)
        samples = [each for arm in arms for each in stored_samples(arm, segments, _gated(spec))]
        own = Reference(spec=_as_run(spec, tuning), samples=samples)
        elicited = {
            arm.arm.name: sum(each.counts["elicited"][0] for each in arm.all_outcomes)
            for arm in arms
        }
        gates, undecided = _judge(Judge(own, elicited, spec.looks), spec.gates, references)
        if not undecided:
            break

    described = _interviews(arms, {slot.arm.name: slot.unit for slot in slots}, population, lead)
    listed, infos = [each.arm for each in arms], [METRICS[name].info for name in spec.metrics]
    all_rows = [row for arm in arms for row in rows(arm, segments)]
    headlines = {
        each.arm.name: each.samples.where(HEADLINE, WHOLE, SHARED, MEASURED) for each in arms
    }
    # An interview that gains more when it is shorter competes at its best length.
    lengths = {cost.strategy: cost.best_length for cost in described["costs"] if cost.best_length}
    at_best = {
        arm.arm.name: arm.curve(lead).where(pl.col("round") == length)
        if (length := lengths.get(arm.arm.name))
        else arm.headline(lead)
        for arm in arms
    }
    deciding_pairs = list(comparisons.comparisons(listed, at_best, spec.sweep))
    rounds = arms[0].rounds
    # Those who left before any answer score 0 by assumption, which is no finding.
    telling = [r for r in all_rows if r.group in SHARED_GROUPS or spec.behaviour.leavers == "keep"]
    evidence = Evidence(listed, spec.sweep, infos, lead, telling, deciding_pairs, rounds, lengths)
    return Results(
        **evidence.conclusions(),
        **described,
        spec=own.spec,
        data=_data(population, list(found.values())),
        repeats=repeats,
        lead_metric=lead,
        metrics=infos,
        arms=listed,
        sweep=spec.sweep,
        segments=segments,
        rows=all_rows,
        comparisons=list(comparisons.comparisons(listed, headlines, spec.sweep)),
        recommenders=list(comparisons.model_baselines(arms, lead))
        if spec.sweep == "recommender"
        else [],
        sensitivity=[
            record
            for noise, some in varied.items()
            for record in comparisons.sensitivity(arms, noise, _by_arm(some, found), lead)
        ],
        tuning=tuning,
        standings=list(comparisons.standings(arms)),
        samples=own.samples,
        gates=gates,
        verdict=verdict(gates),
    )


def apply_gates(
    results: Results,
    gates: Sequence[Gate],
    find: Callable[[Sequence[Gate]], References] = lambda _: {},
) -> list[GateResult]:
    """Judge other gates on a finished experiment. `find` looks up their earlier experiments."""
    spec = Spec.model_validate(results.spec)
    own = Reference(spec=results.spec, samples=results.samples)
    elicited = {cost.strategy: cost.answers for cost in results.costs}
    measured = list(dict.fromkeys(sample.metric for sample in results.samples))
    gates = prepare_gates(gates, spec, results.lead_metric, measured)
    return _judge(Judge(own, elicited, spec.looks), gates, find(gates))[0]


def _by_arm(slots: Sequence[Slot], found: Mapping[str, Outcome]) -> list[ArmResults]:
    by_name: dict[str, dict[int, list[Outcome]]] = {}
    for slot in slots:
        by_name.setdefault(slot.arm.name, {}).setdefault(slot.unit.repeat, []).append(
            found[slot.unit.key]
        )
    arms = []
    for name, arm in {slot.arm.name: slot.arm for slot in slots}.items():
        repeats = list(by_name[name].values())
        exportable = all(outcome.exportable for folds in repeats for outcome in folds)
        arms.append(ArmResults(arm.model_copy(update={"exportable": exportable}), repeats))
    return arms


def _interviews(
    arms: Sequence[ArmResults], units: Mapping[str, Unit], population: Population, lead: str
) -> dict[str, list[Any]]:
    """What each arm asked and heard, as fields of `Results`."""
    fields: dict[str, list[Any]] = {
        name: [] for name in ("elicitation", "costs", "switches", "leads", "most_asked", "timings")
    }
    for arm in arms:
        unit, steps = units[arm.arm.name], list(elicitation.elicitation(arm, lead))
        shown = sum(stage.budget for stage in unit.stages)
        fields["elicitation"] += steps
        fields["costs"].append(elicitation.cost(arm, steps[0], unit.screens, lead))
        fields["switches"] += elicitation.switches(arm)
        fields["leads"] += elicitation.lead(arm)
        fields["most_asked"] += elicitation.most_asked(arm, population, shown)
        fields["timings"].append(elicitation.timing(arm))
    return fields


def _data(population: Population, found: Sequence[Outcome]) -> Data:
    ratings = population.ratings
    (share,) = or_none(mean([each.active_test_share for each in found]))
    return Data(
        users=ratings.n_users, items=ratings.n_items, ratings=len(ratings), active_test_share=share
    )


def _gated(spec: Spec) -> pl.Expr:
    """The cells whose segments a gate may ask about, now or in a later experiment."""
    cells = (
        (pl.col("group") == gate.group)
        & (pl.col("effect") == gate.effect)
        & (pl.col("metric") == gate.metric)
        for gate in spec.gates
    )
    return pl.any_horizontal(deciding(spec.lead_metric), *cells)


def _judge(
    judge: Judge, gates: Sequence[Gate], references: References | None
) -> tuple[list[GateResult], bool]:
    """The gates' results, and whether more repeats could still change the verdict."""
    rulings = [judge.rule(gate, (references or {}).get(n)) for n, gate in enumerate(gates)]
    results = [ruling.result for ruling in rulings]
    undecided = any(is_open and not result.informational for result, is_open in rulings)
    return results, undecided and verdict(results) != "fail"


def _as_run(spec: Spec, tuning: Sequence[Tuning]) -> dict[str, Any]:
    def chosen(strategy: str | None) -> list[dict[str, float]]:
        return [record.chosen for record in tuning if record.strategy == strategy]

    written = spec.model_dump(mode="json")
    if spec.sweep is None:  # in a sweep each value is tuned apart, and `tuning` tells how
        written["recommender"] = spec.recommenders[0].as_spec(chosen(None))
        written["strategies"] = [grid.as_spec(chosen(grid.first.label)) for grid in spec.strategies]
    return written
