"""Deletes rows together with their files, and the files that a crash left without a row."""

from datetime import timedelta

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import aliased

from elicitlab.api import ENDED
from elicitlab_worker.store import jobs
from elicitlab_worker.store.files import dataset_paths, trace_path, upload_paths
from elicitlab_worker.store.store import Store, Transaction
from elicitlab_worker.store.tables import Dataset, Experiment, Job, Outcome, Project, Turn, now


def remove_experiment(db: Transaction, experiment: Experiment) -> None:
    """Takes a locked experiment of a locked project. Units that others have reused stay."""
    if experiment.status not in ENDED:
        jobs.end(db, experiment, "cancelled")
    other = aliased(Job)
    unshared = delete(Outcome).where(
        Outcome.trace.in_(select(Job.trace).filter_by(experiment_id=experiment.id)),
        ~exists().where(other.trace == Outcome.trace, other.experiment_id != experiment.id),
    )
    traces = db.scalars(unshared.returning(Outcome.trace))
    db.discard(trace_path(experiment.project_id, trace) for trace in traces)
    db.execute(delete(Experiment).filter_by(id=experiment.id))


def remove_dataset(db: Transaction, dataset: Dataset) -> None:
    """With its experiments. The project must be locked."""
    experiments = select(Experiment).filter_by(dataset_id=dataset.id).with_for_update()
    for experiment in db.scalars(experiments).all():
        remove_experiment(db, experiment)
    for paths in upload_paths, dataset_paths:
        db.discard(paths(dataset.project_id, dataset.id).values())
    db.execute(delete(Dataset).filter_by(id=dataset.id))


def remove_old_experiments(store: Store, age: timedelta) -> int:
    with store.read() as db:
        old = db.execute(
            select(Experiment.id, Experiment.project_id).where(Experiment.finished_at < now() - age)
        ).all()
    for id, project in old:
        with store.write() as db:
            db.lock_project(project)
            if experiment := db.get(Experiment, id, with_for_update=True):
                remove_experiment(db, experiment)
    return len(old)


def remove_stray_files(store: Store, age: timedelta) -> int:
    """A file is written before its row, so `age` must be longer than any write can take."""
    with store.read() as db:
        projects = db.scalars(select(Project.id)).all()
    count = 0
    for project in projects:
        stray = set(store.files.older_than(now() - age, project)) - _named_files(store, project)
        store.files.delete(stray)
        count += len(stray)
    return count


def _named_files(store: Store, project: str) -> set[str]:
    with store.read() as db:
        traces = db.scalars(select(Job.trace).filter_by(project_id=project).distinct())
        named = {trace_path(project, trace) for trace in traces if trace}
        datasets = select(Dataset.id, Dataset.status).filter_by(project_id=project)
        for id, status in db.execute(datasets):
            if status != "failed":
                named.update(dataset_paths(project, id).values())
            if status == "reading":
                named.update(upload_paths(project, id).values())
        live = Experiment.project_id == project, Experiment.status.not_in(ENDED)
        for turn in db.scalars(select(Turn).join(Experiment).where(*live)):
            named.update(jobs.turn_files(project, turn))
    return named
