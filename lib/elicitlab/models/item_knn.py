"""Item-based nearest neighbours, one item at a time, so that any catalogue fits in memory."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from elicitlab.arrays import Float32Array, IndexArray, Int64Array
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.interrupts import checkpoint
from elicitlab.kernels import kernel, subroutine
from elicitlab.kernels.ragged import starts_of
from elicitlab.kernels.selection import NO_KEY, insert_ranked, score_of, unpack_keys
from elicitlab.models.base import RECOMMENDERS
from elicitlab.models.cold_start import Personalised
from elicitlab.models.item_weights import ItemWeights
from elicitlab.resources import Resources, Sizes

Neighbours = Annotated[
    int, Field(ge=1, le=1000, description="How many similar items each item points to")
]


class _Rows(NamedTuple):
    starts: Int64Array
    members: IndexArray
    values: Float32Array


class _Nearest(NamedTuple):
    """Each item's neighbours so far, the nearest first, with cosine × the item's own length."""

    keys: Int64Array
    floors: Float32Array
    """The score of each row's last key, side by side, since most offers get no further."""
    ties: IndexArray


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
        shape = items, self.neighbours
        nearest = _Nearest(
            np.full(shape, NO_KEY),
            np.zeros(items, np.float32),
            ties,
        )
        products, passed = np.zeros(items, np.float32), known.starts[:-1].copy()
        catalogue, met = np.arange(items, dtype=np.int32), np.empty(items, np.int32)
        for item in np.flatnonzero(raters.sizes).tolist():
            checkpoint()
            count = _multiply(item, by_item, by_user, passed, products, met)
            others = met[:count] if count <= len(met) else catalogue[item + 1 :]
            _offer_as_neighbours(item, others, products, shrink, nearest)
        neighbours, scores = unpack_keys(nearest.keys, ties)
        found, cosines = scores > 0, scores * shrink[:, None]
        rows = cosines[found], neighbours[found], starts_of(found.sum(axis=1))
        return ItemWeights(
            known, Ratings.to_sparse, known.to_sparse(), csr_array(rows, (items, items))
        )

    def resources(self, sizes: Sizes) -> Resources:
        links = self.neighbours * sizes.items
        seconds = 1e-9 * sizes.pairs + 1e-5 * sizes.items + 1e-9 * links * self.neighbours
        return Resources(40 * links + 30 * sizes.known, seconds)

    def ranking_seconds(self, sizes: Sizes) -> float:
        return super().ranking_seconds(sizes) + 5e-9 * self.neighbours * sizes.known / sizes.users


@kernel
def _multiply(
    item: int,
    by_item: _Rows,
    by_user: _Rows,
    passed: Int64Array,
    products: Float32Array,
    met: IndexArray,
) -> int:
    """Add up the item's product with each later item, and give the number of terms.

    While they fit, `met` lists the items of the terms: that spares a look through the catalogue.
    """
    count = 0
    for at in range(by_item.starts[item], by_item.starts[item + 1]):
        user, value = by_item.members[at], by_item.values[at]
        passed[user] += 1
        span = slice(passed[user], by_user.starts[user + 1])
        others, values = by_user.members[span], by_user.values[span]
        if count + len(others) <= len(met):
            for n in range(len(others)):
                met[count + n] = others[n]
        count += len(others)
        for n in range(len(others)):
            products[np.uint32(others[n])] += value * values[n]
    return count


@kernel
def _offer_as_neighbours(
    item: int, others: IndexArray, products: Float32Array, shrink: Float32Array, nearest: _Nearest
) -> None:
    """Offer the item and each other to one another as neighbours, and leave `products` all zero."""
    floors = nearest.floors
    for other in others:
        product, products[other] = products[other], 0
        if product > 0:
            if product * shrink[other] >= floors[item]:
                _insert(nearest, item, int(other), product * shrink[other])
            if product * shrink[item] >= floors[other]:
                _insert(nearest, int(other), item, product * shrink[item])


@subroutine
def _insert(nearest: _Nearest, item: int, other: int, score: np.float32) -> None:
    insert_ranked(nearest.keys[item], score, nearest.ties[other])
    nearest.floors[item] = score_of(nearest.keys[item, -1])
