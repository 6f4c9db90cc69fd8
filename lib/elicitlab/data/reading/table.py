"""What every format becomes: rows of text cells, of which the first few are at hand."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from statistics import mode
from typing import Any, NamedTuple

import polars as pl

from elicitlab.data.reading.columns import ROW_NUMBER, Found, Source, key
from elicitlab.errors import Refusal

HEAD_ROWS = 200
BATCH_CELLS = 2**20
LIST_MARK = "\x1f"  # stands before each member of a list from JSON or Parquet
NESTED = "{…}"  # stands for any other nested value
PADDING = " \t\n\r\xa0\u3000"
_TITLE_ROWS = 30
_NUMERIC = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*")

has_digit = re.compile(r"\d").search


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


@dataclass
class Table:
    """`head` is the first rows of data, and `above` the titles and the header that precede them.

    `batches(positions)` reads all rows, as frames of those columns, called "0", "1" and so on,
    with each row's `line`, its `fault` if it could not be parsed, and whether it is wholly `blank`.
    No cell is padded or null. Without a header, `names` holds the columns' numbers from 1.
    """

    format: str
    batches: Callable[[Sequence[int]], Iterator[pl.DataFrame]]
    names: list[str]
    head: list[Row]
    above: Sequence[Row] = ()
    header: bool = True
    encoding: str | None = None
    delimiter: str | None = None

    @cached_property
    def samples(self) -> list[pl.Series]:
        """Each column's first values, without the empty ones."""
        columns = zip_longest(self.names, *(row.cells[: len(self.names)] for row in self.head))
        return [pl.Series(list(filter(None, cells)), dtype=pl.String) for _, *cells in columns]

    @property
    def start(self) -> int:
        """The first column's position, or the second's if the first numbers the rows."""
        return int(bool(re.fullmatch(ROW_NUMBER, key(self.names[0]))))

    def free(self, found: Found) -> list[int]:
        """The columns that have no role yet, and hold more than nothing or the row's number."""
        positions = range(self.start, len(self.names))
        return [i for i in positions if i not in found.values() and len(self.samples[i])]

    def describing(self, source: Source, rated: pl.Series) -> Found:
        """The roles in an item or users file. Without a name, its ids are the first column."""
        cells = [cell for row in self.head for cell in row.cells]
        known = set(rated.filter(rated.is_in(cells)))
        fitting = [i for i in range(len(self.names)) if not known.isdisjoint(self.samples[i])]
        if fitting and key(source.id_name) not in [key(self.names[i]) for i in fitting]:
            source = replace(source, id_name="")  # here it names something else, such as a title
        found = source.find(self.names, prefer=fitting)
        if rated.name not in found and not self.free(found):
            option = source.roles[rated.name].option
            raise Refusal(f"no column holds ids; set {option}", field=option)
        return found if rated.name in found else {rated.name: self.free(found)[0]} | found


def split_header(rows: list[Row], source: Source) -> tuple[list[str], list[Row], list[Row], bool]:
    """A table's `names`, `head`, `above` and `header`, from the first rows of a grid.

    Titles and export details may stand above a header. Without one, only a row of a single cell
    is taken for a title, so that a broken first rating is reported rather than dropped.
    """
    if not (tabular := [row for row in rows if row.filled > 1]):
        cause = "has only one column" if rows else "is empty"
        raise Refusal(f"it {cause}; send a table with a column of ids and at least one more")
    stated = source.options.header if source.kind == "ratings" else None
    usual = min(3, mode(row.filled for row in tabular))
    first = next(row for row in tabular if row.filled >= usual)
    header = _named_row(tabular, source)
    if not header and (stated or _stands_out(first, tabular, source)):
        header = first
    if header and stated is not False:
        start = rows.index(header) + 1
        return header.cells, rows[start:], rows[:start], True
    names = [str(i + 1) for i in range(mode(len(row.cells) for row in tabular))]
    data = (row.filled > 1 or _NUMERIC.fullmatch(row.cells[0]) for row in rows)
    start = next(at for at, is_data in enumerate(data) if is_data)
    return names, rows[start:], rows[:start], False


def _named_row(rows: list[Row], source: Source) -> Row | None:
    """The first row that names two roles, or the only one, unless rows of data stand above it."""
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        if source.recognised(row.cells) >= min(2, len(source.roles)):
            figures = (sum(bool(has_digit(cell)) for cell in above.cells) for above in rows[:at])
            return None if row.filled in figures else row
    return None


def _stands_out(first: Row, rows: list[Row], source: Source) -> bool:
    """Whether a row is words alone, and starts with a usual name or tops a column of figures."""
    if any(map(_NUMERIC.fullmatch, first.cells)):
        return False
    below = zip(first.cells, *(row.cells for row in rows if row.line > first.line), strict=False)
    return source.recognised(first.cells[:1]) > 0 or any(
        cells and name and not has_digit(name) and all(map(has_digit, cells))
        for name, *cells in below
    )


def first_rows(frame: pl.DataFrame) -> list[Row]:
    """Those of a batch that are not blank."""
    rows = frame.head(HEAD_ROWS).filter(~pl.col("blank")).drop("fault", "blank").rows()
    return [Row(line, cells) for *cells, line in rows]


def batch_of(cells: pl.DataFrame, first: int, padded: bool = True, **given: Any) -> pl.DataFrame:
    """A batch from the `first` line on. Unless `given` otherwise, each line is one sound row."""
    line = pl.int_range(first, first + cells.height)
    usual = {"line": line, "fault": pl.lit(None, pl.String), "blank": pl.lit(False)}
    text = pl.all().str.strip_chars(PADDING) if padded else pl.all()
    return cells.select(text.fill_null(""), **usual | given)


def within(limit: int, amount: int, what: str, line: int | None = None) -> None:
    if amount > limit:
        message = f"it is past the limit of {limit:,} {what}; send less, or have the limit raised"
        raise Refusal(message, line=line)
