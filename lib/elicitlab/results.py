"""The results of an experiment: what `results.json` holds, and all that a report is made from.

`round: null` is the headline and `segment: null` the whole group. Counts are means over the
repeats. What is undefined is `null`.
"""

from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

Effect = Literal["total", "learning"]
SharedGroup = Literal["all", "active"]
Group = Literal[
    SharedGroup, "solicitees", "respondents", "solicitees_less_respondents", "all_less_respondents"
]
Family = Literal["accuracy", "error", "diversity", "novelty", "serendipity", "catalogue"]
Verdict = Literal["pass", "fail", "inconclusive"]

Reason = Literal["clear", "tie", "no_gain", "harm", "no_interval", "no_figure"]

ALPHA = 0.05
RATES = ("answer_rate", "finish_rate")
"""Figures of the interview itself, which a gate can name as its `metric`."""
EFFECTS: tuple[Effect, ...] = get_args(Effect)
GROUPS: tuple[Group, ...] = get_args(Group)
SHARED_GROUPS: tuple[SharedGroup, ...] = get_args(SharedGroup)
"""The groups that hold the same users in every arm, so that arms can be compared on them."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Origin(Record):
    """The experiment that gave some results."""

    id: str
    created_at: datetime
    dataset_name: str
    labels: dict[str, str]


class Data(Record):
    """The dataset after the protocol's filters."""

    users: int
    items: int
    ratings: int
    active_test_share: float | None = Field(description="Of the test ratings, from active users")


class Arm(Record):
    """One strategy's run. Other records refer to it by `name`, in their `strategy` field."""

    name: str
    strategy: str = Field(description="The name in the spec; it differs from `name` in a sweep")
    sweep: float | str | None = Field(description="The swept value, or recommender's name")
    kinds: list[str] = Field(["rate"], description="The kind of question in each of its stages")
    exportable: bool = Field(False, description="Whether its questions are a list or a tree")


class Segment(Record):
    """A part of each group. Other records refer to it by `name`."""

    name: str
    dimension: str = Field(
        description="`profile_size`, `rating_variance`, `profile_diversity`, or an attribute"
    )
    value: str = Field(description="A range or a category, such as `21-50` or `DE`")
    is_attribute: bool = False


class MetricInfo(Record):
    name: str
    description: str
    family: Family
    higher_is_better: bool


class Elicitation(Record):
    """What was asked and answered in a round, or with `round: null` in the whole run.

    `asked` counts screens, and `elicited` those on which the user rated or chose anything.
    """

    strategy: str
    round: int | None
    solicitees: float
    respondents: float
    asked: float
    elicited: float
    elicited_per_solicitee: float | None
    seconds: float | None = Field(None, description="That a user needs for all screens up to here")
    finish_rate: float | None = Field(None, description="The share of users who get this far")
    added_pct: float | None = Field(
        None, description="What this round adds to the one before, in percent of the baseline"
    )
    added_ci_low: float | None = None
    added_ci_high: float | None = None


class Row(Record):
    """A metric in one arm beside the baseline on the same users, with the change's 95% interval.

    Runs of several rounds also have each round, from 0 (before any question), for whole groups.
    """

    strategy: str
    round: int | None
    group: Group
    segment: str | None
    metric: str
    effect: Effect
    users: float
    baseline: float | None
    value: float | None
    change_pct: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None


class Comparison(Record):
    """By how much `strategy` is better than `against` in the headline, paired by repeat."""

    strategy: str
    against: str
    group: SharedGroup
    metric: str
    effect: Effect
    gain_pct: float | None
    ci_low: float | None
    ci_high: float | None
    p_value: float | None
    p_holm: float | None = Field(description="Corrected over the pairs of this metric and group")
    winner: str | None = Field(description="Named only if `p_holm` is under 0.05")


class Cost(Record):
    strategy: str
    questions: float
    answers: float
    answer_rate: float | None
    gain_per_100_answers: float | None = Field(
        description="Active users' `learning` gain on the lead metric, in percent"
    )
    screens: int | None = Field(None, description="The most in one user's interview")
    seconds: float | None = Field(None, description="That a user needs for all of them")
    finish_rate: float | None = None
    best_length: int | None = Field(
        None, description="With `patience`: fewer screens, if they gain significantly more than all"
    )


class ModelBaseline(Record):
    """One recommender of a sweep with no question asked, beside the first."""

    recommender: str
    value: float | None
    gain_pct: float | None
    ci_low: float | None
    ci_high: float | None


class Sensitivity(Record):
    """An arm with `tags` questions, run again at an end of the plausible range of noise."""

    strategy: str
    noise: float
    gain_pct: float | None
    ci_low: float | None
    ci_high: float | None
    same_ranking: bool = Field(description="Whether all arms keep their order at this noise")


class Leader(Record):
    """The strategy that gains most, on average, in some rounds."""

    first_round: int
    last_round: int
    strategy: str
    gain_pct: float


class Recommendation(Record):
    """What to ship, by the active users' `learning` effect on the lead metric."""

    strategy: str | None = Field(description="`null` for: ask nothing")
    ties: list[str] = Field(description="Others that gain, and are not shown to gain less")
    reason: Reason = Field(
        description="`clear` or `tie` with a strategy. Without: `no_gain` is shown, every strategy "
        "does `harm`, one repeat gives `no_interval`, or there is `no_figure`"
    )
    why: str
    best: Row | None = Field(description="The deciding figure: of `strategy`, or else of the best")
    length: int | None = Field(None, description="Stop after so many screens, if that is better")
    helps_most: Row | None = Field(None, description="Of the segments with 30 users or more")
    helps_least: Row | None = None
    sweep: float | None = Field(
        None, description="The value that it holds for, in a sweep whose values are not compared"
    )


class Timing(Record):
    """Seconds in one repeat. The only figures that differ when an experiment is run again."""

    strategy: str
    choosing_seconds: float
    retraining_seconds: float


class Trial(Record):
    parameters: dict[str, float]
    value: float | None = Field(description="A recommender's metric, or a strategy's gain in %")


class Tuning(Record):
    """The validation curve of one repeat, and the values chosen from it."""

    strategy: str | None = Field(description="`null` for the recommender")
    repeat: int
    fold: int = 0
    chosen: dict[str, float]
    curve: list[Trial]


class Standing(Record):
    """In how many rounds a strategy was best or second best. Ties share the higher place."""

    strategy: str
    group: SharedGroup
    metric: str
    effect: Effect
    rounds: int
    best: int
    second: int


class Switch(Record):
    """In how many repeats each member of a `switching` strategy won a round."""

    strategy: str
    round: int
    wins: dict[str, int]


class Lead(Record):
    """How much sooner elicited ratings came than they would have by themselves."""

    strategy: str
    median_days: float | None
    same_period_share: float | None = Field(description="Would have come in that period anyway")


class AskedItem(Record):
    strategy: str
    item: str = Field(description="An item's id, or a tag")
    title: str | None
    asked: float
    elicited: float


class Sample(Record):
    """The headline in each repeat: what gates are judged from, now or by a later experiment."""

    strategy: str
    group: SharedGroup
    metric: str
    effect: Effect
    values: list[float | None]
    baselines: list[float | None]
    segment: str | None = None
    batches: list[list[float | None]] | None = Field(
        None, description="In a sign-up, each repeat's value as each batch of users would make it"
    )
    baseline_batches: list[list[float | None]] | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        tables = [each or [] for each in (self.batches, self.baseline_batches)]
        widths = {len(row) for table in tables for row in table}
        repeats = {len(self.values), len(self.baselines), *map(len, tables if widths else [])}
        if len(repeats) > 1 or len(widths) > 1 or 0 in widths:
            raise ValueError("its lists differ in length; give the results as they were written")
        return self


class Difference(Record):
    """By how much a value is better than a reference's, paired by repeat."""

    strategy: str
    group: SharedGroup
    segment: str | None
    metric: str
    effect: Effect
    value: float | None
    reference: float | None
    gain_pct: float | None
    ci_low: float | None
    ci_high: float | None


class GateResult(Record):
    strategy: str
    against: str = Field(description="`baseline`, a strategy, or the earlier experiment in words")
    metric: str
    group: SharedGroup
    effect: Effect
    min_gain_pct: float | None = Field(description="As given, or as it follows from `keep`")
    keep: float | None = None
    informational: bool
    outcome: Verdict
    gain_pct: float | None
    ci_low: float | None
    ci_high: float | None
    confidence: float = Field(description="Above 0.95 where the 5% is shared among several looks")
    repeats: int
    repeats_needed: int | None = Field(description="An estimate, for an undecided gate")
    message: str = Field(description="Why the gate came out so, and what to do about it")
    value: float | None = None
    reference_value: float | None = None
    reference: Origin | None = Field(None, description="The earlier experiment, if it was one")
    worse_segments: list[Difference] = Field([], description="Significantly below the reference")


class Reference(Record):
    """The part of an earlier experiment's results that a gate needs."""

    spec: dict[str, Any]
    samples: list[Sample]
    origin: Origin | None = None


class SpecDifference(Record):
    key: str = Field(description="A dotted path")
    a: Any
    b: Any


class RunComparison(Record):
    """Experiment `b` against experiment `a`, for the active users of each arm that both have."""

    a: Origin | None
    b: Origin | None
    lead_metric: str | None
    unpaired_because: str | None = Field(description="Why there are no intervals, if so")
    spec_differences: list[SpecDifference]
    differences: list[Difference] = Field(description="`value` is of `b`, and `reference` of `a`")


class Results(Record):
    origin: Origin | None = Field(None, description="`null` outside a service")
    recommendation: Recommendation
    spec: dict[str, Any] = Field(description="With every default filled in; it can be posted again")
    data: Data
    repeats: int = Field(description="More than the spec's, if a gate was undecided")
    lead_metric: str = Field(description="The metric that gates, tuning and costs use by default")
    metrics: list[MetricInfo]
    arms: list[Arm]
    sweep: str | None = Field(description="The swept parameter")
    segments: list[Segment]
    elicitation: list[Elicitation]
    rows: list[Row]
    comparisons: list[Comparison]
    costs: list[Cost]
    harms: list[Row] = Field(description="Significant losses on the lead metric, the worst first")
    trade_offs: list[Row] = Field(description="The active users' significant losses on the others")
    leaders: list[Leader] = Field(description="In the earlier and in the later half of the rounds")
    recommenders: list[ModelBaseline] = []
    sensitivity: list[Sensitivity] = []
    tuning: list[Tuning]
    standings: list[Standing]
    switches: list[Switch]
    leads: list[Lead]
    most_asked: list[AskedItem]
    samples: list[Sample]
    gates: list[GateResult]
    verdict: Verdict | None
    timings: list[Timing]
