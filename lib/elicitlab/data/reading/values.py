"""What cells hold: numbers as people write them, words for nothing, and ratings or counts."""

import re
from typing import NamedTuple, cast

import polars as pl

from elicitlab.data.dataset import Feedback
from elicitlab.data.reading.columns import COUNT, RATING, key
from elicitlab.data.reading.options import ReadOptions
from elicitlab.data.reading.table import NESTED
from elicitlab.errors import Refusal

NULLS = ["\\n", "(not set)", "(null)", "<null>", "<na>", "#n/a", "n/a", NESTED]
NULLS += ["(none)", "(unknown)", "(not provided)", "[deleted]"]
"""In lower case, what exports write for no value."""
NULL_WORDS = ["null", "nan", "nat", "na", "none", "nil", "-", "?"]
NULL_WORDS += ["undefined", "unknown", "missing", "guest", "anonymous"]
"""These may also be somebody's name."""
NO_CATEGORY = ["", "null", "nan", *NULLS]  # but `NA` is a region, and `none` an occupation
GROUPED = r"^-?[1-9]\d?\d?[.,]\d{3}$"  # 1,234 has decimals or thousands
_LARGEST = 1e19  # far above any count or time, and far from where sums overflow
_WIDEST_SCALE = 100


class Check(NamedTuple):
    """Rows where `fails` is true are bad. In the `cause`, {} stands for the column's cell.

    A row that only lacks an id is not `malformed`: in a log, most visitors may be anonymous.
    """

    column: str
    fails: pl.Expr
    cause: str
    malformed: bool = True


def numbers(cells: pl.Series) -> pl.Series:
    """Null where a cell is no finite number.

    >>> numbers(pl.Series(["4", "3,5", "TRUE", "NaN", "four"])).to_list()
    [4.0, 3.5, 1.0, None, None]
    """
    values = cells.cast(pl.Float64, strict=False)
    if values.has_nulls():
        respelled = cells.str.to_lowercase().replace({"true": "1", "false": "0"})
        values = respelled.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return between(values, -_LARGEST, _LARGEST)


def between(values: pl.Series, low: float, high: float) -> pl.Series:
    """Null where a value is outside the bounds."""
    least, most = span(values)
    if least is not None and low <= least and most <= high and not values.is_nan().any():
        return values
    return values.set(~values.is_between(low, high).fill_null(True), None)


def span(values: pl.Series) -> tuple[float, float]:
    return cast(tuple[float, float], (values.min(), values.max())) if len(values) else (0, 0)


def mostly(flags: pl.Series) -> bool:
    return 2 * flags.sum() > len(flags)


def present(cells: pl.Series) -> pl.Series:
    """Without the words for no value."""
    return cells.filter(~cells.str.to_lowercase().is_in([*NULLS, *NULL_WORDS]))


def tidy(text: pl.Expr) -> pl.Expr:
    """Text that can be stored and shown: one line, no control codes, composed accents."""
    return text.str.replace_all(r"[\s\x00-\x1f\x7f]+", " ").str.strip_chars().str.normalize("NFC")


def commonest_spelling(cells: pl.Series, ignored: str) -> pl.Series:
    """One spelling for cells that differ only in case, width, apostrophes or what is `ignored`.

    >>> commonest_spelling(pl.Series(["Sci-Fi", "sci-fi.", "Sci-Fi", None]), "[.]").to_list()
    ['Sci-Fi', 'Sci-Fi', 'Sci-Fi', None]
    """
    plain = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace_all("’", "'")
    spelling = pl.first().mode().min().over(plain.str.replace_all(ignored, ""))
    return cells.to_frame().select(spelling).to_series()


def are_no_ids(ids: pl.Series, sample: pl.Series) -> pl.Series:
    """Which ids are words for nothing. `null` can be a user's name, but not among codes."""
    if (lower := ids.str.to_lowercase()).is_in(NULL_WORDS).any():
        coded = present(sample).str.contains(r"[\d@]|^[A-Z]+$")
        if coded.sum() >= 0.8 * len(coded):
            return lower.is_in(NULLS + NULL_WORDS)
    return lower.is_in(NULLS) | (ids == "NULL")


def stated_feedback(name: str | None, options: ReadOptions) -> Feedback | None:
    """The feedback, where the options or the column's name settle it. No name is no column."""
    if name is None and (options.feedback == "explicit" or options.scale):
        raise Refusal("no column holds ratings; set rating_column", field="rating_column")
    if options.feedback == "implicit" and options.scale:
        raise Refusal("counts have no scale; leave out scale or feedback", field="scale")
    if options.feedback or options.scale:
        return options.feedback or "explicit"
    return "implicit" if name is None or re.fullmatch(COUNT, key(name)) else None


def not_rated(cells: pl.Series, marks: str) -> pl.Series:
    """Whether each cell is one of the marks, as a word or as a number."""
    words = pl.Series([mark.strip() for mark in marks.lower().split(",")]).replace("empty", "")
    same_number = numbers(cells).is_in(numbers(words).implode()).fill_null(False)
    return same_number | cells.str.to_lowercase().is_in(words.implode())


def checks(
    batch: pl.DataFrame, name: str, feedback: Feedback | None, options: ReadOptions
) -> list[Check]:
    """What a row's `rating` (the cell) and `value` (its number) must pass."""
    cell, value = pl.col("rating"), pl.col("value")
    missing = "the rating is missing (see not_rated=empty and rating_column)"
    unread = "the rating {} is not a number (see not_rated and rating_column)"
    found = [Check("rating", cell == "", missing), Check("rating", value.is_null(), unread)]
    if feedback == "implicit":
        found.append(Check("rating", value < 0, "the count {} is negative"))
    if options.scale:
        found.append(Check("rating", ~value.is_between(*options.scale), "{} is off the scale"))
    long = (batch["rating"].str.len_bytes() > 4).any()
    if long and feedback != "explicit" and not names_ratings(name):
        grouped = cell.str.contains(GROUPED) & (value != value.floor()) & (value > 0)
        grouped &= cell.str.contains(",") if options.feedback else True
        remedy = "" if options.feedback else " (if decimals, set feedback)"
        found.append(Check("rating", grouped, "{} may have decimals or thousands" + remedy))
    return found


def names_ratings(name: str) -> bool:
    return bool(re.fullmatch(RATING, key(name)))


def judge_feedback(values: pl.Series, name: str, by_position: bool) -> Feedback:
    """Tell ratings from counts, which pile up at the low end and have a long tail."""
    low, high = span(values)
    if low == high:
        return "implicit" if low > 0 else "explicit"
    piled, small = mostly(values <= low + (high - low) / 10), high - low <= _WIDEST_SCALE
    said = f"the values in column {name[:40]!r}, {low:g} to {high:g},"
    if names_ratings(name):
        if not (piled and high > 10 and low >= 0):
            return "explicit"
    elif piled and not small and low >= 0 and not (by_position and _are_codes(values)):
        return "implicit"
    elif by_position and max(-low, high) > 10 and not (small and (values % 5 == 0).all()):
        raise Refusal(
            f"{said} do not look like ratings or counts; set rating_column to another or to none, "
            "or else feedback to explicit or implicit (and not_rated, if one stands for no rating)",
            field="rating_column",
        )
    elif low < 0 or (small and not piled):
        return "explicit"
    raise Refusal(
        f"{said} could be ratings or counts; set feedback to explicit or implicit, or not_rated if "
        "one of them stands for no rating",
        field="feedback",
    )


def _are_codes(values: pl.Series) -> bool:
    """A common count has a common count next to it, but a popular item's number does not."""
    counts = values.alias("value").value_counts(sort=True)
    top = counts.head(10).filter(pl.col("count") >= 20)
    after = (top["value"] + 1).replace_strict(counts["value"], counts["count"], default=0)
    return len(top) > 5 and mostly(3 * after < top["count"])


def find_scale(values: pl.Series, options: ReadOptions) -> tuple[float, float]:
    """The scale of explicit ratings, unless one end looks like a mark for "not rated"."""
    low, high = span(values)
    if low == high:
        raise Refusal(f"every rating is {low:g}; set scale, or feedback to implicit", field="scale")
    second, _ = span(values.filter(values > low))
    _, last_but_one = span(values.filter(values < high))
    if high >= 99 and -10 <= low < last_but_one <= 10:
        mark = high
    elif (low < 0 < second < last_but_one and high >= 5 and low != -high) or (
        low == 0 and _too_many_zeros(values, second, high)
    ):
        mark = low
    else:
        return low, high
    marks = ",".join(filter(None, [options.not_rated, f"{mark:g}"]))
    raise Refusal(
        f"{mark:g} may be a rating or may mean 'not rated'; set not_rated to {marks}, or scale to "
        f"{low:g},{high:g}",
        field="not_rated",
    )


def _too_many_zeros(values: pl.Series, second: float, high: float) -> bool:
    """Scales that end at 5 to 10 mostly start at 1, so there only a rare zero is believed."""
    zeros, seconds = (values == 0).sum(), (values == second).sum()
    if 5 <= high <= 10:
        return zeros > min(len(values) / 100, max(seconds, len(values) / 1000))
    return high >= 3 and zeros > max(len(values) / 100, 2 * seconds)
