"""How a group's recommendations spread over the catalogue."""

import numpy as np

from elicitlab.arrays import Int64Array
from elicitlab.metrics.base import catalogue_metric


@catalogue_metric()
def coverage(counts: Int64Array, n_items: int) -> float:
    """The share of the catalogue that is recommended to anyone in the group."""
    return len(counts) / n_items


@catalogue_metric(higher=False)
def gini(counts: Int64Array, n_items: int) -> float:
    """How unequally items are recommended: 0 if all equally often, nearly 1 if only one is."""
    weights = np.arange(n_items + 1 - 2 * len(counts), n_items, 2)
    return float(weights @ counts) / (n_items * max(int(counts.sum()), 1))


@catalogue_metric()
def spread(counts: Int64Array, _: int) -> float:
    """The entropy, in bits, of how often each item is recommended."""
    shares = counts / counts.sum()
    return float(shares @ np.log2(1 / shares))
