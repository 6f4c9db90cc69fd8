"""Look-ups that come in together share one query, so that many polling clients cost little."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

T = TypeVar("T")

_GATHER_SECONDS = 0.005


class BatchedLookup(Generic[T]):
    """Nothing is cached: each look-up is served by a query that began after it was made."""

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
            await asyncio.sleep(_GATHER_SECONDS)
            keys, self._keys, self._next = self._keys, set(), None
            return await asyncio.to_thread(self._load, keys)
