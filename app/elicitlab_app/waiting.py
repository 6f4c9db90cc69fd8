"""Long polls. One repeated query checks on all the waiting requests together."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Generic, TypeVar

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError

from elicitlab_app.batching import BatchedLookup
from elicitlab_worker.store import Store
from elicitlab_worker.store.tables import DatasetRecord, DownloadRecord, ExperimentRecord

T = TypeVar("T", DatasetRecord, DownloadRecord, ExperimentRecord)

_PAUSE_SECONDS = 0.02
_PAUSE_SECONDS_PER_ID = 0.0005
_EMBEDDED_PAUSE_SECONDS = 0.25
"""Embedded workers tell of their news, and each query would hold up their threads."""


class StatusWatcher(Generic[T]):
    """Waits for rows of one table to reach one of the `awaited` statuses, or to be deleted."""

    def __init__(
        self, store: Store, table: type[T], awaited: Collection[str], embedded: bool
    ) -> None:
        self._store, self.awaited = store, awaited
        self._longer_pause = _EMBEDDED_PAUSE_SECONDS if embedded else 0
        self._look_again = asyncio.Event()
        self.table: type[T] = table
        self.rows: BatchedLookup[T] = BatchedLookup(self._load)
        self._waiters: dict[asyncio.Future[None], str] = {}
        self._watcher: asyncio.Task[None] | None = None
        self.closed = False
        """Set at shutdown: every waiting request is answered at once."""

    async def wait(self, id: str, seconds: float) -> None:
        self._waiters[waiter := asyncio.get_running_loop().create_future()] = id
        self._look_again.set()  # the news may have come since the caller looked
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([waiter], timeout=seconds)
        finally:
            del self._waiters[waiter]

    async def _watch(self) -> None:
        loop = asyncio.get_running_loop()

        def tell() -> None:
            with suppress(RuntimeError):  # the server has just stopped
                loop.call_soon_threadsafe(self._look_again.set)

        self._store.on_news.add(tell)
        try:
            while ids := set(self._waiters.values()):
                self._look_again.clear()
                await self._release(ids)
                await asyncio.sleep(_PAUSE_SECONDS + _PAUSE_SECONDS_PER_ID * len(ids))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._look_again.wait(), self._longer_pause)
        finally:
            self._store.on_news.remove(tell)

    async def _release(self, ids: set[str]) -> None:
        with suppress(SQLAlchemyError):  # keep waiting while the database restarts
            done = ids if self.closed else ids - await asyncio.to_thread(self._pending, ids)
            for waiter, id in self._waiters.items():
                if id in done and not waiter.done():
                    waiter.set_result(None)

    def _load(self, ids: set[str]) -> dict[str, T]:
        with self._store.read() as db:
            rows = db.scalars(select(self.table).where(self.table.id.in_(ids)))
            return {row.id: row for row in rows}

    def _pending(self, ids: set[str]) -> set[str]:
        table = self.table
        with self._store.engine.connect() as db:
            rows = db.execute(select(table.id, table.status).where(table.id.in_(ids)))
            return {id for id, status in rows if status not in self.awaited}
