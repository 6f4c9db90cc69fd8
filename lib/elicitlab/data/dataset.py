"""A dataset in its one canonical form, which no order of rows in the file can change."""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import polars as pl

Feedback = Literal["explicit", "implicit"]

_ITEM_SCHEMA = pl.Schema(
    {"item": pl.String(), "title": pl.String(), "features": pl.List(pl.String)}
)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Ratings with their users and items.

    `users` (`user`, then any attributes) and `items` (`item`, `title`, `features`) are sorted by id
    and hold only what has a rating. An attribute is String if it is a category and Float64 if it is
    a quantity, and null where it is missing.

    `ratings` has one row a pair, sorted by `user` and `item`, which are Int32 positions in those
    two frames. Its `rating` is Float64, as written (a count, if the feedback is implicit), and its
    optional `timestamp` is Int64 epoch seconds.
    """

    ratings: pl.DataFrame
    users: pl.DataFrame
    items: pl.DataFrame
    scale: tuple[float, float]
    feedback: Feedback

    FILES = ("ratings.parquet", "users.parquet", "items.parquet")

    @classmethod
    def from_frames(
        cls,
        ratings: pl.DataFrame,
        items: pl.DataFrame | None = None,
        *,
        scale: tuple[float, float],
        feedback: Feedback = "explicit",
    ) -> Self:
        """Number and sort ratings whose ids are text and whose pairs do not repeat."""
        columns = ratings.cast({"rating": pl.Float64}).to_dict()
        del ratings  # each column is then freed as soon as its successor is made
        ids = {}
        for name in ("user", "item"):
            ids[name], columns[name] = _numbered(columns[name])
        order = _pair_order(columns["user"], columns["item"], len(ids["user"]), len(ids["item"]))
        for name in columns:
            columns[name] = columns[name].rechunk().gather(order)
        users, catalogue = ids["user"].to_frame(), ids["item"].to_frame()
        dataset = cls(pl.DataFrame(columns), users, catalogue, scale, feedback)
        return dataset.with_items(_ITEM_SCHEMA.to_frame() if items is None else items)

    def with_items(self, items: pl.DataFrame) -> Self:
        """The same ratings, with titles and features from a frame that has one row an item."""
        catalogue = (
            self.items.select("item")
            .join(items.cast(_ITEM_SCHEMA), on="item", how="left", maintain_order="left")
            .with_columns(pl.col("features").fill_null([]).list.eval(pl.element().unique().sort()))
        )
        return replace(self, items=catalogue)

    def with_users(self, users: pl.DataFrame) -> Self:
        """The same ratings, with the attributes of a frame that has one row a `user`."""
        attributes = (
            column.cast(pl.Float64).fill_nan(None)
            if column.dtype.is_numeric()
            else column.cast(pl.String)
            for column in users.drop("user")
        )
        users = users.select(pl.col("user").cast(pl.String), *attributes)
        known = self.users.select("user")
        joined = known.join(users, on="user", how="left", validate="1:1", maintain_order="left")
        return replace(self, users=joined)

    @property
    def has_times(self) -> bool:
        return "timestamp" in self.ratings.columns

    @cached_property
    def has_features(self) -> bool:
        return bool(self.items["features"].list.len().sum())

    @cached_property
    def hash(self) -> str:
        """Names all that results depend on, and nothing of how the file was spelled."""
        described = [self.users["user"], self.items["item"], self.items["features"]]
        header: list[object] = [[*map(float, self.scale)], self.feedback]
        header += (column.to_list() for column in described)
        if attributes := sorted(self.users.columns[1:]):  # with none, older hashes stay valid
            header.append({name: self.users[name].to_list() for name in attributes})
        digest = hashlib.sha256(json.dumps(header).encode())
        for name in sorted(self.ratings.columns):
            digest.update(self.ratings[name].to_numpy().data)
        return digest.hexdigest()

    def to_files(self) -> dict[str, bytes]:
        files = {}
        for name, frame in zip(self.FILES, (self.ratings, self.users, self.items), strict=True):
            frame.write_parquet(buffer := io.BytesIO(), compression="lz4")
            files[name] = buffer.getvalue()
        return files

    @classmethod
    def from_files(
        cls, files: Mapping[str, bytes], *, scale: tuple[float, float], feedback: Feedback
    ) -> Self:
        ratings, users, items = (_read_parquet(files[name]) for name in cls.FILES)
        return cls(ratings, users, items, scale, feedback)


def _read_parquet(content: bytes) -> pl.DataFrame:
    """Each column in one piece. That takes a copy, so they are read one at a time."""
    names = pl.read_parquet_schema(content)
    return pl.DataFrame(
        [pl.read_parquet(content, columns=[n]).to_series().rechunk() for n in names]
    )


def _numbered(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct ids in order, and each row's position among them."""
    if not isinstance(column.dtype, pl.Categorical):
        column = column.cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    distinct = column.unique()
    distinct = distinct.gather(distinct.cast(pl.String).arg_sort())
    codes = distinct.to_physical().to_numpy()
    position = np.zeros(codes.max(initial=0) + 1, np.int32)
    position[codes] = np.arange(len(codes))
    return distinct.cast(pl.String), pl.Series(position).gather(column.to_physical())


def _pair_order(user: pl.Series, item: pl.Series, users: int, items: int) -> pl.Series:
    keys = (user.cast(pl.Int64) * items + item).to_numpy(writable=True)
    bits = len(keys).bit_length()
    if (users * items) >> (63 - bits):
        return pl.Series(keys.argsort())
    # With each row's number in its key's low bits, a plain sort does it, five times as fast.
    keys <<= bits
    keys |= np.arange(len(keys), dtype=np.uint32)
    keys.sort()
    keys &= 2**bits - 1
    return pl.Series(keys.astype(np.uint32))
