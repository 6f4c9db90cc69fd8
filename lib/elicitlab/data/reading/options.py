"""What a caller may say about the files, and how large they may be."""

import codecs
import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StringConstraints, field_validator

Text = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
_WEIGHT = r"([^=\x00]++)=\s*(-?\d{1,12}(?:\.\d+)?|drop)\s*(?:,|$)"
_ESCAPES = ("idna", "punycode", "unicode-escape", "raw-unicode-escape", "utf-7")


class ReadOptions(BaseModel):
    """What the files do not say, or say ambiguously. Every field can be set from one string."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    user_column: Text | None = Field(None, description="Column of user ids: its name or number.")
    item_column: Text | None = Field(None, description="Column of item ids: its name or number.")
    rating_column: Text | None = Field(
        None, description="Column of ratings or counts; with 'none', each row counts 1."
    )
    time_column: Text | None = Field(None, description="Column of times; 'none' ignores times.")
    header: bool | None = Field(
        None, description="Whether the first row of the ratings names the columns."
    )
    feedback: Literal["explicit", "implicit"] | None = Field(
        None, description="Whether the values are ratings (explicit) or counts (implicit)."
    )
    scale: tuple[FiniteFloat, FiniteFloat] | None = Field(
        None, description="Lowest and highest rating, such as 1,5. Default: those in the file."
    )
    not_rated: Text | None = Field(
        None, description="The values that mean 'not rated', such as 0 or NA,empty."
    )
    events: str | None = Field(
        None,
        max_length=10_000,
        description="A number for each type of event or word, such as view=1,buy=5,dislike=drop.",
    )
    event_column: Text | None = Field(None, description="Column of the events' types, or 'none'.")
    likes_from: FiniteFloat | None = Field(
        None, description="Keep the ratings of at least this much, as likes, and drop the rest."
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        None, description="Whether 01/02/2024 has the day (dmy) or the month (mdy) first."
    )
    encoding: Text | None = Field(
        None, description="Of text that is neither Unicode nor Western European, such as cp1251."
    )
    skip_bad_rows: bool = Field(
        False, description="Leave out and count the rows that cannot be read, and go on."
    )
    item_id_column: Text | None = Field(None, description="Item file: the column of item ids.")
    title_column: Text | None = Field(
        None, description="Item file: the column of titles, or 'none'."
    )
    features_column: Text | None = Field(
        None, description="Item file: the column of features, 0/1 columns as 6-24, or 'none'."
    )
    feature_names: str | None = Field(
        None,
        max_length=100_000,
        pattern=r"^[^\x00-\x1f]*$",
        description="Item file: names for its 0/1 columns, in order, such as Action,Comedy.",
    )
    feature_separator: Text | None = Field(
        None, description="Item file: what stands between features, such as |, 'space' or 'none'."
    )
    user_id_column: Text | None = Field(None, description="Users file: the column of user ids.")
    category_columns: Text | None = Field(
        None, description="Users file: columns of numbers that are codes, such as plan,store."
    )

    @property
    def weights(self) -> dict[str, float | None]:
        """What `events` gives each type, in lower case; None to drop it."""
        pairs = re.findall(_WEIGHT, (self.events or "").lower())
        return {word.strip(): None if weight == "drop" else float(weight) for word, weight in pairs}

    @field_validator("events", mode="before")
    @classmethod
    def _check_events(cls, events: object) -> object:
        if isinstance(events, dict):
            events = ",".join(f"{word}={weight}" for word, weight in events.items())
        weights = f"(?i)(?>{_WEIGHT})++"
        if isinstance(events, str) and not re.fullmatch(weights, events):
            raise ValueError("give each type a number or 'drop', such as view=1,dislike=drop")
        return events

    @field_validator("scale", mode="before")
    @classmethod
    def _split_scale(cls, scale: object) -> object:
        return scale.split(",") if isinstance(scale, str) else scale

    @field_validator("scale")
    @classmethod
    def _check_scale(cls, scale: tuple[float, float] | None) -> tuple[float, float] | None:
        if scale and scale[0] >= scale[1]:
            raise ValueError("give the lowest rating and then the highest, such as 1,5")
        return scale

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, encoding: str | None) -> str | None:
        try:
            if encoding and codecs.lookup(encoding).name in _ESCAPES:
                raise LookupError
            " ".encode(encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise ValueError("not a text encoding; try utf-8, cp1252 or shift_jis") from None
        return encoding


class ReadLimits(BaseModel):
    """Input past any of these is refused. MovieLens 32M is 0.9 GB and 32 million rows."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    upload_bytes: int = Field(4 * 2**30, gt=0, description="Size of a file as it is sent.")
    unpacked_bytes: int = Field(8 * 2**30, gt=0, description="Size of a file once unpacked.")
    packing_ratio: int = Field(200, gt=0, description="Growth on unpacking, beyond 64 MiB.")
    rows: int = Field(100_000_000, gt=0, description="Rows in a file.")
    columns: int = Field(2_000, gt=0, description="Columns in a file.")
    decoder_bytes: int = Field(3 * 2**30, gt=0, description="Memory to open Parquet or xlsx.")
    json_array_bytes: int = Field(64 * 2**20, gt=0, description="Size of one JSON array.")
    line_length: int = Field(2**20, gt=0, description="Characters in one row of text.")
    id_length: int = Field(256, gt=0, description="Characters in a user's or an item's id.")
