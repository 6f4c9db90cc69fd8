"""The one task: claim a job, hold its lease while it runs, and record a failure."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from elicitlab.errors import Refusal
from elicitlab.interrupts import on_checkpoint
from elicitlab_worker import logs, work
from elicitlab_worker.store import Store, jobs
from elicitlab_worker.store.files import StorageError
from elicitlab_worker.store.tables import Job

log = logging.getLogger(__name__)

_RENEWAL_SECONDS = 0.5
"""Far more often than a lease needs, because renewing is also how a worker hears of a cancel."""


class _Stopping(Exception):
    pass


def run_job(store: Store, id: int, stopping: Callable[[], bool]) -> None:
    """`stopping` is asked at each checkpoint. If it is true, the job is requeued at no cost."""
    if stopping() or (job := jobs.claim(store, id)) is None:
        return
    started = time.monotonic()
    with logs.with_ids(job=id, kind=job.kind, experiment=job.experiment_id, dataset=job.dataset_id):
        try:
            with _lease(store, job, stopping):
                work.KINDS[job.kind](store, job)
            log.info("job ran", extra={"seconds": round(time.monotonic() - started, 3)})
        except jobs.LeaseLost:
            log.info("job was cancelled or reassigned")
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in Polars is no `Exception`
            with suppress(jobs.LeaseLost):
                _requeue_or_fail(store, job, error)


def _requeue_or_fail(store: Store, claimed: Job, error: BaseException) -> None:
    with jobs.write_with_lease(store, claimed) as (db, job):
        if isinstance(error, _Stopping):
            jobs.requeue(db, job)
        elif isinstance(error, Refusal):
            jobs.fail(db, job, error)
        else:
            log.error("job failed", exc_info=error)
            jobs.retry(db, job, _cause(error))


def _cause(error: BaseException) -> str:
    if isinstance(error, StorageError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"of the worker's disk or system: {error.strerror}"
    if isinstance(error, MemoryError):
        return "its worker ran out of memory"
    return f"of {type(error).__name__}; the service's log has the details"


@contextmanager
def _lease(store: Store, job: Job, stopping: Callable[[], bool]) -> Iterator[None]:
    """Renews the lease on a thread, and makes the engine's checkpoints raise once it is lost."""
    done, lost = threading.Event(), threading.Event()

    def renew() -> None:
        while not done.wait(_RENEWAL_SECONDS):
            with suppress(SQLAlchemyError):  # the database may be back before the lease ends
                if not jobs.renew(store, job):
                    return lost.set()
        return None

    def check() -> None:
        if lost.is_set():
            raise jobs.LeaseLost
        if stopping():
            raise _Stopping

    threading.Thread(target=renew, name="lease", daemon=True).start()
    try:
        with on_checkpoint(check):
            yield
    finally:
        done.set()
