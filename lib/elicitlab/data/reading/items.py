"""The item file: titles, and features as a list, as 0/1 columns or one a row."""

import re
from dataclasses import replace

import polars as pl

from elicitlab.data.reading import values
from elicitlab.data.reading.columns import Source, listing
from elicitlab.data.reading.record import FileReading
from elicitlab.data.reading.rows import Rows
from elicitlab.data.reading.table import LIST_MARK, Table
from elicitlab.data.reading.values import Check, mostly, numbers, tidy
from elicitlab.errors import Refusal

_NO_FEATURE = ["(no genres listed)", *values.NO_CATEGORY]
_QUOTED = r"""'[^']*'|"[^"]*\""""
_SEPARATORS = {"space": " ", "none": LIST_MARK}


def read_items(table: Table, source: Source, rated: pl.Series) -> tuple[pl.DataFrame, FileReading]:
    """`item`, `title` and `features`, with one row for each item of the file."""
    columns, flags = _columns(table, source, rated)
    rows = Rows(table, columns | {str(i): i for i in flags}, source)
    names = dict(zip(map(str, flags), _flag_names(table, flags, source), strict=True))
    cells = pl.concat(_parse(batch, rows, names) for batch in rows)
    separator = LIST_MARK
    if "features" in columns and not cells["features"].str.starts_with(LIST_MARK).any():
        separator = _separator(cells, table.names[columns["features"]], source)
    elif not (flags or "features" in columns or source.given("features")):
        among = listing(table.names, range(len(table.names)))
        source.note(
            f"No genres or tags were found among {among}; to name some, set features_column."
        )
    items = (
        cells.group_by("item", maintain_order=True)
        .agg(title=tidy(pl.col("title")).replace("", None).min())
        .join(_features(cells, separator, source), on="item", how="left", maintain_order="left")
    )
    shown = items.head().with_columns(pl.col("features").list.sort().list.join(" | "))
    labels = {"features": f"{len(flags)} columns of 0 or 1"} if flags else {}
    return items, rows.record(shown, **labels)


def _columns(table: Table, source: Source, rated: pl.Series) -> tuple[dict[str, int], list[int]]:
    """The position of each role, and those of the 0/1 columns that stand for features."""
    flags = []
    if stretch := re.fullmatch(r"(\d{1,9})-(\d{1,9})", source.given("features")):
        first, last = map(int, stretch.groups())
        if not 1 <= first <= last <= len(table.names):
            raise Refusal(f"it has columns 1-{len(table.names)}", field="features_column")
        flags = list(range(first - 1, last))
        options = source.options.model_copy(update={"features_column": "none"})
        source = replace(source, options=options)
    found = table.describing(source, rated)
    figures = {i: numbers(table.samples[i]) for i in table.free(found)}
    if "features" not in found:
        flags = [i for i, v in figures.items() if v.is_in([0.0, 1.0]).sum() >= 0.8 * len(v)]
        flags = flags if len(flags) > 1 else []
    words = [i for i, v in figures.items() if i not in flags and mostly(v.is_null())]
    if words and not source.recognised(table.names):
        cells = table.samples[words[0]]
        titles = mostly(cells.is_unique() & ~cells.str.contains(r"\|"))
        if "title" not in found and (flags or len(words) > 1 or titles):
            found["title"] = words.pop(0)
        if "features" not in found and not flags and len(words) == 1:
            found["features"] = words[0]
    columns = {role: i for role in source.roles if (i := found.get(role)) is not None}
    return columns, [i for i in flags if i not in columns.values()]


def _flag_names(table: Table, flags: list[int], source: Source) -> list[str]:
    """The feature that each 0/1 column stands for."""
    given = [name.strip() for name in (source.options.feature_names or "").split(",")]
    if names := list(filter(None, given)):
        if len(names) != len(flags):
            raise Refusal(
                f"it has {len(flags):,} columns of 0 or 1, and feature_names has {len(names):,} "
                "names; give one for each, or choose the columns with features_column",
                field="feature_names",
            )
        return names
    if table.header:
        return [table.names[i] for i in flags]
    if flags:
        source.note(
            f"Its {len(flags):,} columns of 0 or 1 have no names, so reports and questionnaires "
            f"will show 'column {flags[0] + 1}' and so on. To name them, set feature_names."
        )
    return [f"column {i + 1}" for i in flags]


def _parse(batch: pl.DataFrame, rows: Rows, flags: dict[str, str]) -> pl.DataFrame:
    batch = batch.with_columns(
        pl.lit("").alias(r) for r in {"title", "features"} - {*batch.columns}
    )
    nested = pl.col("features").str.contains(r"^\[?\s*\{")
    cause = "the features {} are no plain list (see features_column)"
    checks, marked = [*rows.id_checks(batch, "item"), Check("features", nested, cause)], []
    for flag, name in flags.items():
        has = numbers(batch[flag].replace("", "0"))
        cause = f"{name[:40]!r} is {{}}, not 0 or 1 (see features_column)"
        wrong = batch[flag].filter(~has.is_in([0.0, 1.0]).fill_null(False))
        checks.append(Check(flag, pl.col(flag).is_in(wrong.implode()), cause))
        marked.append(pl.when(has == 1).then(pl.lit(LIST_MARK + name)))
    features = pl.concat_str(*marked, "features", ignore_nulls=True)
    return rows.sift(batch.with_columns(features=features), checks)["item", "title", "features"]


def _separator(cells: pl.DataFrame, name: str, source: Source) -> str:
    if given := source.options.feature_separator:
        return _SEPARATORS.get(given.lower(), given)
    if name.endswith((":token", ":token_seq")):
        return " " if name.endswith("_seq") else LIST_MARK
    marks = [mark for mark in "|;," if cells["features"].str.contains(mark, literal=True).any()]
    if not marks or (mostly(cells["item"].is_duplicated()) and marks[0] != "|"):  # one a row
        return LIST_MARK
    if marks == [";", ","]:
        message = "its features hold both ';' and ','; set feature_separator"
        raise Refusal(message, field="feature_separator")
    if marks[0] == ",":
        source.note("Features are split at commas; feature_separator=none stops that.")
    return marks[0]


def _features(cells: pl.DataFrame, separator: str, source: Source) -> pl.DataFrame:
    cell, feature = pl.col("features"), pl.col("feature")
    quoted = cell.str.extract_all(_QUOTED).list.eval(pl.element().str.slice(1).str.head(-1))
    printed_list = cell.str.contains(r"^\[.*\]$") & (quoted.list.len() > 0)
    split = cell.str.strip_chars("[]").str.split(separator)
    pairs = cells.select("item", feature=pl.when(printed_list).then(quoted).otherwise(split))
    pairs = pairs.explode("feature").with_columns(tidy(feature))
    pairs = pairs.filter(~feature.str.to_lowercase().is_in(_NO_FEATURE))
    merged = pairs.with_columns(values.commonest_spelling(pairs["feature"], ignored=r"\.+$"))
    if respelled := pairs["feature"].n_unique() - merged["feature"].n_unique():
        source.note(f"Features merged with another spelling of the same: {respelled:,}.")
    return merged.group_by("item").agg(features=feature.unique())
