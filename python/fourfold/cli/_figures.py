"""The figures of a report, under the keys that `--format json` promises."""

from typing import Any

import numpy as np

import fourfold as ff
from fourfold._stats.averages import AVERAGES
from fourfold._stats.metrics import CURVE, MAIN, MATRIX, METRICS, OVERALL, RATIOS
from fourfold.cli._arguments import Options
from fourfold.cli._parts import DRAWS, FEW_DRAWS, Part

Figures = dict[str, Any]

LOSSES = ("log_loss", "brier", "ece")
MACRO_INTERVALS = ("balanced_accuracy", "macro.f1")
TWO_CLASS_METRICS = (*MAIN, "npv", *OVERALL)
# Classes and groups may be thousands, so they get only the intervals that need no bootstrap.
_RATES = tuple(name for name in MAIN if METRICS[name].interval == "wilson")
# The bootstrap of an average takes time in step with the occupied cells.
_MOST_BOOTSTRAPPED_CLASSES = 30


def figures(part: Part, options: Options, *, is_group: bool = False) -> Figures:
    found: Figures = {"rows": part.rows}
    cells, with_intervals = part.result("accuracy"), list[str]()
    if isinstance(cells, ff.Counts):
        found |= cells.to_dict()
        with_intervals += _RATES if is_group else TWO_CLASS_METRICS
    if (sweep := part.result("roc_auc")) is not None:
        found |= {metric: part.value(metric) for metric in CURVE}
        found["best_f1"] = _best_f1(sweep)
        with_intervals += ["roc_auc"]
    if part.result("brier") is not None:
        found |= {metric: part.value(metric) for metric in LOSSES}
        with_intervals += () if is_group else LOSSES[:2]
    if isinstance(cells, ff.Confusion):
        found |= {metric: part.value(metric) for metric in MATRIX}
        for name in AVERAGES:
            average = getattr(cells, name)
            found[name] = {metric: getattr(average, metric) for metric in RATIOS}
        with_intervals += ["accuracy"]
        if not is_group:
            are_rows_units = options.weight is None and options.cluster is None
            found["classes"] = [_class(cells, label, are_rows_units) for label in cells.labels]
            found["confusion"] = _occupied(cells)
            if len(cells.labels) <= _MOST_BOOTSTRAPPED_CLASSES:
                with_intervals += MACRO_INTERVALS
    if options.weight is None:
        draws = FEW_DRAWS if is_group else DRAWS
        ends = {name: part.interval(name, draws) for name in with_intervals}
        found["intervals"] = {name: ends[name] for name in ends if name not in part.refusals}
    return found


def compared_metrics(part: Part) -> list[str]:
    """Those that a report compares with the baseline. Groups are compared by the first."""
    cells = part.result("accuracy")
    if isinstance(cells, ff.Confusion):
        return ["macro.f1", *MATRIX]
    names = [] if cells is None else list(dict.fromkeys(["f1", *MAIN, "accuracy"]))
    return names if part.result("roc_auc") is None else [*names, *CURVE[:2]]


def figure(found: Figures, name: str) -> float:
    """By a name such as "recall" or "macro.f1"."""
    average, _, metric = name.rpartition(".")
    value: float = (found[average] if average else found)[metric]
    return value


def _best_f1(sweep: ff.Sweep) -> Figures | None:
    if not sweep.tp.any():
        return None
    best = sweep.best("f1")
    return {"threshold": float(best.threshold), **best.counts.to_dict()}


def _class(confusion: ff.Confusion, label: str, intervals: bool) -> Figures:
    counts = confusion[label]
    found = {"label": label, **counts.to_dict()}
    if intervals:
        found["intervals"] = {name: counts.interval(name) for name in _RATES}
    return found


def _occupied(confusion: ff.Confusion) -> list[Figures]:
    columns = {
        name: np.asarray(cells, object).tolist() for name, cells in confusion.to_dict().items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
