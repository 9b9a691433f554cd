"""The two likelihood ratios of a test."""

import math
from collections.abc import Mapping

import numpy as np

from fourfold._base import labels as _labels
from fourfold._stats.formulas import of_numbers
from fourfold._stats.metrics import METRICS
from fourfold.metrics._matrices import read_square
from fourfold.metrics._options import InvalidParameterError, is_number
from fourfold.metrics._targets import read_classes
from fourfold.metrics._warnings import warn_undefined


def class_likelihood_ratios(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    sample_weight: object = None,
    replace_undefined_by: float | Mapping[str, float] = np.nan,
) -> tuple[float, float]:
    """What a positive and a negative prediction multiply the odds by: LR+ and LR-.

    `labels` is `[negative, positive]`; without it the greater label is positive.
    `replace_undefined_by` is the value of a ratio that divides by zero: nan, 1, or one for each,
    as in `{"LR+": np.inf, "LR-": 0}`. With no positive rows a ratio is otherwise nan.

    >>> class_likelihood_ratios([1, 1, 0, 0, 0, 0], [1, 1, 1, 0, 0, 0])
    (4.0, 0.0)
    """
    replacements = _replacements(replace_undefined_by)
    classes = read_square(y_true, y_pred, labels, sample_weight)
    found = classes.labels if labels is None else read_classes(y_true, y_pred, None).labels
    if len(found) > 2 or len(classes.labels) != 2:
        raise ValueError(
            f"likelihood ratios need two classes, and the inputs have {_labels.listed(found)}; "
            "pass inputs with no more than two, and labels=[negative, positive]"
        )
    tn, fp, fn, tp = classes.matrix().ravel().tolist()
    if not tp + fn:
        warn_undefined("y_true has no positive rows, so neither likelihood ratio is defined")

    def ratio(name: str, metric: str, divisor: float, lacking: str) -> float:
        if divisor:
            return of_numbers(METRICS[metric], (tn, fp, fn, tp))
        warn_undefined(
            f"{name} divides by zero, as there are no {lacking}, and is given as "
            f"{replacements[name]}; choose the value with replace_undefined_by="
        )
        return float(replacements[name])

    return (
        ratio("LR+", "lr_plus", fp, "false positives"),
        ratio("LR-", "lr_minus", tn, "true negatives"),
    )


def _replacements(given: float | Mapping[str, float]) -> Mapping[str, float]:
    each = given if isinstance(given, Mapping) else {"LR+": given, "LR-": given}
    if is_number(each.get("LR+"), 1, math.inf, or_nan=True) and is_number(
        each.get("LR-"), 0, 1, or_nan=True
    ):
        return each
    raise InvalidParameterError.of(
        "replace_undefined_by", given, "nan, 1, or a dict of 'LR+' (1 or more) and 'LR-' (0 to 1)"
    )
