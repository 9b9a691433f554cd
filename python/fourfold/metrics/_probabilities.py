"""The losses of probabilities, the reliability curve, and top-k accuracy."""

import math
from reprlib import repr as shown

import numpy as np
from numpy.typing import NDArray

from fourfold import calibration, confusion, count
from fourfold.metrics._inputs import Weights, as_flags, is_matrix, net, refuse_first, unsigned
from fourfold.metrics._options import (
    UndefinedMetricWarning,
    check_choice,
    check_count,
    check_flag,
    check_pos_label,
    classes_of_columns,
    label_list,
    warn,
)
from fourfold.metrics._scores import Scored

_UNUSED = "deprecated"


def log_loss(
    y_true: object,
    y_proba: object = None,
    *,
    normalize: bool = True,
    sample_weight: object = None,
    labels: object = None,
    y_pred: object = _UNUSED,
) -> float:
    """The mean of -ln(the probability given to the truth), clipped by its type's epsilon.

    `y_proba` is the greater label's probability, or a column for each label in sorted order.
    `labels` lists them if the truth lacks some. Without `normalize`, this is the sum.

    >>> round(log_loss(["ham", "spam"], [0.5, 0.5]), 4)
    0.6931
    """
    check_flag("normalize", normalize)
    scored = Scored(y_true, _renamed(y_proba, y_pred), sample_weight, "y_proba")
    loss = _summed_log_loss(*_by_class(scored, labels), scored.weights)
    return loss / _total(scored) if normalize else loss


def d2_log_loss_score(
    y_true: object,
    y_proba: object = None,
    *,
    sample_weight: object = None,
    labels: object = None,
    y_pred: object = _UNUSED,
) -> float:
    """The share of `log_loss` that is saved beside always giving each class's own share.

    >>> d2_log_loss_score([0, 1], [0.5, 0.5])
    0.0
    """
    scored = Scored(y_true, _renamed(y_proba, y_pred), sample_weight, "y_proba")
    if _is_one_row(scored):
        return math.nan
    flags, given = _by_class(scored, labels)
    both = given, _shares(flags, scored)
    return _saved(*(_summed_log_loss(flags, each, scored.weights) for each in both))


def brier_score_loss(
    y_true: object,
    y_proba: object,
    *,
    sample_weight: object = None,
    pos_label: object = None,
    labels: object = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared error of the probabilities, summed over the classes.

    `y_proba` is the probability of `pos_label`, or a column for each label in sorted order.
    `scale_by_half` halves the result; by default it does for two classes.

    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    if not isinstance(scale_by_half, bool | np.bool_):
        check_choice("scale_by_half", scale_by_half, ("auto",))
    scored = Scored(y_true, y_proba, sample_weight, "y_proba")
    flags, given = _for_brier(scored, pos_label, labels)
    is_halved = flags.shape[1] <= 2 if isinstance(scale_by_half, str) else scale_by_half
    both_classes = 2 if flags.shape[1] == 1 else 1
    error = both_classes * _summed("brier", flags, given, scored.weights) / _total(scored)
    return error / 2 if is_halved else error


def d2_brier_score(
    y_true: object,
    y_proba: object,
    *,
    sample_weight: object = None,
    pos_label: object = None,
    labels: object = None,
) -> float:
    """The share of `brier_score_loss` that is saved beside always giving each class's own share.

    >>> d2_brier_score([0, 1], [0.25, 0.75])
    0.75
    """
    scored = Scored(y_true, y_proba, sample_weight, "y_proba")
    if _is_one_row(scored):
        return math.nan
    flags, given = _for_brier(scored, pos_label, labels)
    both = given, _shares(flags, scored)
    return _saved(*(_summed("brier", flags, each, scored.weights) for each in both))


def top_k_accuracy_score(
    y_true: object,
    y_score: object,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: object = None,
    labels: object = None,
) -> float:
    """The share of rows whose class is among the `k` highest scores; of ties, the last wins.

    `y_score` has a column for each label in sorted order, or for two classes the greater's score.
    `labels` lists them if the truth lacks some. Without `normalize`, this is the number of rows.

    >>> top_k_accuracy_score([0, 1, 2], [[3, 2, 1], [3, 2, 1], [3, 2, 1]], normalize=False)
    2.0
    """
    check_count("k", k, 1)
    check_flag("normalize", normalize)
    scored = Scored(y_true, y_score, sample_weight)
    classes = classes_of_columns(scored.labels, label_list(labels))
    if len(classes) < 2:
        raise ValueError("y_true needs one label a row, of two classes or more, or else labels=")
    if len(classes) == 2:
        scored.check_one_score_a_row()
        greater = scored.finite_scores().reshape(-1)
        even = 0.5 if greater.min() >= 0 and greater.max() <= 1 else 0
        scores = np.column_stack([greater <= even, greater > even])
    else:
        scored.check_columns(len(classes))
        scores = scored.finite_scores()
    if k >= len(classes):
        warn(f"k={k} takes in every class, so every row is right", UndefinedMetricWarning)
    # Of tied scores the core ranks the first higher, so the classes are turned round.
    sides, turned = (scored.truth, scores[:, ::-1]), classes[::-1]
    right = net(
        confusion(*sides, class_axis=1, labels=turned, top_k=k, sample_weight=each).per_class.tp
        for each in unsigned(scored.weights)
    )
    return float(right.sum()) / (_total(scored) if normalize else 1)


def calibration_curve(
    y_true: object,
    y_prob: object,
    *,
    pos_label: object = None,
    n_bins: int = 5,
    strategy: str = "uniform",
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The share of positives and the mean probability, in each bin that has rows.

    The bins are equally wide, or with `strategy="quantile"` equally full.

    >>> calibration_curve([0, 1, 1], [0.25, 0.25, 0.75], n_bins=2)
    (array([0.5, 1. ]), array([0.25, 0.75]))
    """
    check_count("n_bins", n_bins, 1)
    check_choice("strategy", strategy, ("uniform", "quantile"))
    scored = Scored(y_true, y_prob, None, "y_prob")
    flags = _of_positive(scored, pos_label)[:, 0]
    given, edges = _probabilities(scored).reshape(-1), np.linspace(0, 1, n_bins + 1)
    edges = np.percentile(given, 100 * edges) if strategy == "quantile" else edges
    # An edge at 0 gives the zeros a bin of their own.
    edges = np.unique([0, *np.maximum(edges[1:-1], np.nextafter(0, 1)), 1])
    curve = calibration(flags, given.astype(np.float64), bins=edges)
    return curve.observed[curve.rows > 0], curve.predicted[curve.rows > 0]


def _renamed(y_proba: object, y_pred: object) -> object:
    if isinstance(y_pred, str) and y_pred == _UNUSED:
        return y_proba
    if y_proba is not None:
        raise ValueError("y_pred is the former name of y_proba; pass y_proba alone")
    warn("y_pred is the former name of y_proba; pass y_proba", FutureWarning)
    return y_pred


def _probabilities(scored: Scored) -> np.ndarray:
    given = scored.scores if scored.scores.dtype.kind == "f" else scored.scores.astype(np.float64)
    if given.min() < 0 or given.max() > 1:
        advice = "; a probability lies from 0 to 1"
        refuse_first(scored.name, given, (given < 0) | (given > 1), advice)
    return given.reshape(len(given), -1)


def _by_class(scored: Scored, labels: object) -> tuple[np.ndarray, np.ndarray]:
    """Gives two matrices: whether each class is true, and its probability."""
    given, wanted = _probabilities(scored), label_list(labels)
    if scored.is_multilabel:
        flags = as_flags(scored.truth, "y_true", or_minus_one=False)
    else:
        flags = scored.one_hot(classes_of_columns(scored.labels, wanted, may_sort=True))
    if given.shape[1] == 1:
        given = np.hstack([1 - given, given])
    if flags.shape[1] < 2 or flags.shape != given.shape:
        raise ValueError(
            f"{scored.name} is for {given.shape[1]} classes, and there are {flags.shape[1]}; list "
            "each class in labels=, two or more"
        )
    if not np.isclose(given.sum(axis=1), 1, rtol=math.sqrt(np.finfo(given.dtype).eps)).all():
        warn(f"the rows of {scored.name} do not add up to 1; pass probabilities")
    return flags, given


def _of_positive(scored: Scored, pos_label: object) -> np.ndarray:
    check_pos_label(pos_label)
    if len(scored.labels) > 2:
        raise ValueError(
            f"y_true has the labels {shown(scored.labels)}, and {scored.name} one probability a "
            "row; give it two labels"
        )
    return scored.one_hot([scored.positive(pos_label)])


def _for_brier(scored: Scored, pos_label: object, labels: object) -> tuple[np.ndarray, np.ndarray]:
    if is_matrix(scored.scores):
        return _by_class(scored, labels)
    # Here scikit-learn takes the greater of any two numbers for the positive class.
    if pos_label is None and scored.labels not in [(), (0,), (-1,)]:
        pos_label = scored.labels[-1] if isinstance(scored.labels[-1], int | float) else None
    return _of_positive(scored, pos_label), _probabilities(scored)


def _total(scored: Scored) -> float:
    weights = scored.weights
    return len(scored.scores) if weights is None else float(weights.sum(dtype=np.float64))


def _summed(loss: str, flags: np.ndarray, given: np.ndarray, weights: Weights) -> float:
    """Sums a loss over every entry, each taken as the probability of one of two classes."""
    results = (calibration(flags, given, sample_weight=each, bins=1) for each in unsigned(weights))
    return float(net(np.nan_to_num(getattr(each, loss)) * each.total for each in results))


def _summed_log_loss(flags: np.ndarray, given: np.ndarray, weights: Weights) -> float:
    rows, columns = np.nonzero(flags)
    least = np.finfo(given.dtype).eps
    of_truth = np.clip(given[rows, columns], least, 1 - least)
    weights = None if weights is None else weights[rows]
    return _summed("log_loss", np.ones(len(rows), bool), of_truth, weights)


def _shares(flags: np.ndarray, scored: Scored) -> np.ndarray:
    """Gives each class's share of the rows, in every row."""
    rows = net(
        count(flags, flags, axis=0, sample_weight=each).tp for each in unsigned(scored.weights)
    )
    return np.broadcast_to(np.clip(rows / _total(scored), 0, 1), flags.shape)


def _is_one_row(scored: Scored) -> bool:
    if is_one := len(scored.scores) < 2:
        warn("the score is nan, as one row shows no class's share", UndefinedMetricWarning)
    return is_one


def _saved(loss: float, plain_loss: float) -> float:
    with np.errstate(all="ignore"):
        return float(1 - np.float64(loss) / plain_loss)
