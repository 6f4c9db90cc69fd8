"""Look-ups that come in together share one query, so that a crowd of pollers costs little."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T")

_PAUSE = 0.005


class BatchedLookup(Generic[T]):
    """Nothing is cached: each answer comes from a query that began after its question."""

    def __init__(self, load: Callable[[set[str]], Mapping[str, T]]) -> None:
        self._load, self._keys = load, set[str]()
        self._next: asyncio.Task[Mapping[str, T]] | None = None
        self._one_at_a_time = asyncio.Lock()

    async def get(self, key: str) -> T | None:
        self._keys.add(key)
        self._next = self._next or asyncio.create_task(self._query())
        return (await asyncio.shield(self._next)).get(key)

    async def _query(self) -> Mapping[str, T]:
        async with self._one_at_a_time:
            await asyncio.sleep(_PAUSE)
            keys, self._keys, self._next = self._keys, set(), None
            return await asyncio.to_thread(self._load, keys)
