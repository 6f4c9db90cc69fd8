"""Judges gates, from nothing but what `results.json` holds."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from elicitlab.analysis.arms import sign_of
from elicitlab.analysis.pairing import (
    MUST_MATCH,
    baselines_of,
    difference,
    paired,
    values_of,
    why_unpaired,
)
from elicitlab.analysis.statistics import in_percent, overall, uncertainty
from elicitlab.arrays import Float64Array
from elicitlab.results import ALPHA, Difference, GateResult, Origin, Reference, Sample, Verdict
from elicitlab.spec import Earlier, Gate
from elicitlab.spec.gates import BASELINE


class Ruling(NamedTuple):
    result: GateResult
    is_open: bool
    """Whether more repeats could still decide it."""


class _Against(NamedTuple):
    values: dict[str | None, Float64Array]
    """By segment."""
    baselines: Float64Array
    """Of the whole group."""
    origin: Origin | None = None


class _NoReference(Exception):
    pass


@dataclass(frozen=True)
class Judge:
    own: Reference
    elicited: Mapping[str, float]
    """By arm."""
    looks: Sequence[int]
    """The numbers of repeats at which the gates may be judged."""

    def rule(self, gate: Gate, earlier: Reference | None) -> Ruling:
        own = _samples_for(gate, self.own.samples, gate.strategy)
        values, trouble = values_of(own[None]), None
        try:
            against = self._against(gate, own, earlier)
        except _NoReference as error:
            against, trouble = _Against({None: values[:0]}, values[:0]), str(error)
        reference = against.values[None]
        # The looks share the 5%. Past an earlier run's last repeat they would all see the same.
        most = len(reference) if isinstance(gate.against, Earlier) else self.looks[-1]
        alpha = ALPHA / len({min(look, most) for look in self.looks})
        found, bar = difference(own[None], reference, alpha), _bar(gate, against, len(values))
        gains = in_percent(*paired(values, reference), sign_of(str(gate.metric)))
        can_grow = not isinstance(gate.against, Earlier) or len(reference) > len(values)

        outcome: Verdict = "inconclusive"
        needed = None
        if not self.elicited[gate.strategy]:
            outcome, message = "fail", "it elicited no rating at all; check what it asks"
        elif trouble:
            message = trouble
        elif found.gain_pct is None or bar is None:
            message = (
                f"the group has no `{gate.metric}` to compare with; gate another group or metric"
            )
        elif decided := _decide(gate, found, bar):
            outcome, message = decided
        else:
            needed = _repeats_needed(gains, bar, alpha)
            cause = (
                "one repeat gives no interval"
                if found.ci_low is None
                else f"{_percent(bar)} is in the interval"
            )
            where = "" if can_grow else f", here and in {gate.against}, which has {len(reference)}"
            remedy = (
                f"run about {needed:,} repeats{where}" if needed else f"run more repeats{where}"
            )
            if needed is None and gains.shape[1] > 1:
                remedy = "more repeats are unlikely to tell; use data with more users"
            key = "min_gain_pct" if gate.keep is None else "keep"
            message = f"{cause}; {remedy}, or move `{key}`"
        result = GateResult(
            **gate.model_dump(exclude={"against", "min_gain_pct"}),
            **found.model_dump(include={"gain_pct", "ci_low", "ci_high", "value"}),
            against=str(gate.against),
            min_gain_pct=bar,
            outcome=outcome,
            confidence=1 - alpha,
            repeats=len(gains),
            repeats_needed=needed,
            message=message,
            reference_value=found.reference,
            reference=against.origin,
            worse_segments=_worse_segments(own, against),
        )
        return Ruling(result, outcome == "inconclusive" and found.gain_pct is not None and can_grow)

    def _against(
        self, gate: Gate, own: Mapping[str | None, Sample], earlier: Reference | None
    ) -> _Against:
        if gate.against == BASELINE:
            baselines = {segment: baselines_of(sample) for segment, sample in own.items()}
            return _Against(baselines, baselines[None])
        if isinstance(gate.against, str):
            found, origin = _samples_for(gate, self.own.samples, gate.against), None
        elif (earlier := gate.against.results or earlier) is None:
            raise _NoReference(f"{gate.against} was not found; run the reference first")
        elif differences := why_unpaired(self.own.spec, earlier.spec):
            raise _NoReference(f"{gate.against} differs in {differences}; run the reference again")
        else:
            found, origin = _samples_for(gate, earlier.samples, gate.strategy), earlier.origin
        if None not in found:
            lacking = f"no `{gate.metric}` for {gate.strategy!r}"
            raise _NoReference(f"{gate.against} has {lacking}; run the reference again")
        values = {segment: values_of(sample) for segment, sample in found.items()}
        return _Against(values, baselines_of(found[None]), origin)


def verdict(gates: Sequence[GateResult]) -> Verdict | None:
    outcomes = {gate.outcome for gate in gates if not gate.informational}
    worst_first: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
    return next((outcome for outcome in worst_first if outcome in outcomes), None)


def needed_by(gate: Gate, reference: Reference) -> Reference:
    """Little enough to keep in a spec, so that posting it again repeats the verdict."""
    return Reference(
        spec={key: reference.spec[key] for key in MUST_MATCH if key in reference.spec},
        samples=list(_samples_for(gate, reference.samples, gate.strategy).values()),
        origin=reference.origin,
    )


def _samples_for(gate: Gate, samples: Sequence[Sample], strategy: str) -> dict[str | None, Sample]:
    """By segment."""
    wanted = (strategy, gate.group, gate.metric, gate.effect)
    return {s.segment: s for s in samples if (s.strategy, s.group, s.metric, s.effect) == wanted}


def _bar(gate: Gate, against: _Against, repeats: int) -> float | None:
    """The least gain over the reference that passes, in percent of the reference."""
    if gate.keep is None:
        return gate.min_gain_pct or 0.0
    reference, baseline = paired(against.values[None][:repeats], against.baselines)
    earned = -float(overall(in_percent(baseline, reference, sign_of(str(gate.metric)))))
    return None if math.isnan(earned) else -(1 - gate.keep) * max(earned, 0) + 0.0


def _decide(gate: Gate, found: Difference, bar: float) -> tuple[Verdict, str] | None:
    if found.ci_low is None or found.ci_high is None:
        return None
    if gate.keep is None and gate.min_gain_pct is None:
        if found.ci_low > 0:
            return "pass", "the whole interval is a gain"
        return ("fail", "no part of the interval is a gain") if found.ci_high <= 0 else None
    meaning = "" if gate.keep is None else f", the least that keeps {gate.keep:.0%} of the gain"
    if found.ci_low >= bar:
        return "pass", f"the whole interval is at or above {_percent(bar)}{meaning}"
    return (
        ("fail", f"the whole interval is below {_percent(bar)}{meaning}")
        if found.ci_high < bar
        else None
    )


def _percent(value: float) -> str:
    return np.format_float_positional(value, precision=3, fractional=False, trim="-") + "%"


def _worse_segments(own: Mapping[str | None, Sample], against: _Against) -> list[Difference]:
    """The segments share the 5%."""
    segments = [segment for segment in own if segment and segment in against.values]
    found = (
        difference(own[each], against.values[each], ALPHA / len(segments)) for each in segments
    )
    worse = (each for each in found if each.ci_high is not None and each.ci_high < 0)
    return sorted(worse, key=lambda each: each.gain_pct or 0)


def _repeats_needed(gains: Float64Array, bar: float, alpha: float) -> int | None:
    """For the interval to clear the bar, if the mean and the spread stay as they are."""
    variance, floor, freedom = map(float, uncertainty(gains))
    distance, per_repeat = abs(float(overall(gains)) - bar), (variance - floor) * len(gains)

    def suffices(repeats: int) -> bool:
        t = stdtrit(repeats - 1 if gains.shape[1] == 1 else freedom, 1 - alpha / 2)
        return bool(t * np.sqrt(floor + per_repeat / repeats) <= distance)

    tried = range(len(gains) + 1, 10**9)
    place = bisect_left(tried, True, key=suffices)
    return tried[place] if place < len(tried) else None
