"""A worker's spare slot, which lets small work through while long jobs hold all the other slots.

It is a thread beside a long job. It takes jobs straight from SQL, since the next message in the
broker is usually another long one, and only for an upload or an experiment with nothing running.
So a lone experiment never uses it, and a worker runs at most one job more than its concurrency.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from elicitlab_worker.store import Store, jobs
from elicitlab_worker.tasks import run_job

log = logging.getLogger(__name__)

LONG_SECONDS = 2.0
"""After this long in the spare slot, a job is requeued as soon as other work waits for the slot."""
_WAITED_SECONDS = 0.25
"""An idle worker would have taken a job by then."""
_POLL_SECONDS = 0.5


class SpareSlot:
    def __init__(self, store: Store, stopping: Callable[[], bool]) -> None:
        self._store, self._stopping = store, stopping
        self._in_use = threading.Lock()
        self._too_long = deque[str](maxlen=1000)
        """The experiments that had to give up the slot. They are not given it again."""

    def run_job(self, id: int) -> None:
        """Runs a job from the broker on this thread, and offers the spare slot meanwhile."""
        done = threading.Event()
        spare = threading.Thread(target=self._offer, args=[done], name="spare", daemon=True)
        spare.start()
        try:
            run_job(self._store, id, self._stopping)
        finally:
            done.set()
            spare.join()

    def _offer(self, done: threading.Event) -> None:
        while not done.wait(_POLL_SECONDS):
            if self._in_use.acquire(blocking=False):
                try:
                    with suppress(SQLAlchemyError):  # the sweeper requeues a job that is cut short
                        self._run_waiting_jobs(done)
                finally:
                    self._in_use.release()

    def _run_waiting_jobs(self, done: threading.Event) -> None:
        waiting = self._next(_WAITED_SECONDS)
        while waiting and not (done.is_set() or self._stopping()):
            self._run(waiting)
            waiting = self._next(0)

    def _run(self, job: jobs.Stalled) -> None:
        next_look = time.monotonic() + LONG_SECONDS

        def must_stop() -> bool:
            nonlocal next_look
            if time.monotonic() > next_look:
                next_look = time.monotonic() + _POLL_SECONDS
                if self._next(_WAITED_SECONDS):
                    log.info("job is too long for the spare slot")
                    self._too_long.append(job.owner)
                    return True
            return self._stopping()

        run_job(self._store, job.id, must_stop)

    def _next(self, waited: float) -> jobs.Stalled | None:
        with suppress(SQLAlchemyError):
            stalled = jobs.stalled(self._store, waited)
            return next((job for job in stalled if job.owner not in self._too_long), None)
        return None
