"""An interview in which each question depends on the last answer."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from elicitlab.arrays import (
    NO_ITEM,
    BoolArray,
    Float32Array,
    Float64Array,
    IndexArray,
    Int64Array,
    indices_of,
)
from elicitlab.data.ratings import Ratings
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import Ragged
from elicitlab.questions.responses import DISLIKED, LIKED, UNKNOWN, classify
from elicitlab.resources import Resources, Sizes
from elicitlab.strategies.base import STRATEGIES, TreeStrategy
from elicitlab.strategies.tree import Tree
from elicitlab.strategies.view import View

_ROUNDING = 1e-6
_DEEPEST = 20
_SPARE_ITEMS = 200
"""A leaf lists so many beyond the budget, for users who must skip what they have rated."""


@STRATEGIES.register("decision_tree")
class DecisionTree(TreeStrategy):
    """Each question depends on the last answer: liked, disliked or unknown.

    A node asks the item whose branches best predict its users' ratings, after Golbandi, Koren and
    Lempel (2011); in implicit data, which items they have. What a user rated or was asked before
    leads down the tree at no cost. Questions left at a leaf go to what most of its users rated.
    """

    depth: int | None = Field(
        None,
        ge=1,
        le=_DEEPEST,
        description="The most items on the way to a leaf; by default `questions`, from 5 to 20",
    )
    candidates: int = Field(
        100, ge=1, le=10_000, description="How many of its most rated items a node tries"
    )
    min_users: int = Field(20, ge=2, lt=2**31, description="A node with fewer is a leaf")

    def resources(self, sizes: Sizes) -> Resources:
        tried, nodes = min(self.candidates, sizes.items), self.variants(sizes)
        splits = nodes * (5e-5 * tried + 2e-7 * sizes.items) + 2e-9 * sizes.pairs * self._depth(
            sizes.subjects
        ) * min(tried / 500, 1)
        # A leaf's list is a view of its ranking of all items.
        return Resources(50 * sizes.known + 4 * nodes * sizes.items, splits)

    def variants(self, sizes: Sizes) -> int:
        return min(3 ** self._depth(sizes.subjects), 3 * sizes.users // self.min_users + 1)

    def _depth(self, count: int) -> int:
        return self.depth or min(max(count, 5), _DEEPEST)

    def grow(self, view: View, count: int) -> Tree:
        known, splitter = view.known, _Splitter.of(view)
        tree = Tree(fallback=view.ranked(known.popularity))
        pending = [(0, indices_of(known.sizes > 0), 0)]
        for place, members, depth in pending:
            node, own = tree.nodes[place], splitter.targets.of_users(members)
            # Where the members rated two items equally often, the more popular one comes first.
            favourites = view.ranked(own.popularity + known.popularity / (known.n_users + 1))
            if depth < self._depth(count) and len(members) >= self.min_users:
                tried = favourites[: min(self.candidates, np.count_nonzero(own.popularity))]
                node.on = splitter.best_item(members, own, tried)
            if node.on == NO_ITEM:
                node.subjects = favourites[: count + _SPARE_ITEMS]
                continue
            node.subjects = [node.on]
            sides = classify(
                known.lookup(members, np.full((len(members), 1), node.on, np.int32)),
                splitter.liked_above,
            )
            for side in UNKNOWN, DISLIKED, LIKED:
                pending.append(
                    (tree.add_child(place, side), members[sides[:, 0] == side], depth + 1)
                )
        return tree


@dataclass(frozen=True, eq=False)
class _Splitter:
    raters: Ratings
    """The known ratings by item."""
    liked_above: float
    targets: Ratings
    """Each rating less its user's mean, which takes out generosity. In implicit data, 1."""

    @staticmethod
    def of(view: View) -> "_Splitter":
        known, targets = view.known, view.known.rated_or_not()
        if not known.implicit:
            means = known.sum_by_user(known.values) / np.maximum(known.sizes, 1)
            targets = known.of_values(known.values - means[known.users])
        return _Splitter(known.by_item, view.training.liked_above, targets)

    def best_item(self, members: IndexArray, own: Ratings, tried: IndexArray) -> int:
        """`own` holds the members' targets. Gives `NO_ITEM` if no split lowers the error."""
        rated = own.popularity > 0
        profiles = Ragged(own.starts, (np.cumsum(rated, dtype=np.int32) - 1)[own.items])
        whole = np.column_stack([own.sum_by_item(own.values), own.popularity])[rated]
        parts, row_of = np.zeros((2, *whole.shape)), np.full(self.targets.n_users, -1)
        row_of[members] = np.arange(len(members))
        best, most = NO_ITEM, _ROUNDING
        for item in tried.tolist():
            checkpoint()
            span = slice(self.raters.starts[item], self.raters.starts[item + 1])
            rows = row_of[self.raters.items[span]]
            likes = self.raters.values[span][rows >= 0] > self.liked_above
            gain = _gain(profiles, own.values, rows[rows >= 0], likes, own.implicit, whole, parts)
            if gain > most + _ROUNDING:
                best, most = item, gain
        return best


@kernel
def _gain(
    profiles: Ragged,
    targets: Float32Array,
    rows: Int64Array,
    likes: BoolArray,
    unrated_is_zero: bool,
    whole: Float64Array,
    parts: Float64Array,
) -> float:
    """By how much the squared error falls when each branch predicts its own mean for each item.

    `whole` and `parts` hold a sum and a count for each item. Only raters are visited: the unknown
    branch, by far the largest, is what they leave of the whole.
    """
    for n in range(len(rows)):
        part = parts[1 if likes[n] else 0]
        span = slice(profiles.starts[rows[n]], profiles.starts[rows[n] + 1])
        items, values = profiles.members[span], targets[span]
        for at in range(len(items)):
            part[np.uint32(items[at]), 0] += values[at]
            part[np.uint32(items[at]), 1] += 1
    gain = 0.0
    for item in range(len(whole)):
        total, count = whole[item, 0], whole[item, 1]
        if unrated_is_zero:  # then every answer is a like, and every member counts for every item
            count, parts[1, item, 1] = len(profiles.starts) - 1, len(rows)
        explained = -total * total / count
        for side in range(2):
            explained += parts[side, item, 0] ** 2 / max(parts[side, item, 1], 1)
            total, count = total - parts[side, item, 0], count - parts[side, item, 1]
            parts[side, item, 0] = parts[side, item, 1] = 0
        gain += explained + total * total / max(count, 1)
    return gain
