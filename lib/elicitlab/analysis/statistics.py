"""Statistics of paired samples. NaN is undefined, and is passed over.

Samples have the repeats on their first axis and the batches of users on their last. With one batch
an interval covers the chance of the split. With more it also covers the sampling of users.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from elicitlab.arrays import Float64Array
from elicitlab.results import ALPHA


class Estimate(NamedTuple):
    """A mean with its t interval, and the two-sided p-value of its being 0."""

    mean: Float64Array
    low: Float64Array
    high: Float64Array
    p_value: Float64Array


class Uncertainty(NamedTuple):
    variance: Float64Array
    """Of the mean."""
    floor: Float64Array
    """The part of it that comes from the users, which no number of repeats removes."""
    freedom: Float64Array


def mean(samples: ArrayLike) -> Float64Array:
    """Along the first axis."""
    values = np.asarray(samples, np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0))


def overall(samples: Float64Array) -> Float64Array:
    """The mean over repeats and batches."""
    return mean(samples.mean(axis=-1))


def uncertainty(samples: Float64Array) -> Uncertainty:
    """A two-way analysis of variance, with both the repeats and the batches as random draws."""
    by_repeat, batches = samples.mean(axis=-1), samples.shape[-1]
    centre, repeats = mean(by_repeat), np.sum(~np.isnan(by_repeat), axis=0)
    spare = np.where(repeats > 1, repeats - 1.0, np.nan)  # one repeat alone gives no interval
    of_repeats = mean((by_repeat - centre) ** 2) / spare
    if batches == 1:
        return Uncertainty(of_repeats, np.zeros_like(of_repeats), spare)
    by_batch = mean(samples) - centre[..., None]
    of_batches = (by_batch**2).mean(axis=-1) / (batches - 1)
    residuals = samples - by_repeat[..., None] - by_batch
    noise = mean((residuals**2).mean(axis=-1)) / (spare * (batches - 1))
    # Both margins hold the noise of single users' splits, which must count only once.
    shared = np.nan_to_num(np.maximum(of_repeats - noise, 0))
    variance = of_batches + shared
    parts = of_batches**2 / (batches - 1) + np.nan_to_num(shared**2 / spare)
    with np.errstate(invalid="ignore"):
        freedom = np.where(variance > 0, variance**2 / parts, batches - 1)  # Satterthwaite's
    return Uncertainty(variance, np.nan_to_num(np.maximum(of_batches - noise, 0)), freedom.round())


def estimate(samples: Float64Array, alpha: float = ALPHA) -> Estimate:
    """
    >>> [round(float(x), 3) for x in estimate(np.array([[1.0], [2.0], [3.0]]))]
    [2.0, -0.484, 4.484, 0.074]
    """
    centre, (variance, _, freedom) = overall(samples), uncertainty(samples)
    distinct, index = np.unique(freedom, return_inverse=True)
    margin = stdtrit(distinct, 1 - alpha / 2)[index] * np.sqrt(variance)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(centre == 0, 0, np.abs(centre) / np.sqrt(variance))
    return Estimate(centre, centre - margin, centre + margin, 2 * stdtr(freedom, -t))


def in_percent(value: Float64Array, reference: Float64Array, signs: ArrayLike = 1) -> Float64Array:
    """Samples of `value − reference` in percent of the mean reference, times `signs`.

    Equal values give exactly 0, even if both are 0. Any other change from 0 is undefined.
    """
    differences = value - reference
    # Sums over other segments are taken in another order, which moves their last digits.
    differences[np.abs(differences) <= 1e-12 * np.abs(reference)] = 0
    whole = np.abs(overall(np.where(np.isnan(differences), np.nan, reference)))
    with np.errstate(divide="ignore", invalid="ignore"):
        equal = np.where(overall(np.abs(differences)) == 0, 0, np.nan)
        scale = np.where(whole > 0, 100 / whole, equal) * signs
    return np.asarray(differences * scale[..., None] + 0.0)  # the sum turns −0 into 0


def change(
    value: Float64Array, reference: Float64Array, signs: ArrayLike = 1, alpha: float = ALPHA
) -> Estimate:
    """`in_percent`, estimated. The p-value is that of the paired differences.

    Other users would also have another reference, so with batches the interval is Fieller's for a
    ratio: all g at which the differences, less g percent of the reference, could have a mean of 0.
    """
    gains = in_percent(value, reference, signs)
    plain = estimate(gains, alpha)
    if gains.shape[-1] == 1:
        return plain
    with np.errstate(divide="ignore", invalid="ignore"):
        relative = reference / overall(reference)[..., None]
        variance, _, freedom = uncertainty(gains)
        above, below = (uncertainty(gains - g * relative).variance for g in (100, -100))
        t_squared = stdtrit(freedom, 1 - alpha / 2) ** 2
        # The variance is a parabola in g, so the interval's ends solve a·g² − 2b·g + c = 0.
        a = 1 - t_squared * (above + below - 2 * variance) / 20_000
        b = plain.mean + t_squared * (above - below) / 400
        root = np.sqrt(b * b - a * (plain.mean**2 - t_squared * variance))
        low, high = (b - root) / a, (b + root) / a
    # Where the reference itself is hardly shown to be above 0, that interval has no useful ends.
    is_bounded = (a > 0.25) & (low < plain.mean) & (plain.mean < high)
    return plain._replace(
        low=np.where(is_bounded, low, plain.low), high=np.where(is_bounded, high, plain.high)
    )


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


def interval_of(estimated: Estimate) -> dict[str, float | None]:
    """A single gain as the fields of a record."""
    return dict(zip(("gain_pct", "ci_low", "ci_high"), or_none(estimated[:3]), strict=True))
