"""One number for how well the whole prediction agrees with the truth."""

import math

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.warnings import warn
from fourfold._stats.averages import of_matrix
from fourfold._stats.formulas import of_arrays, of_numbers
from fourfold._stats.metrics import METRICS
from fourfold.metrics._averages import four
from fourfold.metrics._classes import Classes
from fourfold.metrics._inputs import read_weights
from fourfold.metrics._matrices import read_square
from fourfold.metrics._options import InvalidParameterError, check_choice, check_flag, is_number
from fourfold.metrics._targets import read_targets
from fourfold.metrics._warnings import warn_undefined

_POWER_OF_DISTANCE = {"linear": 1, "quadratic": 2}


def _share(part: float, rest: float) -> float:
    share = of_numbers(METRICS["accuracy"], (0, 0, rest, part))
    if not math.isfinite(share):
        raise ZeroDivisionError("sample_weight adds up to 0, so no share of it can be taken")
    return share


def _right_and_wrong(
    y_true: object, y_pred: object, sample_weight: object, *, whole_rows: bool = True
) -> tuple[float, float]:
    """The weight of the rows that agree and of those that do not; or else of their entries."""
    if _are_flat_integers(y_true, y_pred):
        # These can hold no bad value, so there is no need to find their labels.
        mistakes = np.asarray(y_true != y_pred)
        entries, weights = 1, read_weights(sample_weight, len(mistakes))
    else:
        targets = read_targets(y_true, y_pred, sample_weight, symmetric=True)
        if isinstance(targets, Classes):
            return targets.right_and_wrong()
        mistakes, entries, weights = targets.mistakes_by_row(), len(targets.labels), targets.weights
        if whole_rows:
            mistakes, entries = mistakes > 0, 1
    if weights is None:
        wrong = np.count_nonzero(mistakes) if entries == 1 else mistakes.sum()
        return float(entries * len(mistakes) - wrong), float(wrong)
    each = weights.values.astype(np.float64, copy=False)
    hits = ~mistakes if entries == 1 else entries - mistakes
    return float((each * hits).sum()), float((each * mistakes).sum())


def _are_flat_integers(first: object, second: object) -> bool:
    return (
        type(first) is np.ndarray
        and type(second) is np.ndarray
        and first.shape == second.shape == (first.size or 1,)
        and {first.dtype.kind, second.dtype.kind} <= {"b", "i", "u"}
    )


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
    classes = read_square(y_true, y_pred, None, sample_weight)
    recall = of_arrays(METRICS["recall"], four(classes.cells()))
    defined = np.isfinite(recall)
    if not defined.all():
        absent = _labels.listed([classes.labels[at] for at in np.flatnonzero(~defined).tolist()])
        warn(f"the classes {absent} have no true rows, so the mean recall leaves them out")
    how_many = np.float64(np.count_nonzero(defined))
    # With one class chance is perfect, and NumPy warns of the division.
    score, chance = recall[defined].sum() / how_many, 1 / how_many
    return float((score - chance) / (1 - chance) if adjusted else score)


def matthews_corrcoef(y_true: object, y_pred: object, *, sample_weight: object = None) -> float:
    """The correlation of truth and prediction, from -1 to 1; 0 where either is constant.

    >>> matthews_corrcoef([1, 1, 1, 0, 0, 0], [1, 1, 1, 1, 1, 0])
    0.447...
    """
    cells = read_square(y_true, y_pred, None, sample_weight).cells()
    if cells[1:].min() < 0:
        raise ValueError(
            "sample_weight adds up to less than 0 in a cell of the confusion matrix, where a "
            "correlation has no meaning; clip the negative weights to 0"
        )
    correlation = float(of_matrix(METRICS["mcc"], four(cells)))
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
    check_choice("weights", weights, (*_POWER_OF_DISTANCE, None))
    if not is_number(replace_undefined_by, -1, 1, or_nan=True):
        raise InvalidParameterError.of(
            "replace_undefined_by", replace_undefined_by, "nan or a number from -1 to 1"
        )
    classes = read_square(y1, y2, labels, sample_weight, ("y1", "y2"))
    if weights is None:
        kappa = float(of_matrix(METRICS["kappa"], four(classes.cells())))
    else:
        kappa = _weighted_kappa(classes, _POWER_OF_DISTANCE[weights])
    if math.isfinite(kappa) and classes.counts.sum():
        return kappa
    warn_undefined(
        "kappa is 0/0, as the rows that count have one class or none, and is given as "
        f"{replace_undefined_by}; choose the value with replace_undefined_by="
    )
    return float(replace_undefined_by)


def _weighted_kappa(classes: Classes, power: int) -> float:
    _, fp, fn, tp = classes.cells()
    positions = np.arange(len(classes.labels), dtype=np.float64)
    cost = np.abs(positions[:, None] - positions) ** power
    with np.errstate(all="ignore"):
        by_chance = (tp + fn) / classes.counts.sum() @ cost @ (tp + fp)
        return float(1 - cost[classes.truth, classes.predicted] @ classes.counts / by_chance)
