"""Chooses one threshold of a curve."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats
from fourfold._stats.formulas import of_arrays
from fourfold._stats.metrics import Metric, amount

# Values that differ by rounding alone are equal: 3 misses at 0.1 cost what 1 does at 0.3. Whole
# counts get the same room as sums of weights, so that both make the same choice.
_FORMULA_ROUNDING = 4 * 2.0**-52
_SUM_ROUNDING = 1e-10
# Two unequal ratios of this many rows differ by more than that, so only equal ones tie.
_MOST_UNROUNDED_ROWS = 1 << 16


class Constraint(NamedTuple):
    metric: Metric
    #: The side is "at_least" or "at_most".
    side: str
    bound: float

    def ends(self) -> tuple[float, float]:
        """Gives the lowest and the highest value that meet it, with room for rounding."""
        slack = _slack(self.metric, self.bound)
        if self.side == "at_least":
            return self.bound - slack, math.inf
        return -math.inf, self.bound + slack


def cost(false_alarm: float, miss: float) -> Metric:
    # Only the ratio matters, and an exact scaling keeps the products from overflowing.
    power = -math.frexp(max(false_alarm, miss))[1]
    a, b = math.ldexp(false_alarm, power), math.ldexp(miss, power)
    facts = {"lower_is_better": True, "is_monotone": True}
    return amount("cost", "cost", lambda tn, fp, fn, tp: (a * fp + b * fn, 1), **facts)


def promising(metric: Metric, flagged: Array) -> tuple[int, int]:
    """Finds the two of these points (FP, TP) of a curve between which its best must lie.

    Between two of them, a monotone metric is no better than with the first's FP and the last's TP.
    """

    def merit(fp: Array, tp: Array) -> Floats:
        cells = flagged[-1, 0] - fp, fp, flagged[-1, 1] - tp, tp
        return of_arrays(metric, cells) * (-1 if metric.lower_is_better else 1)

    fp, tp = flagged.T
    top = float(np.fmax.reduce(merit(fp, tp)))
    kept = np.flatnonzero(~(merit(fp[:-1], tp[1:]) < top - 4 * _slack(metric, top)))
    return int(kept[0]), int(kept[-1]) + 1


def best_ratio(curve: _core.Curves, metric: Metric, limits: Sequence[Constraint]) -> int | None:
    """Gives the index as `best` does, where the core can evaluate the metrics, and else None."""
    if not metric.terms or curve.is_weighted or curve.total() > _MOST_UNROUNDED_ROWS:
        return None
    ends = [(each.metric.terms, *each.ends()) for each in limits if each.metric.terms]
    if len(ends) < len(limits):
        return None
    return _core.best_ratio(curve.cells(), metric.terms, metric.lower_is_better, ends)


def best(
    merit: Floats, tp_of: Callable[[], Array], metric: Metric, allowed: Array | None
) -> int | None:
    """Gives the best threshold's index: -1 to flag nothing, None if the metric is never defined.

    `merit` has the value with nothing flagged, and then at each threshold. It is overwritten.
    """
    if metric.lower_is_better:
        np.negative(merit, out=merit)
    if allowed is not None:
        merit[~allowed] = math.nan
    if math.isnan(top := np.fmax.reduce(merit).item()):
        return None
    (tied,) = (merit >= top - _slack(metric, top)).nonzero()
    if len(tied) == 1:
        return int(tied.item()) - 1
    # The first with the most true positives is the one with the highest threshold.
    return int(tied[(tp_of()[tied - 1] * (tied > 0)).argmax()]) - 1


def meeting(values_of: Callable[[Metric], Floats], constraints: Iterable[Constraint]) -> Array:
    """Marks the thresholds that meet every constraint. It is an error if there is none."""
    allowed, met = np.array(True), ""
    for constraint in constraints:
        (metric, side, bound), (low, high) = constraint, constraint.ends()
        values, is_floor = values_of(metric), side == "at_least"
        meets = allowed & (values >= low if is_floor else values <= high)
        if not meets.any():
            extreme = np.fmax if is_floor else np.fmin
            nearest = float(extreme.reduce(values, where=allowed, initial=math.nan))
            raise ValueError(
                f"no threshold meets {side}={{{metric.name!r}: {bound!r}}}{met}; "
                f"the nearest {metric.name} reached is {nearest!r}"
            )
        met += f" together with {metric.name} {side.replace('_', ' ')} {bound!r}"
        allowed = meets
    return allowed


def _slack(metric: Metric, value: float) -> float:
    """Says how far rounding may have moved this value."""
    size = abs(value)
    if math.isinf(size):
        return 0
    # Rounded cells move a share least near 0 and 1, and a difference of shares most near 0.
    least, most = metric.limits
    reach = size if most > 1 else 1 - size if least < 0 else size * (1 - size)
    return _FORMULA_ROUNDING * size + _SUM_ROUNDING * max(reach, 0)
