"""The counts and rates at each threshold."""

from collections.abc import Callable, Mapping
from functools import wraps
from reprlib import repr as shown
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from fourfold import Sweep
from fourfold.metrics._options import (
    InvalidParameterError,
    UndefinedMetricWarning,
    check_flag,
    check_pos_label,
    warn,
)
from fourfold.metrics._scores import Scored

_Function = TypeVar("_Function", bound=Callable[..., object])


def _sweep(y_true: object, y_score: object, pos_label: object, sample_weight: object) -> Sweep:
    check_pos_label(pos_label)
    scored = Scored(y_true, y_score, sample_weight)
    usual = scored.of_zeros_and_ones(pos_label)
    return usual or scored.against_the_rest(scored.positive(pos_label))


def _options_by_position(function: _Function) -> _Function:
    """scikit-learn 1.9 still takes these two by position, with a warning."""

    @wraps(function)
    def lenient(*arguments: object, **options: object) -> object:
        if not 2 < len(arguments) <= 4:
            return function(*arguments, **options)
        warn("pass pos_label and sample_weight by name", FutureWarning)
        named = dict(zip(("pos_label", "sample_weight"), arguments[2:], strict=False))
        return function(*arguments[:2], **named, **options)

    return cast(_Function, lenient)


@_options_by_position
def confusion_matrix_at_thresholds(
    y_true: object, y_score: object, *, pos_label: object = None, sample_weight: object = None
) -> tuple[
    NDArray[np.float64], NDArray[np.float64], NDArray[np.float64], NDArray[np.float64], np.ndarray
]:
    """TN, FP, FN and TP at each distinct score from the highest down, and then those scores.

    A row is flagged if its score is at least the threshold. `pos_label` may be left out where the
    labels are 0 and 1, or -1 and 1. Rows of weight 0 give no threshold.

    >>> tn, fp, fn, tp, thresholds = confusion_matrix_at_thresholds([0, 1, 1], [0.2, 0.2, 0.9])
    >>> fp, tp, thresholds
    (array([0., 1.]), array([1., 2.]), array([0.9, 0.2]))
    """
    sweep = _sweep(y_true, y_score, pos_label, sample_weight)
    tn, fp, fn, tp = (cell.astype(np.float64) for cell in (sweep.tn, sweep.fp, sweep.fn, sweep.tp))
    return tn, fp, fn, tp, sweep.thresholds.copy()


def metric_at_thresholds(
    y_true: object,
    y_score: object,
    metric_func: Callable[..., object],
    *,
    sample_weight: object = None,
    metric_params: Mapping[str, object] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Any metric at each distinct score from the highest down, and then those scores.

    Each value is `metric_func(y_true, y_pred, **metric_params)`, where `y_pred` is 1 for a score of
    at least the threshold, and otherwise 0. `sample_weight` is passed on, without the rows of
    weight 0. `fourfold.sweep` gives the usual metrics at all thresholds in one pass.

    >>> from fourfold.metrics import accuracy_score
    >>> metric_at_thresholds([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], accuracy_score)
    (array([0.75, 0.5 , 0.75, 0.5 ]), array([0.8 , 0.4 , 0.35, 0.1 ]))
    """
    if not callable(metric_func):
        raise InvalidParameterError.of("metric_func", metric_func, "a function")
    if not isinstance(metric_params, Mapping | None):
        raise InvalidParameterError.of("metric_params", metric_params, "a dict")
    scored, options = Scored(y_true, y_score, sample_weight), dict(metric_params or {})
    scored.check_one_score_a_row()
    truth, scores = scored.truths(), scored.finite_scores().ravel()
    if scored.weights is not None:
        kept = scored.weights != 0
        truth, scores = truth[kept], scores[kept]
        options["sample_weight"] = scored.weights[kept].astype(np.float64)
    thresholds = np.unique(scores)[::-1].copy()
    predictions = ((scores >= threshold).astype(np.int32) for threshold in thresholds)
    return np.array([metric_func(truth, each, **options) for each in predictions]), thresholds


def _with_ends(inner: np.ndarray, points: int) -> np.ndarray:
    """Gives the positions of the two ends, and of the points between for which `inner` holds."""
    kept = np.ones(points, bool)
    kept[1:-1] = inner
    return np.flatnonzero(kept)


def _ends_of_runs(tp: np.ndarray) -> np.ndarray:
    steps = tp[1:] != tp[:-1]
    return _with_ends(steps[1:] | steps[:-1], len(tp))


def _from_nothing_flagged(
    sweep: Sweep, kept: np.ndarray | slice
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Gives FP, TP and the thresholds, after a first point that flags no row."""
    fp, tp, thresholds = (
        np.concatenate(([first], values[kept]), dtype=np.float64)
        for first, values in ((0, sweep.fp), (0, sweep.tp), (np.inf, sweep.thresholds))
    )
    return fp, tp, thresholds


def _share_flagged(flagged: NDArray[np.float64], kind: str) -> NDArray[np.float64]:
    # The whole curve has one divisor, so that rounding cannot make it step back.
    if flagged[-1] > 0:
        return flagged / float(flagged[-1])
    warn(f"y_true has no {kind} rows with any weight, so their rate is nan", UndefinedMetricWarning)
    return np.full(len(flagged), np.nan)


def roc_curve(
    y_true: object,
    y_score: object,
    *,
    pos_label: object = None,
    sample_weight: object = None,
    drop_intermediate: bool = True,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """The false and the true positive rate at each threshold from inf down, and the thresholds.

    `drop_intermediate` leaves out each point that lies halfway between its neighbours. The other
    options are those of `confusion_matrix_at_thresholds`.

    >>> roc_curve([0, 1, 1], [0.2, 0.2, 0.9])
    (array([0., 0., 1.]), array([0. , 0.5, 1. ]), array([inf, 0.9, 0.2]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    sweep = _sweep(y_true, y_score, pos_label, sample_weight)
    kept: np.ndarray | slice = slice(None)
    if drop_intermediate:
        bends = (np.diff(sweep.fp, 2) != 0) | (np.diff(sweep.tp, 2) != 0)
        kept = _with_ends(bends, len(sweep.tp))
    fp, tp, thresholds = _from_nothing_flagged(sweep, kept)
    return _share_flagged(fp, "negative"), _share_flagged(tp, "positive"), thresholds


def warn_of_no_positives() -> None:
    warn("y_true has no positive rows with any weight, so recall counts as 1 and precision as 0")


def precision_recall_curve(
    y_true: object,
    y_score: object,
    *,
    pos_label: object = None,
    sample_weight: object = None,
    drop_intermediate: bool = False,
) -> tuple[NDArray[np.float64], NDArray[np.float64], np.ndarray]:
    """Precision and recall at each threshold from the lowest up, and the thresholds.

    A last point, of precision 1 and recall 0, has no threshold. `drop_intermediate` keeps only the
    two ends of each run of equal recall. The other options are those of
    `confusion_matrix_at_thresholds`.

    >>> precision_recall_curve([0, 0, 1, 1], [0.2, 0.2, 0.2, 0.9])
    (array([0.5, 1. , 1. ]), array([1. , 0.5, 0. ]), array([0.2, 0.9]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    sweep = _sweep(y_true, y_score, pos_label, sample_weight)
    kept = _ends_of_runs(sweep.tp)[::-1] if drop_intermediate else slice(None, None, -1)
    tp, precision = sweep.tp[kept], np.nan_to_num(sweep.precision[kept], posinf=0, neginf=0)
    if not tp[0]:
        warn_of_no_positives()
    recall = tp / tp[0] if tp[0] else np.ones(len(tp))
    return np.append(precision, 1), np.append(recall, 0), sweep.thresholds[kept].copy()


def det_curve(
    y_true: object,
    y_score: object,
    pos_label: object = None,
    sample_weight: object = None,
    drop_intermediate: bool = False,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """The false positive and false negative rates at rising thresholds, and the thresholds.

    The curve runs from the last threshold that misses nothing to the first that raises no false
    alarm. The options are those of `precision_recall_curve`.

    >>> det_curve([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.3, 0.6, 0.9]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    check_pos_label(pos_label)
    scored = Scored(y_true, y_score, sample_weight)
    sweep = scored.against_the_rest(scored.positive(pos_label))
    fp, tp, thresholds = _from_nothing_flagged(sweep, slice(None))
    negatives, positives = fp[-1], tp[-1]
    if len(scored.labels) != 2 or not (negatives > 0 and positives > 0):
        raise ValueError(
            f"y_true has the labels {shown(scored.labels)}, with a weight of "
            f"{positives:g} positive and {negatives:g} negative; this curve needs two classes, "
            "each with some weight"
        )
    if drop_intermediate:
        kept = _ends_of_runs(tp)
        fp, tp, thresholds = fp[kept], tp[kept], thresholds[kept]
    span = slice(np.argmax(fp != 0) - 1, np.flatnonzero(tp != positives)[-1] + 2)
    fp, tp, thresholds = fp[span][::-1], tp[span][::-1], thresholds[span][::-1]
    return fp / negatives, (positives - tp) / positives, thresholds
