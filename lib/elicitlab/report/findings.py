"""What the results support, in plain words. Each function is silent if it has nothing to say."""

from collections.abc import Iterable, Iterator

from elicitlab.report.blocks import Code, Finding, Tone, Words, joined, listed, marked, say
from elicitlab.report.study import Study
from elicitlab.report.wording import GROUP_NAMES, count, interval, percent, segment_name
from elicitlab.results import GateResult, Group, Row, Verdict

TONES: dict[Verdict, Tone] = {"fail": "bad", "inconclusive": "unsure", "pass": "good"}
MOST_POINTS = 4


def verdict(study: Study) -> Iterator[Finding]:
    gates, outcome = study.results.gates, study.results.verdict
    if not gates:
        return
    points = [
        Finding(gate_rule(gate, lead=True), gate_figures(gate), TONES[gate.outcome])
        for gate in sorted(gates, key=lambda g: (g.informational, list(TONES).index(g.outcome)))
    ]
    if outcome is None:
        yield Finding(say("No verdict: every gate is informational."), points=points)
        return
    binding = [gate.outcome for gate in gates if not gate.informational]
    tally = f"{binding.count('pass')} of {count(len(binding), 'gate')} passed."
    yield Finding(say(f"Verdict: {outcome}. {tally}"), tone=TONES[outcome], points=points)


def blind_gates(study: Study) -> Iterator[Finding]:
    """Warns of a pass that the baseline, in the strategy's place, would come up to as well."""
    if study.results.verdict != "pass":
        return
    gates = [gate for gate in study.results.gates if not gate.informational]
    # Only "no worse than another run" is meant to catch a strategy that breaks.
    watched = {g.strategy for g in gates if g.against != "baseline" and (g.min_gain_pct or 0) <= 0}
    watched -= {gate.strategy for gate in gates if not _baseline_clears(study, gate)}
    if watched:
        yield Finding(
            say("The gates could miss a collapse in the answers to {}.", listed(sorted(watched))),
            say(
                "Asking nothing would also score above `min_gain_pct`. Raise that, or add a gate "
                "on the `total` effect."
            ),
            "unsure",
        )


def _baseline_clears(study: Study, gate: GateResult) -> bool:
    own = study.gain(study.row(gate.strategy, gate.group, gate.metric, gate.effect))
    return (gate.gain_pct or 0) - (own or 0) > (gate.min_gain_pct or 0)


def gate_rule(gate: GateResult, *, lead: bool = False) -> Words:
    outcome = gate.outcome.upper() + " (informational)" * gate.informational + ": "
    return say(
        "{}{} against {}: {} gain on {} for {} of at least {}",
        outcome * lead,
        Code(gate.strategy),
        Code(gate.against),
        Code(gate.effect),
        Code(gate.metric),
        GROUP_NAMES[gate.group],
        f"{gate.min_gain_pct or 0:.3g}%",
    )


def gate_figures(gate: GateResult) -> Words:
    if gate.gain_pct is None:
        return say("No gain was measured: {}.", marked(gate.message))
    basis = f"{interval(gate, gate.confidence)}, {count(gate.repeats, 'repeat')}"
    return say("Gain {} ({}): {}.", percent(gate.gain_pct), basis, marked(gate.message))


def winner(study: Study) -> Iterator[Finding]:
    """An arm wins only if it beats the baseline, and every arm at the same value of a sweep."""
    arms, best = study.arms, study.ranking[0]
    row = study.row(best)
    if row.change_pct is None:
        why = "Active users have no {}, or the baseline's is 0. Try more data or another metric."
        yield Finding(say("There is nothing to compare."), say(why, Code(row.metric)), "unsure")
        return
    if row.ci_low is None:
        claim = say("One repeat cannot tell a gain from chance.")
        yield Finding(claim, say("{} Run more repeats.", _change(study, row)), "unsure")
        return
    if not any(study.direction(study.row(arm), len(arms)) > 0 for arm in arms):
        why = "No other does better, and after correction that is" if len(arms) > 1 else "That is"
        grounds = say("{} {} no significant gain.", _change(study, row), why)
        yield Finding(say("No strategy is shown to teach the model."), grounds, "unsure")
        return
    duels = {a: duel for a, duel in study.duels(best).items() if arms[a].sweep == arms[best].sweep}
    level = [arm for arm in study.ranking if arm in duels and duels[arm].winner != best]
    beaten = [arm for arm in study.ranking if arm in duels and arm not in level]
    if study.direction(row, len(arms)) <= 0:
        level.append("baseline")
    if level:
        among = "among" if len(level) > 1 else "between"
        claim = say("No clear winner {} {}.", among, listed([best, *level], most=2))
        grounds = say(
            "{} That is the largest gain{}, but after correction it is not significantly ahead of "
            "{}. More repeats may tell them apart.",
            _change(study, row),
            say(" and beats {}", listed(beaten)) if beaten else (),
            listed(level),
        )
        yield Finding(claim, grounds, "unsure")
    else:
        claim = say("{} teaches the model{}.", Code(best), " most" * bool(beaten))
        rivals = listed(beaten) or ("the baseline",)
        grounds = say("{} That is significantly ahead of {}.", _change(study, row), rivals)
        yield Finding(claim, grounds, "good")


def freed_slots(study: Study, group: Group, metric: str) -> Iterator[Finding]:
    """Warns where the largest `total` gain is mostly not the model's doing."""
    totals = [study.row(arm, group, metric, "total") for arm in study.ranking]
    total = max(totals, key=lambda row: study.gain(row) or 0)
    learning = study.row(total.strategy, group, metric)
    whole, learnt = study.gain(total) or 0, study.gain(learning) or 0
    if learning.ci_high is not None and learning.change_pct is not None:
        learnt += learning.ci_high - learning.change_pct  # the most that the interval allows
    if (
        whole <= 0
        or learnt > whole / 2
        or (total.ci_low is not None and not study.direction(total))
    ):
        return
    share = "Next to none" if learnt < whole / 10 else "Less than half"
    yield Finding(
        say("{} of the `total` gain of {} is learning.", share, Code(total.strategy)),
        say(
            "Its {} for {} changes by {} in `total`, but by {} in `learning`. An item that a user "
            "rates when asked was a certain miss in their list; it now leaves the list and frees "
            "a slot, even if the model learns nothing. `learning` ranks the same candidates "
            "before and after.",
            Code(metric),
            GROUP_NAMES[group],
            percent(total.change_pct),
            percent(learning.change_pct),
        ),
    )


def harm(study: Study) -> Iterator[Finding]:
    """Every group and segment, under both effects, on the lead metric."""
    metric = study.results.lead_metric
    harmed, looks = _worse(study, (row for row in study.headline if row.metric == metric))
    if not looks:
        return
    basis = say(
        "On {}, corrected for {} at strategies, groups, segments and effects.",
        Code(metric),
        count(looks, "look"),
    )
    if not harmed:
        yield Finding(say("No group or segment is significantly harmed."), basis)
        return
    worst: dict[object, Row] = {}
    for row in harmed:  # those who lose under both effects are named once
        worst.setdefault((row.strategy, row.group, row.segment), row)
    harmed = list(worst.values())
    points = [
        Finding(
            say("{}: {}{}", Code(row.strategy), GROUP_NAMES[row.group], _within(row)),
            say(
                "{} {} in {} ({}).",
                Code(metric),
                percent(row.change_pct),
                Code(row.effect),
                interval(row),
            ),
            "bad",
        )
        for row in harmed[:MOST_POINTS]
    ]
    if len(harmed) > MOST_POINTS:
        basis += say(f" These are the worst {MOST_POINTS} of {len(harmed)}.")
    yield Finding(say("Some users are significantly harmed."), basis, "bad", points)


def trade_offs(study: Study) -> Iterator[Finding]:
    """The other metrics, on what the model learns about active users."""
    others = [name for name in study.metrics if name != study.results.lead_metric]
    rows = (study.row(arm, metric=name) for arm in study.ranking for name in others)
    worse, looks = _worse(study, rows)
    if not worse:
        return
    first, *rest = (arm for arm in study.ranking if any(row.strategy == arm for row in worse))
    losses = [
        say("{} {}", Code(r.metric), percent(r.change_pct)) for r in worse if r.strategy == first
    ]
    grounds = say(
        "With {}: {} (`learning`, active users, corrected for {}).",
        Code(first),
        joined(losses, most=2),
        count(looks, "look"),
    )
    if rest:
        grounds += say(" Some get worse with {} too.", listed(rest, most=2))
    yield Finding(say("Other metrics get worse."), grounds, "unsure")


def _worse(study: Study, rows: Iterable[Row]) -> tuple[list[Row], int]:
    """The significant losses, worst first, and the number of looks that were corrected for.

    Groups often coincide, and so may the effects: the same figures are one look.
    """
    looks: dict[object, Row] = {}
    for row in sorted(rows, key=lambda row: (row is not study.row(row.strategy), row.effect)):
        if row.p_value is not None:
            looks.setdefault((row.strategy, row.metric, row.baseline, row.value), row)
    # Half of the 5% goes to the figures that arms are judged on, lest the segments drown them.
    judged = [row for row in looks.values() if row is study.row(row.strategy)]
    others = [row for row in looks.values() if row is not study.row(row.strategy)]
    families = [family for family in (judged, others) if family]
    losses = [
        row
        for family in families
        for row in family
        if study.direction(row, len(family) * len(families)) < 0
    ]
    return sorted(losses, key=lambda row: study.gain(row) or 0), len(looks)


def _change(study: Study, row: Row) -> Words:
    lower = "" if study.metrics[row.metric].higher_is_better else "; lower is better"
    return say(
        "With {}, {} for active users changes by {} ({}).",
        Code(row.strategy),
        Code(row.metric),
        percent(row.change_pct),
        interval(row) + lower,
    )


def _within(row: Row) -> str:
    return f" with {segment_name(row.segment)}" if row.segment else ""
