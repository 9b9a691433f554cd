"""One number for how well the whole prediction agrees with the truth."""

import math
from collections.abc import Mapping
from reprlib import repr as shown

import numpy as np

from fourfold import count
from fourfold._stats.formulas import of_arrays, of_classes, of_numbers
from fourfold._stats.metrics import METRICS
from fourfold._stats.ordinal import kappas
from fourfold.metrics._inputs import net, unsigned
from fourfold.metrics._options import (
    InvalidParameterError,
    UndefinedMetricWarning,
    check_choice,
    check_flag,
    is_number,
    warn,
)
from fourfold.metrics._targets import Targets

_KAPPAS = {None: "kappa", "linear": "linear_kappa", "quadratic": "quadratic_kappa"}


def _share(part: float, rest: float) -> float:
    if not part + rest:
        raise ZeroDivisionError("sample_weight adds up to 0, so no share of it can be taken")
    return part / (part + rest)


def _right_and_wrong(
    y_true: object, y_pred: object, sample_weight: object, *, whole_rows: bool = True
) -> tuple[float, float]:
    """Gives the weight of the rows that agree and of the others, or that of their entries."""
    targets = Targets(y_true, y_pred, sample_weight, or_minus_one=True)
    truth, prediction, is_multilabel = targets.truth, targets.prediction, targets.is_multilabel
    # Arrays of whole numbers can hold no bad value, so their labels need no search.
    are_whole = all(
        type(each) is np.ndarray and each.dtype.kind in "biu" for each in (truth, prediction)
    )
    if is_multilabel and whole_rows:
        is_wrong = np.ravel((truth != prediction).sum(axis=1)) > 0
    elif are_whole and not is_multilabel:
        is_wrong = truth.ravel() != prediction.ravel()
    else:
        tn, fp, fn, tp = map(float, targets.by_label().sum(axis=1))
        return (tn + tp, fp + fn) if is_multilabel else (tp, fn)
    results = [count(is_wrong, is_wrong, sample_weight=each) for each in unsigned(targets.weights)]
    return float(net(each.tn for each in results)), float(net(each.tp for each in results))


def accuracy_score(
    y_true: object, y_pred: object, *, normalize: bool = True, sample_weight: object = None
) -> float:
    """The share of rows that are right, or with `normalize=False` their number.

    A row of two matrices is right only if all its labels are.

    >>> accuracy_score([0, 1, 2, 2], [0, 1, 2, 1])
    0.75
    """
    check_flag("normalize", normalize)
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return _share(right, wrong) if normalize else right


def zero_one_loss(
    y_true: object, y_pred: object, *, normalize: bool = True, sample_weight: object = None
) -> float:
    """The share of rows with any mistake, or with `normalize=False` their number.

    >>> zero_one_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.5
    """
    check_flag("normalize", normalize)
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return _share(wrong, right) if normalize else wrong


def hamming_loss(y_true: object, y_pred: object, *, sample_weight: object = None) -> float:
    """The share of wrong entries: of rows, or of the cells of two matrices.

    >>> hamming_loss([[1, 0], [1, 1]], [[1, 0], [0, 1]])
    0.25
    """
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight, whole_rows=False)
    return _share(wrong, right)


def balanced_accuracy_score(
    y_true: object, y_pred: object, *, sample_weight: object = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes that have true rows. `adjusted` rescales chance to 0.

    >>> balanced_accuracy_score([0, 0, 0, 0, 1], [0, 0, 1, 1, 1])
    0.75
    """
    check_flag("adjusted", adjusted)
    targets = Targets(y_true, y_pred, sample_weight, may_be_matrices=False)
    targets.warn_if_alone()
    recall = of_arrays(METRICS["recall"], targets.by_label())
    defined = np.isfinite(recall)
    if absent := [targets.labels[at] for at in np.flatnonzero(~defined).tolist()]:
        warn(f"the classes {shown(absent)} have no true rows, so the mean recall leaves them out")
    how_many = np.float64(np.count_nonzero(defined))
    # With one class chance is perfect, and NumPy warns of the division.
    score, chance = recall[defined].sum() / how_many, 1 / how_many
    return float((score - chance) / (1 - chance) if adjusted else score)


def matthews_corrcoef(y_true: object, y_pred: object, *, sample_weight: object = None) -> float:
    """The correlation of truth and prediction, from -1 to 1; 0 where either is constant.

    >>> matthews_corrcoef([1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 1, 0])
    0.447...
    """
    targets = Targets(y_true, y_pred, sample_weight, may_be_matrices=False)
    targets.warn_if_alone()
    cells = targets.by_label()
    if cells[1:].min() < 0:
        raise ValueError(
            "sample_weight adds up to less than 0 in a cell of the confusion matrix, where a "
            "correlation has no meaning; clip the negative weights to 0"
        )
    correlation = float(of_classes(METRICS["mcc"], cells, np.sum))
    return 0.0 if math.isnan(correlation) else correlation


def cohen_kappa_score(
    y1: object,
    y2: object,
    *,
    labels: object = None,
    weights: str | None = None,
    sample_weight: object = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """How far two raters agree beyond chance: 0 is chance, and 1 is always.

    `labels` picks and orders the classes, and rows with any other class are left out. With
    `weights`, "linear" or "quadratic", a disagreement costs the distance between its two classes
    in that order, or its square. `replace_undefined_by` is the result where chance alone would
    always agree.

    >>> cohen_kappa_score(["a", "a", "b", "b"], ["a", "a", "a", "b"])
    0.5
    """
    check_choice("weights", weights, _KAPPAS)
    if not is_number(replace_undefined_by, -1, 1, or_nan=True):
        raise InvalidParameterError.of(
            "replace_undefined_by", replace_undefined_by, "nan or a number from -1 to 1"
        )
    try:
        targets = Targets(y1, y2, sample_weight, may_be_matrices=False)
        classes, truth, predicted, counts = targets.among(labels)
    except ValueError as error:
        raise type(error)(str(error).replace("y_true", "y1").replace("y_pred", "y2")) from None
    metric, kappa = METRICS[_KAPPAS[weights]], math.nan
    if counts.sum() and weights is None:
        kappa = float(of_classes(metric, Targets(truth, predicted, counts).by_label(), np.sum))
    elif counts.sum():
        kappa = kappas(metric, (0 * truth, truth, predicted, counts), 1, classes, is_listed=True)[0]
    if math.isfinite(kappa):
        return float(kappa)
    return _replaced("kappa", "the rows that count have one class or none", replace_undefined_by)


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
    given = replace_undefined_by
    each = given if isinstance(given, Mapping) else {"LR+": given, "LR-": given}
    limits = {"LR+": (1, math.inf), "LR-": (0, 1)}
    if not all(is_number(each.get(name), *limits[name], or_nan=True) for name in limits):
        expected = "nan, 1, or a dict of 'LR+' (1 or more) and 'LR-' (0 to 1)"
        raise InvalidParameterError.of("replace_undefined_by", given, expected)
    targets = Targets(y_true, y_pred, sample_weight, may_be_matrices=False)
    if len(targets.labels) > 2 or len(matrix := targets.matrix(labels)) != 2:
        raise ValueError(
            f"likelihood ratios need two classes, and the inputs have {shown(targets.labels)}; "
            "pass inputs with no more than two, and labels=[negative, positive]"
        )
    tn, fp, fn, tp = matrix.ravel().tolist()
    if not tp + fn:
        warn("y_true has no positive rows, so neither ratio is defined", UndefinedMetricWarning)
    plus, minus = (of_numbers(METRICS[name], (tn, fp, fn, tp)) for name in ("lr_plus", "lr_minus"))
    return (
        plus if fp else _replaced("LR+", "there are no false positives", each["LR+"]),
        minus if tn else _replaced("LR-", "there are no true negatives", each["LR-"]),
    )


def _replaced(name: str, reason: str, replacement: float) -> float:
    warn(
        f"{name} divides by zero, as {reason}, and is given as {replacement}; choose the value "
        "with replace_undefined_by=",
        UndefinedMetricWarning,
    )
    return float(replacement)
