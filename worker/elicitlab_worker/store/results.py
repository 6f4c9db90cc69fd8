"""Results in SQL: the rows as a table that can be queried, and the rest as one document."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from elicitlab.results import Results, Row
from elicitlab_worker.store import jobs
from elicitlab_worker.store.store import Transaction
from elicitlab_worker.store.tables import ExperimentRecord, ResultRow, SummaryRecord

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


def rows(db: Session, experiment: str, where: Mapping[str, object]) -> list[dict[str, Any]]:
    """In the engine's order. `where` gives the value that a field must have."""
    query = (
        select(*(ResultRow.__table__.c[name] for name in _FIELDS))
        .filter_by(experiment_id=experiment, **where)
        .order_by(ResultRow.position)
    )
    return [dict(zip(_FIELDS, row, strict=True)) for row in db.connection().execute(query).all()]


def summary(db: Session, experiment: str) -> dict[str, Any]:
    return db.get_one(SummaryRecord, experiment).document
