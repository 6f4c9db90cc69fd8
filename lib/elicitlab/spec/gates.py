"""The rules that a CI holds an experiment to."""

from typing import Annotated, Any, Self

from pydantic import (
    Discriminator,
    Field,
    SerializerFunctionWrapHandler,
    Tag,
    model_serializer,
    model_validator,
)

from elicitlab.components import Name, Parameters
from elicitlab.results import Effect, Reference, SharedGroup

BASELINE = "baseline"
DEFAULT_KEEP = 0.9
Labels = Annotated[dict[Name, Name], Field(max_length=20)]


class Earlier(Parameters):
    """The same strategy in an earlier experiment. Give exactly one of the keys."""

    experiment: Name | None = Field(None, description="By id")
    labels: Labels | None = Field(
        None, description="The newest with these labels whose gates did not fail"
    )
    results: Reference | None = Field(
        None,
        description="A `results.json`, of which `spec` and `samples` are read. The command line "
        "and the client take a path here, and send `null` if there is no such file",
    )

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if len(self.model_fields_set) != 1 or self.labels == {}:
            raise ValueError("give exactly one of `experiment`, `labels` and `results`")
        return self

    @model_serializer(mode="wrap")
    def _the_one_key(self, all_keys: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in all_keys(self).items() if key in self.model_fields_set}

    def __str__(self) -> str:
        if self.labels:
            return "the newest experiment with " + ", ".join(map("=".join, self.labels.items()))
        return f"experiment {self.experiment}" if self.experiment else "the earlier results.json"


class Gate(Parameters):
    """By default the strategy must keep 90% of what the reference's questions earn.

    It passes if the whole interval of its gain is at or above the bar, and fails if it is below.
    """

    strategy: Name = Field(description="Its name in the results")
    against: Annotated[
        Annotated[Name, Tag("<name>")] | Annotated[Earlier, Tag("<earlier>")],
        Discriminator(lambda given: "<name>" if isinstance(given, str) else "<earlier>"),
    ] = Field(BASELINE, description="`baseline`, another strategy, or an earlier experiment")
    keep: float | None = Field(
        None, ge=0, le=1, description="The share of the reference's gain to keep; by default 0.9"
    )
    min_gain_pct: float | None = Field(
        None, description='In place of `keep`: the bar itself, negative for "no worse than"'
    )
    metric: Name | None = Field(
        None, description="By default the lead metric. Also `answer_rate` or `finish_rate`"
    )
    group: SharedGroup = Field("active", description="Whose figure is judged")
    effect: Effect = Field("learning", description="Which effect is judged")
    informational: bool = Field(False, description="Reported, but without a say in the verdict")

    @model_validator(mode="after")
    def _one_bar(self) -> Self:
        if self.keep is not None and self.min_gain_pct is not None:
            raise ValueError("give `keep` or `min_gain_pct`, not both")
        if self.keep is not None and self.against == BASELINE:
            raise ValueError("the baseline earns nothing to `keep`; say what to gate `against`")
        return self
