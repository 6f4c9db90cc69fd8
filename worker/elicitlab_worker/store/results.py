"""Results in SQL: the rows as a table that can be queried, and the rest as one document."""

from collections.abc import Iterator, Mapping
from itertools import count
from operator import attrgetter
from typing import Any

from sqlalchemy import Text, and_, cast, func, or_, select, true
from sqlalchemy.orm import Session

from elicitlab.results import Results, Row
from elicitlab_worker.store import jobs
from elicitlab_worker.store.store import Store, Transaction
from elicitlab_worker.store.tables import ExperimentRecord, ResultRow, SummaryRecord

Where = Mapping[str, object]
"""The value that a row must have in each of some fields."""

BATCH_ROWS = 5000
SUMMARY_PIECE = 4 * 2**20
_FIELDS = tuple(Row.model_fields)


def flatten(experiment: str, results: Results) -> tuple[SummaryRecord, list[tuple[Any, ...]]]:
    """It takes long for many rows, so it is done outside any lock."""
    values, document = attrgetter(*_FIELDS), results.model_dump(mode="json", exclude={"rows"})
    rows = [(experiment, n, *values(row)) for n, row in enumerate(results.rows)]
    return SummaryRecord(experiment_id=experiment, document=document), rows


def save(db: Transaction, summary: SummaryRecord, rows: list[tuple[Any, ...]]) -> None:
    experiment, connection = db.get_one(ExperimentRecord, summary.experiment_id), db.connection()
    experiment.verdict, experiment.units_total = summary.document["verdict"], experiment.units_done
    db.add(summary)
    jobs.end(db, experiment, "succeeded")

    # The drivers' own bulk paths take a fraction of the time of SQLAlchemy's.
    columns = ["experiment_id", "position", *(f'"{name}"' for name in _FIELDS)]
    target = f"{ResultRow.__tablename__} ({', '.join(columns)})"
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", rows)
    else:
        with connection.connection.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def rows(store: Store, experiment: str, *any_of: Where) -> Iterator[Row]:
    return (Row(**row) for batch in row_batches(store, experiment, *any_of) for row in batch)


def row_batches(store: Store, experiment: str, *any_of: Where) -> Iterator[list[dict[str, Any]]]:
    """The rows that match any of the conditions, in the engine's order.

    Each batch is a query of its own, so a slow reader holds no connection.
    """
    columns, after = ResultRow.__table__.c, -1
    matches = (and_(true(), *(columns[k] == v for k, v in where.items())) for where in any_of)
    query = (
        select(ResultRow.position, *(columns[name] for name in _FIELDS))
        .where(ResultRow.experiment_id == experiment, or_(*matches))
        .order_by(ResultRow.position)
        .limit(BATCH_ROWS)
    )
    still_stored = select(SummaryRecord.experiment_id).filter_by(experiment_id=experiment)
    while True:
        with store.read() as db:
            found = db.connection().execute(query.where(ResultRow.position > after)).all()
            # Raises if a deletion has cut the rows short.
            db.scalars(still_stored).one()
        if found:
            yield [dict(zip(_FIELDS, row[1:], strict=True)) for row in found]
        if len(found) < BATCH_ROWS:
            return
        after = found[-1].position


def names(db: Session, experiment: str, field: str) -> list[str]:
    """The values that a field has in the rows."""
    column = ResultRow.__table__.c[field]
    query = select(column).filter_by(experiment_id=experiment).group_by(column)
    return list(db.scalars(query.order_by(func.min(ResultRow.position))))


def summary(db: Session, experiment: str) -> dict[str, Any]:
    return db.get_one(SummaryRecord, experiment).document


def without_rows(db: Session, experiment: str) -> Results:
    return Results.model_validate(summary(db, experiment) | {"rows": []})


def summary_json(store: Store, experiment: str) -> Iterator[str]:
    """The summary as it is stored, in pieces, but without its opening brace."""
    for start in count(2, SUMMARY_PIECE):
        query = select(func.substr(cast(SummaryRecord.document, Text), start, SUMMARY_PIECE))
        with store.read() as db:
            piece = db.scalars(query.where(SummaryRecord.experiment_id == experiment)).one()
        yield piece
        if len(piece) < SUMMARY_PIECE:
            return
