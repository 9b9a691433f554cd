"""Gathers the figures of a report, under the keys that `--format json` promises."""

import numpy as np

import fourfold as ff
from fourfold._stats.metrics import AVERAGES, CURVE, MAIN, MATRIX, MEASURES, OVERALL, RATIOS
from fourfold.cli._arguments import Options
from fourfold.cli._parts import DRAWS, FEW_DRAWS, Figures, Part

AREAS = ("roc_auc", "average_precision")
LOSSES = ("log_loss", "brier", "ece")
TWO_CLASS_METRICS = (*MAIN, "npv", *OVERALL)
# Classes and groups may be thousands, so they get the intervals of only these rates.
_RATES = ("precision", "recall", "specificity")
# The bootstrap of an average takes time in step with the occupied cells.
_MOST_BOOTSTRAPPED_CLASSES = 30


def figures(part: Part, options: Options, *, is_group: bool = False) -> Figures:
    found: Figures = {"rows": part.rows}
    cells, curve, with_intervals = part.result("accuracy"), part.result("roc_auc"), list[str]()
    if isinstance(cells, ff.Counts):
        found |= cells.to_dict()
        with_intervals += _RATES if is_group else TWO_CLASS_METRICS
    if isinstance(curve, ff.Sweep):
        found |= _values(curve, CURVE) | {"best_f1": _best_f1(curve)}
        with_intervals += AREAS
    if (calibration := part.result("brier")) is not None:
        found |= _values(calibration, LOSSES)
        with_intervals += () if is_group else LOSSES[:2]
    if isinstance(cells, ff.Confusion):
        found |= _values(cells, MATRIX)
        for kind in AVERAGES:
            found[kind] = _values(getattr(cells, kind), RATIOS)
            found[kind] |= {} if curve is None else _values(getattr(curve, kind), CURVE)
        with_intervals += ["accuracy"]
        if not is_group:
            found["classes"] = [_class(part, label, options) for label in cells.labels]
            found["confusion"] = _occupied(cells)
            if len(cells.labels) <= _MOST_BOOTSTRAPPED_CLASSES:
                with_intervals += ["balanced_accuracy", "macro.f1"]
    if options.weight is None:
        draws = FEW_DRAWS if is_group or part.has_many_clusters() else DRAWS
        found["intervals"] = {name: part.interval(name, draws) for name in with_intervals}
    return found


def compared_metrics(part: Part) -> list[str]:
    """Names the metrics that are compared with the baseline. A group gets only the first."""
    cells, areas = part.result("accuracy"), () if part.result("roc_auc") is None else AREAS
    if isinstance(cells, ff.Confusion):
        return ["macro.f1", *MATRIX, *(f"macro.{name}" for name in areas)]
    return [*(() if cells is None else dict.fromkeys(["f1", *MAIN, "accuracy"])), *areas]


def gain(name: str, change: float) -> float:
    """Turns a change in a metric so that it is positive for the better."""
    return -change if MEASURES[name].metric.lower_is_better else change


def _values(result: object, names: tuple[str, ...]) -> Figures:
    return {name: getattr(result, name) for name in names}


def _best_f1(sweep: ff.Sweep) -> Figures | None:
    if not sweep.tp.any():
        return None
    best = sweep.best("f1")
    return {"threshold": float(best.threshold), **best.counts.to_dict()}


def _class(part: Part, label: str, options: Options) -> Figures:
    counts, curve = map(part.of_class(label).result, ("recall", "roc_auc"))
    found = {"label": label, **counts.to_dict()} | ({} if curve is None else _values(curve, CURVE))
    if options.weight is None and options.cluster is None:
        found["intervals"] = {name: counts.interval(name) for name in _RATES}
        found["intervals"] |= {} if curve is None else {x: curve.interval(x) for x in AREAS}
    return found


def _occupied(confusion: ff.Confusion) -> list[Figures]:
    columns = {
        name: np.asarray(cells, object).tolist() for name, cells in confusion.to_dict().items()
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
