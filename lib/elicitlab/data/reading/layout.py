"""The ratings' columns that neither an option nor a name settles, by their place and values."""

import re
from collections.abc import Iterable

import polars as pl

from elicitlab.data.reading import events, ids
from elicitlab.data.reading.columns import ROW_NUMBER, Found, Source, key, listing
from elicitlab.data.reading.other_layouts import refuse_other_layouts
from elicitlab.data.reading.table import Table
from elicitlab.data.reading.times import are_day_and_clock, look_like_times
from elicitlab.data.reading.values import mostly, not_rated, numbers, present
from elicitlab.errors import Refusal

_NO_VALUE = rf"{ROW_NUMBER}|.*id|year"


def rating_columns(table: Table, source: Source) -> tuple[dict[str, int], list[str]]:
    """The position of each role, and the roles that were taken by position."""
    names, options = table.names, source.options
    found = source.find(names)
    refuse_other_layouts(table, found)
    first = names if table.header else table.head[0].cells
    if first == [str(i) for i in range(max(3, len(first)))] and options.header is None:
        raise Refusal("its first row may be data or pandas' numbers; set header", field="header")
    placed = _place_ids(table, found)
    for role in ids.IDS:
        if not source.given(role):
            (ids.check_placed if role in placed else ids.check_named)(table, role, found[role] or 0)
    if "event" not in found:
        found["event"] = events.find_column(table, table.free(found), options)
    if placed or not table.header:
        placed += _place_values(table, found)
    elif "rating" not in found and not (options.events and found["event"] is not None):
        others = [i for i in table.free(found) if not re.fullmatch(_NO_VALUE, key(names[i]))]
        if others := [i for i in others if _could_rate(table.samples[i])]:
            raise _unclear(table, others, "rating_column", ", or to none if each row counts 1")
    if (rating := found.get("rating")) is not None and _rates_in_words(table, rating, source):
        found["event"] = rating
    if options.events and found["event"] is None:
        raise Refusal("no column holds the types in events; set event_column", field="event_column")
    found["clock"] = _clock(table, found.get("timestamp"), table.free(found))

    columns = {role: i for role in (*source.roles, "clock") if (i := found.get(role)) is not None}
    if taken := [f"{listing(names, [columns[role]])} is the {role}" for role in placed]:
        source.note(f"By position, column {', '.join(taken)}.")
    if ignored := listing(names, table.free(found)):
        hint = " If one holds the times, set time_column." * ("timestamp" not in found)
        source.note(f"Columns not used: {ignored}.{hint}")
    return columns, placed


def _place_ids(table: Table, found: Found) -> list[str]:
    """Ids without a name must be the first columns, with no more behind than a rating and time."""
    if not (unnamed := [role for role in ids.IDS if role not in found]):
        return []
    free = table.free(found)
    places = {role: table.start + ids.IDS.index(role) for role in unnamed}
    steps = numbers(table.samples[free[0] if free else 0]).diff().drop_nulls()
    saved_index = len(free) > 2 and len(steps) >= 20 and (steps == 1).all()
    crowded = table.header and len(free) + len(found.keys() - {"event"}) > 4
    if free[: len(places)] != [*places.values()] or saved_index or crowded:
        raise _unclear(table, range(len(table.names)), f"{unnamed[0]}_column", "")
    found |= places
    return unnamed


def _place_values(table: Table, found: Found) -> list[str]:
    """After the ids come the rating and the time. No other column may be as fit for either."""
    free, wanted = table.free(found), [r for r in ("rating", "timestamp") if r not in found]
    dates = [i for i in free if look_like_times(table.samples[i])]
    figures = [i for i in free if _could_rate(table.samples[i])]
    words = [i for i in free if i not in dates and found["event"] is None]
    if "timestamp" in wanted and len(dates) > 1:
        raise _unclear(table, dates, "time_column")
    if "rating" in wanted and len(figures) > 1:
        # Only stars before a column of large numbers are plainly the rating.
        first, second = (numbers(table.samples[i]).drop_nulls() for i in figures[:2])
        if not ((first.abs() <= 10) & (first % 0.5 == 0)).all() or (second <= 100).all():
            raise _unclear(table, figures, "rating_column")
        if "timestamp" in wanted and not dates:
            raise _unclear(table, figures[1:], "time_column")
    fit = {"rating": figures or words, "timestamp": dates}
    found |= {role: fit[role][0] for role in wanted if fit[role]}
    return [role for role in wanted if fit[role]]


def _could_rate(cells: pl.Series) -> bool:
    cells = present(cells)
    figures = mostly(numbers(cells).is_not_null())
    return len(cells) > 0 and not look_like_times(cells) and (figures or events.are_verdicts(cells))


def _rates_in_words(table: Table, at: int, source: Source) -> bool:
    """A few words can be given numbers. Many are titles or the like."""
    cells = table.samples[at]
    cells = present(cells.filter(~not_rated(cells, source.options.not_rated or "")))
    words = cells.filter(numbers(cells).is_null())
    # A second mark for "not rated", or a slip, leaves a column one of numbers.
    if 2 * len(words) <= len(cells) or (len(words) < len(cells) and words.n_unique() <= 2):
        return False
    if words.n_unique() > min(20, max(2, len(table.head) / 2)):
        cause = f"column {listing(table.names, [at])} holds words, not ratings"
        raise Refusal(f"{cause}; set rating_column to another, or to none", field="rating_column")
    return True


def _clock(table: Table, day: int | None, free: list[int]) -> int | None:
    """The column that has the dates' time of day. Its name must say so, or it may be a duration."""
    if day is None:
        return None
    name = f"({re.escape(key(table.names[day]).removesuffix('date'))})?time(ofday|utc)?"
    named = (i for i in free if re.fullmatch(name, key(table.names[i])))
    return next((i for i in named if are_day_and_clock(table.samples[day], table.samples[i])), None)


def _unclear(table: Table, at: Iterable[int], option: str, other: str = ", or to none") -> Refusal:
    choice = f"set {option} to one of {listing(table.names, at)}{other}"
    return Refusal(f"the columns' names do not say what they hold; {choice}", field=option)
