"""The items' features, laid out for the kernels that pass over whole profiles."""

from typing import NamedTuple, Self

import numpy as np

from elicitlab.arrays import IndexArray, Int64Array
from elicitlab.data.population import Features
from elicitlab.kernels.ragged import starts_of

GROUP = 4
_FILLERS = 16


class FeatureGroups(NamedTuple):
    """Each item's features, `GROUP` at a time. Get it with `features.once(FeatureGroups.of)`.

    Most items have one group, so a loop over them is seldom mispredicted. A group is padded with
    fillers: numbers past the last feature, of which there are several so that none is a hot spot.
    """

    starts: Int64Array
    """By item: its first row of `members`."""
    members: IndexArray
    sizes: Int64Array
    """By item: its features, without fillers."""
    total: int
    """Features and fillers."""

    @classmethod
    def of(cls, features: Features) -> Self:
        of_item, sizes = features.of_item, features.of_item.sizes
        starts = starts_of(-(-sizes // GROUP))
        members = features.total + np.arange(starts[-1] * GROUP, dtype=np.int32) % _FILLERS
        shifts = starts[:-1] * GROUP - of_item.starts[:-1]
        members[np.arange(len(of_item.members)) + shifts.repeat(sizes)] = of_item.members
        return cls(starts, members.reshape(-1, GROUP), sizes, features.total + _FILLERS)
