"""Parquet: one file, or the parts of a folder. A row's number stands in for its line."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from tempfile import mkdtemp
from urllib.parse import unquote

import polars as pl

from elicitlab.data.reading.columns import Source
from elicitlab.data.reading.formats import decoder
from elicitlab.data.reading.options import ReadLimits
from elicitlab.data.reading.table import (
    BATCH_CELLS,
    HEAD_ROWS,
    LIST_MARK,
    NESTED,
    Table,
    batch_of,
    first_rows,
    within,
)
from elicitlab.errors import Refusal

_BATCH_BYTES = 2**26
_LEAST_SECONDS, _SECONDS_PER_MEGABYTE, _MOST_SECONDS = 30, 10, 600
"""A damaged file can hang a decoder, and a small one must not hold a worker for long."""


def decode(
    kind: str, paths: Sequence[Path], scratch: Path, limits: ReadLimits
) -> dict[str, pl.LazyFrame]:
    """Each Parquet file, or each sheet of a workbook, by name, as a process of its own read it."""
    out = Path(mkdtemp(dir=scratch))
    caps = {"memory": limits.decoder_bytes, "size": limits.unpacked_bytes, "rows": limits.rows}
    job = json.dumps({"kind": kind, "paths": paths, "out": out, **caps}, default=str)
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    try:
        done = subprocess.run(
            [sys.executable, "-P", decoder.__file__],
            input=job.encode(),
            env=os.environ | {"POLARS_MAX_THREADS": "2", "RUST_BACKTRACE": "0"},
            capture_output=True,
            timeout=min(_LEAST_SECONDS + _SECONDS_PER_MEGABYTE * megabytes, _MOST_SECONDS),
        )
    except subprocess.TimeoutExpired as error:
        raise Refusal(f"it is {kind} that takes too long to open; send it as CSV") from error
    if done.returncode == decoder.TOO_MANY_ROWS:
        within(limits.rows, limits.rows + 1, "rows")
    if done.returncode == 1:  # Python's own failure, before any file was touched
        raise RuntimeError(done.stderr.decode(errors="replace"))
    if done.returncode:
        raise Refusal(
            f"it is {kind} that is damaged, cut short, or past the limit of "
            f"{limits.decoder_bytes:,} bytes of memory to open; save it again, or as CSV"
        )
    names = json.loads(done.stdout)
    return {name: pl.scan_parquet(out / str(i), glob=False) for i, name in enumerate(names)}


def open_parquet(parts: dict[str, Path], source: Source, scratch: Path) -> Table:
    """Each part comes with its name, which may hold partition values (`day=2024-01-31/`)."""
    decoded = decode("Parquet", [*parts.values()], scratch, source.limits)
    scans = [decoded[str(path)].with_columns(_partitions(name)) for name, path in parts.items()]
    names = scans[0].collect_schema().names()
    source.check_width(len(names))
    if not names or any(set(scan.collect_schema()) != set(names) for scan in scans):
        raise Refusal("its parts have different columns; send one table's parts at a time")

    def cells(scan: pl.LazyFrame, positions: Sequence[int]) -> pl.DataFrame:
        # By index, since Polars takes a name like "^a$" for a pattern.
        schema = scan.collect_schema()
        columns = {str(i): (schema.names().index(names[i]), schema[names[i]]) for i in positions}
        try:
            return scan.select(**{i: _text(*at, source) for i, at in columns.items()}).collect()
        except pl.exceptions.PolarsError as error:
            raise Refusal("a column is of a type that is not text; send it as CSV") from error

    def batches(positions: Sequence[int], size: int = BATCH_CELLS) -> Iterator[pl.DataFrame]:
        line, size = 1, size // len(positions)
        for scan in scans:
            for offset in range(0, scan.select(pl.len()).collect().item(), size):
                frame = cells(scan.slice(offset, size), positions)
                # A cell is stored once however often it repeats, but is copied from here on.
                longest = max(frame.select(pl.all().str.len_bytes().max().fill_null(0)).row(0))
                within(source.limits.line_length, longest, "bytes in a cell")
                blank = frame[:, 0].fill_null("") == ""
                if blank.any() and (blank := are_blank(frame)).any():  # then in all columns?
                    blank = are_blank(cells(scan.slice(offset, size), range(len(names))))
                for start in range(0, frame.height, step := _BATCH_BYTES // (longest + 1) + 1):
                    part = frame.slice(start, step)
                    yield batch_of(part, line, blank=blank.slice(start, step))
                    line += part.height

    first = islice(batches(range(len(names)), HEAD_ROWS * len(names)), HEAD_ROWS)
    head = islice(chain.from_iterable(map(first_rows, first)), HEAD_ROWS)
    return Table("Parquet", batches, names, list(head))


def are_blank(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.all_horizontal(pl.all().fill_null("").str.strip_chars() == ""))[:, 0]


def _partitions(name: str) -> list[pl.Expr]:
    return [
        pl.lit(unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")).alias(key)
        for key, value in dict(re.findall(r"([^/=]+)=([^/]*)/", name)).items()
    ]


def _text(index: int, dtype: pl.DataType, source: Source) -> pl.Expr:
    column = pl.nth(index)
    if dtype in (pl.Date, pl.Datetime) and source.kind == "ratings":
        return (column.dt.epoch("us") / 1e6).cast(pl.String)
    if dtype.is_float():
        text = column.fill_nan(None).cast(pl.String)
        if dtype != pl.Float64:  # its shortest spelling suits a rating of 3.7, but moves a time
            exact = column.fill_nan(None).cast(pl.Float64)
            text = pl.when(exact.abs() < 1e4).then(text).otherwise(exact.cast(pl.String))
        return text.str.strip_suffix(".0")  # pandas turns whole numbers into floats at a gap
    if dtype.is_decimal():  # warehouses keep ids as decimals, with nine zeros after the point
        return column.cast(pl.String).str.replace(r"\.0+$", "")
    if isinstance(dtype, pl.List) and not (dtype.inner.is_nested() or dtype.inner == pl.Binary):
        return LIST_MARK + column.cast(pl.List(pl.String)).list.join(LIST_MARK)
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    if dtype.is_nested() or dtype == pl.Duration:
        return pl.when(column.is_not_null()).then(pl.lit(NESTED))
    return column.cast(pl.String)
