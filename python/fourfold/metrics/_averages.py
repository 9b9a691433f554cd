"""How `average`, `labels`, `pos_label` and `zero_division` turn cells into a rate."""

import math
from contextlib import suppress
from reprlib import repr as shown
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from fourfold import count
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.metrics import METRICS, Metric, fbeta
from fourfold.metrics._inputs import Weights, is_signed
from fourfold.metrics._options import (
    InvalidParameterError,
    UndefinedMetricWarning,
    check_choice,
    check_pos_label,
    is_number,
    label_list,
    warn,
)
from fourfold.metrics._targets import Targets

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
    """The cells TN, FP, FN and TP are four numbers for "binary", and otherwise four arrays."""

    cells: Any
    average: str | None
    row_weights: Weights = None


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
    wanted, targets = label_list(labels), Targets(y_true, y_pred, sample_weight)
    if average == "binary":
        return Selection(_binary(targets, pos_label), average)
    if pos_label not in (None, 1):
        warn(
            f"pos_label={shown(pos_label)} has no effect with average={average!r}; to score that "
            "class alone, pass it in labels="
        )
    if average == "samples":
        return Selection(targets.by_row(wanted), average, targets.weights)
    return Selection(targets.by_label(wanted, is_shown=average is None), average)


def _binary(targets: Targets, pos_label: object) -> list[float]:
    if not (targets.is_multilabel or pos_label is None or is_signed(targets.weights)):
        # Counting two classes is quickest. Where that fails, the labels tell what is wrong.
        with suppress(TypeError, ValueError):
            sides = targets.truth, targets.prediction
            counts = count(*sides, pos_label=pos_label, sample_weight=targets.weights)
            return [counts.tn, counts.fp, counts.fn, counts.tp]
    labels = targets.labels
    if targets.is_multilabel or len(labels) > 2:
        raise ValueError(
            f"average='binary' is for one of two labels a row, and the inputs have the labels "
            f"{shown(labels)}; pass average='macro', 'weighted', 'micro' or None"
        )
    if pos_label is None or (len(labels) == 2 and pos_label not in labels):
        raise InvalidParameterError.of("pos_label", pos_label, f"one of the labels {shown(labels)}")
    return list(targets.by_label([pos_label])[:, 0].tolist())


def rate(
    which: Rate, chosen: Selection, zero_division: ZeroDivision, *, quiet: bool = False
) -> float | np.ndarray:
    cells, average, weights = chosen
    if average == "binary" or average == "micro":
        value = of_numbers(which.metric, cells if average == "binary" else cells.sum(1).tolist())
        return value if math.isfinite(value) else _replacement(which, "", zero_division, quiet)
    values = of_arrays(which.metric, cells)
    if average == "macro" and len(values) and math.isfinite(summed := sum(values.tolist())):
        return float(summed / len(values))
    weights = cells[2] + cells[3] if average == "weighted" else weights
    if undefined := len(values) - np.count_nonzero(is_defined := np.isfinite(values)):
        of_what = "rows" if average == "samples" else "labels"
        where = f" for {undefined:,} of {len(values):,} {of_what}"
        values[~is_defined] = replacement = _replacement(which, where, zero_division, quiet)
        if average is not None and math.isnan(replacement):
            values, weights = values[is_defined], None if weights is None else weights[is_defined]
    if average is None:
        return values
    # Where the weights add up to nothing, scikit-learn takes the plain mean.
    if weights is not None and (total := weights.sum(dtype=np.float64)):
        return float((values * weights).sum() / total)
    return float(np.add.reduce(values)) / len(values) if len(values) else math.nan


def _replacement(which: Rate, where: str, zero_division: ZeroDivision, quiet: bool) -> float:
    if not isinstance(zero_division, str):
        return float(zero_division)
    if not quiet:
        warn(
            f"{which.name} is 0/0{where}, as {which.undefined_when}, and counts as 0; choose the "
            "value with zero_division=",
            UndefinedMetricWarning,
        )
    return 0.0
