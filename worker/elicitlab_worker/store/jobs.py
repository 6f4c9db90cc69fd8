"""The states of a job, and the steps between them.

    blocked -> ready -> sent -> running -> done
       ^         ^                 |
       |         +-----------------+  paused, requeued, or failed with attempts left
       +---------------------------+  waits for an answer, or for the units that it plans

Each step holds the lock on the job's experiment. Only the attempt that the job's record names may
write, so a task that is delivered twice, or that outlives its lease, changes nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import case, delete, exists, func, select, update
from sqlalchemy.orm import aliased

from elicitlab.api import Status
from elicitlab.errors import Refusal
from elicitlab_worker.store.database import clock
from elicitlab_worker.store.files import answer_path, trace_path, turn_paths, upload_paths
from elicitlab_worker.store.store import Store, Transaction
from elicitlab_worker.store.tables import (
    DatasetRecord,
    DownloadRecord,
    ExperimentRecord,
    Job,
    TurnRecord,
    new_id,
    now,
)

ATTEMPTS = 3
MOST_OPEN_TURNS = 16
_WORKERS_PER_WAITING_TASK = 8
_DESCRIPTIONS = {
    "read": "reading the files",
    "experiment": "making the results",
    "unit": "a unit",
    "download": "making the file",
}


class LeaseLost(Exception):
    """This attempt may no longer write: its job was cancelled, deleted or given to another."""


class Absent(Refusal):
    """A download of a repeat or a strategy that its experiment does not have."""


def lock(db: Transaction, id: int) -> Job | None:
    """Locks the job's experiment or dataset, and then the job. None if the job is gone."""
    owner = select(Job.experiment_id).where(Job.id == id).scalar_subquery()
    experiment = db.scalar(
        select(ExperimentRecord).where(ExperimentRecord.id == owner).with_for_update()
    )
    if experiment is None:
        owner = select(Job.dataset_id).where(Job.id == id).scalar_subquery()
        db.execute(
            select(DatasetRecord.id)
            .where(DatasetRecord.id == owner)
            .with_for_update(key_share=True)
        )
    job = db.get(Job, id, with_for_update=True)
    return job if job and job.experiment is experiment else None


def claim(store: Store, id: int) -> Job | None:
    """Begins an attempt. None if another has claimed the job, or it is no longer needed."""
    with store.write() as db:
        if (job := lock(db, id)) is None or job.state != "sent":
            return None
        job.state, job.attempt, job.seen_at = "running", new_id("try"), clock()
        if experiment := job.experiment:
            if experiment.status == "queued":
                experiment.status, experiment.started_at = "running", now()
            dispatch(db, experiment)
    return job


def renew(store: Store, job: Job) -> bool:
    """Extends the lease, and says whether the attempt still holds it."""
    with store.write() as db:
        held = update(Job).filter_by(id=job.id, attempt=job.attempt).values(seen_at=clock())
        return db.scalar(held.returning(Job.id)) is not None


@contextmanager
def write_with_lease(
    store: Store, claimed: Job, *, lock_project: bool = False
) -> Iterator[tuple[Transaction, Job]]:
    """A transaction with the job locked, or else `LeaseLost`. It also sends the next jobs."""
    with store.write() as db:
        if lock_project:
            db.lock_project(claimed.project_id)
        if (job := lock(db, claimed.id)) is None or job.attempt != claimed.attempt:
            raise LeaseLost
        experiment = job.experiment
        yield db, job
        if experiment:
            dispatch(db, experiment)


def dispatch(db: Transaction, experiment: ExperimentRecord) -> None:
    """Keeps one of the experiment's tasks waiting in the broker, or a few if many are running.

    Each claim sends the next, so an experiment spreads over all idle workers, no worker waits
    between units, and experiments alternate however large they are.
    """
    own = Job.experiment_id == experiment.id
    out = db.scalars(select(Job.state).where(own, Job.state.in_(["sent", "running"]))).all()
    if (room := 1 + out.count("running") // _WORKERS_PER_WAITING_TASK - out.count("sent")) <= 0:
        return
    # Units that open turns go first, so that the team's code and the workers run side by side.
    ready = select(Job).where(own, Job.state == "ready").order_by(Job.builtin, Job.id).limit(room)
    if experiment.open_turns >= MOST_OPEN_TURNS:
        ready = ready.filter_by(builtin=True)
    for job in db.scalars(ready):
        send(db, job)


def send(db: Transaction, job: Job) -> None:
    job.state, job.seen_at = "sent", clock()
    db.to_send.append(job.id)


def requeue(db: Transaction, job: Job) -> None:
    job.state, job.attempt, job.seen_at = "ready", None, None
    if job.kind == "read":
        send(db, job)


def block(job: Job) -> None:
    job.state, job.attempt, job.seen_at = "blocked", None, None


def retry(db: Transaction, job: Job, cause: str) -> None:
    job.failures += 1
    if job.failures < ATTEMPTS:
        requeue(db, job)
    else:
        fail(db, job, f"{_DESCRIPTIONS[job.kind]} failed {ATTEMPTS} times, at last because {cause}")


def fail(db: Transaction, job: Job, error: str | Refusal) -> None:
    if job.kind == "download":
        download = end_download(db, job)
        download.error, download.status = str(error), "failed"
        if isinstance(error, Refusal):
            download.status = "absent" if isinstance(error, Absent) else "refused"
    elif job.experiment:
        job.experiment.refused = isinstance(error, Refusal)
        end(db, job.experiment, "failed", str(error))
    else:
        dataset = end_reading(db, job)
        dataset.status, dataset.error = "failed", str(error)
        if isinstance(error, Refusal):
            dataset.refusal = {"message": error.message, "field": error.field, "line": error.line}


def end_reading(db: Transaction, job: Job) -> DatasetRecord:
    db.has_news = True
    db.delete(job)
    db.discard(upload_paths(job.project_id, job.dataset_id).values())
    return db.get_one(DatasetRecord, job.dataset_id)


def end_download(db: Transaction, job: Job) -> DownloadRecord:
    db.has_news = True
    db.delete(job)
    return db.get_one(DownloadRecord, job.key)


def end(
    db: Transaction, experiment: ExperimentRecord, status: Status, error: str | None = None
) -> None:
    """Deletes all its jobs but the finished units. Their workers stop at the next renewal."""
    experiment.status, experiment.error, experiment.finished_at = status, error, now()
    experiment.open_turns, experiment.turns_expire_at = 0, None
    project, db.has_news = experiment.project_id, True
    unfinished = delete(Job).where(Job.experiment_id == experiment.id, Job.state != "done")
    traces = db.scalars(unfinished.returning(Job.trace))
    db.discard(trace_path(project, trace) for trace in traces if trace)
    for turn in db.scalars(select(TurnRecord).filter_by(experiment_id=experiment.id)):
        db.discard(turn_files(project, turn))
        turn.open = False


def turn_files(project: str, turn: TurnRecord) -> list[str]:
    """The paths of its tables and of any answer. Some may have been deleted already."""
    answers = [answer_path(project, turn.id, turn.answer_digest)] if turn.answer_digest else []
    return [*answers, *turn_paths(project, turn).values()]


class Stalled(NamedTuple):
    id: int
    owner: str
    """The id of the download that it makes, or else of its experiment, or of its dataset."""


def stalled(store: Store, seconds: float) -> list[Stalled]:
    """The jobs sent over `seconds` ago whose owner has nothing running, longest waiting first.

    Jobs that have failed are left out: they may have killed their process.
    """
    other, download = aliased(Job), case((Job.kind == "download", Job.key))
    query = select(Job.id, func.coalesce(download, Job.experiment_id, Job.dataset_id)).where(
        Job.state == "sent",
        Job.seen_at < clock() - seconds,
        Job.failures == 0,
        ~exists().where(other.experiment_id == Job.experiment_id, other.state == "running"),
    )
    with store.read() as db:
        return [Stalled(*row) for row in db.execute(query.order_by(Job.seen_at))]


def count_by_state(store: Store) -> dict[str, int]:
    """The number of jobs that are `sent`, and that are `running`."""
    with store.read() as db:
        out = select(Job.state, func.count()).where(Job.seen_at > 0).group_by(Job.state)
        return {"sent": 0, "running": 0} | dict(db.execute(out).all())
