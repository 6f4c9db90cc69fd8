"""An interview in which each question depends on the last answer."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydantic import Field

from elicitlab.arrays import NO_ITEM, Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.data.ratings import MIDDLE, Ratings
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged
from elicitlab.models.item_weights import Sparse, as_sparse
from elicitlab.strategies.base import STRATEGIES, Strategy
from elicitlab.strategies.view import View

LIKES, DISLIKES, UNKNOWN = range(3)
_ROUNDING = 1e-6


@STRATEGIES.register("decision_tree")
class DecisionTree(Strategy):
    """Each question depends on the last answer: liked, disliked or unknown.

    A node asks the item whose three branches best predict its users' ratings, after Golbandi, Koren
    and Lempel (2011). What a user rated or was asked before leads down the tree at no cost.
    Questions left at a leaf go to the items that most of its users rated.
    """

    needs = ("ratings",)

    depth: int = Field(5, ge=1, le=20, description="The most items on the way to a leaf")
    candidates: int = Field(
        100, ge=1, le=10_000, description="How many of its most rated items a node tries"
    )
    min_users: int = Field(20, ge=2, lt=2**31, description="A node with fewer is a leaf")

    def interview(self, view: View, users: IndexArray, count: int) -> None:
        root = view.once(self, lambda: _Node(self, _Ground.of(view), view.known.sizes.nonzero()[0]))
        _descend(view, root, users, np.full(len(users), count))


def _descend(view: View, root: "_Node", users: IndexArray, left: Int64Array) -> None:
    """All users go down one level at a time, so that a level's questions are put together."""
    level = [(root, np.arange(len(users)))]
    at_leaves = np.full((len(users), left.max(initial=0)), NO_ITEM, np.int32)
    while level:
        items = np.full((len(users), 1), NO_ITEM, np.int32)
        for node, rows in level:
            items[rows] = node.item
            if node.item == NO_ITEM and len(rows):
                at_leaves[rows] = view.best(node.favourites(), users[rows], at_leaves.shape[1])
        is_new = (items != NO_ITEM) & (view.barred.locate(users, items, view.known.n_items) < 0)
        answers = view.ask(users, np.where(is_new, items, NO_ITEM))
        places = view.known.locate(users, items)
        answers[places >= 0] = view.known.values[places[places >= 0]]
        left = left - is_new[:, 0]
        sides = np.where(left > 0, _sides(answers[:, 0]), -1)
        level = [
            (child, onward)
            for node, rows in level
            for side, child in enumerate(node.children)
            if len(onward := rows[sides[rows] == side])
        ]
    view.ask(users, np.where(np.arange(at_leaves.shape[1]) < left[:, None], at_leaves, NO_ITEM))


def _sides(ratings: Float32Array) -> Int64Array:
    return np.select([ratings > MIDDLE, ratings <= MIDDLE], [LIKES, DISLIKES], UNKNOWN)


@dataclass(frozen=True, eq=False)
class _Ground:
    """What all nodes of a tree learn from."""

    known: Ratings
    ties: IndexArray
    residuals: Sparse
    """Each rating less its user's mean: a generous user is not thereby of another taste."""

    @staticmethod
    def of(view: View) -> "_Ground":
        known = view.known
        means = known.sum_by_user(known.values) / np.maximum(known.sizes, 1)
        residuals = (known.values - means[known.users]).astype(np.float32)
        return _Ground(known, view.knowledge.ties, as_sparse(replace(known, values=residuals)))


@dataclass(eq=False)
class _Node:
    """It finds its item when a user first arrives, so that no branch is grown in vain."""

    tree: DecisionTree
    ground: _Ground
    members: Int64Array
    depth: int = 0

    def favourites(self) -> Float64Array:
        """Popularity among the members, and where that is equal, among all users."""
        known, rated = self.ground.known, self.ground.residuals[self.members].indices
        return np.bincount(rated, minlength=known.n_items) + known.popularity / (known.n_users + 1)

    @cached_property
    def item(self) -> int:
        """The item to ask, or `NO_ITEM` at a leaf."""
        if self.depth == self.tree.depth or len(self.members) < self.tree.min_users:
            return NO_ITEM
        own, items = self.ground.residuals[self.members], self.ground.known.n_items
        counts = np.bincount(own.indices, minlength=items)
        rated, places = np.flatnonzero(counts), np.cumsum(counts > 0, dtype=np.int32) - 1
        profiles = Ragged(own.indptr.astype(np.int64), places[own.indices])
        sums = np.bincount(own.indices, own.data, items)
        whole = np.column_stack([sums, counts])[rated].astype(np.float64)
        parts = np.zeros((2, *whole.shape))
        best, most = NO_ITEM, _ROUNDING
        order = np.lexsort((self.ground.ties[rated], -counts[rated]))
        for item in rated[order[: self.tree.candidates]].tolist():
            checkpoint()
            gain = _gain(profiles, own.data, *self._raters(item), whole, parts)
            if gain > most + _ROUNDING:
                best, most = item, gain
        return best

    @cached_property
    def children(self) -> list["_Node"]:
        if self.item == NO_ITEM:
            return []
        rows, ratings = self._raters(self.item)
        answers = np.full(len(self.members), np.nan, np.float32)
        answers[rows] = ratings
        return [
            _Node(self.tree, self.ground, self.members[_sides(answers) == side], self.depth + 1)
            for side in (LIKES, DISLIKES, UNKNOWN)
        ]

    def _raters(self, item: int) -> tuple[Int64Array, Float32Array]:
        """Where among the members the item's raters stand, and their ratings."""
        by_item = self.ground.known.by_item
        span = slice(by_item.starts[item], by_item.starts[item + 1])
        raters = by_item.items[span]
        rows = np.searchsorted(self.members, raters)
        inside = self.members.take(rows, mode="clip") == raters
        return rows[inside], by_item.values[span][inside]


@kernel
def _gain(
    profiles: Ragged,
    residuals: Float32Array,
    rows: Int64Array,
    ratings: Float32Array,
    whole: Float64Array,
    parts: Float64Array,
) -> float:
    """By how much the squared error falls when each branch predicts its own mean for each item.

    `whole` and `parts` hold a sum and a count for each item. Only raters are visited: the unknown
    branch, by far the largest, is what they leave of the whole.
    """
    for n in range(len(rows)):
        part = parts[LIKES if ratings[n] > MIDDLE else DISLIKES]
        span = slice(profiles.starts[rows[n]], profiles.starts[rows[n] + 1])
        items, values = profiles.members[span], residuals[span]
        for at in range(len(items)):
            part[np.uint32(items[at]), 0] += values[at]
            part[np.uint32(items[at]), 1] += 1
    gain = 0.0
    for item in range(len(whole)):
        total, count = whole[item, 0], whole[item, 1]
        explained = -total * total / count
        for side in range(2):
            explained += parts[side, item, 0] ** 2 / max(parts[side, item, 1], 1)
            total, count = total - parts[side, item, 0], count - parts[side, item, 1]
            parts[side, item, 0] = parts[side, item, 1] = 0
        gain += explained + total * total / max(count, 1)
    return gain
