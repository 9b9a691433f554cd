"""Confidence intervals of a calibration, from the sums of its bins."""

import math

import numpy as np

from fourfold._base.types import Array, Floats
from fourfold._stats.level import normal_width
from fourfold._stats.proportions import wilson


def of_mean(mean: float, squares: float, rows: int, level: float) -> tuple[float, float]:
    """Of a mean loss. It is symmetric in the logarithm, since losses have a long upper tail."""
    if mean == math.inf:
        return mean, mean
    if rows < 2 or mean == 0:
        # No spread was seen. After many perfect rows, few others can be imperfect.
        return 0.0, math.inf if rows < 2 else wilson(0, rows, level)[1]
    # The last bits of this sum follow the order of the rows.
    squares = float(f"{squares:.11g}")
    variance = max(squares / rows / mean / mean - 1, 0) / (rows - 1)
    reach = normal_width(level) * math.sqrt(min(variance, 1))
    return mean * math.exp(-reach), mean * math.exp(reach)


def of_ece(rows: Array, predicted: Floats, observed: Floats, level: float) -> tuple[float, float]:
    """Noise alone gives each bin a gap, so the lower end also gives up the size of that noise."""
    z, share, gaps = normal_width(level), rows / rows.sum(), np.abs(observed - predicted)
    # As in Wilson's interval, so that a bin of one outcome still has a spread.
    rate = (observed * rows + z * z / 2) / (rows + z * z)
    ece, variances = share @ gaps, rate * (1 - rate)
    reach = z * math.sqrt(share @ (variances + (gaps - ece) ** 2) / rows.sum())
    noise = share @ np.sqrt(variances / rows * 2 / math.pi)
    return float(ece - noise - reach), float(ece + reach)


def of_mce(rows: Array, predicted: Floats, observed: Floats, level: float) -> tuple[float, float]:
    """From intervals of the bins' observed rates that all hold at once."""
    each = 1 - (1 - level) / len(rows)
    bins = zip((observed * rows).tolist(), rows.tolist(), strict=True)
    low, high = (
        np.transpose([wilson(min(hits, size), size, each) for hits, size in bins]) - predicted
    )
    return float(np.maximum(low, -high).max()), float(np.maximum(high, -low).max())
