"""The gates in words: each against what, with both values and its bar."""

from collections.abc import Iterator

from elicitlab.report.blocks import Code, Finding, Tone, Words, joined, marked, say
from elicitlab.report.index import ResultsIndex
from elicitlab.report.wording import count, gain_or_loss, interval, level, percent, score
from elicitlab.results import ALPHA, GateResult, Verdict

TONES: dict[Verdict, Tone] = {"fail": "bad", "inconclusive": "unsure", "pass": "good"}
_CLAIMS: dict[Verdict, str] = {
    "fail": "Gate failed: do not ship {}.",
    "inconclusive": "Gate undecided: {} is not cleared to ship.",
    "pass": "Gate passed by {}.",
}
_MOST_LABELS = 2


def verdict(index: ResultsIndex) -> Iterator[Finding]:
    """The gate that decides the verdict."""
    if outcome := index.results.verdict:
        gate, *others = (gate for gate in _worst_first(index) if not gate.informational)
        claim = say(_CLAIMS[outcome], Code(gate.strategy))
        if others:
            passed = sum(each.outcome == "pass" for each in (gate, *others))
            claim += say(f" {passed} of {len(others) + 1} gates passed.")
        yield Finding(claim, figures(index, gate) + _why_stricter(gate), TONES[outcome])


def every_gate(index: ResultsIndex) -> Iterator[Finding]:
    """Unless the verdict has said all."""
    gates = _worst_first(index)
    if len(gates) > bool(index.results.verdict):
        points = [
            Finding(
                say(
                    "{}: {}.",
                    gate.outcome.upper() + " (informational)" * gate.informational,
                    rule(index, gate),
                ),
                figures(index, gate) + _why_stricter(gate),
                TONES[gate.outcome],
            )
            for gate in gates
        ]
        yield Finding(say("Every gate:"), points=points)


def rule(index: ResultsIndex, gate: GateResult) -> Words:
    """It holds nothing that changes from run to run, since a CI knows a test by its name."""
    bar = (
        f"is at least {percent(gate.min_gain_pct or 0)}"
        if gate.keep is None
        else f"keeps {100 * gate.keep:g}% of the reference's"
    )
    return say(
        "{} against {}: the {} gain on {} for {} {}",
        Code(gate.strategy),
        Code(gate.against),
        Code(gate.effect),
        Code(gate.metric),
        index.group_name(gate.group),
        bar,
    )


def figures(index: ResultsIndex, gate: GateResult) -> Words:
    message = marked(gate.message[:1].upper() + gate.message[1:])
    if gate.gain_pct is None:
        return say("No gain was measured: {}.", marked(gate.message))
    values: Words = ()
    if gate.value is not None:  # results of engine version 1 lack the values
        values = say(" is {}, against {}", score(gate.value), score(gate.reference_value))
    words = say(
        "Its {}{} for {}{} {}: {} ({}, {}). {}.",
        say("`total` ") if gate.effect == "total" else (),
        Code(gate.metric),
        index.group_name(gate.group),
        values,
        say("with {}" if values else "against {}", _reference(gate)),
        gain_or_loss(gate.gain_pct),
        interval(gate, gate.confidence),
        count(gate.repeats, "repeat"),
        message,
    )
    if gate.worse_segments:
        worse = [
            say("{} ({})", index.segment_name(str(each.segment)), percent(each.gain_pct))
            for each in gate.worse_segments
        ]
        words += say(" It is worse for those with {}.", _segments(worse))
    return words


def _why_stricter(gate: GateResult) -> Words:
    """All other intervals are 95% ones."""
    looks = round(ALPHA / (1 - gate.confidence))
    if looks == 1 or gate.ci_low is None:
        return ()
    used = level(gate.confidence)
    return say(f" The level is {used}, not 95%, since a close call gets up to {looks} tries.")


def _segments(worst_first: list[Words]) -> Words:
    worst, *others = worst_first
    return say("{}, and in {}", worst, count(len(others), "more segment")) if others else worst


def _reference(gate: GateResult) -> Words:
    if known := gate.reference:
        labels = [say("{}", Code(f"{key}={value}")) for key, value in known.labels.items()]
        labelled = say(" ({})", joined(labels, _MOST_LABELS)) if labels else ()
        return say("run {} of {}{}", Code(known.id), f"{known.created_at:%Y-%m-%d}", labelled)
    return say("no questions") if gate.against == "baseline" else say("{}", Code(gate.against))


def _worst_first(index: ResultsIndex) -> list[GateResult]:
    return sorted(
        index.results.gates, key=lambda gate: (gate.informational, list(TONES).index(gate.outcome))
    )
