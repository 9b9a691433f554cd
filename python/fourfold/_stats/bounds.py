"""The range in which a grid leaves each summary of a curve.

`fp` and `tp` are cumulative along the last axis, from the highest threshold down, and their last
entry flags every row. The rows between two entries, a bin, may lie in any order and may tie.
"""

import numpy as np

from fourfold._base.types import Array, Floats
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import METRICS

# Some order of the rows may reach a bound, so the bounds leave this room for rounding.
_MARGIN = 1e-13


def roc_auc(fp: Array, tp: Array) -> tuple[Floats, Floats]:
    """The AUC is lowest with each bin's negatives first, and highest with its positives first."""
    weighted = tp.dtype.kind == "f"
    # An exact scaling keeps the products from overflowing.
    fp, tp = (np.ldexp(cell, -np.frexp(cell[..., -1:])[1]) for cell in (fp, tp))
    negatives = fp - _before(fp)
    low, high, pairs = ((negatives * above).sum(-1) for above in (_before(tp), tp, tp[..., -1:]))
    with np.errstate(invalid="ignore"):
        return _widened(low / pairs, high / pairs, weighted)


def average_precision(fp: Array, tp: Array) -> tuple[Floats, Floats]:
    """It is lowest with a bin's positives last and apart, and highest with them first and tied."""
    weighted = tp.dtype.kind == "f"
    fp, tp = fp.astype(np.float64), tp.astype(np.float64)
    found, ahead = tp - _before(tp), _before(tp) + fp
    with np.errstate(all="ignore"):
        # The kth positive of a bin has the precision 1 - fp / (ahead + k). A logarithm bounds the
        # sum over k: a weight may be split without end, where a whole row cannot.
        if weighted:
            lost = np.minimum(fp * np.log1p(found / ahead), found)
        else:
            lost = fp * (1 / (ahead + 1) + np.log1p((found - 1) / (ahead + 1.5)))
        worst = found - np.where(fp > 0, lost, 0)
        best = found * (tp / (tp + _before(fp)))
        low, high = (np.where(found > 0, area, 0).sum(-1) / found.sum(-1) for area in (worst, best))
    return _widened(low, high, True)


def ks(fp: Array, tp: Array) -> tuple[Floats, Floats]:
    """The gap is least at the grid's points, and widest with one class of a bin ahead."""

    def widest(false: Array, true: Array) -> Floats:
        cells = fp[..., -1:] - false, false, tp[..., -1:] - true, true
        gap: Floats = np.abs(of_arrays(METRICS["informedness"], cells)).max(-1)
        return gap

    high = np.maximum(widest(_before(fp), tp), widest(fp, _before(tp)))
    return _widened(widest(fp, tp), high, tp.dtype.kind == "f")


def _before(cumulative: Array) -> Array:
    """Gives the count above each bin."""
    return np.concatenate([np.zeros_like(cumulative[..., :1]), cumulative[..., :-1]], axis=-1)


def _widened(low: Floats, high: Floats, is_rounded: bool) -> tuple[Floats, Floats]:
    margin = _MARGIN * is_rounded
    return np.clip(low - margin * (low < 1), 0, 1), np.clip(high + margin * (high > 0), 0, 1)
