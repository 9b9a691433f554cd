"""Choose the points of a long curve that a picture can show."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from fourfold._base.types import Floats
from fourfold._results.describe import class_sizes
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import METRICS

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from fourfold import Sweep

# Between two points that are kept, TP and FP each grow by at most this share, so a rate moves by
# no more than that share of its axis (a quarter of a pixel in 500), on a log axis too.
_GROWTH = 1 / 2000
_FEW_ENOUGH = 20_000


def visible_points(sweep: Sweep, *metrics: str) -> list[Floats]:
    """The thresholds worth drawing, and then each metric at them."""
    tp, fp = sweep.tp, sweep.fp
    kept: slice | NDArray[np.intp] = slice(None)
    if len(tp) > _FEW_ENOUGH:
        kept = np.unique(np.concatenate([[0, len(tp) - 1], _steps(tp), _steps(fp)]))
    tp, fp = tp[kept], fp[kept]
    negatives, positives = class_sizes(sweep)
    cells = negatives - fp, fp, positives - tp, tp
    values = (of_arrays(METRICS[name], cells) for name in metrics)
    return [sweep.thresholds[kept].astype(np.float64), *values]


def _steps(rising: NDArray[Any]) -> NDArray[np.intp]:
    """The places on either side of where `rising` passes each level of a geometric ladder."""
    if rising[-1] == 0:
        return np.zeros(0, np.intp)
    least, most = rising[np.searchsorted(rising, 0, side="right")], rising[-1]
    rungs = math.ceil((math.log(most) - math.log(least)) / math.log1p(_GROWTH)) + 1
    levels = np.geomspace(least, most, rungs)
    if rising.dtype.kind != "f":
        # Searching integers for floats would convert the whole curve.
        levels = np.ceil(levels).astype(rising.dtype)
    after = np.searchsorted(rising, levels)
    return np.concatenate([after - 1, after]).clip(0, len(rising) - 1)
