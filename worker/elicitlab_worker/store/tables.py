"""The SQL schema. A change here needs a migration in `migrations/versions`.

A class that stores one of the engine's or the API's objects has that object's name plus `Record`.
"""

import secrets
import time
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from elicitlab.api import Access, DatasetStatus, Status
from elicitlab.results import Verdict

DEFAULT_PROJECT = "default"
"""The name of the project that the admin token works in."""


def new_id(prefix: str) -> str:
    """Ids sort by the time of their making, so an id can be a page's cursor."""
    return f"{prefix}_{time.time_ns() // 1000:013x}{secrets.token_hex(5)}"


def now() -> datetime:
    return datetime.now(UTC)


class TextWithoutNul(sa.TypeDecorator[str]):
    """PostgreSQL refuses NUL in text, and a caller may put one in any name that it looks up."""

    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value: str | None, _: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite drops time zones, so both databases keep UTC without one."""

    impl, cache_ok = sa.DateTime, True

    def process_bind_param(self, value: datetime | None, _: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, _: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


DownloadStatus = Literal["making", "ready", "absent", "refused", "failed"]
Json = dict[str, Any]
Key = Annotated[str, mapped_column(primary_key=True)]
Created = Annotated[datetime, mapped_column(default=now)]
Counter = Annotated[int, mapped_column(default=0)]


def _owner(table: str, **options: Any) -> Mapped[Any]:
    """A foreign key whose record is deleted together with the one that it refers to."""
    return mapped_column(sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), **options)


class Record(DeclarativeBase):
    type_annotation_map: ClassVar = {
        str: TextWithoutNul,
        Literal: TextWithoutNul,
        float: sa.Double,
        datetime: UtcDateTime,
        Json: sa.JSON(none_as_null=True),
    }
    # Later migrations can alter a constraint on SQLite only if it has a name.
    metadata = sa.MetaData(
        naming_convention={
            kind: f"{kind}_%(table_name)s_%(column_0_N_name)s" for kind in ("ix", "uq", "fk", "pk")
        }
    )


class ProjectRecord(Record):
    __tablename__ = "projects"

    id: Mapped[Key]
    name: Mapped[str] = mapped_column(unique=True)
    last_number: Mapped[Counter] = mapped_column(doc="Of its experiments, deleted ones included")
    created_at: Mapped[Created]


class TokenRecord(Record):
    __tablename__ = "tokens"

    id: Mapped[Key]
    project_id: Mapped[str] = _owner("projects", index=True)
    name: Mapped[str]
    access: Mapped[Access]
    digest: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]


class DatasetRecord(Record):
    __tablename__ = "datasets"
    __table_args__ = (sa.Index(None, "project_id", "fingerprint"),)

    id: Mapped[Key]
    project_id: Mapped[str] = _owner("projects")
    name: Mapped[str]
    fingerprint: Mapped[str] = mapped_column(doc="A hash of the files, the options and the reader")
    status: Mapped[DatasetStatus] = mapped_column(default="reading")
    hash: Mapped[str | None]
    checksum: Mapped[str | None] = mapped_column(doc="Of the stored files")
    reading: Mapped[Json | None]
    refusal: Mapped[Json | None] = mapped_column(doc="The arguments of the `Refusal`, if any")
    error: Mapped[str | None]
    created_at: Mapped[Created]


class UploadRecord(Record):
    """A name that a dataset was uploaded under. A spec may use any of a dataset's names."""

    __tablename__ = "uploads"

    dataset_id: Mapped[str] = _owner("datasets", primary_key=True)
    name: Mapped[Key] = mapped_column(index=True)
    uploaded_at: Mapped[datetime]


class ExperimentRecord(Record):
    __tablename__ = "experiments"
    __table_args__ = (
        sa.Index(None, "project_id", "id"),
        sa.UniqueConstraint("project_id", "idempotency_key"),
    )

    id: Mapped[Key]
    project_id: Mapped[str] = _owner("projects")
    number: Mapped[int] = mapped_column(doc="From 1 in each project, and never given again")
    dataset_id: Mapped[str] = mapped_column(sa.ForeignKey("datasets.id"), index=True)
    idempotency_key: Mapped[str | None]
    request_digest: Mapped[str]
    spec: Mapped[Json]
    earlier: Mapped[Json] = mapped_column(deferred=True, doc="References, by the gate's position")
    status: Mapped[Status] = mapped_column(default="queued", index=True)
    verdict: Mapped[Verdict | None]
    error: Mapped[str | None]
    refused: Mapped[bool] = mapped_column(default=False)
    units_total: Mapped[int]
    units_done: Mapped[Counter]
    units_reused: Mapped[Counter]
    units_pending: Mapped[Counter] = mapped_column(doc="Added, and not yet finished")
    units_begun: Mapped[float] = mapped_column(default=0, doc="The pending units' progress, summed")
    open_turns: Mapped[Counter]
    estimated_seconds: Mapped[float | None]
    run_seconds: Mapped[float] = mapped_column(doc="The limit at the time of submission")
    turn_seconds: Mapped[float] = mapped_column(doc="The limit at the time of submission")
    turns_expire_at: Mapped[datetime | None]
    created_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


IS_REFERENCE = sa.and_(
    ExperimentRecord.status == "succeeded", ExperimentRecord.verdict.is_distinct_from("fail")
)
"""The experiments that a gate can find by their labels."""


class LabelRecord(Record):
    __tablename__ = "labels"
    __table_args__ = (sa.Index(None, "key", "value"),)

    experiment_id: Mapped[str] = _owner("experiments", primary_key=True)
    key: Mapped[Key]
    value: Mapped[str]


class Job(Record):
    """What one task does: read a dataset, plan an experiment, run a unit, or make a download."""

    __tablename__ = "jobs"
    __table_args__ = (sa.Index(None, "experiment_id", "state", "builtin", "id"),)

    id: Mapped[int] = mapped_column(
        sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True
    )
    kind: Mapped[Literal["read", "experiment", "unit", "download"]]
    project_id: Mapped[str]
    dataset_id: Mapped[str] = _owner("datasets", index=True)
    experiment_id: Mapped[str | None] = _owner("experiments")
    state: Mapped[Literal["blocked", "ready", "sent", "running", "done"]]
    payload: Mapped[str | None] = mapped_column(doc="JSON: what to read, run or make")
    key: Mapped[str | None] = mapped_column(doc="The unit's key, or the download's id")
    builtin: Mapped[bool] = mapped_column(default=True, doc="False if the unit opens turns")
    baseline_key: Mapped[str | None] = mapped_column(index=True)
    baseline_trace: Mapped[str | None]
    trace: Mapped[str | None] = mapped_column(index=True, doc="The name of its latest trace")
    progress: Mapped[float] = mapped_column(default=0)
    attempt: Mapped[str | None] = mapped_column(doc="The one attempt that may write")
    failures: Mapped[Counter]
    seen_at: Mapped[float | None] = mapped_column(index=True, doc="When sent, or last heard from")

    experiment: Mapped[ExperimentRecord | None] = relationship()


class OutcomeRecord(Record):
    """A finished unit's outcome. It and its trace are kept while any job names the trace."""

    __tablename__ = "outcomes"

    trace: Mapped[Key]
    project_id: Mapped[str] = _owner("projects")
    key: Mapped[str | None] = mapped_column(index=True, doc="None if it may not be reused")
    packed: Mapped[bytes]


class TurnRecord(Record):
    __tablename__ = "turns"
    __table_args__ = (sa.Index(None, "experiment_id", "open"), sa.Index(None, "job_id", "key"))

    id: Mapped[Key]
    experiment_id: Mapped[str] = _owner("experiments")
    job_id: Mapped[int] = mapped_column(sa.BigInteger)
    key: Mapped[str]
    info: Mapped[Json]
    open: Mapped[bool] = mapped_column(default=True)
    answer_digest: Mapped[str | None]


class DownloadRecord(Record):
    __tablename__ = "downloads"
    __table_args__ = (sa.UniqueConstraint("experiment_id", "key"),)

    id: Mapped[Key]
    project_id: Mapped[str]
    experiment_id: Mapped[str] = _owner("experiments")
    key: Mapped[str]
    status: Mapped[DownloadStatus] = mapped_column(default="making")
    error: Mapped[str | None]
    file: Mapped[str | None] = mapped_column(doc="Its name in the storage")
    file_name: Mapped[str | None] = mapped_column(doc="The name to save it under")
    size: Mapped[int | None] = mapped_column(sa.BigInteger)
    checksum: Mapped[str | None]
    created_at: Mapped[Created]


class SummaryRecord(Record):
    """All of an experiment's results but the rows."""

    __tablename__ = "summaries"

    experiment_id: Mapped[str] = _owner("experiments", primary_key=True)
    document: Mapped[Json]


class ResultRow(Record):
    """An `elicitlab.results.Row`."""

    __tablename__ = "result_rows"

    experiment_id: Mapped[str] = _owner("experiments", primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    strategy: Mapped[str]
    round: Mapped[int | None]
    group: Mapped[str]
    segment: Mapped[str | None]
    metric: Mapped[str]
    effect: Mapped[str]
    users: Mapped[float]
    baseline: Mapped[float | None]
    value: Mapped[float | None]
    change_pct: Mapped[float | None]
    ci_low: Mapped[float | None]
    ci_high: Mapped[float | None]
    p_value: Mapped[float | None]
