"""The sums over the panel's members from which a regression on any of their features is solved."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, vstack

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.ratings import SparseArray
from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.regression import Sample, as_bands, to_bits
from elicitlab.models.targets import Targets
from elicitlab.questions.panel import Panel

_FEWEST_USERS = 3
"""A feature that fewer training users have is left out: the ridge would leave nothing of it."""


class Moments:
    """Feature 0 is never 1, and stands for all that are left out."""

    def __init__(
        self, panel: Panel, features: Sequence[SparseArray], targets: Targets, ridge: float
    ) -> None:
        """Each of `features` is features × members."""
        of_users, self.target_means = targets.once(_of_panel, panel)
        stacked = vstack([csr_array((1, panel.size), dtype=np.float32), *features], format="csr")
        kept = np.diff(stacked.indptr) >= _FEWEST_USERS * panel.copies
        self.index_of: IndexArray = (np.cumsum(kept, dtype=np.int32) * kept)[1:]
        """For each of the given features, in order: its number here, or 0 if it is left out."""
        kept[0] = True
        stacked = stacked[kept]
        ones = Ragged(stacked.indptr.astype(np.int64), stacked.indices.astype(np.int32))
        means = ones.sizes / panel.size
        self.sample = Sample(to_bits(ones, panel.size), means, panel.size, ridge)
        by_user = panel.by_user(stacked)
        is_dense = by_user.nnz > by_user.shape[0] * by_user.shape[1] / 10
        self.sums: Float32Array = (by_user.toarray() if is_dense else by_user) @ of_users
        """Features × targets: each target's sum over the members who have the feature."""

    @cached_property
    def covariances(self) -> Float32Array:
        """Features × targets."""
        expected = np.outer(self.sample.means.astype(np.float32), self.target_means)
        return self.sums / np.float32(self.sample.size) - expected

    @cached_property
    def bands(self) -> Float32Array:
        """`covariances`, laid out for `weighted_sums`."""
        return as_bands(self.covariances)


def _of_panel(targets: Targets, panel: Panel) -> tuple[Float32Array, Float32Array]:
    """`panel.users` × targets, and each target's mean."""
    of_users = np.ascontiguousarray(targets.of_users(panel.users))
    return of_users, of_users.mean(axis=0, dtype=np.float64).astype(np.float32)
