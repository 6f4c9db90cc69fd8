"""What the pages show beside the API's records."""

from collections.abc import Iterable

from sqlalchemy import func, select

from elicitlab.api import Experiment
from elicitlab_app.service import Caller
from elicitlab_worker.store.tables import DatasetRecord, ExperimentRecord, LabelRecord

MOST_LABELS = 200


def dataset_names(caller: Caller, experiments: Iterable[Experiment]) -> dict[str, str]:
    """By experiment: the name in its spec, or if that is an id, the dataset's last name."""
    named = {one.id: str(one.spec["dataset"]) for one in experiments}
    query = select(DatasetRecord.id, DatasetRecord.name).filter_by(project_id=caller.project)
    with caller.read() as db:
        rows = db.execute(query.where(DatasetRecord.id.in_(set(named.values()))))
        by_id = {row.id: row.name for row in rows}
    return {id: by_id.get(name, name) for id, name in named.items()}


def labels(caller: Caller) -> dict[str, int]:
    """How many runs have succeeded with each `key=value`. The most recently used come first."""
    succeeded = func.count().filter(ExperimentRecord.status == "succeeded")
    query = (
        select(LabelRecord.key, LabelRecord.value, succeeded)
        .join(ExperimentRecord)
        .where(ExperimentRecord.project_id == caller.project)
        .group_by(LabelRecord.key, LabelRecord.value)
        .order_by(func.max(ExperimentRecord.id).desc(), LabelRecord.key)
    )
    with caller.read() as db:
        return {f"{key}={value}": n for key, value, n in db.execute(query.limit(MOST_LABELS))}


def run_numbers(caller: Caller, experiments: Iterable[Experiment]) -> dict[str, int]:
    """By experiment."""
    query = select(ExperimentRecord.id, ExperimentRecord.number)
    with caller.read() as db:
        rows = db.execute(query.where(ExperimentRecord.id.in_([one.id for one in experiments])))
        return {row.id: row.number for row in rows}


def experiments_on(caller: Caller, dataset: str) -> list[str]:
    """Their ids, newest first."""
    query = select(ExperimentRecord.id).filter_by(project_id=caller.project, dataset_id=dataset)
    with caller.read() as db:
        return list(db.scalars(query.order_by(ExperimentRecord.id.desc())))
