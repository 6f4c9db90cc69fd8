"""How a group's recommendations spread over the catalogue."""

import numpy as np

from elicitlab.arrays import Int64Array
from elicitlab.metrics.base import catalogue_metric


@catalogue_metric()
def coverage(counts: Int64Array) -> float:
    """The share of the catalogue that is recommended to anyone in the group."""
    return int(np.count_nonzero(counts)) / len(counts)


@catalogue_metric(higher=False)
def gini(counts: Int64Array) -> float:
    """How unequally items are recommended: 0 if all equally often, nearly 1 if only one is."""
    rising = np.sort(counts[counts > 0])
    weights = len(counts) + 1 - 2 * np.arange(len(rising), 0, -1)
    return float(weights @ rising) / (len(counts) * max(int(rising.sum()), 1))


@catalogue_metric()
def spread(counts: Int64Array) -> float:
    """The entropy, in bits, of how often each item is recommended."""
    shares = counts[counts > 0] / counts.sum()
    return float(shares @ np.log2(1 / shares))
