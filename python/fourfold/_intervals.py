"""Checks a request for an interval and picks its method. `docs/uncertainty.md` has the reasons."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from fourfold import _bootstrap, _delong, _proportions
from fourfold._arguments import is_whole
from fourfold._counts import Counts
from fourfold._formulas import FORMULAS, METRICS, PROPORTIONS, known, of_numbers
from fourfold._labels import shown
from fourfold._level import checked_level, holding, tail
from fourfold._result import exact_sum
from fourfold._warnings import warn

if TYPE_CHECKING:
    from fourfold._averages import Average
    from fourfold._sweep import Sweep
    from fourfold._table import CountsTable

_UNDEFINED = math.nan, math.nan
_FOR_PROPORTIONS = {"wilson": _proportions.wilson, "exact": _proportions.clopper_pearson}
# Each draw keeps one float.
_MOST_DRAWS = 10**7
# With fewer true rows than this, a class shows too little of its own spread.
_FEW_ROWS = 10


def of_counts(
    counts: Counts, metric: str, level: float, method: str | None, draws: int, seed: int | None
) -> tuple[float, float]:
    metric, level = known(metric, "metric", METRICS), checked_level(level)
    method = _method(method, metric)
    _check_draws(draws, seed, level if method == "bootstrap" else None)
    _check_observed(weighted=counts._weighted)
    formula = FORMULAS[metric]
    estimate = of_numbers(formula, counts._cells)
    if math.isnan(estimate):
        return _UNDEFINED
    if method == "bootstrap":
        ends = _bootstrap.of_cells(counts._cells, formula, level, draws, seed)
        return holding(estimate, ends, _bootstrap.limits(formula))
    hits, rows = formula(*counts._cells)
    return holding(estimate, _FOR_PROPORTIONS[method](hits, rows, level), (0.0, 1.0))


def of_average(
    average: Average, metric: str, level: float, draws: int, seed: int | None
) -> tuple[float, float]:
    table, kind = average._table, average._kind
    metric, level = known(metric, "metric", METRICS), checked_level(level)
    _check_draws(draws, seed, None if kind == "micro" else level)
    _check_observed(weighted=table.tp.dtype.kind == "f")
    if table._kind == "columns":
        raise ValueError(
            "an average over columns has no interval: the columns share their rows, and the counts "
            "do not say how their mistakes go together; use table[label].interval() for each"
        )
    formula = FORMULAS[metric]
    estimate = average._evaluate(formula)
    if math.isnan(estimate):
        return _UNDEFINED
    if kind == "micro":
        ends = _of_pooled(table, metric, level, draws, seed)
    else:
        _warn_of_few_rows(table, kind)
        ends = _bootstrap.of_table(table, kind, formula, level, draws, seed)
    return holding(estimate, ends, _bootstrap.limits(formula))


def _of_pooled(
    table: CountsTable, metric: str, level: float, draws: int, seed: int | None
) -> tuple[float, float]:
    tn, fp, fn, tp = map(exact_sum, table._cells)
    pooled = Counts._of((tn, fp, fn, tp))
    if table._kind == "groups" or len(table) == 1:
        return of_counts(pooled, metric, level, None, draws, seed)
    # Pooled classes count each row many times, and all their cells follow from the accuracy.
    low, high = (
        of_numbers(FORMULAS[metric], (len(table) - 2 + right, 1 - right, 1 - right, right))
        for right in pooled.interval("recall", level=level)
    )
    return low, high


def of_sweep(sweep: Sweep, metric: str, level: float) -> tuple[float, float]:
    if not isinstance(metric, str) or metric != "roc_auc":
        raise (ValueError if isinstance(metric, str) else TypeError)(
            f'metric={shown(metric)} has no interval on a sweep; pass "roc_auc", or use '
            "at(threshold).interval() for a metric at one threshold"
        )
    level = checked_level(level)
    _check_observed(weighted=sweep._curve.weighted)
    if not sweep._exact:
        raise ValueError(
            "DeLong's interval needs an exact sweep, and this one is on a grid; leave out "
            "thresholds="
        )
    auc = sweep.roc_auc
    return _UNDEFINED if math.isnan(auc) else _delong.interval(sweep._curve, auc, level)


def _method(method: object, metric: str) -> str:
    if method is None:
        return "wilson" if metric in PROPORTIONS else "bootstrap"
    if not isinstance(method, str) or method not in (*_FOR_PROPORTIONS, "bootstrap"):
        raise ValueError(
            f'method={shown(method)} is not an option; pass "wilson", "exact" or "bootstrap"'
        )
    if method != "bootstrap" and metric not in PROPORTIONS:
        raise ValueError(
            f"method={method!r} is for one count out of another, which {metric} is not; leave "
            "method out for a bootstrap"
        )
    return method


def _check_draws(draws: int, seed: int | None, level: float | None) -> None:
    """`level` is None where nothing will be drawn."""
    for name, value in ("draws", draws), ("seed", 0 if seed is None else seed):
        if not is_whole(value):
            raise TypeError(f"{name}={shown(value)} is not a whole number; pass an int")
    if seed is not None and seed < 0:
        raise ValueError(f"seed={seed} is negative; pass 0 or more, or None for new draws")
    if not 1 <= draws <= _MOST_DRAWS:
        raise ValueError(f"draws={draws} is out of range; pass from 1 to {_MOST_DRAWS:,}")
    # Even the extremes of fewer draws would hold less than the level.
    if level is not None and draws < (fewest := round(1 / tail(level))):
        if fewest > _MOST_DRAWS:
            raise ValueError(
                f"level={level} needs more than the limit of {_MOST_DRAWS:,} draws; lower level"
            )
        raise ValueError(
            f"draws={draws} is too few for level={level}; pass at least {fewest:,}, or lower level"
        )


def _check_observed(*, weighted: bool) -> None:
    if weighted:
        raise ValueError(
            "float cells, from sample_weight or at_prevalence, are not observations, so they have "
            "no interval; count the rows without weights, or give Counts whole numbers as ints"
        )


def _warn_of_few_rows(table: CountsTable, kind: str) -> None:
    rows = table.tp + table.fn
    rows = rows[rows > 0]
    weights = rows if kind == "weighted" else rows > 0
    if len(rows) > 1 and weights[rows < _FEW_ROWS].sum() > weights.sum() / 2:
        warn(
            f"most of this average comes from {table._kind} with fewer than {_FEW_ROWS} true rows, "
            "so its interval is too narrow; count more rows, or use the micro average",
            RuntimeWarning,
        )
