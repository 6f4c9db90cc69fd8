"""Results, indexed for the questions that reports ask of them. Nothing is concluded here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from elicitlab.report import wording
from elicitlab.report.blocks import Tone
from elicitlab.report.wording import Gain
from elicitlab.results import (
    Arm,
    Cost,
    Effect,
    Elicitation,
    Group,
    MetricInfo,
    Results,
    Row,
    Segment,
)


@dataclass(frozen=True)
class ResultsIndex:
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
    def costs(self) -> dict[str, Cost]:
        return {cost.strategy: cost for cost in self.results.costs}

    @cached_property
    def steps(self) -> dict[tuple[str, int | None], Elicitation]:
        """By arm and round. The round `None` is the whole run."""
        return {(each.strategy, each.round): each for each in self.results.elicitation}

    @cached_property
    def rounds(self) -> int:
        return max(record.round or 1 for record in self.results.elicitation)

    @property
    def protocol(self) -> dict[str, Any]:
        return dict(self.results.spec["protocol"])

    @property
    def recommenders(self) -> dict[str, dict[str, Any]]:
        """Their specs, by name."""
        given = self.results.spec["recommender"]
        return {each.get("name") or each["type"]: each for each in given.get("sweep", [given])}

    @property
    def is_temporal(self) -> bool:
        return bool(self.protocol["type"] == "temporal")

    @property
    def is_interview(self) -> bool:
        """Whether a `round` counts the screens of one interview."""
        return self.protocol["type"] in ("signup", "new_items")

    @property
    def is_about_items(self) -> bool:
        """Whether the roles are swapped, so that `users` counts items and `item` names a user."""
        return bool(self.protocol["type"] == "new_items")

    @property
    def is_timed(self) -> bool:
        """Whether `seconds` are one person's. A new item's questions go to many users."""
        return self.is_interview and not self.is_about_items

    @cached_property
    def has_only_ratings(self) -> bool:
        return all(kind == "rate" for arm in self.results.arms for kind in arm.kinds)

    @cached_property
    def has_patience(self) -> bool:
        return bool(self.results.spec.get("behaviour", {}).get("patience"))

    @property
    def round_name(self) -> str:
        if self.is_interview:
            return "question" if self.has_only_ratings else "screen"
        return {None: "round", 1: "day", 7: "week"}.get(self.protocol.get("period_days"), "period")

    def group_name(self, group: Group) -> str:
        if self.is_about_items:
            return wording.ITEM_GROUP_NAMES[group]
        begins_empty = self.is_interview or self.protocol.get("known_count") == 0
        return "new users" if begins_empty and group == "active" else wording.GROUP_NAMES[group]

    def group_term(self, group: Group) -> tuple[str, str]:
        """Its name and what it means. The meanings are written for users."""
        return self.group_name(group), wording.GROUP_MEANINGS[group] * (not self.is_about_items)

    def segment_name(self, name: str) -> str:
        """Such as `21-50 known ratings`."""
        return wording.segment_name(self.segments[name], self.is_interview)

    @cached_property
    def segments(self) -> dict[str, Segment]:
        return {segment.name: segment for segment in self.results.segments}

    @cached_property
    def headline(self) -> list[Row]:
        return [row for row in self.results.rows if row.round is None]

    @cached_property
    def whole_groups(self) -> list[Row]:
        """The headline without its segments, `learning` first."""
        return sorted((row for row in self.headline if not row.segment), key=lambda r: r.effect)

    @cached_property
    def deciding(self) -> dict[tuple[str, int | None], Row]:
        """The figure that arms are judged on, by arm and round."""
        wanted = ("active", None, self.results.lead_metric, "learning")
        return {
            (row.strategy, row.round): row
            for row in self.results.rows
            if (row.group, row.segment, row.metric, row.effect) == wanted
        }

    @cached_property
    def ranking(self) -> list[Row]:
        """Each arm's deciding figure at its best length, the best value first.

        Of a sweep whose values are not compared, only the arms at the recommendation's value.
        """
        only = self.results.recommendation.sweep
        sign = self.sign(self.results.lead_metric)
        rows = (
            self.deciding[arm.name, self.costs[arm.name].best_length or None]
            for arm in self.results.arms
            if only in (None, arm.sweep)
        )
        return sorted(rows, key=lambda row: (row.change_pct is None, -sign * (row.value or 0)))

    @cached_property
    def held_back(self) -> set[str]:
        """The arms with a gate that has a say in the verdict, and did not pass."""
        gates = self.results.gates
        return {g.strategy for g in gates if not g.informational and g.outcome != "pass"}

    @cached_property
    def to_ship(self) -> list[str]:
        """The recommended arm and those that tie with it, unless a gate holds them back."""
        advice = self.results.recommendation
        if advice.strategy is None or advice.strategy in self.held_back:
            return []
        return [arm for arm in (advice.strategy, *advice.ties) if arm not in self.held_back]

    @property
    def to_export(self) -> str | None:
        """The arm whose questionnaire goes with the results: the one to ship, if it has one."""
        return next((arm for arm in self.to_ship[:1] if self.arms[arm].exportable), None)

    def tone(self, arm: str) -> Tone:
        """Green is kept for what to ship, and red for what is shown to be worse than nothing."""
        if arm in self.to_ship:
            return "good"
        row = self.deciding[arm, self.costs[arm].best_length or None]
        return "bad" if row in self.results.harms else "plain"

    def row(self, arm: str, group: Group, metric: str, effect: Effect) -> Row:
        """A whole group's headline."""
        return self._by_cell[arm, group, metric, effect]

    def sign(self, metric: str) -> int:
        return 1 if self.metrics[metric].higher_is_better else -1

    def gain(self, row: Row) -> Gain:
        """The change and its interval, signed so that more is better."""
        if self.sign(row.metric) > 0:
            # An interval may reach further, but nothing can lose more than all that it had.
            return Gain(row.change_pct, row.ci_low and max(row.ci_low, -100), row.ci_high)
        ends = row.change_pct, row.ci_high, row.ci_low
        return Gain(*(None if each is None else -each for each in ends))

    def effects(self, metric: str) -> tuple[Effect, ...]:
        """Metrics that use no list, such as errors, are the same under both effects."""
        return ("learning", "total") if metric in self._two_sided else ("learning",)

    @cached_property
    def _by_cell(self) -> dict[tuple[str, Group, str, Effect], Row]:
        return {(r.strategy, r.group, r.metric, r.effect): r for r in self.whole_groups}

    @cached_property
    def _two_sided(self) -> set[str]:
        return {
            metric
            for (arm, group, metric, _), row in self._by_cell.items()
            if row.value != self.row(arm, group, metric, "learning").value
        }
