"""From files to a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from elicitlab.data.dataset import Dataset
from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.formats import holds_items, open_table
from elicitlab.data.reading.ids import are_swapped
from elicitlab.data.reading.items import read_items
from elicitlab.data.reading.options import ReadLimits, ReadOptions
from elicitlab.data.reading.ratings import RatingsReader
from elicitlab.data.reading.record import Reading
from elicitlab.data.reading.summary import summarise
from elicitlab.data.reading.table import Table
from elicitlab.data.reading.users import read_users
from elicitlab.errors import Refusal


def read_dataset(
    ratings: Path,
    items: Path | None = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    limits: ReadLimits = ReadLimits(),  # noqa: B008 (frozen)
    *,
    users: Path | None = None,
) -> tuple[Dataset, Reading]:
    """Read a ratings file with its item and users files. The items may be in the ratings' archive.

    The content decides how, never a file's name. Bad input raises `Refusal`, whose `field` is the
    option that would settle it, or else "ratings", "items" or "users".
    """
    source = Source("ratings", options, limits)
    with _opened(ratings, source) as table:
        reader = RatingsReader(table, source)
        dataset, ratings_file = reader.read()
    rated = {"user": dataset.users["user"], "item": dataset.items["item"]}
    items = items or (ratings if holds_items(ratings) else None)
    frames, files, shares = {}, {}, {}
    for role, path, read in ("item", items, read_items), ("user", users, read_users):
        if path:
            other = replace(source, kind=f"{role}s", id_name=reader.names[role] * table.header)
            with _opened(path, other) as described:
                frames[role], files[role] = read(described, other, rated[role])

    listed = {role: frame[role] for role, frame in frames.items()}
    if {"user", "item"} <= {*reader.placed} and are_swapped(rated, ratings_file.rows, listed):
        user, item = (str(reader.rows.columns[role] + 1) for role in ("item", "user"))
        swapped = options.model_copy(update={"user_column": user, "item_column": item})
        return read_dataset(ratings, items, swapped, limits, users=users)
    for role, ids in listed.items():
        shares[role] = _share(rated[role], ids, replace(source, kind=f"{role}s"))
    dataset = dataset.with_items(frames["item"]) if items else dataset
    dataset = dataset.with_users(frames["user"]) if users else dataset
    return dataset, Reading(
        **summarise(dataset),
        repeats=reader.repeats,
        not_rated=reader.not_rated,
        dropped=reader.dropped,
        events=reader.events.commonest if reader.events else {},
        share_matched=shares.get("item"),
        ratings_file=ratings_file,
        items_file=files.get("item"),
        users_file=files.get("user"),
        options=options.model_dump(mode="json", exclude_defaults=True),
        notes=source.notes,
    )


def _share(rated: pl.Series, listed: pl.Series, source: Source) -> float:
    """Of the ratings' ids that an item or users file lists."""
    if not (matched := int(rated.is_in(listed.implode()).sum())):
        option = source.roles[rated.name].option
        raise Refusal(
            f"{source.kind} file: none of its ids is in the ratings: it has {listed.first()!r} "
            f"where they have {rated[0]!r}; write ids alike in both files, or set {option}",
            field=option,
        )
    if missing := len(rated) - matched:
        source.note(f"Of the ratings' {source.kind}, {missing:,} are not in the file.")
    return matched / len(rated)


@contextmanager
def _opened(path: Path, source: Source) -> Iterator[Table]:
    """A file's table. Any refusal while it is open says which file is meant."""
    try:
        with TemporaryDirectory(prefix="elicitlab-") as scratch:
            yield open_table(path, source, Path(scratch))
    except Refusal as refusal:
        message = f"{source.kind} file: {refusal.message}".replace("\0", "")
        raise Refusal(message, field=refusal.field or source.kind, line=refusal.line) from refusal
