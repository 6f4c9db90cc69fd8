"""The users file: attributes, each of which is a category or a quantity."""

import re

import polars as pl

from elicitlab.data.reading import values
from elicitlab.data.reading.columns import Source, position
from elicitlab.data.reading.record import FileReading
from elicitlab.data.reading.rows import CONTROL, Rows
from elicitlab.data.reading.table import LIST_MARK, Table
from elicitlab.errors import Refusal

_NAMED_FOR_CODES = (
    r"\b(ids?|no|key|plz|phone|occupation|type|sex|gender|group|segment|category|class|region"
    r"|country|state|city|status|cluster|variant)\W*$|code\W*$|\bzip|\bpostal"
)
_MOVIELENS = (["sex", "age", "occupation", "postcode"], ["age", "sex", "occupation", "postcode"])


def read_users(table: Table, source: Source, rated: pl.Series) -> tuple[pl.DataFrame, FileReading]:
    """`user` and the attributes, with one row for each user of the file."""
    id = table.describing(source, rated)["user"] or 0
    names = _names(table, id)
    labels = [names.get(i, name) for i, name in enumerate(table.names)]
    given = filter(None, map(str.strip, (source.options.category_columns or "").split(",")))
    categories = {position(name, labels, "category_columns") for name in given}
    rows = Rows(table, {"user": id} | {str(i): i for i in names}, source)
    cells = pl.concat(rows.sift(batch, rows.id_checks(batch, "user")) for batch in rows)

    columns, checks = [cells["user"]], []
    for i, name in names.items():
        joined = pl.col(str(i)).str.strip_prefix(LIST_MARK).str.replace_all(LIST_MARK, "|")
        column = cells.select(values.tidy(joined).alias(name))[:, 0]
        column = column.set(column.str.to_lowercase().is_in(values.NO_CATEGORY), None)
        if i not in categories and _is_quantity(column):
            column, unclear = _quantities(column)
            cause = f"{name[:40]!r} is {{}}, which is no plain number (see category_columns)"
            bad = pl.col("index").is_in(unclear.arg_true().implode())
            checks.append(values.Check(str(i), bad, cause))
        else:
            column = values.commonest_spelling(column, ignored=r" |\.+$")
        columns += [column] * bool(column.count())
    if (users := pl.DataFrame(columns)).width == 1:
        raise Refusal("it holds no attribute; send a column of user ids and at least one more")
    ids = users.unique()["user"]
    twice = pl.col("user").is_in(ids.filter(ids.is_duplicated()).implode())
    checks.append(values.Check("user", twice, "user {} has another row with other values"))
    sound = rows.sift(cells.with_row_index(), checks)["index"]
    # No first rows, since the record goes to all who may read the project.
    return users[sound].unique(maintain_order=True), rows.record(pl.DataFrame())


def _names(table: Table, id: int) -> dict[int, str]:
    """Of the attributes, by position. Each is unique, and no pattern to Polars."""
    if not table.header and table.free({"user": id}) == [1, 2, 3, 4]:
        for layout in _MOVIELENS:
            sex, age = (table.samples[layout.index(name) + 1] for name in ("sex", "age"))
            if values.mostly(sex.is_in(["F", "M"])) and values.numbers(age).count():
                return dict(enumerate(layout, 1))
    names: dict[int, str] = {}
    for i, written in enumerate(table.names):
        name = re.sub(rf":(token|float)(_seq)?$|{CONTROL}|^[*^]+", "", written)[:100]
        if not (table.header and name) or name in ("user", *names.values()):
            name = f"column {i + 1}"
        if i != id and (i > 0 or i in table.free({})):  # not a saved index
            names[i] = name
    return names


def _is_quantity(column: pl.Series) -> bool:
    """Numbers are, unless they are codes by their name or their leading zeros, or only 0 and 1."""
    distinct = values.present(column.drop_nulls().unique())
    numbers, _ = _quantities(distinct)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", column.name).lower()
    coded = re.search(_NAMED_FOR_CODES, words) or distinct.str.contains(r"^0\d").any()
    flag = numbers.is_in([0.0, 1.0]).all()
    return not (coded or flag) and numbers.count() > 0.75 * len(distinct)


def _quantities(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The numbers, and which cells are unclear: no number, or 1,234 where the others allow both."""
    cells = cells.str.normalize("NFKC")
    for mark, decimal in (",", r"\."), (r"\.", ","), ("[ '’]", "[.,]"):
        if cells.str.contains(rf"^-?\d{{1,3}}{mark}\d{{3}}({mark}\d{{3}}|{decimal}\d)").any():
            cells = cells.str.replace_all(rf"{mark}(\d{{3}})", "$1")
    numbers = values.numbers(cells.str.replace(r"(\d)[ '’](\d{3})\b", "$1$2"))
    unclear = numbers.is_null() & ~cells.str.to_lowercase().is_in(values.NULL_WORDS)
    grouped, marked = cells.str.contains(values.GROUPED), cells.str.contains("[.,]")
    all_decimals = grouped.all() and not cells.str.contains(",").any()
    if (grouped | ~marked).all() and not all_decimals:
        unclear |= grouped
    return numbers, unclear
