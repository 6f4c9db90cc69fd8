"""Times: epoch numbers of any unit, and dates in the usual spellings. No zone means UTC."""

from collections.abc import Iterable

import polars as pl

from elicitlab.data.reading.values import Check, between, mostly, numbers, span
from elicitlab.errors import Refusal

_DAY_AND_MONTH = r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b"
_CLOCK = r"^\d\d?:\d\d"
_EARLIEST, _LATEST = -2e9, 1e11  # seconds, 1906 to 5138; a larger number is in a finer unit
_SPREADSHEET_DAYS, _SPREADSHEET_1970 = (30_000, 60_000), 25_569  # 1982 to 2064
_COMMON = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%+", "%a %b %d %H:%M:%S %z %Y")
_PARTS = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<day>.{6,20}?)"
    r"(?:[T ,]+(?<h>[01]?\d|2[0-3]):(?<m>[0-5]\d)(?::(?<s>[0-5]\d(?:[.,]\d+)?))?"
    r"\s*(?<half>[ap]m)?)?\s*(?:Z|UTC|GMT)?$"
)
_OFFSET = r"(:\d\d(?:[.,]\d+)?(?:\s*[AaPp][Mm])?)\s*(?:UTC|GMT)?([+-])([01]\d):?([0-5]\d)?$"
_DAYS = ("%Y %m %d", "%d %B %y", "%d %B %Y", "%B %d %Y", "%Y %B %d")
_ORDERED_DAYS = {None: (), "dmy": ("%d %m %y", "%d %m %Y"), "mdy": ("%m %d %y", "%m %d %Y")}


def parse_times(cells: pl.Series, order: str | None) -> pl.Series:
    """Numbers as they are, dates as epoch seconds, and null for anything else.

    >>> cells = pl.Series(["86400", "2 Jan 1970", "1970-01-02T01:00+01:00", "?"])
    >>> parse_times(cells, None).to_list()
    [86400.0, 86400.0, 86400.0, None]
    """
    times = cells.cast(pl.Float64, strict=False)
    for spelling in (*_COMMON, None):
        if not times.has_nulls():
            break
        at = times.is_null().arg_true()
        rest = cells.gather(at)
        if spelling is None:
            times.scatter(at, _spelled_out(rest, order).fill_null(numbers(rest)))
        elif _seconds(rest.head(20), spelling).count():
            times.scatter(at, _seconds(rest, spelling))
    return between(times, _EARLIEST, 9e18)


def _seconds(cells: pl.Series, spelling: str) -> pl.Series:
    moments = cells.str.to_datetime(spelling, time_unit="us", strict=False)
    return between(moments.dt.epoch("us") / 1e6, _EARLIEST, _LATEST - 1)


def _spelled_out(cells: pl.Series, order: str | None) -> pl.Series:
    parts = cells.str.replace(_OFFSET, "$1").str.extract_groups(_PARTS).struct.unnest()
    _, sign, zone_h, zone_m = cells.str.extract_groups(_OFFSET).struct.unnest()
    day = parts["day"].str.replace_all(r"[\s/.,-]+", " ")
    spellings = (*_ORDERED_DAYS[order], *_DAYS)
    midnight = pl.coalesce(_seconds(day, spelling) for spelling in spellings)
    h, m, s, zone_h, zone_m = (
        numbers(part).fill_null(0) for part in (parts["h"], parts["m"], parts["s"], zone_h, zone_m)
    )
    half = parts["half"].str.to_lowercase()
    hour = pl.when(half.is_null()).then(h).otherwise(h % 12 + 12 * (half == "pm").cast(pl.Int8))
    offset = (zone_h * 3600 + zone_m * 60) * pl.when(sign == "-").then(-1).otherwise(1)
    return pl.select(midnight + hour * 3600 + m * 60 + s - offset).to_series()


def are_day_and_clock(days: pl.Series, clocks: pl.Series) -> bool:
    """Whether one column has dates without a time of day, and the other times of day alone."""
    return (
        mostly(clocks.str.contains(_CLOCK))
        and not days.str.contains(":").any()
        and look_like_times(days)
        and not (numbers(days) >= 1e8).any()  # epoch seconds have their time of day
    )


def with_clock(days: pl.Expr, clocks: pl.Expr) -> pl.Expr:
    """One cell that `parse_times` reads. Without a time of day it is midnight."""
    days = days.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    return pl.concat_str(days, clocks, separator=" ").str.strip_chars_end()


def need_order(sample: pl.Series) -> bool:
    return sample.str.contains(_DAY_AND_MONTH).any()


def proven_order(columns: Iterable[pl.Series]) -> str:
    """The order of day and month that a day above 12 proves, if no other date denies it."""
    orders = set()
    for cells in columns:
        a, b, year = map(numbers, cells.str.extract_groups(_DAY_AND_MONTH).struct.unnest())
        if ((a > 12) & (b <= 12)).any():
            orders.add("dmy" if (year > 99).any() else "dmy or ymd")
        if ((b > 12) & (a <= 12)).any():
            orders.add("mdy")
    if orders not in ({"dmy"}, {"mdy"}):
        raise Refusal(
            "its dates do not show whether the day or the month comes first; set date_order to "
            "dmy or mdy",
            field="date_order",
        )
    return orders.pop()


def checks(order: str | None) -> list[Check]:
    """What a row's `timestamp` (the cell) and `time` (its number) must pass."""
    unread = pl.col("time").is_null()
    unordered = unread & pl.col("timestamp").str.contains(_DAY_AND_MONTH) & (not order)
    return [
        Check("timestamp", unordered, "{} needs date_order, dmy or mdy"),
        Check("timestamp", unread, "{} is not a time (time_column=none ignores times)"),
    ]


def look_like_times(sample: pl.Series) -> bool:
    """Whether most cells are dates, or numbers that stand for a time from 1973 to 2096."""
    if not mostly(sample.str.contains(r"\d.*\d.*\d.*\d")):
        return False
    times = parse_times(sample, "dmy").fill_null(parse_times(sample, "mdy"))
    moments = to_microseconds(times, *span(times.drop_nulls()))
    return mostly(
        moments.is_between(1e14, 4e15) | (numbers(sample).is_null() & times.is_not_null())
    )


def to_microseconds(times: pl.Series, low: float, high: float) -> pl.Series:
    """Settle the unit, given the `low` and `high` of the whole column."""
    for spelling, scale in (("%Y%m%d", 1), ("%Y%m%d%H%M", 10**4), ("%Y%m%d%H%M%S", 10**6)):
        if 1900_01_01 * scale <= low and high < 2100_01_01 * scale:
            dates = _seconds(times.cast(pl.Int64).cast(pl.String), spelling)
            times = times if dates.has_nulls() else dates
    if are_spreadsheet_days(low, high):
        times = ((times - _SPREADSHEET_1970) * 86_400).round()
    if high < _LATEST:
        return (times * 1e6).round().cast(pl.Int64)
    time = pl.lit(times)
    factor = pl.coalesce(pl.when(time < _LATEST * u).then(1e6 / u) for u in (1, 1e3, 1e6, 1e9))
    return pl.select((time * factor).round().cast(pl.Int64)).to_series()


def are_spreadsheet_days(low: float, high: float) -> bool:
    return _SPREADSHEET_DAYS[0] <= low and high < _SPREADSHEET_DAYS[1]
