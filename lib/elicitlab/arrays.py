"""Names for the array types that pass between the parts of the engine."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

IndexArray: TypeAlias = NDArray[np.int32]
"""Positions of users or items. A matrix of them holds one list a row, padded with `NO_ITEM`."""

Int64Array: TypeAlias = NDArray[np.int64]
Float32Array: TypeAlias = NDArray[np.float32]
Float64Array: TypeAlias = NDArray[np.float64]
BoolArray: TypeAlias = NDArray[np.bool_]

NO_ITEM = -1
