"""Finds the thresholds at which constraints hold in the population, and not only on these rows.

Each test is valid for all thresholds at once, so any of those that pass may then be picked.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from fourfold import _core
from fourfold._base.types import Array, Floats
from fourfold._stats.evidence import alternatives
from fourfold._stats.operating_points import Constraint
from fourfold._stats.proportions import MOST_EXACT_ROWS

# These only rise or only fall with the threshold, and are always out of the same rows.
_MONOTONE = {
    **dict.fromkeys(("recall", "fnr"), "positives"),
    **dict.fromkeys(("specificity", "fpr"), "negatives"),
    **dict.fromkeys(("selection_rate", "prevalence"), "rows"),
}
# These are out of the rows on one side of the threshold, which join one by one as it moves.
_ONE_SIDED = ("precision", "fdr", "npv", "false_omission_rate")
# The search for enough rows tries these multiples of the rows at hand.
_MULTIPLES = [2 ** (step / 16) for step in range(1, 321)]


def assured(cells: Floats, limits: Sequence[Constraint], confidence: float, tried: int) -> Array:
    """Marks the thresholds that pass. `cells` has the rows tn, fp, fn and tp.

    `tried` is the most thresholds that such a curve could have had.
    """
    risk = (1 - confidence) / len(limits)

    def passing(multiple: float) -> Array:
        more = np.round(cells * multiple)
        passes: Array = np.all([_passes(each, more, risk, tried) for each in limits], axis=0)
        return passes

    if (passes := passing(1)).any():
        return passes
    asked = " and ".join(f"{side}={{{each.name!r}: {bound!r}}}" for each, side, bound in limits)
    problem = f"no threshold meets {asked} with confidence={confidence!r}"
    for metric, side, bound in limits:
        rows, rate = metric.formula(*cells[:, 0])[1], bound if side == "at_least" else 1 - bound
        if rate >= 1:
            raise ValueError(f"{problem}; no number of rows can show a {metric.name} of {bound!r}")
        if metric.name in _MONOTONE and rate > 0 and rate**rows > risk:
            raise ValueError(
                f"{problem}: even without a mistake that needs "
                f"{math.ceil(math.log(risk, rate)):,} {_MONOTONE[metric.name]}, and there are "
                f"{rows:,.0f}; sweep more rows, or ask for less"
            )
    enough = bisect_left(_MULTIPLES, True, key=lambda multiple: bool(passing(multiple).any()))
    rows = cells[:, 0].sum()
    needed = "about" if enough < len(_MULTIPLES) else "more than"
    raise ValueError(
        f"{problem}: at the rates of these {rows:,.0f} rows, that needs {needed} "
        f"{_rounded_up(rows * _MULTIPLES[min(enough, len(_MULTIPLES) - 1)]):,} rows; sweep more "
        "rows, or ask for less"
    )


def _rounded_up(rows: float) -> int:
    unit: int = 10 ** max(len(str(int(rows))) - 2, 0)
    return math.ceil(rows / unit) * unit


def _passes(limit: Constraint, cells: Floats, risk: float, tried: int) -> Array:
    """A threshold whose true rate breaks the bound passes, anywhere, with a chance of `risk`."""
    (hits, rows), is_floor = limit.metric.formula(*cells), limit.side == "at_least"
    name, bound, every = limit.metric.name, limit.bound, int(rows[0])
    if not 0 < bound < 1:
        return np.full(len(rows), bound <= 0 if is_floor else bound >= 1)
    if name in _MONOTONE and every <= MOST_EXACT_ROWS:

        def is_too_many(mistakes: int) -> bool:
            if is_floor:
                return _core.beta_tails(every - mistakes, mistakes + 1, bound)[0] > risk
            return _core.beta_tails(mistakes + 1, every - mistakes, bound)[1] > risk

        # Only the first threshold that breaks the bound matters, so one binomial test is exact.
        too_many = bisect_left(range(every), True, key=is_too_many)
        return np.asarray((rows - hits if is_floor else hits) < too_many)
    if name not in _MONOTONE and name not in _ONE_SIDED:
        # Each threshold gets its share of the risk, and the row that set it counts against it.
        hits, risk = hits - (1 if is_floor else -1), risk / tried
    others = alternatives(bound, above=is_floor)
    ratios = sum(np.exp((hits * shift - rows * pull).clip(-50, 200)) for shift, pull in others)
    return np.asarray(ratios * risk >= len(others))
