"""Chooses one threshold of a sweep."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fourfold import _thresholds
from fourfold._counts import Counts
from fourfold._curve import FN, FP, TP
from fourfold._formulas import CELLS, LOWER_IS_BETTER, METRICS, known
from fourfold._labels import shown
from fourfold._state import public
from fourfold._types import Floats

if TYPE_CHECKING:
    from fourfold._sweep import Sweep

# Values that differ by a few roundings are a tie: 3 misses at 0.1 cost what 1 does at 0.3.
_ROUNDING = 4 * 2.0**-52
_CHOICES = METRICS + CELLS


@public
class OperatingPoint(NamedTuple):
    """A threshold, and the counts that `count(..., threshold=threshold)` gives with it."""

    threshold: float
    counts: Counts


def best(
    sweep: Sweep,
    metric: str,
    at_least: Mapping[str, float] | None,
    at_most: Mapping[str, float] | None,
) -> OperatingPoint:
    metric = known(metric, "metric", _CHOICES)
    constraints = [*_constraints(at_least, "at_least"), *_constraints(at_most, "at_most")]
    merit = np.require(getattr(sweep, metric), np.float64, "W")
    if metric in LOWER_IS_BETTER:
        np.negative(merit, out=merit)
    met: list[str] = []
    allowed: Any = True
    for name, argument, bound in constraints:
        values = getattr(sweep, name)
        meets = allowed & (values >= bound if argument == "at_least" else values <= bound)
        if not meets.any():
            nearest = (np.fmax if argument == "at_least" else np.fmin).reduce(
                values.astype(np.float64), where=allowed, initial=math.nan
            )
            raise ValueError(
                f"no threshold meets {argument}={{{name!r}: {bound!r}}}"
                + "".join(f" together with {earlier}" for earlier in met)
                + f"; the nearest {name} reached is {float(nearest)!r}"
            )
        met.append(f"{name} {argument.replace('_', ' ')} {bound!r}")
        allowed = meets
    if met:
        merit[~allowed] = math.nan
    index = _highest(merit, sweep)
    if index is None:
        where = "that meets the constraints" if met else "of this sweep"
        raise ValueError(
            f"{metric} is undefined (nan) at every threshold {where}, which has "
            f"{sweep._positives:,} positive and {sweep._negatives:,} negative rows; sweep rows of "
            "both classes"
        )
    return _point(sweep, index)


def cheapest(sweep: Sweep, fp: float, fn: float) -> OperatingPoint:
    costs = [_cost(fp, "fp"), _cost(fn, "fn")]
    # Only the ratio matters, and an exact scaling keeps the products from overflowing.
    fp, fn = (math.ldexp(cost, -math.frexp(max(costs))[1]) for cost in costs)
    curve = sweep._curve
    merit = np.empty(len(curve) + 1)
    merit[0] = -fn * curve.positives
    for where, cells in curve.blocks():
        merit[1:][where] = -fp * cells[FP] - fn * cells[FN]
    index = _highest(merit, sweep, first=-1)
    return _point(sweep, -1 if index is None else index)


def _highest(merit: Floats, sweep: Sweep, first: int = 0) -> int | None:
    """The best threshold's index, where `merit` starts at the index `first`."""
    top = float(np.fmax.reduce(merit, initial=math.nan))
    if math.isnan(top):
        return None
    slack = abs(top) * _ROUNDING if math.isfinite(top) else 0
    tied = np.flatnonzero(merit >= top - slack) + first
    found = np.zeros(len(tied), type(sweep._positives))
    found[tied >= 0] = sweep._curve.cell(TP, tied[tied >= 0])
    # The first of the largest is the one with the highest threshold.
    return int(tied[found.argmax()])


def _point(sweep: Sweep, index: int) -> OperatingPoint:
    threshold = math.inf if index < 0 else float(sweep.thresholds[index])
    return OperatingPoint(threshold, Counts._of(sweep._curve.at(index)))


def _constraints(bounds: object, argument: str) -> list[tuple[str, str, float]]:
    if bounds is None:
        return []
    if not isinstance(bounds, Mapping):
        raise TypeError(
            f"{argument}={shown(bounds)} is not a mapping; pass one such as {{'precision': 0.9}}"
        )
    return [
        (
            known(name, argument, _CHOICES),
            argument,
            _thresholds.number(bound, f"{argument}[{name!r}]"),
        )
        for name, bound in bounds.items()
    ]


def _cost(value: object, argument: str) -> float:
    cost = _thresholds.number(value, argument)
    if not 0 <= cost < math.inf:
        raise ValueError(f"{argument}={value!r} is not a cost; pass a finite number, 0 or more")
    return cost
