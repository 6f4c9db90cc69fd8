"""Deletes records together with their files, and the files that a crash left without a record."""

from datetime import timedelta

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import aliased

from elicitlab.api import ENDED
from elicitlab_worker.store import downloads, jobs
from elicitlab_worker.store.files import dataset_paths, download_path, trace_path, upload_paths
from elicitlab_worker.store.store import Store, Transaction
from elicitlab_worker.store.tables import (
    IS_REFERENCE,
    DatasetRecord,
    DownloadRecord,
    ExperimentRecord,
    Job,
    LabelRecord,
    OutcomeRecord,
    ProjectRecord,
    TurnRecord,
    now,
)


def remove_experiment(db: Transaction, experiment: ExperimentRecord) -> None:
    """The project and the experiment must be locked. Units that others have reused stay."""
    if experiment.status not in ENDED:
        jobs.end(db, experiment, "cancelled")
    other = aliased(Job)
    unshared = delete(OutcomeRecord).where(
        OutcomeRecord.trace.in_(select(Job.trace).filter_by(experiment_id=experiment.id)),
        ~exists().where(other.trace == OutcomeRecord.trace, other.experiment_id != experiment.id),
    )
    traces = db.scalars(unshared.returning(OutcomeRecord.trace))
    db.discard(trace_path(experiment.project_id, trace) for trace in traces)
    for download in db.scalars(select(DownloadRecord).filter_by(experiment_id=experiment.id)).all():
        downloads.remove(db, download)
    db.execute(delete(ExperimentRecord).filter_by(id=experiment.id))


def remove_dataset(db: Transaction, dataset: DatasetRecord) -> None:
    """Removes its experiments too. The project must be locked."""
    experiments = select(ExperimentRecord).filter_by(dataset_id=dataset.id).with_for_update()
    for experiment in db.scalars(experiments).all():
        remove_experiment(db, experiment)
    for paths in upload_paths, dataset_paths:
        db.discard(paths(dataset.project_id, dataset.id).values())
    db.execute(delete(DatasetRecord).filter_by(id=dataset.id))


def remove_old_experiments(store: Store, age: timedelta) -> int:
    """Each branch keeps its newest run, and the one that a gate would take as its reference."""
    newest = (
        select(func.max(ExperimentRecord.id))
        .join(LabelRecord)
        .where(LabelRecord.key == "branch")
        .group_by(ExperimentRecord.project_id, LabelRecord.value)
    )
    with store.read() as db:
        old = db.execute(
            select(ExperimentRecord.id, ExperimentRecord.project_id).where(
                ExperimentRecord.finished_at < now() - age,
                ExperimentRecord.id.not_in(newest),
                ExperimentRecord.id.not_in(newest.where(IS_REFERENCE)),
            )
        ).all()
    for id, project in old:
        with store.write() as db:
            db.lock_project(project)
            if experiment := db.get(ExperimentRecord, id, with_for_update=True):
                remove_experiment(db, experiment)
    return len(old)


def remove_old_downloads(store: Store, age: timedelta) -> None:
    """They are made again when they are next asked for."""
    old = DownloadRecord.created_at < now() - age, DownloadRecord.status != "making"
    with store.write() as db:
        for download in db.scalars(select(DownloadRecord).where(*old).with_for_update()).all():
            downloads.remove(db, download)


def remove_stray_files(store: Store, age: timedelta) -> int:
    """A file is written before its record, so `age` must be longer than any write can take."""
    with store.read() as db:
        projects = db.scalars(select(ProjectRecord.id)).all()
    count = 0
    for project in projects:
        files, cutoff = store.files.written_at(project), now() - age
        stray = {path for path in files if files[path] < cutoff} - _named_files(store, project)
        store.files.delete(stray)
        count += len(stray)
    return count


def _named_files(store: Store, project: str) -> set[str]:
    with store.read() as db:
        traces = db.scalars(select(Job.trace).filter_by(project_id=project).distinct())
        named = {trace_path(project, trace) for trace in traces if trace}
        made = db.scalars(select(DownloadRecord.file).filter_by(project_id=project))
        named.update(download_path(project, file) for file in made if file)
        datasets = select(DatasetRecord.id, DatasetRecord.status, DatasetRecord.hash)
        for id, status, hash in db.execute(datasets.filter_by(project_id=project)):
            if status != "failed" or hash:  # with a hash it was read once, and only a repair failed
                named.update(dataset_paths(project, id).values())
            if status == "reading":
                named.update(upload_paths(project, id).values())
        live = ExperimentRecord.project_id == project, ExperimentRecord.status.not_in(ENDED)
        for turn in db.scalars(select(TurnRecord).join(ExperimentRecord).where(*live)):
            named.update(jobs.turn_files(project, turn))
    return named
