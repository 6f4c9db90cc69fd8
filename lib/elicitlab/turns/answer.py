"""What a team's own code sends back, and the check that it passes before it counts."""

import itertools
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from elicitlab.errors import Refusal
from elicitlab.turns.turn import Turn

MOST_FACTORS = 4096
LONGEST_ERROR = 2000
_LARGEST_FACTOR = 1e15  # so that no score overflows float32
_KEYS = {
    "questions": ["questions"],
    "lists": ["lists"],
    "factors": ["user_factors", "item_factors"],
}


class Answer(BaseModel, frozen=True, extra="forbid", ser_json_inf_nan="constants"):
    """`questions`, or `lists`, or both kinds of factors: whichever the turn wants. Ids are text."""

    questions: dict[str, list[str]] | None = Field(None, description="Items by user")
    lists: dict[str, list[str]] | None = Field(None, description="Items by user, the best first")
    user_factors: dict[str, list[float]] | None = Field(None, description="For each of `users`")
    item_factors: dict[str, list[float]] | None = Field(
        None, description="At least for each item that has a known rating"
    )

    def pairs(self) -> pl.DataFrame:
        """The questions or the lists, one `user` and `item` a row, in order."""
        by_user = self.questions or self.lists or {}
        owners = np.repeat(np.arange(len(by_user)), [len(items) for items in by_user.values()])
        users = pl.Series("user", list(by_user), pl.String).gather(owners)
        items = pl.Series("item", list(itertools.chain(*by_user.values())), pl.String)
        return pl.DataFrame([users, items])


class Failure(BaseModel, frozen=True, extra="forbid"):
    """In place of an answer: why the team's code can give none."""

    error: str = Field(
        min_length=1,
        max_length=LONGEST_ERROR,
        pattern=r"^[^\x00-\x1f\x7f]+$",
        description="One line, which becomes the experiment's `error`",
    )

    @classmethod
    def of(cls, error: Exception) -> Self:
        line = "".join(c if c.isprintable() else " " for c in str(error)[:LONGEST_ERROR])
        return cls(error=line)


def check_answer(turn: Turn, answer: Answer) -> None:
    """Raise a `Refusal` that names the user and item, unless the whole answer is valid."""
    wanted = _KEYS[turn.info.wants]
    if [key for key, value in answer if value is not None] != wanted:
        raise Refusal(f"this turn wants {' and '.join(f'`{key}`' for key in wanted)}, and no more")
    users, items, known = (turn.tables[name] for name in ("users", "items", "known"))
    if answer.user_factors is not None and answer.item_factors is not None:
        width = len(next(iter(answer.user_factors.values()), ()))
        _check_factors("user", answer.user_factors, width, users["user"], users["user"])
        _check_factors("item", answer.item_factors, width, items["item"], known["item"].unique())
        return

    (field,), pairs = wanted, answer.pairs()
    named = pl.Series("user", list(answer.questions or answer.lists or ()), pl.String).to_frame()
    sizes = users.join(pairs.group_by("user").len(), on="user", how="left").fill_null(0)

    def refuse(faulty: pl.DataFrame, fault: str) -> None:
        if len(faulty):
            first = faulty.sort(faulty.columns).row(0, named=True)
            more = f" (and {len(faulty) - 1:,} more like it)" if len(faulty) > 1 else ""
            raise Refusal(fault.format(**first) + more, field=field)

    unknown_users = named.join(users, on="user", how="anti")
    refuse(unknown_users, "user {user!r} is not among the turn's `users`")
    pair = "item {item!r} for user {user!r} "
    unknown_items = pairs.join(turn.subjects.to_frame(), on="item", how="anti")
    refuse(unknown_items, pair + "is not among the turn's `items`")
    refuse(pairs.filter(pairs.is_duplicated()).unique(), pair + "is listed more than once")
    for fault, excluded in turn.excluded.items():
        refuse(excluded.join(pairs, on=["user", "item"], how="semi"), pair + fault)
    if field == "questions":
        most = turn.info.questions
        too_many = f"user {{user!r}} has {{len}} questions, and the most is {most}"
        refuse(sizes.filter(pl.col("len") > most), too_many)
    else:
        too_few = "user {user!r} has {len} items and a `depth` of {depth}; fill the list up"
        refuse(sizes.filter(pl.col("len") < pl.col("depth")), too_few)


def _check_factors(
    kind: str, vectors: dict[str, list[float]], width: int, allowed: pl.Series, needed: pl.Series
) -> None:
    def refuse(ids: set[str], fault: str) -> None:
        if ids:
            raise Refusal(f"{kind} {min(ids)!r} {fault}", field=f"{kind}_factors")

    refuse(vectors.keys() - set(allowed), f"is not among the turn's `{kind}s`")
    refuse(set(needed) - vectors.keys(), "has known ratings but no factors")
    if not 1 <= width <= MOST_FACTORS:
        raise Refusal(f"give from 1 to {MOST_FACTORS} factors, not {width}", field="user_factors")
    uneven = {key for key, vector in vectors.items() if len(vector) != width}
    refuse(uneven, f"does not have {width} factors, as the first user has")
    sizes = np.abs(np.array(list(vectors.values()))).max(axis=1)
    refuse(set(itertools.compress(vectors, np.isnan(sizes))), "has a factor that is NaN")
    refuse(
        set(itertools.compress(vectors, sizes >= _LARGEST_FACTOR)),
        "has a factor that is infinite, or too large",
    )
