"""Delimited text. Polars parses it, once `Quotes` has put each row on a line of its own.

DuckDB's parser is slower, and drops the rows between two stray quotes without a report.
"""

import re
from collections.abc import Iterator, Sequence
from statistics import mode

import numpy as np
import polars as pl

from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.formats.quotes import BREAK, STRAY, Quotes, masked
from elicitlab.data.reading.formats.text import Text
from elicitlab.data.reading.table import (
    HEAD_ROWS,
    PADDING,
    Row,
    Table,
    batch_of,
    first_rows,
    split_header,
    within,
)
from elicitlab.errors import Refusal

_DELIMITERS = ("::", "\t", ";", ",", "|", " ")
_QUOTING = ";, "  # the others are often written with no quoting at all, and then a quote is text
_UNCLEAR = "a stray quote leaves it unclear where this row begins and ends"
_SPACES_AND_DECIMAL_COMMA = re.compile(r"[^\s,]+ +[^\s,]+ +-?\d+,\d+( |$)")


def open_delimited(text: Text, source: Source) -> Table:
    start = text.start(2**20).split("\n", 5 * HEAD_ROWS)[: 5 * HEAD_ROWS]
    sample = [line for line in masked("\n".join(start)).split("\n")[:HEAD_ROWS] if line.strip()]
    delimiter = _sniff([line.strip(" ") for line in sample], source)
    quotes = Quotes(delimiter, sample)

    rows: list[Row] = []
    for first, block in quotes.one_row_a_line(text, 2**16):
        lines = block.split("\n", HEAD_ROWS)[:-1]
        widths = _widths(pl.Series(lines), delimiter)
        source.check_width(width := max(widths))
        batch = _parse(first, "\n".join(lines) + "\n", delimiter, width, range(width))
        width_at = dict(zip(batch["line"], widths, strict=True))
        rows += [Row(line, cells[: width_at[line]]) for line, cells in first_rows(batch)]
        if first + len(lines) > HEAD_ROWS:
            break
    names, head, above, header = split_header(rows, source)

    def batches(positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        for first, block in quotes.one_row_a_line(text):
            if len(positions) > 8:  # empty rows could stand for any number of cells
                within(2**25, block.count("\n") * len(positions), "cells in so little text")
            batch = _parse(first, block, delimiter, len(names), positions)
            batch = batch.slice(batch["line"].search_sorted(head[0].line))
            for line in batch["line"].filter(batch["fault"] == _UNCLEAR):
                raise Refusal(f"line {line}: {_UNCLEAR}; close or double it", line=line)
            yield batch

    return Table("text", batches, names, head, above, header, text.encoding, delimiter)


def _sniff(sample: list[str], source: Source) -> str:
    """The delimiter that shows a header, or else the one that cuts most lines alike."""
    if all(map(_SPACES_AND_DECIMAL_COMMA.match, sample[1:] or sample)) and "," in "".join(sample):
        return " "

    def merit(delimiter: str) -> tuple[float, ...]:
        rows = [line.split(None if delimiter == " " else delimiter) for line in sample]
        if not (widths := [len(row) for row in rows if len(row) > 1]):
            return ()
        width = mode(widths)
        share = widths.count(width) / len(rows)
        named = any(len(row) >= width and source.recognised(row[:50]) > 1 for row in rows[:30])
        return named, share > 0.7, delimiter != " ", delimiter in ("::", "\t"), share, width

    return max(_DELIMITERS, key=merit)


def _parse(first: int, block: str, delimiter: str, width: int, at: Sequence[int]) -> pl.DataFrame:
    """A batch of the columns `at`, from a block that has one row a line."""
    # Polars takes one byte, so "::" is read as two delimiters around an empty cell.
    step, separator = (2, BREAK) if delimiter == "::" else (1, delimiter)
    # The first line keeps an id from being taken for a packed file's signature.
    data = f"\n{block}".replace(delimiter, separator * step).encode()
    cells = pl.read_csv(
        data,
        skip_lines=1,
        has_header=False,
        separator=separator,
        schema={f"{i / step:g}": pl.String for i in range(step * (width - 1) + 1)},
        columns=[step * i for i in sorted({*at, width - 1})],
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )
    delimiters = np.count_nonzero(np.frombuffer(data, np.uint8) == ord(separator))
    even = delimiters == step * (width - 1) * len(cells) and not cells[:, -1].has_nulls()
    if STRAY in block:
        cells = cells.select(pl.all().str.replace_all(STRAY, '"', literal=True))
    padded = not block.isascii() or any(s in block for s in PADDING if s not in f"\n{delimiter}")
    odd = not even or STRAY in block or BREAK in block
    given = _oddities(first, block, delimiter, width) if odd else {}
    return batch_of(cells.select(map(str, at)), first, padded, **given)


def _oddities(first: int, block: str, delimiter: str, width: int) -> dict[str, pl.Series | pl.Expr]:
    """Each row's `line`, `fault` and `blank`."""
    lines, mark = pl.Series([block]).str.split("\n").explode()[:-1], re.escape(delimiter)
    filled = lines.str.strip_chars_end(delimiter + PADDING)
    blank = filled.str.strip_chars_start(f'"{delimiter}{PADDING}') == ""
    spans, widths = lines.str.count_matches(BREAK, literal=True) + 1, _widths(filled, delimiter)
    stray = lines.str.contains(f"(^|{mark}) *{STRAY}") & (delimiter in _QUOTING)
    # Beside a stray quote, two rows could pass for a cell, and a piece of a cell for a row.
    unclear = (widths > width) & (spans > 1)
    if STRAY in block and (stray.any() or BREAK in block or '\\"' in block):
        unclear |= (_widths(lines, delimiter) < width) & ~blank
    wide = f"it has {{}} cells, not {width}; quote any value that holds the delimiter"
    fault = pl.coalesce(
        pl.when(unclear).then(pl.lit(_UNCLEAR)),
        pl.when(stray).then(pl.lit("a quote is not closed, or text follows it")),
        pl.when(widths > width).then(pl.format(wide, widths)),
    )
    return {"line": first + spans.cast(pl.Int64).cum_sum() - spans, "fault": fault, "blank": blank}


def _widths(lines: pl.Series, delimiter: str) -> pl.Series:
    """Each line's number of cells."""
    unquoted = lines.str.replace_all('"[^"]*"', "")
    return unquoted.str.count_matches(delimiter, literal=True) + 1
