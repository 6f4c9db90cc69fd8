"""Result rows as CSV."""

import csv
import io
from collections.abc import Iterable

from elicitlab.results import Row


def to_csv(rows: Iterable[Row]) -> str:
    """The columns of `Row`, at full precision. What is undefined is an empty cell."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(Row.model_fields))
    writer.writeheader()
    for row in rows:
        names = {"strategy": row.strategy, "segment": row.segment or ""}
        writer.writerow(vars(row) | {key: _as_text(name) for key, name in names.items()})
    return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula; an apostrophe keeps it text."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
