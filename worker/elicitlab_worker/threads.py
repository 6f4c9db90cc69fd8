"""The embedded worker: a Celery worker whose pool is threads of the API's process."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from celery import Celery
from celery.concurrency.thread import TaskPool

from elicitlab.settings import Settings
from elicitlab_worker.broker import Broker
from elicitlab_worker.spare import SpareSlot
from elicitlab_worker.store import Store


class _Threads(TaskPool):
    """Celery finds a task in the thread's current application, and a process may have several."""

    def __init__(self, *args: Any, app: Celery, **options: Any) -> None:
        super().__init__(*args, app=app, **options)
        self.executor = ThreadPoolExecutor(self.limit, "job", initializer=app.set_current)


@contextmanager
def embedded_worker(
    store: Store, broker: Broker, settings: Settings
) -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether it is alive. On leaving, running jobs are requeued."""
    stopping = threading.Event()
    broker.handle_with(SpareSlot(store, stopping.is_set).run_job)
    worker = broker.worker(_Threads, settings.concurrency)
    thread = threading.Thread(target=worker.start, name="celery", daemon=True)
    thread.start()
    try:
        yield thread.is_alive
    finally:
        stopping.set()
        # Celery takes seconds to stop its consumer, so only the tasks are waited for.
        threading.Thread(target=worker.stop, daemon=True).start()
        if executor := getattr(worker.pool, "executor", None):
            executor.shutdown(cancel_futures=True)
