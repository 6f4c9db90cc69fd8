"""`elicitlab worker`: a Celery worker whose pool is processes, one for each job at a time."""

import ctypes
import gc
import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import billiard
from billiard.process import current_process
from billiard.sharedctypes import RawValue
from celery import bootsteps
from celery.worker import state
from sqlalchemy.exc import OperationalError

from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab_worker.broker import Broker
from elicitlab_worker.logs import log_as_json
from elicitlab_worker.spare import SpareSlot
from elicitlab_worker.store import Store
from elicitlab_worker.store.database import service_id
from elicitlab_worker.store.files import Files, marker_path
from elicitlab_worker.tasks import run_job

log = logging.getLogger(__name__)

_ANNOUNCED_FOR_SECONDS = 10
_SHUTDOWN_SECONDS = 10
_PAUSE_SECONDS = 1
_NICENESS = 15
"""A low priority, so that the API and the database stay quick on cores that workers share."""


def run_worker(settings: Settings, heartbeat_file: Path | None = None) -> int:
    """Until SIGTERM or Ctrl-C, upon which running jobs are requeued. Returns the exit code."""
    if not settings.broker_url:
        raise Refusal("set ELICITLAB_BROKER_URL; without it, `elicitlab serve` does its own work")
    if not settings.database_url:
        raise Refusal("set ELICITLAB_DATABASE_URL to the database that the API uses")
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # the pool's processes read some of them directly
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    store = Store(settings)
    service = service_id(store.engine)
    store.engine.dispose()
    broker, handler = Broker(settings, service), _TaskHandler(settings, service)
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: _shut_down(handler))
    if not _wait_for_the_api(settings, service, handler.is_stopping):
        return 0

    def announce() -> None:
        if handler.lacks_database():
            return
        try:
            broker.announce_worker(_ANNOUNCED_FOR_SECONDS)
        except Exception as error:
            log.warning("the broker does not answer: %s", error)
        else:
            if heartbeat_file:
                heartbeat_file.touch()

    class Heartbeat(bootsteps.StartStopStep):
        """Runs on the consumer's own loop, so it stops when the worker can take no tasks."""

        requires: Any = ("celery.worker.consumer.tasks:Tasks",)
        timer: Any = None

        def start(self, parent: Any) -> None:
            self.timer = parent.timer.call_repeatedly(_ANNOUNCED_FOR_SECONDS / 4, announce)
            announce()
            log.info("worker ready", extra={"concurrency": worker.concurrency})

        def stop(self, parent: Any) -> None:
            if self.timer:
                self.timer.cancel()

    broker.celery.steps["consumer"].add(Heartbeat)
    broker.handle_with(handler)
    worker = broker.worker("prefork", settings.concurrency)
    gc.freeze()  # or each pool process's full collections walk, and so copy, all that was imported
    worker.start()
    return worker.exitcode or 0


def _wait_for_the_api(settings: Settings, service: str, stopping: Callable[[], bool]) -> bool:
    """The API writes its database's id into its storage, so a worker can check that it has both."""

    def look() -> bool:
        # In another process: once obstore has made a request, it hangs in every later fork.
        # Use the pool's start method: Python's default would leave a fork server running.
        with ProcessPoolExecutor(1, get_context(billiard.get_start_method())) as other:
            return other.submit(_has_marker, settings, service).result()

    if not (found := look()):
        log.warning(
            "waiting for the API to start; if it runs, its ELICITLAB_DATABASE_URL or "
            "ELICITLAB_STORAGE_URL differs from this worker's"
        )
    while not (found or stopping()):
        time.sleep(_PAUSE_SECONDS)
        found = look()
    return found


def _has_marker(settings: Settings, service: str) -> bool:
    return Files(settings).exists(marker_path(service))


class _TaskHandler:
    """Made in the main process. Each pool process gets a copy, and opens its own connections."""

    def __init__(self, settings: Settings, service: str) -> None:
        # One connection stays open. The second is for a lease while the job uses the first.
        self._settings = settings.model_copy(update={"database_connections": 2})
        self._service = service
        # In shared memory, so all copies see them.
        self._stopping = RawValue(ctypes.c_bool)
        self._database_failed_at = RawValue(ctypes.c_double)

    def __call__(self, id: int) -> None:
        try:
            self._run_job(id)
        except (ConnectionError, OperationalError) as error:
            log.error("the worker cannot use the database: %s", error, extra={"job": id})
            self._database_failed_at.value = time.time()
            self._broker.send(id)  # for a process that has a connection, while this one pauses
            time.sleep(_PAUSE_SECONDS)
        else:
            self._database_failed_at.value = 0

    def lacks_database(self) -> bool:
        return bool(time.time() - self._database_failed_at.value < _ANNOUNCED_FOR_SECONDS)

    def stop(self) -> None:
        self._stopping.value = True

    def is_stopping(self) -> bool:
        return bool(self._stopping.value)

    @cached_property
    def _broker(self) -> Broker:
        return Broker(self._settings, self._service)

    @cached_property
    def _run_job(self) -> Callable[[int], None]:
        log_as_json(self._settings.log_level)  # a spawned process inherits no logging
        store = Store(self._settings, self._broker.send)
        process: Any = current_process()
        if process.index == 0:  # a worker has one spare slot, which bounds its memory
            return SpareSlot(store, self.is_stopping).run_job
        return partial(run_job, store, stopping=self.is_stopping)


def _shut_down(handler: _TaskHandler) -> None:
    """In place of Celery's own signal handlers, which print lines that are not JSON."""
    handler.stop()
    state.should_stop = 0  # type: ignore[assignment]  # the consumer then stops with this code
    deadline = threading.Timer(_SHUTDOWN_SECONDS, _exit_now)
    deadline.daemon = True
    deadline.start()


def _exit_now() -> None:
    """A job may be in a step that cannot be interrupted, and a pool process can wait 30 s for its
    result to be collected. The sweeper requeues the jobs that are cut short."""
    log.warning("the worker did not stop in time, and exits")
    os._exit(0)
