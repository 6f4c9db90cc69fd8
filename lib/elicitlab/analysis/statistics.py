"""Statistics over repeats, which run along the first axis. NaN is undefined, and is passed over."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from elicitlab.arrays import Float64Array

ALPHA = 0.05


class Estimate(NamedTuple):
    """A mean with its t interval, and the two-sided p-value of its being 0."""

    mean: Float64Array
    low: Float64Array
    high: Float64Array
    p_value: Float64Array


def mean(samples: ArrayLike) -> Float64Array:
    values = np.asarray(samples, np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0))


def estimate(samples: Float64Array, alpha: float = ALPHA) -> Estimate:
    """
    >>> [round(float(x), 3) for x in estimate(np.array([1.0, 2.0, 3.0]))]
    [2.0, -0.484, 4.484, 0.074]
    """
    centre, freedom = mean(samples), np.sum(~np.isnan(samples), axis=0) - 1.0
    freedom = np.where(freedom > 0, freedom, np.nan)  # one repeat gives no interval
    error = np.sqrt(mean((samples - centre) ** 2) / freedom)
    distinct, index = np.unique(freedom, return_inverse=True)
    margin = stdtrit(distinct, 1 - alpha / 2)[index] * error
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(centre == 0, 0, np.abs(centre) / error)
    return Estimate(centre, centre - margin, centre + margin, 2 * stdtr(freedom, -t))


def change_pct(value: Float64Array, reference: Float64Array) -> Float64Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(reference == 0, np.nan, 100 * (value / reference - 1))


def gain_pct(
    value: Float64Array, reference: Float64Array, higher_is_better: ArrayLike
) -> Float64Array:
    """By how much `value` is better. Equal values gain exactly 0, even if both are 0."""
    change = change_pct(value, reference)
    return np.where(value == reference, 0, np.where(higher_is_better, change, -change))


def holm(p_values: Float64Array) -> Float64Array:
    """Holm's correction, for families that run along the first axis.

    >>> holm(np.array([0.01, 0.04, 0.03]))
    array([0.03, 0.06, 0.06])
    """
    order = np.argsort(p_values, axis=0)
    rising = np.take_along_axis(p_values, order, axis=0)
    defined = ~np.isnan(rising)
    remaining = defined.sum(axis=0) - defined.cumsum(axis=0) + 1
    corrected = np.minimum(np.maximum.accumulate(rising * remaining, axis=0), 1)
    return np.take_along_axis(corrected, np.argsort(order, axis=0), axis=0)


def or_none(values: ArrayLike) -> list[float | None]:
    """As a flat list of plain numbers, for JSON."""
    flat = np.ravel(values)
    listed: list[float | None] = np.where(np.isfinite(flat), flat, np.array(None)).tolist()
    return listed
