"""The figures of a report, under the keys that `--format json` promises."""

import warnings
from typing import Any

import numpy as np

import fourfold as ff
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import CURVE, MAIN, MATRIX, METRICS, OVERALL, RATIOS
from fourfold.cli._measure import Results

Figures = dict[str, Any]

TWO_CLASS_METRICS = (*MAIN, "npv", *OVERALL)
# Classes and groups may be thousands, so they get only the intervals that need no bootstrap.
_RATES = tuple(name for name in MAIN if METRICS[name].interval == "wilson")
# The bootstrap of an average takes time in step with the occupied cells.
_MOST_BOOTSTRAPPED_CLASSES = 30


def figures(results: Results, *, intervals: bool, is_group: bool = False) -> Figures:
    found: Figures = {"rows": results.rows}
    bounds: dict[str, tuple[float, float]] = {}
    if (counts := results.counts) is not None:
        found |= counts.to_dict()
        if intervals:
            bounds |= _intervals(counts, _RATES if is_group else TWO_CLASS_METRICS)
    if (sweep := results.sweep) is not None:
        found |= {metric: getattr(sweep, metric) for metric in CURVE}
        found["best_f1"] = _best_f1(sweep)
        if intervals:
            bounds["roc_auc"] = sweep.interval("roc_auc")
    if (confusion := results.confusion) is not None:
        found |= {metric: getattr(confusion, metric) for metric in MATRIX}
        for name in AVERAGES:
            average = getattr(confusion, name)
            found[name] = {metric: getattr(average, metric) for metric in RATIOS}
        if not is_group:
            found["classes"] = [_class(confusion, label, intervals) for label in confusion.labels]
            found["confusion"] = _occupied(confusion)
        if intervals:
            bounds["accuracy"] = confusion.interval("accuracy")
            if not is_group and len(confusion.labels) <= _MOST_BOOTSTRAPPED_CLASSES:
                bounds |= _macro_intervals(confusion.macro)
    return found | {"intervals": bounds} if intervals else found


def figure(found: Figures, name: str) -> float:
    """By a name such as "recall" or "macro.f1"."""
    average, _, metric = name.rpartition(".")
    value: float = (found[average] if average else found)[metric]
    return value


def _intervals(counts: ff.Counts, metrics: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    return {metric: counts.interval(metric) for metric in metrics}


def _macro_intervals(macro: ff.Average) -> dict[str, tuple[float, float]]:
    """None where the library warns that they would be too narrow."""
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            return {"balanced_accuracy": macro.interval("recall"), "macro.f1": macro.interval("f1")}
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
    return found | {"intervals": _intervals(counts, _RATES)} if intervals else found


def _occupied(confusion: ff.Confusion) -> list[Figures]:
    columns = {
        name: np.asarray(cells, object).tolist() for name, cells in confusion.to_dict().items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
