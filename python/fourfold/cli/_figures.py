"""The figures of a report, under the keys that `--format json` promises."""

import warnings
from typing import Any

import numpy as np

import fourfold as ff
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import CURVE, MAIN, MATRIX, METRICS, OVERALL, RATIOS
from fourfold.cli._measure import DRAWS, FEW_DRAWS, Part, Results

Figures = dict[str, Any]

LOSSES = ("log_loss", "brier", "ece")
TWO_CLASS_METRICS = (*MAIN, "npv", *OVERALL)
# Classes and groups may be thousands, so they get only the intervals that need no bootstrap.
_RATES = tuple(name for name in MAIN if METRICS[name].interval == "wilson")
# The bootstrap of an average takes time in step with the occupied cells.
_MOST_BOOTSTRAPPED_CLASSES = 30


def figures(part: Part, *, intervals: bool, is_group: bool = False) -> Figures:
    found: Figures = {"rows": part.rows}
    results, with_intervals = part.results, list[str]()
    if (counts := results.counts) is not None:
        found |= counts.to_dict()
        with_intervals += _RATES if is_group else TWO_CLASS_METRICS
    if (sweep := results.sweep) is not None:
        found |= {metric: getattr(sweep, metric) for metric in CURVE}
        found["best_f1"] = _best_f1(sweep)
        with_intervals += ["roc_auc"]
    if results.calibration is not None:
        found |= {metric: results.value(metric) for metric in LOSSES}
        with_intervals += () if is_group else LOSSES[:2]
    if (confusion := results.confusion) is not None:
        found |= {metric: getattr(confusion, metric) for metric in MATRIX}
        for name in AVERAGES:
            average = getattr(confusion, name)
            found[name] = {metric: getattr(average, metric) for metric in RATIOS}
        if not is_group:
            are_rows_units = intervals and not part.is_clustered
            found["classes"] = [
                _class(confusion, label, are_rows_units) for label in confusion.labels
            ]
            found["confusion"] = _occupied(confusion)
        with_intervals += ["accuracy"]
    if not intervals:
        return found
    bounds = {
        name: part.interval(name, FEW_DRAWS if is_group else DRAWS) for name in with_intervals
    }
    if (
        confusion is not None
        and not is_group
        and len(confusion.labels) <= _MOST_BOOTSTRAPPED_CLASSES
    ):
        bounds |= _macro_intervals(part)
    return found | {"intervals": bounds}


def compared_metrics(results: Results) -> list[str]:
    """Those that a report compares with the baseline. Groups are compared by the first."""
    names = ["macro.f1", *MATRIX] if results.confusion is not None else []
    names += ["f1", *MAIN, "accuracy"] if results.counts is not None else []
    return list(dict.fromkeys([*names, *CURVE[:2] * (results.sweep is not None)]))


def figure(found: Figures, name: str) -> float:
    """By a name such as "recall" or "macro.f1"."""
    average, _, metric = name.rpartition(".")
    value: float = (found[average] if average else found)[metric]
    return value


def _macro_intervals(part: Part) -> dict[str, tuple[float, float]]:
    """None where the library warns that they would be too narrow."""
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            return {name: part.interval(name) for name in ("balanced_accuracy", "macro.f1")}
        except RuntimeWarning:
            return {}


def _best_f1(sweep: ff.Sweep) -> Figures | None:
    if not sweep.tp.any():
        return None
    best = sweep.best("f1")
    return {"threshold": float(best.threshold), **best.counts.to_dict()}


def _class(confusion: ff.Confusion, label: str, intervals: bool) -> Figures:
    counts = confusion[label]
    found = {"label": label, **counts.to_dict()}
    return (
        found | {"intervals": {name: counts.interval(name) for name in _RATES}}
        if intervals
        else found
    )


def _occupied(confusion: ff.Confusion) -> list[Figures]:
    columns = {
        name: np.asarray(cells, object).tolist() for name, cells in confusion.to_dict().items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
