"""Layouts that do not have one row for each rating. No option can help, so each is named."""

import re

import polars as pl

from elicitlab.data.reading.columns import Found
from elicitlab.data.reading.table import LIST_MARK, NESTED, Table, has_digit
from elicitlab.data.reading.times import look_like_times
from elicitlab.data.reading.values import mostly, numbers, present
from elicitlab.errors import Refusal

_NESTED = rf"^({LIST_MARK}|{re.escape(NESTED)}|\[.*,.*\]$|\{{.*[,:].*\}}$)"
_JOINED = r"^[^\s,;|]+([,;|] ?[^\s,;|]+)+$|^\S*\d\S*( +\S*\d\S*)+$"


def refuse_other_layouts(table: Table, found: Found) -> None:
    unnamed = "user" not in found or "item" not in found
    if unnamed and _has_blocks(table):
        layout = "blocks of rows, each below a line with an item's or a user's id"
    elif unnamed and _is_matrix(table):
        layout = "a matrix of users by items"
    elif _has_lists_in_cells(table, found) or (unnamed and _has_lists_across(table)):
        layout = "a list of items for each user"
    else:
        return
    needed = "one row per rating, with the user, the item and any rating or time"
    raise Refusal(f"it looks like {layout}; reshape it to {needed}")


def _has_blocks(table: Table) -> bool:
    """A lone id at the top. It has a colon, as in Netflix's files, or others like it follow."""
    top = ["".join(row.cells) for row in (*table.above, table.head[0]) if row.filled == 1]
    later = {_shape("".join(row.cells)) for row in table.head[1:-1] if row.filled == 1}
    return any(re.fullmatch(r"\S*\d:", id) or _shape(id) in later for id in filter(has_digit, top))


def _is_matrix(table: Table) -> bool:
    """Even rows with three or more small numbers, or with many numbers that are mostly a gap."""
    rows, width = [row.cells[1:] for row in table.head[1:]], len(table.names)
    if width < 4 or len(rows) < 2 or len(set(map(len, rows))) > 2:
        return False
    cells = pl.Series([cell for row in rows for cell in row])
    values = numbers(present(cells.filter(cells != "")))
    small = ((values.abs() <= 10) | (values == 99)).all()
    sparse = width > 9 and mostly(cells == cells.mode()[0])
    return not values.has_nulls() and (sparse or (small and (width > 5 or _one_row_a_user(table))))


def _has_lists_in_cells(table: Table, found: Found) -> bool:
    """In the column that is, or would be, the item's."""
    after = (i for i in range(len(table.names)) if i != (found.get("user") or 0))
    likely = next((i for i in after if not look_like_times(table.samples[i])), 0)
    cells = table.samples[likely if (item := found.get("item")) is None else item]
    separators = cells.str.count_matches("[ ,;|]+")
    # An id may be made of parts, too, but not of so many or of ever different numbers of them.
    listed = separators.n_unique() > 2 or mostly(separators > 3)
    return mostly(cells.str.contains(_NESTED)) or (listed and mostly(cells.str.contains(_JOINED)))


def _has_lists_across(table: Table) -> bool:
    """Whether each user's row goes on with ids alone: ever different numbers of them, or many."""
    rows = [list(filter(None, row.cells[1:])) for row in table.head]
    cells, columns = [cell for row in rows for cell in row], table.samples[1:5]
    uneven = len(set(map(len, rows))) > 2 and not any(" " in cell for cell in cells)
    many = len(columns) == 4 and len(rows) > 2 and len(set(map(_shape, cells))) == 1
    no_ids = (look_like_times(c) or c.n_unique() <= len(c) / 8 for c in columns if len(c))
    return (uneven or many) and _one_row_a_user(table) and not any(no_ids)


def _one_row_a_user(table: Table) -> bool:
    return table.samples[0].is_unique().all()


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)
