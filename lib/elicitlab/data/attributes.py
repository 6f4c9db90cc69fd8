"""What is known of users apart from their ratings, as a few bands that each hold many users."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from elicitlab.arrays import BoolArray
from elicitlab.questionnaire import Band

FEWEST_IN_BAND = 10
"""No band is smaller, so that its figures never describe one person."""
MOST_BANDS = 24
_NUMBER_BANDS = 5
_FEW_NUMBERS = 8
"""A column with no more distinct numbers than this holds codes, which are not put in bands."""


@dataclass(frozen=True, eq=False)
class Attribute:
    bands: list[Band]
    members: BoolArray
    """Bands × users."""

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        """Categories as they are, numbers in ranges, and all rare values pooled as `(other)`.

        Each user is in exactly one band. Too few others join the smallest band.

        >>> sex = pl.Series(["F"] * 12 + ["M"] * 20 + [None] * 3 + ["x"] * 8)
        >>> [band.label for band in Attribute.of(sex).bands]
        ['F', 'M', '(other)']
        >>> [band.label for band in Attribute.of(sex[:33]).bands]
        ['M', 'F or other']
        """
        is_quantity = column.dtype.is_numeric() and column.drop_nulls().n_unique() > _FEW_NUMBERS
        found = _ranges(column) if is_quantity else _categories(column)
        found.append((Band(label="(missing)", missing=True), column.is_null().to_numpy()))
        kept = [(band, users) for band, users in found if users.sum() >= FEWEST_IN_BAND]
        others = ~np.any([np.zeros(len(column), np.bool_), *(users for _, users in kept)], axis=0)
        label = "(other)"
        if kept and 0 < others.sum() < FEWEST_IN_BAND:
            smallest, its_users = kept.pop(int(np.argmin([users.sum() for _, users in kept])))
            label, others = f"{smallest.label} or other", others | its_users
        if others.any():
            kept.append((Band(label=label), others))
        return cls([band for band, _ in kept], np.array([users for _, users in kept]))


def _categories(column: pl.Series) -> list[tuple[Band, BoolArray]]:
    counts = column.drop_nulls().alias("value").value_counts()
    common = counts.sort(["count", "value"], descending=[True, False])["value"][:MOST_BANDS]
    return [
        (Band(label=_written(value), equals=value), column.eq_missing(value).to_numpy())
        for value in common.sort()
    ]


def _ranges(column: pl.Series) -> list[tuple[Band, BoolArray]]:
    """About equally many users in each."""
    values = column.cast(pl.Float64).to_numpy()
    shares = np.arange(1, _NUMBER_BANDS) / _NUMBER_BANDS
    edges = np.unique(np.nanquantile(values, shares, method="lower")).tolist()
    ranges = []
    for above, up_to in pairwise([None, *edges, None]):
        inside = (values > (-np.inf if above is None else above)) & (
            values <= (np.inf if up_to is None else up_to)
        )
        if above is None or up_to is None:  # the extremes are single users' values
            label = f"up to {_written(up_to)}" if above is None else f"over {_written(above)}"
        else:
            label = f"over {_written(above)} to {_written(up_to)}"
        ranges.append((Band(label=label, above=above, up_to=up_to), inside))
    return ranges


def _written(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
