"""The stored fields of a sweep, and of a table of them."""

from typing import Any

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._base.types import Array
from fourfold._results.curves import FN, FP, TN, TP, Curves
from fourfold._results.exact_curves import ExactCurves
from fourfold._results.grid_curves import GridCurves
from fourfold._storage.state import Reader

_SCORE_TYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *(f"float{bits}" for bits in (16, 32, 64)),
    "bfloat16",
)


def _cells(*, weighted: bool) -> dict[str, int]:
    """With weights all four, since a difference of floats would be inexact."""
    return {"tp": TP, "fp": FP} | ({"fn": FN, "tn": TN} if weighted else {})


def write(curves: Curves, *, grouped: bool) -> dict[str, Any]:
    is_bfloat16 = curves.dtype == _floats.BFLOAT16
    negatives, positives = curves.totals.T if grouped else curves.totals[0].tolist()
    fields = {
        "format": 2 if is_bfloat16 or grouped else 1,
        "weighted": curves.weighted,
        "exact": curves.grid is None,
        "positives": positives,
        "negatives": negatives,
        "dtype": "bfloat16" if is_bfloat16 else curves.dtype.name,
        "thresholds": curves.thresholds,
    }
    cells = {name: curves.cell(cell) for name, cell in _cells(weighted=curves.weighted).items()}
    return fields | cells | ({"starts": curves.starts} if grouped else {})


def read(state: Reader, groups: int | None = None) -> Curves:
    exact, weighted = state.flag("exact"), state.flag("weighted")
    name = state.choice("dtype", _SCORE_TYPES if exact else ("float64",))
    dtype = _floats.BFLOAT16 if name == "bfloat16" else np.dtype(name)
    thresholds = state.array("thresholds", _floats.holder(dtype))
    sides = ("negatives", "positives")
    if groups is None:
        sizes, starts = [[state.count(side)] for side in sides], np.array([0, len(thresholds)])
    else:
        sizes, starts = (
            [state.counts(side, groups).tolist() for side in sides],
            state.positions("starts"),
        )
    _core.check_total(sum(map(sum, sizes)))
    totals = np.array(sizes, np.float64 if weighted else np.int64).T.copy()
    each = np.diff(starts)
    fits = each.sum() == len(thresholds) if exact else np.all(each == len(thresholds))
    is_ordered = len(each) == len(totals) and starts[0] == 0 and np.all(each >= 0)
    state.require(fits and is_ordered, "its curves do not fit its arrays")
    cells = {cell: state.counts(key, starts[-1]) for key, cell in _cells(weighted=weighted).items()}
    every = thresholds if exact else np.tile(thresholds, len(totals))
    curves = ExactCurves.stored(totals, dtype, starts, every, cells)
    is_sound = _is_sound(curves, exact=exact) and (exact or _descends(thresholds, [0]))
    state.require(
        is_sound and (exact or len(thresholds)), "its counts and thresholds contradict each other"
    )
    if exact:
        return curves
    array = np.zeros((len(totals), 4, len(thresholds) + 1), totals.dtype)
    array[:, FP::2, -1] = totals
    for cell in range(4):
        array[:, cell, :-1] = curves.cell(cell).reshape(len(totals), len(thresholds))
    return GridCurves(thresholds, array)


def _descends(thresholds: Array, firsts: Any) -> bool:
    descends = np.append(True, thresholds[:-1] > thresholds[1:])
    descends[firsts] = True
    return bool(descends.all()) and not np.isnan(thresholds).any()


def _is_sound(curves: ExactCurves, *, exact: bool) -> bool:
    """Whether some rows could have given these curves."""
    sizes, wide = np.diff(curves.starts), curves.thresholds.astype(np.float64)
    firsts = curves.starts[:-1][sizes > 0]
    if not _descends(curves.thresholds, firsts) or (exact and np.isposinf(wide).any()):
        return False
    if not np.array_equal(_core.rounded(wide, curves.dtype), wide):
        return False
    last = curves.at(sizes)
    for cell in FP, TP:
        totals, values = curves.totals[:, cell // 2], curves.cell(cell)
        # Sums of weights are each rounded on their own.
        slack = totals * 1e-9 if curves.weighted else 0 * totals
        left, steps, room = totals - last[:, cell], np.diff(values, prepend=0), slack.repeat(sizes)
        steps[firsts] = 0
        if np.any(steps < -room) or np.any(left < -slack) or (exact and np.any(left > slack)):
            return False
        if np.any(np.abs(totals.repeat(sizes) - values - curves.cell(cell - 1)) > room):
            return False
    return True
