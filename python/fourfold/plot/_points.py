"""Chooses the points of a long curve that a picture can show."""

import math

import numpy as np

from fourfold import Sweep

# Between two points that are kept, TP and FP each grow by at most this share, so a rate moves by
# no more than that share of its axis (a quarter of a pixel in 500), on a log axis too.
_GROWTH = 1 / 2000
_FEW_ENOUGH = 20_000


def visible_points(sweep: Sweep, *names: str) -> list[np.ndarray]:
    """Gives each of these arrays of the sweep at the thresholds that are worth drawing."""
    kept: slice | np.ndarray = slice(None)
    if (points := len(sweep.thresholds)) > _FEW_ENOUGH:
        steps = [_steps(cell) for cell in (sweep.tp, sweep.fp) if cell[-1]]
        kept = np.unique(np.concatenate([[0, points - 1], *steps]).clip(0, points - 1))
    return [getattr(sweep, name)[kept].astype(np.float64) for name in names]


def _steps(rising: np.ndarray) -> np.ndarray:
    """Gives the places on either side of where `rising` passes each rung of a geometric ladder."""
    least, most = rising[np.searchsorted(rising, 0, side="right")], rising[-1]
    rungs = math.ceil((math.log(most) - math.log(least)) / math.log1p(_GROWTH)) + 1
    after = np.searchsorted(rising, np.geomspace(least, most, rungs))
    return np.concatenate([after - 1, after])
