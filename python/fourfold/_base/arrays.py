"""Stands in for those of NumPy's functions that import `numpy.ma` on first use.

No call may import, and loading that module early would make importing fourfold a sixth slower.
"""

import numpy as np

from fourfold._base.types import Array


def distinct(values: Array) -> Array:
    """The distinct values, rising."""
    return np.unique(values, return_counts=True)[0]


def median(values: Array) -> float:
    return float(np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]].mean())
