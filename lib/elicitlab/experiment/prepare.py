"""Refuses at submission all that can be known to fail, and fills in what depends on the data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

import numpy as np

from elicitlab.analysis.gates import needed_by
from elicitlab.components import Capabilities, Need
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Population
from elicitlab.errors import Invalid, Refusal, fault, unknown
from elicitlab.experiment.limits import SpecLimits
from elicitlab.experiment.provenance import check_unseen
from elicitlab.metrics import METRICS
from elicitlab.protocols.holdout import Holdout
from elicitlab.protocols.signup import Signup
from elicitlab.questions import Rate
from elicitlab.results import RATES, Family
from elicitlab.simulation.unit import ENGINE_VERSION, population_of
from elicitlab.spec import Earlier, Gate, Spec, Update
from elicitlab.spec.experiment import SWEEPS
from elicitlab.spec.gates import BASELINE, DEFAULT_KEEP
from elicitlab.strategies.fixed import Fixed


class _Faults:
    """The first fault of each field, so that one refusal can name them all."""

    def __init__(self) -> None:
        self._found: dict[str, str] = {}

    def add(self, field: str, message: str) -> None:
        self._found.setdefault(field, message)

    @contextmanager
    def at(self, field: str) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.add(refusal.field or field, refusal.message)

    def refuse(self) -> None:
        if len(self._found) > 1:
            raise Invalid([fault(*each) for each in self._found.items()])
        for field, message in self._found.items():
            raise Refusal(message, field=field)


def prepare(spec: Spec, dataset: Dataset, limits: SpecLimits | None = None) -> Spec:
    """The spec with every default filled in, which is what `run_experiment` takes."""
    identity = {"dataset_hash": dataset.hash, "engine_version": ENGINE_VERSION}
    for key, actual in identity.items():
        if getattr(spec, key) not in (None, actual):
            raise Refusal(f"`{key}` is {actual!r} here; remove the key to run anyway", field=key)

    protocol = spec.protocol.first
    population = population_of(dataset, protocol)
    spec = spec.with_default_recommender(population.ratings.implicit, dataset.has_features)
    spec = spec.changed(**identity, update=spec.update or _default_update(spec))
    capabilities = _capabilities(spec, population)
    faults = _Faults()
    _check_parts(spec, capabilities, faults)

    spec = spec.changed(metrics=spec.metrics or _default_metrics(spec, capabilities))
    tuning = spec.tuning.model_copy(update={"metric": spec.tuning.metric or spec.lead_metric})
    for field, names in ("metrics", spec.metrics), ("tuning.metric", [spec.tuning.metric]):
        with faults.at(field):
            for name in filter(None, names):
                capabilities.require(f"`{name}`", *METRICS[name].needs)
    with faults.at("behaviour"):
        _check_behaviour(spec)
    with faults.at("relevant_above"):
        spec = spec.changed(relevant_above=_relevant_above(spec, population))
    _check_gates(spec.gates, spec, [*spec.metrics, *RATES], faults)
    faults.refuse()
    spec = spec.changed(
        max_repeats=spec.max_repeats or _default_max_repeats(spec),
        tuning=tuning,
        gates=tuple(_with_defaults(gate, spec.lead_metric) for gate in spec.gates),
    )

    scenario = protocol.scenario(population, spec.seed)
    if any(grid.axes for grid in spec.grids.values()):
        with faults.at("tuning"):
            protocol.validation(scenario, spec.seed)
    for n, grid in enumerate(spec.strategies):
        with faults.at(f"strategies.{n}"):
            for part in grid.first.parts():
                if isinstance(part, Fixed):
                    check_unseen(part, dataset, protocol, scenario)
    faults.refuse()
    (limits or SpecLimits()).check(spec, scenario)
    return spec


def prepare_gates(
    gates: Sequence[Gate], spec: Spec, lead_metric: str, measured: Sequence[str]
) -> tuple[Gate, ...]:
    _check_gates(gates, spec, measured, faults := _Faults())
    faults.refuse()
    return tuple(_with_defaults(gate, lead_metric) for gate in gates)


def _check_gates(
    gates: Sequence[Gate], spec: Spec, measured: Sequence[str], faults: _Faults
) -> None:
    arms = {arm.name: arm for arm in spec.arms}
    for n, gate in enumerate(gates):
        for key, kind, given, valid in (
            ("strategy", "strategy", gate.strategy, list(arms)),
            ("against", "strategy", gate.against, [BASELINE, *arms]),
            ("metric", "or unmeasured metric", gate.metric, list(measured)),
        ):
            if isinstance(given, str) and given not in valid:
                faults.add(f"gates.{n}.{key}", unknown(kind, given, valid))
        other = arms.get(gate.against) if isinstance(gate.against, str) else None
        if (
            other
            and gate.strategy in arms
            and spec.sweep
            and not SWEEPS[spec.sweep]
            and other.sweep != arms[gate.strategy].sweep
        ):
            faults.add(
                f"gates.{n}.against",
                f"arms with another `{spec.sweep}` have other users; gate against the same value",
            )


def _with_defaults(gate: Gate, lead_metric: str) -> Gate:
    defaults: dict[str, object] = {"metric": gate.metric or lead_metric}
    if gate.keep is None and gate.min_gain_pct is None and gate.against != BASELINE:
        defaults["keep"] = DEFAULT_KEEP
    if gate.metric in RATES:  # they are the same in each group and under each effect
        defaults |= {"group": "active", "effect": "learning"}
    gate = gate.model_copy(update=defaults)
    if isinstance(gate.against, Earlier) and gate.against.results:
        return gate.model_copy(
            update={"against": Earlier(results=needed_by(gate, gate.against.results))}
        )
    return gate


def _default_update(spec: Spec) -> Update:
    can_fold_in = all("fold_in" in grid.first.offers() for grid in spec.recommenders)
    return "fold_in" if spec.protocol.first.begins_empty and can_fold_in else "retrain"


def _default_max_repeats(spec: Spec) -> int:
    """Users with a profile gain little, so a gate on a share of that gain needs many repeats."""
    by_share = any(gate.min_gain_pct is None for gate in spec.gates)
    return max(4 * spec.repeats, 320 * (by_share and isinstance(spec.protocol.first, Holdout)))


def _capabilities(spec: Spec, population: Population) -> Capabilities:
    """What all of the spec's recommenders offer."""
    offered: set[Need] = set.intersection(*(grid.first.offers() for grid in spec.recommenders))
    if spec.update == "fold_in" and "fold_in" not in offered:
        raise Refusal("this recommender cannot fold in; set `update: retrain`", field="update")
    if spec.update != "fold_in":
        offered.discard("fold_in")
    if spec.protocol.first.begins_empty:
        offered.add("new_users")
    if population.features.total:
        offered.add("features")
    if population.ratings.implicit:
        offered.discard("predictions")
    else:
        offered.add("ratings")
    return Capabilities(frozenset(offered), population, spec.protocol.first.subjects)


def _check_parts(spec: Spec, capabilities: Capabilities, faults: _Faults) -> None:
    protocol = spec.protocol.first
    for field, grid in spec.grids.items():
        with faults.at(field):
            for part in (part for candidate in grid.candidates for part in candidate.parts()):
                part.check(capabilities)
                if part.external and protocol.subjects == "items":
                    raise Refusal(
                        "`new_items` opens no turns; use a built-in strategy and recommender"
                    )
    for n, grid in enumerate(spec.strategies):
        for stage in (stage for each in grid.candidates for stage in each.stages(1)):
            if not isinstance(stage.kind, Rate) and not protocol.serves_any_kind:
                message = f"`{stage.kind.kind}` questions need `signup`, or one round of `holdout`"
                faults.add(f"strategies.{n}", message)
        if len({tuple(stage.screens for stage in each.stages(1)) for each in grid.candidates}) > 1:
            message = "more `questions` always gain more, so sweep them; do not tune them"
            faults.add(f"strategies.{n}", message)
    with faults.at("protocol"):
        protocol.check(capabilities)
    with faults.at("segments"):
        capabilities.require_attributes(spec.segments.attributes)
        if spec.segments.rating_variance:
            capabilities.require("`rating_variance`", "ratings")
        if spec.segments.profile_diversity:
            capabilities.require("`profile_diversity`", "features")


def _check_behaviour(spec: Spec) -> None:
    protocol = spec.protocol.first
    if spec.behaviour.patience and not (isinstance(protocol, Signup) and protocol.serves_any_kind):
        raise Refusal("only a `signup` has users who leave", field="behaviour.patience")
    if spec.behaviour.leavers == "lost" and not all(
        METRICS[name].of_lists for name in spec.metrics
    ):
        raise Refusal(
            "a lost user has no predicted ratings; measure lists alone, or `keep` the leavers",
            field="behaviour.leavers",
        )


def _default_metrics(spec: Spec, capabilities: Capabilities) -> tuple[str, ...]:
    possible = [
        name for name, metric in METRICS.items() if capabilities.offered.issuperset(metric.needs)
    ]
    possible.sort(
        key=lambda name: (name != "ndcg", get_args(Family).index(METRICS[name].info.family))
    )
    return tuple(
        [name for name in spec.protocol.first.default_metrics if name in possible] or possible
    )


def _relevant_above(spec: Spec, population: Population) -> float | None:
    if population.ratings.implicit:
        if spec.relevant_above is not None:
            message = "in implicit feedback every test item is relevant; remove `relevant_above`"
            raise Refusal(message, field="relevant_above")
        return None
    low, high = population.scale
    above = (low + high) / 2 if spec.relevant_above is None else spec.relevant_above
    if population.threshold(above) < -100:
        raise Refusal(f"that is far below the scale, {low:g} to {high:g}", field="relevant_above")
    of_lists = any(METRICS[name].of_lists for name in spec.metrics)
    if of_lists and population.ratings.values.max() <= population.threshold(above):
        top = population.written.max()
        lower = np.max(population.written, where=population.written < top, initial=top - 1)
        raise Refusal(
            f"no rating is above {above:g} (the highest is {top:g}), so nothing would be relevant; "
            f"set `relevant_above` to {lower:g}",
            field="relevant_above",
        )
    return above
