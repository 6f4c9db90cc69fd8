"""The spec as a whole. What can be checked only against the data is in `experiment.prepare`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Discriminator, Field, Tag, field_validator, model_validator

from elicitlab.components import Name, Parameters
from elicitlab.errors import unknown
from elicitlab.metrics import METRICS
from elicitlab.models import RECOMMENDERS, Recommender
from elicitlab.protocols import PROTOCOLS, Protocol
from elicitlab.questions.behaviour import Behaviour
from elicitlab.results import Arm, Effect, SharedGroup
from elicitlab.spec.gates import BASELINE, Gate, Labels
from elicitlab.spec.grid import Grid, GridOf
from elicitlab.spec.segments import Segments
from elicitlab.strategies import STRATEGIES, Strategy
from elicitlab.strategies.base import Questions
from elicitlab.strategies.committee import require_distinct


def _known_metric(name: str) -> str:
    if name not in METRICS:
        raise ValueError(unknown("metric", name, METRICS))
    return name


MetricName = Annotated[
    str, AfterValidator(_known_metric), Field(json_schema_extra={"enum": list(METRICS)})
]
Update = Literal["fold_in", "retrain"]

SWEEPS = {"questions": True, "recommender": True, "max_per_user": True, "active_fraction": False}
"""What can be swept, and whether the same users are tested at each value, so that they compare."""

_PROTOCOL, _RECOMMENDER = GridOf(PROTOCOLS, "sweep"), GridOf(RECOMMENDERS, "tune")


class QuestionSweep(Parameters):
    sweep: tuple[Questions, ...] = Field(min_length=1, max_length=100)


RecommenderGrid = Annotated[Grid[Recommender], _RECOMMENDER]


class RecommenderSweep(Parameters):
    sweep: tuple[RecommenderGrid, ...] = Field(min_length=1, max_length=20)

    @field_validator("sweep")
    @classmethod
    def _named_apart(cls, grids: Sequence[Grid[Recommender]]) -> Sequence[Grid[Recommender]]:
        require_distinct((grid.first.label for grid in grids), "recommenders")
        return grids


def _one_or_several(given: Any) -> str:
    is_sweep = isinstance(given, dict) and "type" not in given and "sweep" in given
    return (
        "<several>" if is_sweep or isinstance(given, QuestionSweep | RecommenderSweep) else "<one>"
    )


class TuningGoal(Parameters):
    """What tuning maximises: the recommender's baseline value, then each strategy's gain."""

    metric: MetricName | None = Field(None, description="By default the lead metric")
    group: SharedGroup = Field("all", description="Whose figure counts")
    effect: Effect = Field("learning", description="Which effect counts")
    repeats: int = Field(5, ge=1, le=100, description="Inner splits of each repeat's known ratings")


class Setting(NamedTuple):
    """One value of a sweep. An experiment without a sweep has a single setting."""

    sweep: float | str | None
    protocol: Protocol
    recommender: Grid[Recommender]
    questions: int

    def arm(self, strategy: Strategy) -> Arm:
        kinds = [stage.kind.kind for stage in strategy.stages(self.questions)]
        name = arm_name(strategy.label, self.sweep)
        return Arm(name=name, strategy=strategy.label, sweep=self.sweep, kinds=kinds)


def arm_name(strategy: str, sweep: float | str | None) -> str:
    if sweep is None:
        return strategy
    return f"{strategy}@{sweep}" if isinstance(sweep, str) else f"{strategy}@{sweep:g}"


class Spec(Parameters):
    """An experiment. Only `dataset` and `strategies` are required."""

    dataset: Name = Field(description="An id, or a name (its newest upload)")
    labels: Labels = Field({}, description="To find the experiment by, such as `branch: main`")
    seed: int = Field(0, ge=0, lt=2**53, description="Fixes every random choice")
    protocol: Annotated[Grid[Protocol], _PROTOCOL] = Field(
        default_factory=lambda: _PROTOCOL.parse("holdout"), description="By default `holdout`"
    )
    repeats: int = Field(
        default_factory=lambda spec: spec["protocol"].first.default_repeats,
        ge=1,
        le=10_000,
        description="How many random splits to run; by default 4 for a sign-up, and else 10",
    )
    max_repeats: int | None = Field(
        None,
        le=40_000,
        description="The most to run while a gate is undecided. By default four times `repeats`, "
        "and at least 320 for a `holdout` gate without `min_gain_pct`",
    )
    questions: Annotated[
        Annotated[Questions, Tag("<one>")] | Annotated[QuestionSweep, Tag("<several>")],
        Discriminator(_one_or_several),
    ] = Field(5, description="How many to ask each user in a round")
    recommender: Annotated[
        Annotated[RecommenderGrid, Tag("<one>")] | Annotated[RecommenderSweep, Tag("<several>")],
        Discriminator(_one_or_several),
    ] = Field(
        default_factory=lambda: _RECOMMENDER.parse("als"),
        description="By default `linear` where users begin with nothing, `sgd` for `temporal` on "
        "explicit ratings, and else `als`",
    )
    update: Update | None = Field(
        None,
        description="How the model learns the responses. By default `fold_in` where users begin "
        "with nothing, and else `retrain`",
    )
    behaviour: Behaviour = Field(Behaviour(), description="Whether new users leave")
    strategies: tuple[Annotated[Grid[Strategy], GridOf(STRATEGIES, "tune")], ...] = Field(
        max_length=200, description="Each a bare name, or `{type, name, ...parameters}`"
    )
    cutoff: int = Field(10, ge=1, le=1000, description="The length of a recommendation list")
    relevant_above: float | None = Field(
        None,
        description="Ratings above it are liked; by default the middle of the scale. "
        "All implicit events are liked",
    )
    metrics: tuple[MetricName, ...] = Field(
        (),
        description="By default six for `signup` and `new_items`, three of predicted ratings for "
        "`temporal`, and else all that the recommender and the data allow",
    )
    segments: Segments = Field(Segments(), description="How to divide each group further")
    tuning: TuningGoal = Field(TuningGoal(), description="What `{tune: [...]}` aims at")
    gates: tuple[Gate, ...] = Field((), max_length=100, description="The rules for a CI")
    dataset_hash: Name | None = Field(None, description="If given, the dataset must have it")
    engine_version: Name | None = Field(None, description="If given, the engine must have it")

    @field_validator("strategies")
    @classmethod
    def _named_apart(cls, grids: Sequence[Grid[Strategy]]) -> Sequence[Grid[Strategy]]:
        labels = [grid.first.label for grid in grids]
        if not labels:
            raise ValueError("give at least one strategy, such as `popularity`")
        if BASELINE in labels:
            raise ValueError(f"{BASELINE!r} is the arm that asks nothing; choose another `name`")
        require_distinct(labels)
        return grids

    @field_validator("metrics")
    @classmethod
    def _each_once(cls, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_repeats is not None and self.max_repeats < self.repeats:
            raise ValueError("`max_repeats` must be at least `repeats`")
        if len(self._swept) > 1 or not set(self._swept) <= SWEEPS.keys():
            names = ", ".join(f"`{name}`" for name in SWEEPS)
            raise ValueError(f"sweep over one parameter, of {names}")
        return self

    @property
    def sweep(self) -> str | None:
        return next(iter(self._swept), None)

    @property
    def _swept(self) -> list[str]:
        own = {"questions": self.questions, "recommender": self.recommender}
        swept = [name for name, given in own.items() if _one_or_several(given) == "<several>"]
        return [*self.protocol.points()[0], *swept]

    @property
    def recommenders(self) -> tuple[Grid[Recommender], ...]:
        return (self.recommender,) if isinstance(self.recommender, Grid) else self.recommender.sweep

    @property
    def settings(self) -> list[Setting]:
        protocol, (recommender, *_) = self.protocol.first, self.recommenders
        if isinstance(self.questions, QuestionSweep):
            return [
                Setting(n, protocol, recommender, n) for n in dict.fromkeys(self.questions.sweep)
            ]
        if isinstance(self.recommender, RecommenderSweep):
            return [Setting(g.first.label, protocol, g, self.questions) for g in self.recommenders]
        return [
            Setting(next(iter(point.values()), None), candidate, recommender, self.questions)
            for point, candidate in zip(
                self.protocol.points(), self.protocol.candidates, strict=True
            )
        ]

    @property
    def grids(self) -> dict[str, Grid[Any]]:
        """The recommenders and the strategies, by their place in the spec."""
        grids: dict[str, Grid[Any]] = {
            "recommender" if self.sweep != "recommender" else f"recommender.sweep.{n}": grid
            for n, grid in enumerate(self.recommenders)
        }
        return grids | {f"strategies.{n}": grid for n, grid in enumerate(self.strategies)}

    @property
    def arms(self) -> list[Arm]:
        return [setting.arm(grid.first) for setting in self.settings for grid in self.strategies]

    @property
    def lead_metric(self) -> str:
        preferred = (
            "ndcg",
            "ndcg_graded",
            *self.protocol.first.default_metrics,
            "precision",
            "recall",
        )
        return next((name for name in preferred if name in self.metrics), self.metrics[0])

    @property
    def looks(self) -> list[int]:
        """The numbers of repeats at which gates are judged, doubling while one is undecided."""
        looks, most = [self.repeats], self.max_repeats or 4 * self.repeats
        while looks[-1] < most and not all(gate.informational for gate in self.gates):
            looks.append(min(2 * looks[-1], most))
        return looks

    def with_default_recommender(self, implicit: bool, has_features: bool) -> Self:
        if "recommender" in self.model_fields_set:
            return self
        default: Any = self.protocol.first.default_recommender(implicit)
        if has_features and self.protocol.first.subjects == "items":
            default = {"type": default, "attributes": ["features"]}
        return self.changed(recommender=_RECOMMENDER.parse(default))

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)
