"""Which column holds what: by an option, or else by its usual name."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from elicitlab.data.reading.options import ReadLimits, ReadOptions
from elicitlab.errors import Refusal, unknown

USER = "user|reviewer|customer|member|visitor|profile|account|client|person|rater|cust"
ITEM = (
    "item|movie|product|book|artist|song|track|film|anime|game|business|article|video|recipe"
    "|content|joke|album|app|beer|show|course|news|place|restaurant|hotel|listing"
)
RATING = (
    "ratings?|overall|stars?|(book|movie|star|user|my|review|item)(rating|score)|ratingval(ue)?"
)
COUNT = "(num|n|total)?(play|click|view|listen|purchase|visit)(s|counts?)|counts?|cnt|quantity|qty"
ROW_NUMBER = r"|index|indexlevel\d|unnamed\d*|row(id|num|number)?"

# A role's names come in tiers, and a later tier counts only where no earlier one is found.
_USERS = ("userid|uid", f"({USER})(id|uuid)", "user", USER, f"({USER})name")
_ITEMS = ("itemid|iid", f"({ITEM})(id|uuid)|asin|isbn|sku", "item", f"{ITEM}|parentasin|isbn13")
_TIMES = (
    "(unix|event|rating)?(timestamp|ts)(ms|us|utc)?|unix(review)?time|epoch|ratedat",
    "datetime|(event|review|rating|rated|interaction|watch|created)date|(event|review)time|date",
    "time|(created|updated|watched)(at)?|dateadded|t?dat|dt",
)
_FEATURES = ("genres?|features?", "categor(y|ies)|class", "tags?|keywords?|labels?|topics?")

Found = dict[str, int | None]


class Role(NamedTuple):
    option: str
    tiers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Source:
    """A file of one `kind`, "ratings", "items" or "users", and how it is to be read.

    `id_name` is what the ratings call the ids that an item or users file describes.
    """

    kind: str
    options: ReadOptions
    limits: ReadLimits
    id_name: str = ""
    notes: list[str] = field(default_factory=list)

    @cached_property
    def roles(self) -> dict[str, Role]:
        same = filter(None, [key(self.id_name)])
        if self.kind == "users":
            # Not `member` or `customer`, which are as likely a user's status as a column's name.
            return {"user": Role("user_id_column", (*same, *_USERS[:2], "id", "user(name)?"))}
        if self.kind == "items":
            return {
                "item": Role("item_id_column", (*same, *_ITEMS[:2], "id", *_ITEMS[2:])),
                "title": Role("title_column", (f"({ITEM})?title", f"({ITEM})?name")),
                "features": Role("features_column", _FEATURES),
            }
        values = (COUNT, RATING) if self.options.feedback == "implicit" else (RATING, COUNT)
        return {
            "user": Role("user_column", _USERS),
            "item": Role("item_column", _ITEMS),
            "rating": Role("rating_column", (*values, "score|rate|weight")),
            "timestamp": Role("time_column", _TIMES),
            "event": Role("event_column"),
        }

    def note(self, assumed: str) -> None:
        self.notes.append(f"{self.kind.title()}: {assumed}")

    def check_width(self, columns: int) -> None:
        if columns > self.limits.columns:
            shape = "a matrix, or a list of items for each user, must become one row per rating"
            remedy = shape if self.kind == "ratings" else "send fewer, or have the limit raised"
            raise Refusal(f"it is past the limit of {self.limits.columns:,} columns; {remedy}")

    def given(self, role: str) -> str:
        return getattr(self.options, self.roles[role].option) or ""

    def recognised(self, cells: Sequence[str]) -> int:
        """How many roles this row would name, if it were the header."""
        keys = {key(cell) for cell in cells if not cell.strip().isdigit()} - {""}
        return len(keys) and sum(
            any(map(re.compile("|".join(tiers)).fullmatch, keys)) or key(self.given(role)) in keys
            for role, (_, tiers) in self.roles.items()
        )

    def find(self, names: Sequence[str], prefer: Sequence[int] = ()) -> Found:
        """The position of each role that an option or a name settles; None if set to 'none'.

        `prefer` decides between columns whose names fit equally well.
        """
        found = {role: self._chosen(role, names) for role in self.roles if self.given(role)}
        for role, (option, tiers) in self.roles.items():
            free = {i: key(name) for i, name in enumerate(names) if i not in found.values()}
            matches = ([i for i in free if re.fullmatch(tier, free[i])] for tier in tiers)
            if role in found or not (best := next(filter(None, matches), None)):
                continue
            if len(best := [i for i in best if i in prefer] or best) > 1:
                message = f"columns {listing(names, best)} could each be the {role}; set {option}"
                raise Refusal(message, field=option)
            found[role] = best[0]
        taken = [i for i in found.values() if i is not None]
        if len(set(taken)) < len(taken):
            raise Refusal("two options name the same column; give each its own")
        return found

    def _chosen(self, role: str, names: Sequence[str]) -> int | None:
        if self.given(role).lower() == "none" and role not in ("user", "item"):
            return None
        return position(self.given(role), names, self.roles[role].option)


def position(given: str, names: Sequence[str], option: str) -> int:
    """Of the column that an option gives, by its name or by its number from 1."""
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return int(given) - 1
    for spell in (str, key):
        if matches := [i for i, name in enumerate(names) if spell(name) == spell(given) != ""]:
            return matches[0]
    raise Refusal(unknown("column", given, [name[:40] for name in names[:30]]), field=option)


def key(name: str) -> str:
    """A column's name without what is mere spelling.

    >>> key("User ID"), key("user_id:token")
    ('userid', 'userid')
    """
    return re.sub(r":(token|float)(_seq)?\s*$|[\W_]", "", name[:200].casefold())


def listing(names: Sequence[str], positions: Iterable[int]) -> str:
    return ", ".join([repr(names[i][:40]) for i in positions][:10])
