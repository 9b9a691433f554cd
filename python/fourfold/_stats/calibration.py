"""Confidence intervals of the calibration errors, from each bin's rows and mean values."""

import math

import numpy as np

from fourfold._base.types import Array, Floats
from fourfold._stats.level import normal_width
from fourfold._stats.proportions import wilson


def of_ece(rows: Array, predicted: Floats, observed: Floats, level: float) -> tuple[float, float]:
    """Noise alone gives each bin a gap, so the lower end also gives up the size of that noise."""
    z, share, gaps = normal_width(level), rows / rows.sum(), np.abs(observed - predicted)
    # The rate is drawn towards a half as in Wilson's interval, so that every bin has a spread.
    rate = (observed * rows + z * z / 2) / (rows + z * z)
    ece, variances = share @ gaps, rate * (1 - rate)
    reach = z * math.sqrt(share @ (variances + (gaps - ece) ** 2) / rows.sum())
    noise = share @ np.sqrt(variances / rows * 2 / math.pi)
    return float(ece - noise - reach), float(ece + reach)


def of_mce(rows: Array, predicted: Floats, observed: Floats, level: float) -> tuple[float, float]:
    """The bins' observed rates get intervals that all hold at once."""
    ends = wilson(np.minimum(observed, 1) * rows, rows, 1 - (1 - level) / len(rows))
    low, high = np.array(ends) - predicted
    return float(np.maximum(low, -high).max()), float(np.maximum(high, -low).max())
