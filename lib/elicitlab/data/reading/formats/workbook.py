"""Excel workbooks."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.formats.parquet import are_blank, decode
from elicitlab.data.reading.table import Table, batch_of, first_rows, split_header
from elicitlab.errors import Refusal


def open_workbook(path: Path, source: Source, scratch: Path) -> Table:
    """The one sheet that looks most like the table wanted."""
    tables = {}
    for name, sheet in decode("xlsx", [path], scratch, source.limits).items():
        source.check_width(len(sheet.collect_schema()))
        if used := [column for column in sheet.collect() if column.count()]:
            with suppress(Refusal):
                tables[name] = _table(used, source)
    if not tables:
        raise Refusal("no sheet holds a table; send a column of ids and at least one more")
    merit = {name: source.recognised(table.names) for name, table in tables.items()}
    best = [name for name in tables if merit[name] == max(merit.values())]
    if len(best) > 1:
        raise Refusal(f"sheets {best[0]!r} and {best[1]!r} could each be meant; keep only one")
    return tables[best[0]]


def _table(columns: list[pl.Series], source: Source) -> Table:
    cells = pl.DataFrame([column.alias(str(i)) for i, column in enumerate(columns)])
    sheet = batch_of(cells, 1, blank=are_blank(cells))
    names, head, above, header = split_header(first_rows(sheet), source)
    body = sheet.slice(above[-1].line if above else 0)
    return Table("xlsx", lambda _: iter([body]), names, head, above, header)
