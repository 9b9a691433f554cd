"""How `average`, `labels`, `pos_label` and `zero_division` turn cells into a rate."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Array, Floats, FourArrays
from fourfold._base.warnings import warn
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.metrics import METRICS, Metric, fbeta
from fourfold.metrics._classes import CONFUSION, Classes
from fourfold.metrics._indicators import Indicators
from fourfold.metrics._options import (
    InvalidParameterError,
    check_choice,
    check_pos_label,
    is_number,
    label_list,
)
from fourfold.metrics._targets import plain, plain_cells, read_targets
from fourfold.metrics._warnings import warn_undefined

ZeroDivision: TypeAlias = Literal["warn"] | float

_AVERAGES = "binary", "micro", "macro", "weighted", "samples", None


class Rate(NamedTuple):
    name: str
    metric: Metric
    undefined_when: str


PRECISION = Rate("precision", METRICS["precision"], "nothing is predicted positive")
RECALL = Rate("recall", METRICS["recall"], "nothing is truly positive")
SPECIFICITY = Rate("specificity", METRICS["specificity"], "nothing is truly negative")
NPV = Rate("NPV", METRICS["npv"], "nothing is predicted negative")
F1 = Rate("f-score", METRICS["f1"], "nothing is positive in the truth or the prediction")
JACCARD = Rate("Jaccard index", METRICS["jaccard"], F1.undefined_when)


def f_score(beta: float) -> Rate:
    if not is_number(beta, 0, math.inf):
        raise InvalidParameterError.of("beta", beta, "a number from 0 up")
    return {0: PRECISION, math.inf: RECALL}.get(beta) or F1._replace(metric=fbeta(float(beta)))


class Selection(NamedTuple):
    """TN, FP, FN and TP: four numbers for "binary", and else four arrays."""

    cells: Any
    average: str | None
    row_weights: Array | None = None

    def support(self) -> Array:
        true_rows: Array = self.cells[2] + self.cells[3]
        return true_rows


def check_zero_division(value: object) -> None:
    is_warn = isinstance(value, str) and value == "warn"
    if not (is_warn or is_number(value, 0, 0, or_nan=True) or is_number(value, 1, 1)):
        raise InvalidParameterError.of("zero_division", value, "'warn', 0, 1 or nan")


def select(
    y_true: object,
    y_pred: object,
    labels: object,
    pos_label: object,
    average: str | None,
    sample_weight: object,
    zero_division: object,
) -> Selection:
    check_choice("average", average, _AVERAGES)
    check_pos_label(pos_label)
    check_zero_division(zero_division)
    wanted = label_list(labels)
    if average == "binary":
        is_plain = sample_weight is None and pos_label == 1
        cells = plain_cells(y_true, y_pred) if is_plain else None
        cells = cells or _binary(read_targets(y_true, y_pred, sample_weight), pos_label)
        return Selection(cells, average)
    is_plain = average in ("macro", "weighted", "micro") and sample_weight is wanted is None
    if is_plain and pos_label in (None, 1) and (table := plain(CONFUSION, y_true, y_pred)):
        return Selection(table.per_class().T, average)
    targets = read_targets(y_true, y_pred, sample_weight)
    if pos_label not in (None, 1):
        warn(
            f"pos_label={_labels.shown(pos_label)} has no effect with average={average!r}; to "
            "score that class alone, pass it in labels="
        )
    if average == "samples":
        return by_row(targets, wanted)
    return Selection(by_label(targets, wanted), average)


def _binary(targets: Classes | Indicators, pos_label: object) -> Any:
    if not isinstance(targets, Classes) or len(targets.labels) > 2:
        raise ValueError(
            f"average='binary' is for one of two labels a row, and the inputs have the labels "
            f"{_labels.listed(targets.labels)}; pass average='macro', 'weighted', 'micro' or None"
        )
    positive = _labels.plain(pos_label)
    if positive is None or (len(targets.labels) == 2 and positive not in targets.labels):
        raise InvalidParameterError.of(
            "pos_label", pos_label, f"one of the labels {_labels.listed(targets.labels)}"
        )
    return targets.cells([positive])[:, 0].tolist()


def by_row(targets: Classes | Indicators, wanted: Sequence[Any] | None) -> Selection:
    if isinstance(targets, Classes):
        raise ValueError(
            "a result for each sample needs matrices with a column a label, and the inputs have "
            "one label a row; use accuracy_score, or go by class"
        )
    cells, weights = targets.cells_by_row(wanted), targets.weights and targets.weights.values
    return Selection(cells if weights is None else cells * weights, "samples", weights)


def four(cells: Array) -> FourArrays:
    return cells[0], cells[1], cells[2], cells[3]


def by_label(targets: Classes | Indicators, wanted: Sequence[Any] | None) -> Array:
    cells = targets.cells(wanted)
    # scikit-learn's counts are floats where no row at all is right, and its report shows that.
    all_wrong = isinstance(targets, Classes) and not targets.right_and_wrong()[0]
    return cells.astype(np.float64) if all_wrong else cells


def rate(
    which: Rate, chosen: Selection, zero_division: ZeroDivision, *, quiet: bool = False
) -> float | Floats:
    cells, average, weights = chosen
    if average == "binary" or average == "micro":
        value = of_numbers(which.metric, cells if average == "binary" else cells.sum(1).tolist())
        return value if math.isfinite(value) else _replacement(which, "", zero_division, quiet)
    values = of_arrays(which.metric, cells)
    undefined = ~np.isfinite(values)
    if how_many := np.count_nonzero(undefined):
        where = (
            f" for {how_many:,} of {len(values):,} {'rows' if average == 'samples' else 'labels'}"
        )
        values[undefined] = _replacement(which, where, zero_division, quiet)
    if average is None:
        return values
    return _mean(values, chosen.support() if average == "weighted" else weights)


def _replacement(which: Rate, where: str, zero_division: ZeroDivision, quiet: bool) -> float:
    if not isinstance(zero_division, str):
        return float(zero_division)
    if not quiet:
        warn_undefined(
            f"{which.name} is 0/0{where}, as {which.undefined_when}, and counts as 0; choose the "
            "value with zero_division="
        )
    return 0.0


def _mean(values: Floats, weights: Array | None) -> float:
    """Leaves out `nan`, and is a plain mean where the weights add up to nothing."""
    kept = ~np.isnan(values)
    values = values[kept]
    if weights is not None and (total := weights[kept].sum(dtype=np.float64)):
        return float((values * weights[kept]).sum() / total)
    return float(values.sum()) / len(values) if len(values) else math.nan
