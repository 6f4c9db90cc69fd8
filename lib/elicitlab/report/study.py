"""Results, indexed for the questions that reports ask of them."""

from dataclasses import dataclass
from functools import cached_property

from elicitlab.results import (
    ALPHA,
    Arm,
    Comparison,
    Effect,
    Elicitation,
    Group,
    MetricInfo,
    Results,
    Row,
)


@dataclass(frozen=True)
class Study:
    results: Results

    @cached_property
    def metrics(self) -> dict[str, MetricInfo]:
        return {metric.name: metric for metric in self.results.metrics}

    @cached_property
    def arms(self) -> dict[str, Arm]:
        return {arm.name: arm for arm in self.results.arms}

    @cached_property
    def strategies(self) -> list[str]:
        """In the order of the spec. In a sweep each has several arms."""
        return list(dict.fromkeys(arm.strategy for arm in self.results.arms))

    @cached_property
    def headline(self) -> list[Row]:
        return [row for row in self.results.rows if row.round is None]

    @cached_property
    def whole_groups(self) -> list[Row]:
        """The headline without its segments, `learning` first."""
        return sorted((row for row in self.headline if not row.segment), key=lambda r: r.effect)

    @cached_property
    def elicitation(self) -> dict[str, Elicitation]:
        """Each arm's counts over the whole run."""
        return {each.strategy: each for each in self.results.elicitation if each.round is None}

    @cached_property
    def rounds(self) -> int:
        return max(record.round or 1 for record in self.results.elicitation)

    @property
    def temporal(self) -> bool:
        return bool(self.results.spec["protocol"]["type"] == "temporal")

    @property
    def round_name(self) -> str:
        days = self.results.spec["protocol"].get("period_days")
        return {None: "round", 1: "day", 7: "week"}.get(days, "period")

    @cached_property
    def ranking(self) -> list[str]:
        """The arms by what they teach the model, best first."""

        def place(arm: str) -> tuple[bool, float]:
            gain = self.gain(self.row(arm))
            return gain is None, -(gain or 0)

        return sorted(self.arms, key=place)

    def row(
        self, arm: str, group: Group = "active", metric: str = "", effect: Effect = "learning"
    ) -> Row:
        """A whole group's headline. By default it is the one that arms are judged on."""
        return self._index[arm, group, metric or self.results.lead_metric, effect]

    def gain(self, row: Row) -> float | None:
        """The change, signed so that more is better."""
        if row.change_pct is None or self.metrics[row.metric].higher_is_better:
            return row.change_pct
        return -row.change_pct

    def direction(self, row: Row, looks: int = 1) -> int:
        """1 if significantly better than the baseline, -1 if worse, and otherwise 0.

        The `looks` share the 5% (Bonferroni).
        """
        gain = self.gain(row)
        if not gain or row.p_value is None or row.p_value * looks >= ALPHA:
            return 0
        return 1 if gain > 0 else -1

    def duels(self, arm: str) -> dict[str, Comparison]:
        """The arm's comparisons on the figure that arms are judged on, by rival."""
        judged = ("active", self.results.lead_metric, "learning")
        return {
            duel.against if duel.strategy == arm else duel.strategy: duel
            for duel in self.results.comparisons
            if arm in (duel.strategy, duel.against)
            and (duel.group, duel.metric, duel.effect) == judged
        }

    def effects(self, metric: str) -> tuple[Effect, ...]:
        """Metrics that use no list, such as errors, are the same under both effects."""
        return ("learning", "total") if metric in self._two_sided else ("learning",)

    @cached_property
    def _index(self) -> dict[tuple[str, Group, str, Effect], Row]:
        return {(r.strategy, r.group, r.metric, r.effect): r for r in self.whole_groups}

    @cached_property
    def _two_sided(self) -> set[str]:
        return {
            metric
            for (arm, group, metric, _), row in self._index.items()
            if row.value != self.row(arm, group, metric).value
        }
