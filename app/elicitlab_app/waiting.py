"""Long polls. A waiting request is a future; one query, now and then, serves all of them."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Generic, TypeVar

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from elicitlab_app.batching import BatchedLookup
from elicitlab_worker.store import Store
from elicitlab_worker.store.tables import DatasetRecord, ExperimentRecord

T = TypeVar("T", DatasetRecord, ExperimentRecord)

_PAUSE = 0.02
_PAUSE_FOR_EACH = 0.0005


class StatusWatcher(Generic[T]):
    """Waits for rows of one table to reach one of the `awaited` statuses, or to be deleted."""

    def __init__(self, store: Store, table: type[T], awaited: Collection[str]) -> None:
        self._store, self.awaited = store, awaited
        self.table: type[T] = table
        self.rows: BatchedLookup[T] = BatchedLookup(self._load)
        self._waiters: dict[asyncio.Future[None], str] = {}
        self._watcher: asyncio.Task[None] | None = None
        self.closed = False
        """Set at shutdown: all who wait get their reply at once."""

    async def wait(self, id: str, seconds: float) -> None:
        self._waiters[waiter := asyncio.get_running_loop().create_future()] = id
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            del self._waiters[waiter]

    async def _watch(self) -> None:
        while ids := set(self._waiters.values()):
            with suppress(SQLAlchemyError):  # waiters ride out a restart of the database
                over = ids if self.closed else ids - await asyncio.to_thread(self._under_way, ids)
                for waiter, id in self._waiters.items():
                    if id in over and not waiter.done():
                        waiter.set_result(None)
            await asyncio.sleep(_PAUSE + _PAUSE_FOR_EACH * len(ids))

    def _load(self, ids: set[str]) -> dict[str, T]:
        with self._store.read() as db:
            return {
                row.id: row for row in db.scalars(select(self.table).where(self.table.id.in_(ids)))
            }

    def _under_way(self, ids: set[str]) -> set[str]:
        table = self.table
        with self._store.engine.connect() as db:
            rows = db.execute(select(table.id, table.status).where(table.id.in_(ids)))
            return {id for id, status in rows if status not in self.awaited}
