"""One list of any length for each user (or item), laid end to end."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from elicitlab.arrays import NO_ITEM, IndexArray, Int64Array
from elicitlab.kernels import kernel, subroutine


class Ragged(NamedTuple):
    """Row `r` is `members[starts[r]:starts[r + 1]]`.

    >>> lists = np.array([[7, 5], [3, NO_ITEM]], np.int32)
    >>> Ragged.of_lists(lists, owners=np.array([2, 0], np.int32), rows=3)
    Ragged(starts=array([0, 1, 1, 3]), members=array([3, 7, 5], dtype=int32))
    """

    starts: Int64Array
    members: IndexArray

    @staticmethod
    def empty(rows: int) -> "Ragged":
        return Ragged(np.zeros(rows + 1, np.int64), np.empty(0, np.int32))

    @staticmethod
    def of_rows(rows: Sequence[Sequence[int] | IndexArray]) -> "Ragged":
        members = np.concatenate([np.empty(0, np.int32), *(np.asarray(r, np.int32) for r in rows)])
        return Ragged(starts_of(np.array([len(row) for row in rows], np.int64)), members)

    @staticmethod
    def of_lists(lists: IndexArray, owners: IndexArray, rows: int) -> "Ragged":
        """From padded lists, one for each of `owners`."""
        order, sizes = np.argsort(owners), np.zeros(rows, np.int64)
        lists = lists.take(order, axis=0)
        listed = lists != NO_ITEM
        sizes[owners[order]] = listed.sum(axis=1, dtype=np.int32)
        return Ragged(starts_of(sizes), lists.ravel() if listed.all() else lists[listed])

    def row(self, row: int) -> IndexArray:
        return self.members[self.starts[row] : self.starts[row + 1]]

    def to_lists(self, rows: IndexArray, length: int) -> IndexArray:
        """Some rows, cut or padded to one length."""
        places = self.starts[rows, None] + np.arange(length)
        inside = places < self.starts[rows + 1, None]
        lists = np.full(places.shape, NO_ITEM, np.int32)
        lists[inside] = self.members[places[inside]]
        return lists

    def places_of(self, rows: IndexArray) -> tuple[Int64Array, Int64Array]:
        """For a `Ragged` of just these rows: its `starts`, and where its members stand here."""
        sizes = self.sizes[rows]
        starts = starts_of(sizes)
        return starts, np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], sizes)

    @property
    def sizes(self) -> Int64Array:
        return self.starts[1:] - self.starts[:-1]

    @property
    def owners(self) -> IndexArray:
        """The row of each member."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.sizes)

    def joined(self, other: "Ragged") -> "Ragged":
        """Each row followed by the same row of `other`."""
        members = np.empty(len(self.members) + len(other.members), np.int32)
        _interleave(self, other, members)
        return Ragged(self.starts + other.starts, members)

    def locate(self, rows: IndexArray, lists: IndexArray, universe: int) -> Int64Array:
        """Where in `members` each entry of `lists[n]` stands within row `rows[n]`, or -1."""
        found = np.empty(lists.shape, np.int64)
        _locate(self, rows, lists, np.full(universe + 1, -1, np.int64), found)
        return found


class _HasStarts(Protocol):
    @property
    def starts(self) -> Int64Array: ...


def starts_of(sizes: Int64Array) -> Int64Array:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


@subroutine
def span(ragged: _HasStarts, row: int) -> tuple[np.uint64, np.uint64]:
    """For `range` in a kernel. Unsigned, so that no index is checked for being negative."""
    return np.uint64(ragged.starts[row]), np.uint64(ragged.starts[row + 1])


@kernel
def _interleave(first: Ragged, second: Ragged, members: IndexArray) -> None:
    at = 0
    for row in range(len(first.starts) - 1):
        for part in (first, second):
            source = part.members[part.starts[row] : part.starts[row + 1]]
            target = members[at:]
            for n in range(len(source)):
                target[n] = source[n]
            at += len(source)


@kernel
def _locate(
    ragged: Ragged, rows: IndexArray, lists: IndexArray, place: Int64Array, found: Int64Array
) -> None:
    for n in range(len(rows)):
        start, stop = ragged.starts[rows[n]], ragged.starts[rows[n] + 1]
        if n == 0 or rows[n] != rows[n - 1]:
            for at in range(*span(ragged, rows[n])):
                place[np.uint32(ragged.members[at])] = at
        for rank in range(lists.shape[1]):
            # What other rows left in `place` lies outside this span. Its last is for `NO_ITEM`.
            at = place[lists[n, rank]]
            found[n, rank] = at if (start <= at) & (at < stop) else -1
