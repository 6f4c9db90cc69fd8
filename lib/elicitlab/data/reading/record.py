"""The record of how a dataset was read and what is in it. It is stored as JSON."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

READER_VERSION = 2
"""Raise it with any change in what a file is read as, or a new upload of it would not be read."""


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, frozen=True)


class FileReading(_Record):
    format: str = Field(description="Such as 'text', 'Parquet' or 'JSON Lines in gzip'.")
    encoding: str | None = None
    delimiter: str | None = None
    header: bool = Field(description="Whether the file names its columns.")
    columns: dict[str, str] = Field(description="For each role, the column's name or number.")
    first_rows: list[dict[str, str | None]] = Field(description="By role, as they were understood.")
    rows: int = Field(description="Rows of data, the skipped ones included.")
    skipped: int = Field(0, description="Rows that could not be read and were left out.")
    skipped_lines: list[int] = Field([], description="The first of their line numbers.")


class Bin(_Record):
    """The ratings from `low` to `high`, both included."""

    low: float
    high: float
    count: int


class ProfileSizes(_Record):
    """Ratings per user."""

    min: int
    median: float
    mean: float
    max: int


class Attribute(_Record):
    """A column of the users file, over the users who have ratings."""

    name: str
    kind: Literal["category", "quantity"]
    distinct: int
    missing: int = Field(description="Users without a value.")


class Reading(_Record):
    """How the files were read, and what is in them."""

    users: int
    items: int
    ratings: int
    scale: tuple[float, float]
    feedback: Literal["explicit", "implicit"]
    histogram: list[Bin]
    time_span: tuple[datetime, datetime] | None = Field(description="First and last, in UTC.")
    profile_sizes: ProfileSizes
    repeats: int = Field(description="Rows merged into another of the same user and item.")
    not_rated: int = Field(description="Rows left out for saying 'not rated', or a count of 0.")
    dropped: int = Field(0, description="Rows left out by `events` or `likes_from`.")
    events: dict[str, int] = Field(
        {}, description="Rows of each type of event, the commonest first."
    )
    attributes: list[Attribute] = []
    features: int = Field(description="Distinct features of the rated items.")
    share_matched: float | None = Field(description="Share of the rated items in the item file.")
    share_with_features: float = Field(description="Share of the rated items with a feature.")
    ratings_file: FileReading
    items_file: FileReading | None
    users_file: FileReading | None = None
    options: dict[str, Any] = Field({}, description="The reading options that were set.")
    notes: list[str] = Field(description="What was assumed or left out, in sentences.")
