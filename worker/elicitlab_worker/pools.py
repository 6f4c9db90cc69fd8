"""The two homes of the same task: threads beside the API, or processes of their own."""

import ctypes
import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from celery import Celery, bootsteps, signals
from celery.concurrency.thread import TaskPool
from celery.utils.sysinfo import cpu_budget  # type: ignore[attr-defined, unused-ignore]

from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab_worker.broker import Broker
from elicitlab_worker.store import Store
from elicitlab_worker.tasks import run_job

log = logging.getLogger(__name__)

_ALONE: dict[str, Any] = {"without_heartbeat": True, "without_mingle": True, "without_gossip": True}
_PRESENCE_SECONDS = 10
_NICENESS = 15
"""On cores that they share, the API and the database go before the arithmetic."""
_GRACE_SECONDS = 10


class _Threads(TaskPool):
    """Celery finds a task in the thread's current application, and a process may have several."""

    def __init__(self, *args: Any, app: Celery, **options: Any) -> None:
        super().__init__(*args, app=app, **options)
        self.executor = ThreadPoolExecutor(self.limit, "job", initializer=app.set_current)


@contextmanager
def embedded_worker(
    store: Store, broker: Broker, settings: Settings
) -> Iterator[Callable[[], bool]]:
    """Yields a check that it is alive. On leaving, running units are handed back."""
    stopping = threading.Event()
    broker.handle_with(lambda id: run_job(store, id, stopping.is_set))
    worker: Any = broker.celery.WorkController(
        pool=_Threads, concurrency=_concurrency(settings), **_ALONE
    )
    thread = threading.Thread(target=worker.start, name="celery", daemon=True)
    thread.start()
    try:
        yield thread.is_alive
    finally:
        stopping.set()
        # Celery takes seconds to wind down its consumer, so only the tasks are waited for.
        threading.Thread(target=worker.stop, daemon=True).start()
        if executor := getattr(worker.pool, "executor", None):
            executor.shutdown(cancel_futures=True)


def run_worker(settings: Settings, heartbeat_file: Path | None = None) -> int:
    """Until SIGTERM or Ctrl-C, upon which running units are handed back. Returns the exit code."""
    broker = Broker(settings)
    if broker.embedded:
        raise Refusal("set ELICITLAB_BROKER_URL; without it, `elicitlab serve` does its own work")
    os.nice(_NICENESS)
    Store(settings).engine.dispose()  # migrates, and fails here if a URL is wrong
    own_store = cache(lambda: Store(settings, broker.send))  # connections do not survive a fork
    stopping = multiprocessing.RawValue(ctypes.c_bool)
    broker.handle_with(lambda id: run_job(own_store(), id, lambda: stopping.value))

    def announce() -> None:
        try:
            broker.announce_worker(_PRESENCE_SECONDS)
        except Exception as error:
            log.warning("the broker does not answer: %s", error)
        else:
            if heartbeat_file:
                heartbeat_file.touch()

    class Presence(bootsteps.StartStopStep):
        """Runs on the consumer's own loop, so it falls silent when the worker takes no tasks."""

        requires: Any = ("celery.worker.consumer.tasks:Tasks",)
        timer: Any = None

        def start(self, parent: Any) -> None:
            self.timer = parent.timer.call_repeatedly(_PRESENCE_SECONDS / 4, announce)
            announce()
            log.info("worker ready", extra={"concurrency": _concurrency(settings)})

        def stop(self, parent: Any) -> None:
            if self.timer:
                self.timer.cancel()

    def stop(**_: object) -> None:
        stopping.value = True
        (deadline := threading.Timer(_GRACE_SECONDS, _leave)).daemon = True
        deadline.start()

    broker.celery.steps["consumer"].add(Presence)
    signals.worker_shutting_down.connect(stop, weak=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # or Celery replaces our handler
    worker: Any = broker.celery.Worker(
        pool="prefork",
        concurrency=_concurrency(settings),
        quiet=True,
        redirect_stdouts=False,
        **_ALONE,
    )
    worker.start()
    return worker.exitcode or 0


def _leave() -> None:
    """A job may be in a step that cannot be interrupted, and Celery's children can wait 30 s for a
    result to be collected. Leases bring back whatever is cut short."""
    log.warning("the worker did not wind down in time, and leaves")
    os._exit(0)


def _concurrency(settings: Settings) -> int:
    """By default the cores that a container's quota allows."""
    return settings.concurrency or int(cpu_budget(use_cgroup_quota=True).count)
