"""The format of an exported questionnaire: the questions, and what to recommend after them."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

Response = Literal["unknown", "disliked", "liked"]
"""A tapped or preferred item and a picked tag are `liked`. What is not chosen is `unknown`."""
RESPONSES: tuple[Response, ...] = get_args(Response)
Subjects = Literal["users", "items"]
SKETCH_SIZE = 1024


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Node(_Part):
    """Show what is in `ask`, a screen at a time. Then go on by the response about `on`, if any."""

    ask: list[str] = Field([], description="Item ids, or tags if that is the stage's kind")
    on: str | None = Field(None, description="An item or tag that was shown, here or before")
    on_stage: NonNegativeInt | None = Field(None, description="The stage that showed it")
    next: dict[Response, NonNegativeInt] = Field({}, description="A later node, by response")


class Stage(_Part):
    """Questions of one kind. A list is one node, and a tree begins at its first."""

    ask: dict[str, Any] = Field(description="The kind of question, as in a spec")
    shown: int = Field(ge=1, description="Items or tags on one screen")
    screens: int = Field(ge=1, le=10_000, description="The most that a user is shown")
    nodes: list[Node] = Field(min_length=1)

    @model_validator(mode="after")
    def _leads_forward(self) -> Self:
        for place, node in enumerate(self.nodes):
            if not all(place < later < len(self.nodes) for later in node.next.values()):
                raise ValueError(f"node {place} leads to no later node; export the file again")
            if (node.on is None) != (node.on_stage is None):
                raise ValueError(f"node {place} needs both `on` and `on_stage`, or neither")
        return self


class Band(_Part):
    """Some values of an attribute. With only a `label`, those that no other band holds."""

    label: str
    equals: str | float | None = None
    above: float | None = None
    up_to: float | None = None
    missing: Literal[True] | None = None


class Feature(_Part):
    """An input of the regression. It is 1 if the response about `about` is one of `responses`."""

    index: NonNegativeInt = Field(description="Its row in `together` and `sums`")
    about: str
    responses: list[Response]
    own_items: list[str] = Field(description="The items that are predicted without it")


class Screen(_Part):
    stage: NonNegativeInt
    shown: list[str]
    features: list[Feature]


class AttributeBand(Band):
    index: NonNegativeInt | None = Field(description="Its row in `together` and `sums`")


class Recommender(_Part):
    """A ridge regression of some targets on the features, as sums over simulated training users.

    The targets are the scores of `items`, or with `item_factors` the user's factors.
    """

    items: list[str] = Field(description="Equal scores go to the earlier one")
    item_factors: list[list[float]] | None
    prior: list[float] = Field(description="The targets of a user who has not responded")
    target_means: list[float]
    users: int = Field(description="How many simulated users the sums are over")
    ridge: float = Field(description="To add to each feature's variance")
    ignores_unknown: bool = Field(description="Whether an item that was not rated is left out")
    screens: list[Screen]
    attributes: dict[str, list[AttributeBand]]
    together: list[list[int]] = Field(description="Users with both features; lower triangle")
    sums: list[list[int | float]] = Field(description="Each target, over the users with a feature")


class FittedOn(_Part):
    """The data that the questions were fitted on, so that they are not tested on it."""

    dataset_hash: str
    users: tuple[Annotated[int, Field(ge=-(2**26), le=2**26)], ...] = Field(
        min_length=SKETCH_SIZE, max_length=SKETCH_SIZE, description="Sums of their ids' hashes"
    )
    until: int | None = Field(ge=-(2**40), le=2**40, description="Its end, in epoch seconds")


class Questions(_Part):
    """The part of an export that the strategy `fixed` reads."""

    format: Literal[1]
    stages: list[Stage] = Field(min_length=1, max_length=30)
    subjects: Subjects = Field("users", description="Who is new. New items ask users")
    fitted_on: list[FittedOn] = Field([], description="Empty for a list that was given")


class Questionnaire(Questions):
    """A strategy that was fitted on all of a dataset."""

    strategy: str
    dataset_hash: str
    liked_above: float | None = Field(description="A higher rating is `liked`; `null`: any is")
    titles: dict[str, str] = Field(description="By item id, where the dataset has one")
    recommender: Recommender | None = Field(
        description="`null` unless the experiment's recommender regresses on the responses"
    )
