"""Chooses one threshold of a sweep."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fourfold import _thresholds
from fourfold._counts import Counts
from fourfold._curve import FN, FP, TP
from fourfold._formulas import CELLS, FORMULAS, LOWER_IS_BETTER, METRICS, known
from fourfold._labels import shown
from fourfold._state import public
from fourfold._types import Floats

if TYPE_CHECKING:
    from fourfold._sweep import Sweep

# Values that differ by rounding alone are equal: 3 misses at 0.1 cost what 1 does at 0.3. Whole
# counts get the same room as sums of weights, so that both make the same choice.
_FORMULA_ROUNDING = 4 * 2.0**-52
_SUM_ROUNDING = 1e-10
_DIFFERENCES = ("mcc", "kappa", "informedness", "markedness")
_UNBOUNDED = (*CELLS, "lr_plus", "lr_minus", "odds_ratio", "cost")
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
    merit = _values(sweep, metric)
    met: list[str] = []
    allowed: Any = True
    for name, argument, bound in constraints:
        values, slack = _values(sweep, name), _slack(name, bound)
        is_floor = argument == "at_least"
        meets = allowed & (values >= bound - slack if is_floor else values <= bound + slack)
        if not meets.any():
            nearest = (np.fmax if is_floor else np.fmin).reduce(
                values, where=allowed, initial=math.nan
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
    point = _chosen(sweep, metric, merit)
    if point is None:
        where = "that meets the constraints" if met else "of this sweep"
        raise ValueError(
            f"{metric} is undefined (nan) at every threshold {where}, which has "
            f"{sweep._positives:,} positives and {sweep._negatives:,} negatives; sweep rows of "
            "both classes"
        )
    return point


def cheapest(sweep: Sweep, fp: float, fn: float) -> OperatingPoint:
    costs = [_cost(fp, "fp"), _cost(fn, "fn")]
    # Only the ratio matters, and an exact scaling keeps the products from overflowing.
    fp, fn = (math.ldexp(cost, -math.frexp(max(costs))[1]) for cost in costs)
    curve = sweep._curve
    total = np.empty(len(curve) + 1)
    total[0] = fn * curve.positives
    for where, cells in curve.blocks():
        total[1:][where] = fp * cells[FP] + fn * cells[FN]
    point = _chosen(sweep, "cost", total)
    assert point is not None
    return point


def _values(sweep: Sweep, name: str) -> Floats:
    """With nothing flagged, and then at each threshold."""
    values = np.empty(len(sweep._curve) + 1)
    values[0] = getattr(Counts._of(sweep._curve.at(-1)), name)
    if name in CELLS:
        values[1:] = getattr(sweep, name)
    else:
        sweep._evaluate(FORMULAS[name], values[1:])
    return values


def _slack(name: str, value: float) -> float:
    """How far rounding may have moved this value."""
    size = abs(value)
    if math.isinf(size):
        return 0
    # Rounded cells move a share least near 0 and 1, and a difference of shares most near 0.
    reach = size if name in _UNBOUNDED else 1 - size if name in _DIFFERENCES else size * (1 - size)
    return _FORMULA_ROUNDING * size + _SUM_ROUNDING * max(reach, 0)


def _chosen(sweep: Sweep, name: str, values: Floats) -> OperatingPoint | None:
    """The best of `values`, laid out as `_values` gives them."""
    if name == "cost" or name in LOWER_IS_BETTER:
        np.negative(values, out=values)
    top = float(np.fmax.reduce(values))
    if math.isnan(top):
        return None
    tied = np.flatnonzero(values >= top - _slack(name, top)) - 1
    found = np.zeros(len(tied), type(sweep._positives))
    found[tied >= 0] = sweep._curve.cell(TP, tied[tied >= 0])
    # The first of the largest is the one with the highest threshold.
    index = int(tied[found.argmax()])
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
