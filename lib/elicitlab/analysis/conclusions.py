"""What to ship and who is harmed, from the rows and the comparisons alone. Reports only word it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from elicitlab.results import (
    ALPHA,
    Arm,
    Comparison,
    Leader,
    MetricInfo,
    Reason,
    Recommendation,
    Row,
)
from elicitlab.spec.experiment import SWEEPS

FEWEST_TO_NAME = 30
"""A smaller segment is not named as the one that gains most or least: it would be so by chance."""
FEWEST_TO_TEST = 5

_WITHOUT_STRATEGY: dict[Reason, str] = {
    "no_figure": "Those who were asked have no `{metric}`, or it is 0 when nothing is asked.",
    "no_interval": "One repeat cannot tell a gain from chance.",
    "harm": "Each makes `{metric}` worse than asking nothing, beyond chance.",
    "no_gain": "Of all that was tried, nothing improves `{metric}` beyond chance.",
}


@dataclass(frozen=True)
class Evidence:
    arms: Sequence[Arm]
    sweep: str | None
    metrics: Sequence[MetricInfo]
    lead_metric: str
    rows: Sequence[Row]
    comparisons: Sequence[Comparison]
    """With each arm at its length in `lengths`."""
    rounds: int
    """How often the same users were asked."""
    lengths: Mapping[str, int] = field(default_factory=dict)
    """For the arms that gain most with fewer screens than they have."""

    def conclusions(self) -> dict[str, Any]:
        """As fields of `Results`."""
        headline = [row for row in self.rows if row.round is None]
        others = (row for row in headline if _is_deciding(row) and not row.segment)
        harms = self._losses(row for row in headline if row.metric == self.lead_metric)
        return {
            "recommendation": self._recommendation(harms),
            "harms": harms,
            "trade_offs": self._losses(row for row in others if row.metric != self.lead_metric),
            "leaders": self._leaders(),
        }

    def _recommendation(self, harms: Sequence[Row]) -> Recommendation:
        """The best of the arms that gain, and those of them that it is not shown to beat."""
        arms, sweep = self.arms, None
        if self.sweep and not SWEEPS[self.sweep]:
            sweep = arms[0].sweep
            arms = [arm for arm in arms if arm.sweep == sweep]
        whole = {(row.strategy, row.round): row for row in self._deciding if not row.segment}
        rows = [whole[arm.name, self.lengths.get(arm.name)] for arm in arms]
        ranked = sorted(
            (row for row in rows if row.change_pct is not None), key=self._merit, reverse=True
        )
        gaining = self._gaining(ranked, len(rows))
        if not gaining:
            reason: Reason = "no_gain"
            if not ranked or ranked[0].ci_low is None:
                reason = "no_interval" if ranked else "no_figure"
            elif all(row in harms for row in rows):
                reason = "harm"
            why = _WITHOUT_STRATEGY[reason].format(metric=self.lead_metric)
            best = ranked[0] if ranked else None
            if any(self._direction(row, len(rows)) > 0 for row in ranked):
                why = "No strategy scores above what the best recommender does without asking."
            return Recommendation(
                strategy=None, ties=[], reason=reason, why=why, best=best, sweep=sweep
            )

        best = gaining[0]
        level = self._level_with(best.strategy)
        ties = [row.strategy for row in gaining if row.strategy in level]
        why = "It beats asking nothing, beyond chance"
        if level:
            why += ", but is not shown to beat every rival"
        elif len(rows) > 1:
            why = "It beats asking nothing and every rival it was compared with, beyond chance"
        if best is not ranked[0]:
            why += "; what scores higher is not shown to gain"
        segments = [
            row
            for row in self._deciding
            if (row.strategy, row.round) == (best.strategy, best.round) and row.segment
            if row.users >= FEWEST_TO_NAME and row.change_pct is not None
        ]
        segments = sorted(segments, key=self._gain) if len(segments) > 1 else []
        return Recommendation(
            strategy=best.strategy,
            ties=ties,
            reason="tie" if ties else "clear",
            why=why + ".",
            best=best,
            length=best.round,
            helps_most=segments[-1] if segments else None,
            helps_least=segments[0] if segments else None,
            sweep=sweep,
        )

    def _gaining(self, ranked: Sequence[Row], tests: int) -> list[Row]:
        """The arms that gain with the 5% shared among all, and those above them that gain alone.

        Without the latter, a small and steady gain would be recommended over a large one.
        """
        # A gain over a poor recommender's start is none, if another starts higher without asking.
        start = max((self._signs[row.metric] * (row.baseline or 0) for row in ranked), default=0)
        rows = [row for row in ranked if self._merit(row) > start and self._direction(row, 1) > 0]
        while rows and self._direction(rows[-1], tests) <= 0:
            rows.pop()
        return rows

    def _level_with(self, arm: str) -> set[str]:
        """The arms that were compared with it, and are not significantly behind."""
        return {
            each.against if each.strategy == arm else each.strategy
            for each in self.comparisons
            if arm in (each.strategy, each.against) and each.winner != arm
            if _is_deciding(each) and each.metric == self.lead_metric
        }

    def _losses(self, rows: Iterable[Row]) -> list[Row]:
        """The significant ones, worst first. Rows with the same figures count as one test."""
        tests: dict[object, Row] = {}
        for row in sorted(
            rows, key=lambda row: (not _is_deciding(row), bool(row.segment), row.effect)
        ):
            if row.p_value is not None and row.users >= FEWEST_TO_TEST:
                tests.setdefault((row.strategy, row.metric, row.baseline, row.value), row)
        # Half of the 5% goes to the figures that arms are judged on, lest the segments drown them.
        families = defaultdict(list)
        for row in tests.values():
            families[_is_deciding(row) and not row.segment].append(row)
        losses = (
            row
            for family in families.values()
            for row in family
            if self._direction(row, len(family) * len(families)) < 0
        )
        return sorted(losses, key=self._gain)

    def _leaders(self) -> list[Leader]:
        if self.rounds < 2 or (self.sweep and not SWEEPS[self.sweep]):
            return []
        leaders = []
        for first, last in (1, self.rounds // 2), (self.rounds // 2 + 1, self.rounds):
            gains = defaultdict(list)
            for row in self._deciding:
                if row.round and first <= row.round <= last and row.change_pct is not None:
                    gains[row.strategy].append(self._gain(row))
            if gains:
                best = max(gains, key=lambda arm: fmean(gains[arm]))
                leaders.append(
                    Leader(
                        first_round=first,
                        last_round=last,
                        strategy=best,
                        gain_pct=fmean(gains[best]),
                    )
                )
        return leaders

    @cached_property
    def _deciding(self) -> list[Row]:
        return [row for row in self.rows if row.metric == self.lead_metric and _is_deciding(row)]

    @cached_property
    def _signs(self) -> dict[str, int]:
        return {metric.name: 1 if metric.higher_is_better else -1 for metric in self.metrics}

    def _gain(self, row: Row) -> float:
        return self._signs[row.metric] * (row.change_pct or 0)

    def _merit(self, row: Row) -> float:
        """The value itself: arms with different recommenders have different baselines."""
        return self._signs[row.metric] * (row.value or 0)

    def _direction(self, row: Row, tests: int) -> int:
        """1 for a significant gain, −1 for a loss, and else 0. The `tests` share the 5%."""
        if row.p_value is None or row.p_value * tests >= ALPHA or not row.change_pct:
            return 0
        return 1 if self._gain(row) > 0 else -1


def _is_deciding(record: Row | Comparison) -> bool:
    return (record.group, record.effect) == ("active", "learning")
