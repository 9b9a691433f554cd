"""The losses of probabilities, the reliability curve, and top-k accuracy."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fourfold._api.verbs import calibration, confusion, count
from fourfold._base import labels as _labels
from fourfold._base.arguments import is_whole
from fourfold._base.types import Array, Floats
from fourfold._base.warnings import warn
from fourfold.metrics._indicators import read_flags
from fourfold.metrics._inputs import Weights, as_numbers, is_matrix, refuse_first, signed
from fourfold.metrics._options import (
    InvalidParameterError,
    check_choice,
    check_flag,
    check_pos_label,
    label_list,
)
from fourfold.metrics._scores import Scored, classes_of_columns
from fourfold.metrics._warnings import warn_undefined

_UNUSED: Any = "deprecated"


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
    return loss / scored.total if normalize else loss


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
    error = both_classes * _summed("brier", flags, given, scored.weights) / scored.total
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
    if not is_whole(k) or k < 1:
        raise InvalidParameterError.of("k", k, "a whole number from 1 up")
    check_flag("normalize", normalize)
    scored = Scored(y_true, y_score, sample_weight)
    classes = classes_of_columns(scored.labels, label_list(labels))
    if len(classes) == 2:
        scored.check_one_score_a_row()
        greater = scored.finite_scores().reshape(-1)
        even = 0.5 if greater.min() >= 0 and greater.max() <= 1 else 0
        scores = np.column_stack([greater <= even, greater > even])
    else:
        scores = scored.score_matrix(len(classes))
    if k >= len(classes):
        warn_undefined(f"k={k} takes in all {len(classes)} classes, so every row is right")

    def right(weights: Array | None) -> Array:
        options = {"class_axis": 1, "labels": classes[::-1], "top_k": k, "sample_weight": weights}
        matrix = confusion(scored.truth, scores[:, ::-1], **options)  # type: ignore[call-overload]
        return np.asarray(matrix.per_class.tp.sum(), np.float64)

    return float(signed(right, scored.weights)) / (scored.total if normalize else 1)


def calibration_curve(
    y_true: object,
    y_prob: object,
    *,
    pos_label: object = None,
    n_bins: int = 5,
    strategy: str = "uniform",
) -> tuple[Floats, Floats]:
    """The share of positives and the mean probability, in each bin that has rows.

    The bins are equally wide, or with `strategy="quantile"` equally full.

    >>> calibration_curve([0, 1, 1], [0.25, 0.25, 0.75], n_bins=2)
    (array([0.5, 1. ]), array([0.25, 0.75]))
    """
    if not is_whole(n_bins) or n_bins < 1:
        raise InvalidParameterError.of("n_bins", n_bins, "a whole number from 1 up")
    check_choice("strategy", strategy, ("uniform", "quantile"))
    scored = Scored(y_true, y_prob, None, "y_prob")
    flags = _of_positive(scored, pos_label, or_greater=False)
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


def _probabilities(scored: Scored) -> Array:
    given = scored.finite_scores()
    given = given if given.dtype.kind == "f" else given.astype(np.float64)
    if given.min() < 0 or given.max() > 1:
        advice = "; a probability lies from 0 to 1"
        refuse_first(scored.name, given, (given < 0) | (given > 1), advice)
    return given.reshape(len(given), -1)


def _by_class(scored: Scored, labels: object) -> tuple[Array, Array]:
    """Whether each class is true, and its probability: two matrices."""
    given, wanted = _probabilities(scored), label_list(labels)
    if is_matrix(scored.truth.shape):
        flags = read_flags(as_numbers(scored.truth, "y_true"), "y_true", or_minus_one=False)
    else:
        classes = scored.labels if wanted is None else _labels.ordered(wanted)
        if wanted is not None and tuple(wanted) != classes:
            warn(f"the columns of {scored.name} are taken to be {_labels.listed(classes)}, sorted")
        flags = scored.one_hot(classes_of_columns(scored.labels, classes))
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


def _of_positive(scored: Scored, pos_label: object, *, or_greater: bool) -> Array:
    check_pos_label(pos_label)
    scored.check_one_score_a_row()
    found: Sequence[Any] = scored.labels
    if pos_label is None and (set(found) <= {0, 1} or set(found) <= {-1, 1}):
        pos_label = 1
    elif pos_label is None and or_greater and _labels.family(found[0]) == "a number":
        pos_label = found[-1]
    if len(found) > 2 or pos_label is None:
        raise ValueError(
            f"y_true has the labels {_labels.listed(found)}, and {scored.name} one probability a "
            "row; give it two labels, and name the positive one with pos_label="
        )
    return scored.rows_of(_labels.plain(pos_label))


def _for_brier(scored: Scored, pos_label: object, labels: object) -> tuple[Array, Array]:
    if is_matrix(scored.scores.shape):
        return _by_class(scored, labels)
    return _of_positive(scored, pos_label, or_greater=True)[:, np.newaxis], _probabilities(scored)


def _summed(loss: str, flags: Array, given: Array, weights: Weights | None) -> float:
    """Over every entry, each as the probability of two classes."""

    def of(part: Array | None) -> Array:
        result = calibration(flags, given, sample_weight=part, bins=1)
        return np.asarray(getattr(result, loss) * result.total if result.total else 0.0)

    return float(signed(of, weights))


def _summed_log_loss(flags: Array, given: Array, weights: Weights | None) -> float:
    rows, columns = np.nonzero(flags)
    least = np.finfo(given.dtype).eps
    of_truth = np.clip(given[rows, columns], least, 1 - least)
    weights = weights and weights._replace(values=weights.values[rows])
    return _summed("log_loss", np.ones(len(rows), bool), of_truth, weights)


def _shares(flags: Array, scored: Scored) -> Array:
    """Each class's share of the rows, in every row."""
    rows = signed(lambda part: count(flags, flags, axis=0, sample_weight=part).tp, scored.weights)
    return np.broadcast_to(np.clip(rows / scored.total, 0, 1), flags.shape)


def _is_one_row(scored: Scored) -> bool:
    if is_one := scored.truth.shape[0] < 2:
        warn_undefined("the score is nan, as one row shows nothing of the classes' shares")
    return is_one


def _saved(loss: float, plain_loss: float) -> float:
    with np.errstate(all="ignore"):
        return float(1 - np.float64(loss) / plain_loss)
