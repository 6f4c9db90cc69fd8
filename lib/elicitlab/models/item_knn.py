"""Item-based nearest neighbours, one item at a time, so that any catalogue fits in memory."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from elicitlab.arrays import Float32Array, Float64Array, IndexArray, Int64Array
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.kernels import kernel
from elicitlab.kernels.ragged import span, starts_of
from elicitlab.kernels.ranking import blocks_of_work
from elicitlab.kernels.selection import NO_KEY, PILES, select, unpack_keys
from elicitlab.models.base import RECOMMENDERS
from elicitlab.models.cold_start import Personalised
from elicitlab.models.item_weights import ItemWeights
from elicitlab.resources import Resources, Sizes

_TERMS_AT_ONCE = 1 << 24

Neighbours = Annotated[
    int, Field(ge=1, le=1000, description="How many similar items each item points to")
]


class _Rows(NamedTuple):
    starts: Int64Array
    members: IndexArray
    values: Float32Array


class _Order(NamedTuple):
    """What puts the other items in order of nearness, once their products are known."""

    shrink: Float32Array
    """1 over the length of the item's ratings."""
    ties: IndexArray


class _Scratch(NamedTuple):
    """For the work on one item."""

    products: Float32Array
    """With each item. All are 0 between two items."""
    scores: Float32Array
    """Of the items with which it shares a user, whose `ties` stand in the same order."""
    ties: IndexArray
    peaks: Float32Array


@RECOMMENDERS.register("item_knn")
class ItemKnn(Personalised):
    """Each rated item adds rating × cosine to the scores of its nearest items. It only ranks.

    The cosine is between two items' ratings on 1 to 5, with 0 where a user gave none.
    """

    neighbours: Neighbours = 50

    def train(self, training: TrainingData) -> ItemWeights:
        return self.link(training.known, training.ties)

    def link(self, known: Ratings, ties: IndexArray) -> ItemWeights:
        items, raters = known.n_items, known.by_item
        lengths = np.sqrt(known.sum_by_item(known.values**2))
        shrink = (1 / np.where(lengths > 0, lengths, 1)).astype(np.float32)
        by_item = _Rows(raters.starts, raters.items, raters.values)
        by_user = _Rows(known.starts, known.items, known.values)
        keys = np.full((items, self.neighbours), NO_KEY)
        products, scores = np.zeros((2, items), np.float32)
        scratch = _Scratch(products, scores, np.zeros(items, np.int32), np.empty(PILES, np.float32))
        # Laid out by rating too, since reading in order is quicker than looking each item up.
        orders = _Order(shrink, ties), _Order(shrink[known.items], ties[known.items])
        terms = known.sum_by_item(known.sizes.astype(np.float64).repeat(known.sizes))
        for some in blocks_of_work(terms + 100 * self.neighbours, _TERMS_AT_ONCE):
            _find_nearest(some, terms, by_item, by_user, *orders, scratch, keys)
        neighbours, scores = unpack_keys(keys, ties)
        found, cosines = scores > 0, scores * shrink[:, None]
        rows = cosines[found], neighbours[found], starts_of(found.sum(axis=1))
        return ItemWeights(
            known, Ratings.to_sparse, known.to_sparse(), csr_array(rows, (items, items))
        )

    def resources(self, sizes: Sizes) -> Resources:
        links = self.neighbours * sizes.items
        seconds = 1e-9 * sizes.pairs + 1e-5 * sizes.items + 1e-9 * links * self.neighbours
        return Resources(40 * links + 40 * sizes.known, seconds)

    def ranking_seconds(self, sizes: Sizes) -> float:
        return super().ranking_seconds(sizes) + 5e-9 * self.neighbours * sizes.known / sizes.users


@kernel
def _find_nearest(
    items: IndexArray,
    terms: Float64Array,
    by_item: _Rows,
    by_user: _Rows,
    of_item: _Order,
    of_rating: _Order,
    scratch: _Scratch,
    keys: Int64Array,
) -> None:
    """Each item's neighbours into its row of `keys`, scored by cosine × the item's own length."""
    products, scores, ties, peaks = scratch
    for item in items:
        for at in range(*span(by_item, item)):
            value = by_item.values[at]
            for n in range(*span(by_user, by_item.members[at])):
                products[np.uint32(by_user.members[n])] += value * by_user.values[n]
        products[item] = 0
        if terms[item] < len(products):
            # Reading its users' profiles again is quicker than reading the catalogue. An item that
            # comes up twice scores 0 the second time, and so is no neighbour.
            count = np.uint64(0)
            for at in range(*span(by_item, item)):
                for n in range(*span(by_user, by_item.members[at])):
                    other = np.uint32(by_user.members[n])
                    scores[count], products[other] = products[other] * of_rating.shrink[n], 0
                    ties[count] = of_rating.ties[n]
                    count += np.uint64(1)
            select(scores[:count], ties, peaks, keys[item])
        else:
            for n in range(len(products)):
                scores[n], products[n] = products[n] * of_item.shrink[n], 0
            select(scores, of_item.ties, peaks, keys[item])
