"""Two experiments side by side, from nothing but what `results.json` holds."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from elicitlab.analysis.arms import sign_of
from elicitlab.analysis.statistics import change, interval_of, or_none, overall
from elicitlab.arrays import Float64Array
from elicitlab.metrics import METRICS
from elicitlab.results import (
    ALPHA,
    RATES,
    Difference,
    Reference,
    RunComparison,
    Sample,
    SpecDifference,
)

MUST_MATCH = (
    "engine_version",
    "dataset_hash",
    "protocol",
    "seed",
    "questions",
    "behaviour",
    "cutoff",
    "relevant_above",
)
"""For two experiments to have the same splits, and measure the same thing."""
_NOT_COMPARED = "labels", "dataset", "gates"


def values_of(sample: Sample) -> Float64Array:
    """Repeats × batches."""
    return np.array(sample.batches or [[value] for value in sample.values], np.float64)


def baselines_of(sample: Sample) -> Float64Array:
    return np.array(sample.baseline_batches or [[value] for value in sample.baselines], np.float64)


def paired(one: Float64Array, other: Float64Array) -> tuple[Float64Array, Float64Array]:
    """The repeats in which both have a value."""
    shared = min(len(one), len(other)) if one.shape[1:] == other.shape[1:] else 0
    if not shared:
        return one[:0], one[:0]
    defined = ~np.isnan(one[:shared] + other[:shared]).any(axis=1)
    return one[:shared][defined], other[:shared][defined]


def difference(sample: Sample, reference: Float64Array, alpha: float = ALPHA) -> Difference:
    values, reference = paired(values_of(sample), reference)
    value, reference_value = or_none([overall(values), overall(reference)])
    gain = interval_of(change(values, reference, sign_of(sample.metric), alpha))
    names = sample.model_dump(include={"strategy", "group", "segment", "metric", "effect"})
    return Difference(**names, value=value, reference=reference_value, **gain)


def why_unpaired(own: Mapping[str, Any], other: Mapping[str, Any]) -> str | None:
    """How two specs differ in `MUST_MATCH`, in words: `own` is "here", and `other` "there"."""
    same_engine = own.get("engine_version") == other.get("engine_version")
    keys = MUST_MATCH if same_engine else ("engine_version",)
    found = (each for key in keys for each in _differences(key, other.get(key), own.get(key)))
    said = (f"`{d.key}` ({json.dumps(d.a)[:80]} there, {json.dumps(d.b)[:80]} here)" for d in found)
    return " and ".join(said) or None


def compare(a: Reference, b: Reference) -> RunComparison:
    """Arms are matched by name. If each experiment has only one, those two are."""
    arms = [{sample.strategy for sample in each.samples} for each in (a, b)]
    lone = all(len(names) == 1 for names in arms)

    def cell(sample: Sample) -> tuple[object, ...]:
        return lone or sample.strategy, sample.group, sample.segment, sample.metric, sample.effect

    earlier = {cell(each): each for each in a.samples}
    reason = why_unpaired(b.spec, a.spec)
    differences = []
    for sample in b.samples:
        is_known = sample.metric in METRICS or sample.metric in RATES
        if is_known and sample.group == "active" and (other := earlier.get(cell(sample))):
            differences.append(
                _unpaired(sample, other) if reason else difference(sample, values_of(other))
            )
    shared = [each.metric for each in differences]
    specs = ({k: v for k, v in each.spec.items() if k not in _NOT_COMPARED} for each in (a, b))
    return RunComparison(
        a=a.origin,
        b=b.origin,
        lead_metric="ndcg" if "ndcg" in shared else next(iter(shared), None),
        unpaired_because=reason and f"they differ in {reason}",
        spec_differences=list(_differences("", *specs)),
        differences=differences,
    )


def _unpaired(sample: Sample, other: Sample) -> Difference:
    means = [[overall(values_of(each)).item()] for each in (sample, other)]
    single = sample.model_copy(update={"values": means[0], "batches": None})
    return difference(single, np.array([means[1]]))


def _differences(key: str, a: Any, b: Any) -> Iterator[SpecDifference]:
    if key == "strategies" and all(isinstance(each, list) for each in (a, b)):
        a, b = ({_label(each): each for each in listed} for listed in (a, b))
    if isinstance(a, dict) and isinstance(b, dict) and a.get("type") == b.get("type"):
        for name in a | b:
            yield from _differences(f"{key}.{name}".removeprefix("."), a.get(name), b.get(name))
    elif a != b:
        yield SpecDifference(key=key, a=_brief(a), b=_brief(b))


def _label(strategy: Any) -> str:
    return str(
        strategy.get("name") or strategy.get("type") if isinstance(strategy, dict) else strategy
    )


def _brief(value: Any) -> Any:
    """A part of another type differs in all of its parameters, so only its type is given."""
    return value["type"] if isinstance(value, dict) and "type" in value else value
