"""Whether the columns that were taken for the user and the item hold what they should."""

import re
from collections.abc import Mapping

import polars as pl

from elicitlab.data.reading.columns import ITEM, USER, key, listing
from elicitlab.data.reading.table import Table
from elicitlab.data.reading.times import look_like_times
from elicitlab.data.reading.values import mostly, numbers, present, span
from elicitlab.errors import Refusal

IDS = ("user", "item")
_NAMED_LIKE = {"user": f"{USER}|anonymous|device|cookie", "item": f"{ITEM}|sku"}
_SPELLED_LIKE = {  # the second of each is Amazon's
    "user": rf"^(?i:u|{USER})[_ -]?\d+$|^A[0-9A-Z]{{12,}}$|@",
    "item": rf"^(?i:i|sku|{ITEM})[_ -]?\d+$|^B0[0-9A-Z]+$|^tt\d+$",
}


def check_named(table: Table, role: str, at: int) -> None:
    """Google Analytics has a `user_id` that is mostly empty, and the user in `user_pseudo_id`."""
    if 2 * (count := len(present(table.samples[at]))) < len(table.head):
        named = (i for i, name in enumerate(table.names) if re.search(_NAMED_LIKE[role], key(name)))
        if (fuller := [i for i in named if len(present(table.samples[i])) > count]) or not count:
            # A sorted file may only begin with the rows that have no id.
            others = fuller or [at, *table.free({role: at})]
            raise _wrong(table.names, role, at, "mostly nothing in its first rows", others)


def check_placed(table: Table, role: str, at: int) -> None:
    """Dates and small decimals are no ids. A number is taken for a date only if nothing else is."""
    cells, others = present(table.samples[at]), table.free({role: at})
    values = numbers(cells).drop_nulls()
    low, high = span(values)
    moments = low > 8e8 and len(values) > 10 and (high - low > 1e6 or mostly(values.is_unique()))
    days = low >= 1990_01_01 and high <= 2040_12_31
    timed = (moments or days) and not any(look_like_times(table.samples[i]) for i in others)
    if (timed or values.is_empty()) and look_like_times(cells):
        raise _wrong(table.names, role, at, "dates", others)
    if len(values) == len(cells) and (values % 1 != 0).any() and max(-low, high) <= 180:
        raise _wrong(table.names, role, at, "decimals", others)


def check_not_stars(table: Table, at: int, items: pl.Series) -> None:
    """Of a file that would otherwise have no ratings, or one a user. `items` are distinct."""
    if len(items) <= 11 and (numbers(items) <= 10).sum() == len(items) and len(table.head) >= 20:
        raise _wrong(table.names, "item", at, "what look like ratings", table.free({"item": at}))


def _wrong(names: list[str], role: str, at: int, content: str, others: list[int]) -> Refusal:
    cause = f"column {listing(names, [at])} would be the {role}, but holds {content}"
    remedy = f"set {role}_column to one of {listing(names, others)}"
    return Refusal(f"{cause}; {remedy}", field=f"{role}_column")


def are_swapped(ids: Mapping[str, pl.Series], rows: int, listed: Mapping[str, pl.Series]) -> bool:
    """Whether an item or users file proves that the item comes first. Doubt is refused.

    By role, `ids` are the distinct ones as they were taken, and `listed` those of the other files.
    """
    doubt = False
    for role, known in listed.items():
        own, other = ids[role], ids["item" if role == "user" else "user"]
        (share, overlap), (other_share, other_overlap) = _fit(own, known), _fit(other, known)
        # Users and items that are both numbered from 1 always have many ids in common.
        if (share == 0 and other_share > 0.5) or (overlap < 0.5 and other_overlap > 0.95):
            return True
        if share > max(other_share, 0.5):
            return False
        doubt |= other_share > 0.95 and other_overlap > overlap + 0.1
    if doubt or _seem_swapped(ids["user"], ids["item"], rows):
        found = " and ".join(f"{len(ids[r]):,} {r}s such as {ids[r][0][:40]!r}" for r in IDS)
        cause = f"ratings file: the item may come before the user, since there would be {found}"
        raise Refusal(f"{cause}; set user_column and item_column", field="user_column")
    return False


def _fit(ids: pl.Series, known: pl.Series) -> tuple[float, float]:
    """The ids that are known, as a share of the ids and as a share of both together."""
    common = int(ids.is_in(known.implode()).sum())
    return common / len(ids), common / (len(ids) + len(known) - common)


def _seem_swapped(users: pl.Series, items: pl.Series, rows: int) -> bool:
    """By how the ids are spelled, or else by far more items than users."""

    def spelled_like(ids: pl.Series, role: str) -> bool:
        return mostly(ids.head(1000).str.contains(_SPELLED_LIKE[role]))

    if spelled_like(users, "user") or spelled_like(items, "item"):
        return False
    ratio = 3 if rows < 1.3 * len(items) else 25  # Last.fm has 9 artists to a user, in 5 rows each
    few_users = rows >= 20 and len(items) > ratio * len(users)
    return few_users or spelled_like(users, "item") or spelled_like(items, "user")
