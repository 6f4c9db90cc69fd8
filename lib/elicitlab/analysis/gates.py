"""Judges gates, from nothing but what `results.json` holds."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from elicitlab.analysis.statistics import ALPHA, estimate, gain_pct, or_none
from elicitlab.arrays import Float64Array
from elicitlab.metrics import METRICS
from elicitlab.results import GateResult, Reference, Sample, Verdict
from elicitlab.spec import Earlier, Gate
from elicitlab.spec.gates import BASELINE

MUST_MATCH = (
    "dataset_hash",
    "protocol",
    "seed",
    "questions",
    "cutoff",
    "relevant_above",
    "engine_version",
)


class _NoReference(Exception):
    pass


@dataclass(frozen=True)
class Judge:
    own: Reference
    elicited: Mapping[str, float]
    """By arm."""
    looks: Sequence[int]
    """The numbers of repeats at which the gates may be judged."""

    def rule(self, gate: Gate, earlier: Reference | None) -> tuple[GateResult, bool]:
        """The gate's result, and whether more repeats could still decide it."""
        bar, metric = gate.min_gain_pct, str(gate.metric)
        sample = _find(self.own.samples, gate, gate.strategy)
        assert sample is not None
        values, trouble = _as_array(sample.values), None
        try:
            reference = self._reference(gate, sample, earlier)
        except _NoReference as error:
            reference, trouble = values[:0], str(error)
        # The looks share the 5%. Past an earlier run's last repeat they would all see the same.
        most = len(reference) if isinstance(gate.against, Earlier) else self.looks[-1]
        alpha = ALPHA / len({min(look, most) for look in self.looks})
        paired = min(len(values), len(reference))
        gains = gain_pct(values[:paired], reference[:paired], METRICS[metric].info.higher_is_better)
        gains = gains[~np.isnan(gains)]
        gain, low, high, _ = or_none(estimate(gains, alpha))
        can_grow = not isinstance(gate.against, Earlier) or len(reference) > len(values)

        outcome: Verdict = "inconclusive"
        needed = None
        if not self.elicited[gate.strategy]:
            outcome, message = "fail", "it elicited no rating at all; check what it asks"
        elif trouble:
            message = trouble
        elif gain is None:
            message = f"the group has no `{metric}` to compare with; gate another group or metric"
        elif low is not None and low >= bar:
            outcome, message = "pass", f"the whole interval is at or above {bar:g}%"
        elif high is not None and high < bar:
            outcome, message = "fail", f"the whole interval is below {bar:g}%"
        else:
            needed = _repeats_needed(gains, bar, alpha)
            cause = (
                "one repeat gives no interval" if low is None else f"{bar:g}% is in the interval"
            )
            remedy = f"run about {needed:,} repeats" if needed else "run more repeats"
            where = "" if can_grow else f", here and in {gate.against}, which has {len(reference)}"
            message = f"{cause}; {remedy}{where}, or move `min_gain_pct`"
        result = GateResult(
            **gate.model_dump(exclude={"against"}),
            against=str(gate.against),
            outcome=outcome,
            gain_pct=gain,
            ci_low=low,
            ci_high=high,
            confidence=1 - alpha,
            repeats=len(gains),
            repeats_needed=needed,
            message=message,
        )
        return result, outcome == "inconclusive" and gain is not None and can_grow

    def _reference(self, gate: Gate, sample: Sample, earlier: Reference | None) -> Float64Array:
        if gate.against == BASELINE:
            return _as_array(sample.baselines)
        if isinstance(gate.against, str):
            found = _find(self.own.samples, gate, gate.against)
        elif (earlier := gate.against.results or earlier) is None:
            raise _NoReference(f"{gate.against} was not found; run the reference first")
        elif differences := _differences(self.own.spec, earlier.spec):
            raise _NoReference(f"{gate.against} differs in {differences}; run the reference again")
        else:
            found = _find(earlier.samples, gate, gate.strategy)
        if found is None:
            lacking = f"no `{gate.metric}` for {gate.strategy!r}"
            raise _NoReference(f"{gate.against} has {lacking}; run the reference again")
        return _as_array(found.values)


def verdict(gates: Sequence[GateResult]) -> Verdict | None:
    outcomes = {gate.outcome for gate in gates if not gate.informational}
    worst_first: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
    return next((outcome for outcome in worst_first if outcome in outcomes), None)


def _find(samples: Sequence[Sample], gate: Gate, strategy: str) -> Sample | None:
    wanted = (strategy, gate.group, gate.metric, gate.effect)
    return next((s for s in samples if (s.strategy, s.group, s.metric, s.effect) == wanted), None)


def _as_array(values: Sequence[float | None]) -> Float64Array:
    return np.array(values, np.float64)


def _differences(own: Mapping[str, object], other: Mapping[str, object]) -> str:
    found = []
    for key in MUST_MATCH:
        here, there = own.get(key), other.get(key)
        if isinstance(here, dict) and isinstance(there, dict):
            parts = [(f"{key}.{name}", here[name], there.get(name)) for name in here]
        else:
            parts = [(key, here, there)]
        found += [
            f"`{name}` ({json.dumps(b)[:80]} there, {json.dumps(a)} here)"
            for name, a, b in parts
            if a != b
        ]
    return " and ".join(found)


def _repeats_needed(gains: Float64Array, bar: float, alpha: float) -> int | None:
    """For the interval to clear the bar, if the mean and the spread stay as they are."""
    if len(gains) < 2 or (distance := abs(gains.mean() - bar)) == 0:
        return None
    ratio = gains.std(ddof=1) / distance
    needed = max(len(gains) + 1, math.ceil((stdtrit(np.inf, 1 - alpha / 2) * ratio) ** 2))
    while needed < 1000 and stdtrit(needed - 1, 1 - alpha / 2) * ratio > math.sqrt(needed):
        needed += 1
    return needed
