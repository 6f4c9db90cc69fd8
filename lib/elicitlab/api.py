"""What the HTTP API sends. The service and the client share these models."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from elicitlab.data.reading.record import Reading
from elicitlab.results import GateResult, Verdict

T = TypeVar("T")

DatasetStatus = Literal["reading", "ready", "failed"]
Status = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
Access = Literal["read", "write"]

ENDED: tuple[Status, ...] = ("succeeded", "failed", "cancelled")
LONGEST_WAIT = 60
"""The most seconds that `?wait=` may ask for."""
_ESTIMATE = "Roughly, of all work on one core, before any is reused or a gate needs more repeats"


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, from_attributes=True)


class Page(Message, Generic[T]):
    items: list[T]
    next: str | None = Field(description="Pass it as `cursor` for the next page")


class FieldError(Message):
    field: str
    detail: str


class Problem(Message):
    """An error, as in RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy")
    field: str | None = Field(None, description="The option, or the dotted path into the body")
    line: int | None = Field(None, description="The line of an uploaded file")
    errors: list[FieldError] | None = Field(None, description="Each field that is at fault")


class Dataset(Message):
    """The counts and `reading` are `null` until it is `ready`."""

    id: str
    name: str = Field(description="The last that it was uploaded under")
    names: list[str] = Field([], description="Those that mean this dataset in a spec")
    replaces: str | None = Field(
        None, description="In the reply to an upload: the dataset that `name` meant until then"
    )
    status: DatasetStatus
    users: int | None
    items: int | None
    ratings: int | None
    scale: tuple[float, float] | None
    feedback: Literal["explicit", "implicit"] | None
    hash: str | None = Field(description="Of the content, however the file spelled it")
    reading: Reading | None
    error: str | None = Field(description="Why it failed, or that its stored files are damaged")
    created_at: datetime


class Experiment(Message):
    id: str
    status: Status = Field(description="`waiting` while any turn is open")
    dataset: str = Field(description="The dataset's id")
    labels: dict[str, str]
    spec: dict[str, Any] = Field(description="With every default filled in")
    progress: float = Field(ge=0, le=1)
    units_done: int
    units_total: int = Field(description="It grows if a gate needs more repeats")
    seconds_left: float | None = Field(description="An estimate, once there is progress")
    estimated_seconds: float | None = Field(None, description=_ESTIMATE)
    open_turns: int
    verdict: Verdict | None
    error: str | None
    refused: bool = Field(description="Whether `error` lies in the input, not in the service")
    created_at: datetime
    finished_at: datetime | None


class Validation(Message):
    spec: dict[str, Any] = Field(description="With every default filled in")
    units: int = Field(description="Units of work, before any is reused")
    estimated_seconds: float | None = Field(None, description=_ESTIMATE)


class Judgement(Message):
    gates: list[GateResult]
    verdict: Verdict | None


class TurnInfo(Message):
    """What a request to a team's own code wants."""

    name: str = Field(description="The external strategy's or recommender's name in the spec")
    wants: Literal["questions", "factors", "lists"]
    repeat: int
    fold: int = Field(0, description="In a sign-up, which part of the users is new")
    round: int
    seed: int = Field(description="Shared by all arms of the repeat; under 2^31")
    questions: int | None = Field(None, description="The most items or tags to list for one user")
    kind: str | None = Field(None, description="Of the questions, such as `rate` or `pick`")
    shown: int | None = Field(None, description="So many of a list are shown on one screen")
    screen: int | None = Field(None, description="In an adaptive interview: this one, from 1")
    screens: int | None = Field(None, description="In an adaptive interview: all of them")

    def __str__(self) -> str:
        return f"{self.name!r} in repeat {self.repeat}, round {self.round}"


class OpenTurn(TurnInfo):
    id: str
    expires_at: datetime = Field(description="The experiment fails if there is no answer by then")
    same_data_as: str | None = Field(
        None, description="An earlier turn with the same `known`, `items` and `attributes`"
    )


class Project(Message):
    id: str
    name: str
    created_at: datetime


class Token(Message):
    id: str
    name: str
    access: Access
    created_at: datetime


class NewToken(Token):
    token: str = Field(description="Shown only this once")
