"""All that an external strategy or recommender may see."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl

from elicitlab.api import TurnInfo
from elicitlab.arrays import IndexArray
from elicitlab.errors import Refusal
from elicitlab.turns.choosing import Scores, choose

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True, eq=False)
class Turn:
    """A request to a team's own code. Ids are text, as they were uploaded.

    The tables are `known` (`user`, `item`, `rating`, and `timestamp` if any), `items` (`item`,
    `title`, `features`: what may be asked or recommended), `asked` (`user`, `item`: earlier
    questions), `users` (`user`: whom to answer for; with `depth` where lists are wanted),
    `responses` and `attributes`.
    """

    info: TurnInfo
    tables: Mapping[str, pl.DataFrame]

    TRAINING_TABLES = ("known", "items", "attributes")
    """These stay the same through the screens of an adaptive interview."""
    TABLES = (*TRAINING_TABLES, "asked", "responses", "users")

    @property
    def known(self) -> pl.DataFrame:
        """Every user's known ratings, on the dataset's own scale."""
        return self.tables["known"]

    @property
    def items(self) -> pl.DataFrame:
        return self.tables["items"]

    @property
    def asked(self) -> pl.DataFrame:
        return self.tables["asked"]

    @property
    def responses(self) -> pl.DataFrame:
        """So far in this interview: `user`, `screen`, `kind`, `item`, `response` and `rating`."""
        return self.tables["responses"]

    @property
    def attributes(self) -> pl.DataFrame:
        """`user`, and the columns of the users file that the spec names. Empty without any."""
        return self.tables["attributes"]

    @cached_property
    def subjects(self) -> pl.Series:
        """What an answer may list: the items, or in a turn for `tags` their features."""
        if self.info.kind != "tags":
            return self.items["item"]
        return self.items["features"].explode().drop_nulls().unique().sort().alias("item")

    @property
    def excluded(self) -> dict[str, pl.DataFrame]:
        """The pairs of `user` and `item` that an answer may not hold, by the reason."""
        known = self.known.select("user", "item")
        return {
            "has a known rating": known.clear() if self.info.kind == "tags" else known,
            "was asked before": self.asked,
        }

    @cached_property
    def users(self) -> list[str]:
        """Whom to answer for."""
        return self.tables["users"]["user"].to_list()

    @property
    def questions(self) -> int:
        """The most that one user may be asked; 0 in a recommender's turn."""
        return self.info.questions or 0

    @property
    def seed(self) -> int:
        """For every random choice that the function makes."""
        return self.info.seed

    @cached_property
    def user_ids(self) -> list[str]:
        """The rows of `matrix`: all who have a known rating or are among `users`."""
        return self._ids["user"].to_list()

    @cached_property
    def item_ids(self) -> list[str]:
        """The columns of `matrix`, in the order of `items`."""
        return self._ids["item"].to_list()

    @cached_property
    def matrix(self) -> "csr_matrix[np.float32]":
        """`known` as a sparse matrix. A rating of 0 is a stored entry, unlike a missing rating."""
        from scipy.sparse import csr_matrix  # slow to load, and many functions do without it

        ratings = self.known["rating"].to_numpy().astype(np.float32)
        places = self._places(self.known["user"]), self._places(self.known["item"])
        return csr_matrix((ratings, places), shape=(len(self._ids["user"]), len(self.items)))

    def best(self, scores: Scores | Mapping[str, float]) -> dict[str, list[str]]:
        """For each of `users`, the highest-scored items that make a valid answer.

        `scores` is `{item: score}` or an array with a score for each of `item_ids`, for all users
        alike; or an array shaped like `matrix`; or a function that gives some rows of that array,
        such as `lambda rows: user_factors[rows] @ item_factors.T`, so that it never exists whole.

        An item is left out if it is known or was asked, or has no score, or a score of `-inf`.
        Ties break by `seed`. In a turn for `tags`, the scores are for `subjects`.
        """
        users, items = self.tables["users"], self.subjects
        if self.info.wants == "factors":
            raise Refusal("this turn wants factors; to answer with lists, set `answers: lists`")
        if isinstance(scores, Mapping):
            if scores and scores.keys().isdisjoint(items):
                raise Refusal(f"no score is for one of the turn's items, such as {items[0]!r}")
            scores = np.array([scores.get(item, -np.inf) for item in items], np.float64)
        excluded = pl.concat(self.excluded.values())
        excluded = excluded.join(users, on="user", how="semi")
        chosen = choose(
            scores,
            self._places(users["user"]),
            counts=users["depth"] if "depth" in users else [self.questions] * len(users),
            excluded=(self._places(excluded["user"]), positions(excluded["item"], items)),
            shape=(len(self._ids["user"]), len(items)),
            seed=self.seed,
        )
        names = items.to_numpy()
        return {user: names[own].tolist() for user, own in zip(users["user"], chosen, strict=True)}

    def to_files(self) -> dict[str, bytes]:
        """Each table as Parquet."""
        files = {}
        for name, table in self.tables.items():
            table.write_parquet(buffer := io.BytesIO(), compression="snappy", statistics=False)
            files[name] = buffer.getvalue()
        return files

    @classmethod
    def from_files(cls, info: TurnInfo, files: Mapping[str, bytes]) -> Self:
        return cls(info, {name: pl.read_parquet(files[name]) for name in cls.TABLES})

    @cached_property
    def _ids(self) -> dict[str, pl.Series]:
        users = pl.concat([self.known["user"].unique(), self.tables["users"]["user"]])
        return {"user": users.unique().sort(), "item": self.items["item"]}

    def _places(self, column: pl.Series) -> IndexArray:
        return positions(column, self._ids[column.name])


def positions(given: pl.Series, ids: pl.Series) -> IndexArray:
    """Where each of the given ids stands among `ids`."""
    return given.cast(pl.Enum(ids)).to_physical().to_numpy().astype(np.int32)
