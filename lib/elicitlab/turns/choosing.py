"""From a team's scores to each user's best items, in NumPy: the client compiles nothing."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from elicitlab.arrays import Float64Array, IndexArray, Int64Array
from elicitlab.errors import Refusal

Scores: TypeAlias = ArrayLike | Callable[[IndexArray], ArrayLike]

_SCORES_AT_ONCE = 2**21


def choose(
    scores: Scores,
    rows: IndexArray,
    *,
    counts: Iterable[int],
    excluded: tuple[IndexArray, IndexArray],
    shape: tuple[int, int],
    seed: int,
) -> Iterator[Int64Array]:
    """For each of `rows`, its `count` best columns that are not `excluded`, in order."""
    users, items = shape
    ties = np.random.default_rng(seed).permutation(items)
    starts = np.append(0, np.bincount(excluded[0], minlength=users).cumsum())
    by_row = excluded[1][np.argsort(excluded[0], kind="stable")]

    rankers: Iterable[Callable[[int], Int64Array]]
    if callable(scores) or np.ndim(scores) == 2:
        rankers = (_ranker(own, ties) for own in _each_row(scores, rows, shape))
    else:
        shared = _ranker(_checked(scores, (items,)), ties)(items)
        rankers = itertools.repeat(lambda depth: shared[:depth], len(rows))

    free = np.ones(items, np.bool_)
    for row, count, ranker in zip(rows, counts, rankers, strict=True):
        own = by_row[starts[row] : starts[row + 1]]
        ranked = ranker(count + len(own))  # deep enough, even if all that is excluded comes first
        free[own] = False
        yield ranked[free[ranked]][:count]
        free[own] = True


def _each_row(scores: Scores, rows: IndexArray, shape: tuple[int, int]) -> Iterator[Float64Array]:
    if not callable(scores):
        _require_shape(np.shape(scores), shape)
        scores = np.asarray(scores).__getitem__
    step = max(1, _SCORES_AT_ONCE // shape[1])
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        yield from _checked(scores(block), (len(block), shape[1]))


def _ranker(scores: Float64Array, ties: Int64Array) -> Callable[[int], Int64Array]:
    def top(depth: int) -> Int64Array:
        costs, last = -scores[ties], min(depth, len(ties)) - 1
        within = np.flatnonzero((costs <= np.partition(costs, last)[last]) & (costs < np.inf))
        return ties[within[np.argsort(costs[within], kind="stable")[:depth]]]

    return top


def _checked(scores: ArrayLike, shape: tuple[int, ...]) -> Float64Array:
    _require_shape(np.shape(scores), shape)
    array = np.asarray(scores, np.float64)
    if np.isnan(array).any():
        raise Refusal("a score is NaN; give a number, or `-inf` for an item to leave out")
    return array


def _require_shape(given: tuple[int, ...], wanted: tuple[int, ...]) -> None:
    if given != wanted:
        raise Refusal(
            f"the scores have the shape {given}, and {wanted} is needed: "
            "their rows and columns are those of `turn.matrix`"
        )
