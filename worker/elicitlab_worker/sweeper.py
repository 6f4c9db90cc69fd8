"""Periodic recovery and clean-up. It runs in the API's process; several may run at once."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from sqlalchemy import select, update

from elicitlab.settings import Settings
from elicitlab_worker.broker import Broker
from elicitlab_worker.orphans import cancel_orphans
from elicitlab_worker.store import Store, jobs, removal
from elicitlab_worker.store.database import clock
from elicitlab_worker.store.tables import ExperimentRecord, Job, now

log = logging.getLogger(__name__)

CLEAN_UP_EVERY = timedelta(hours=1)
STRAY_AFTER = timedelta(hours=6)
DOWNLOADS_LAST = timedelta(days=7)


@contextmanager
def sweeping(store: Store, broker: Broker, settings: Settings) -> Iterator[None]:
    lease, stop = settings.lease_seconds, threading.Event()

    def repeat(sweep: Callable[[], object], seconds: float) -> None:
        while not stop.is_set():
            try:
                sweep()
            except Exception as error:
                log.warning("a sweep failed, and will be repeated: %s", error)
            stop.wait(seconds)

    cancel_orphans(store, settings)  # before their jobs can be sent again
    # A thread each, so that a frozen broker or a slow storage holds up no other sweep.
    sweeps = (
        (lambda: reclaim(store, lease), lease / 5),
        (lambda: resend(store, broker, lease / 3), lease / 5),
        (lambda: expire(store), lease / 5),
        (lambda: cancel_orphans(store, settings), lease / 5),
        (lambda: clean_up(store, settings), CLEAN_UP_EVERY.total_seconds()),
    )
    threads = [threading.Thread(target=repeat, args=sweep, daemon=True) for sweep in sweeps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(1)


def reclaim(store: Store, lease: float) -> None:
    """Requeues the jobs whose lease has run out."""
    silent = select(Job.id).where(Job.state == "running", Job.seen_at < clock() - lease)
    with store.read() as reader:
        ids = reader.scalars(silent).all()
    for id in ids:
        with store.write() as db:
            if (job := jobs.lock(db, id)) and db.scalar(silent.filter_by(id=id)):
                log.warning("a lease ran out", extra={"job": id, "experiment": job.experiment_id})
                experiment = job.experiment
                jobs.retry(db, job, "its worker died or froze, perhaps for lack of memory")
                if experiment:
                    jobs.dispatch(db, experiment)


def resend(store: Store, broker: Broker, waited: float) -> None:
    """Sends unclaimed jobs again, if the broker holds fewer messages than it was given."""
    if not (sent := jobs.count_by_state(store)["sent"]) or broker.length() >= sent:
        return
    overdue = select(Job.id).where(Job.state == "sent", Job.seen_at < clock() - waited)
    with store.write() as db:
        again = update(Job).where(Job.id.in_(overdue.with_for_update(skip_locked=True)))
        db.to_send += db.scalars(again.values(seen_at=clock()).returning(Job.id))


def expire(store: Store) -> None:
    """Fails the experiments that have run, or waited for an answer, for too long."""
    with store.read() as reader:
        live = select(ExperimentRecord).where(ExperimentRecord.status.in_(["running", "waiting"]))
        ids = [experiment.id for experiment in reader.scalars(live) if _overdue(experiment)]
    for id in ids:
        with store.write() as db:
            experiment = db.get(ExperimentRecord, id, with_for_update=True)
            if experiment and (reason := _overdue(experiment)):
                log.warning("experiment expired: %s", reason, extra={"experiment": id})
                jobs.end(db, experiment, "failed", reason)


def _overdue(experiment: ExperimentRecord) -> str | None:
    if experiment.finished_at or not experiment.started_at:
        return None
    if experiment.turns_expire_at and experiment.turns_expire_at < now():
        return (
            f"no turn was answered for {experiment.turn_seconds:g} s; keep the client that serves "
            "the `external` code running until the experiment ends"
        )
    if (now() - experiment.started_at).total_seconds() > experiment.run_seconds:
        return (
            f"it ran past the limit of {experiment.run_seconds:g} s; submit it again to go on from "
            "the finished units, or make it smaller"
        )
    return None


def clean_up(store: Store, settings: Settings) -> None:
    if settings.retention_days:
        removal.remove_old_experiments(store, timedelta(days=settings.retention_days))
    removal.remove_old_downloads(store, DOWNLOADS_LAST)
    removal.remove_stray_files(store, STRAY_AFTER)
