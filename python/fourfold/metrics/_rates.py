"""Precision, recall and the other rates that take `average` and `zero_division`."""

import math
from collections.abc import Callable, Collection
from typing import Protocol, TypedDict, Unpack, cast, overload

import numpy as np
from numpy.typing import NDArray

from fourfold.metrics import _averages
from fourfold.metrics._averages import Rate, ZeroDivision, rate, select
from fourfold.metrics._options import InvalidParameterError


class _Options(TypedDict, total=False):
    labels: object
    pos_label: object
    sample_weight: object
    zero_division: ZeroDivision


class _FOptions(_Options, total=False):
    beta: float
    warn_for: Collection[str]


class _RateScore(Protocol):
    """A rate gives an array for `average=None`, and otherwise a float."""

    __name__: str

    @overload
    def __call__(
        self, y_true: object, y_pred: object, *, average: str = ..., **options: Unpack[_Options]
    ) -> float: ...
    @overload
    def __call__(
        self, y_true: object, y_pred: object, *, average: None, **options: Unpack[_Options]
    ) -> NDArray[np.float64]: ...


def _rate_score(which: Rate) -> Callable[[Callable[[], None]], _RateScore]:
    """Six rates share this signature and body. The decorated function gives the name and words."""

    def score(
        y_true: object,
        y_pred: object,
        *,
        labels: object = None,
        pos_label: object = 1,
        average: str | None = "binary",
        sample_weight: object = None,
        zero_division: ZeroDivision = "warn",
    ) -> float | NDArray[np.float64]:
        is_nan = isinstance(zero_division, float | np.floating) and math.isnan(zero_division)
        if which is _averages.JACCARD and is_nan:
            raise InvalidParameterError.of("zero_division", zero_division, "'warn', 0 or 1")
        chosen = select(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
        return rate(which, chosen, zero_division)

    def named(stub: Callable[[], None]) -> _RateScore:
        score.__name__ = score.__qualname__ = stub.__name__
        score.__doc__ = stub.__doc__
        return cast(_RateScore, score)

    return named


@_rate_score(_averages.PRECISION)
def precision_score() -> None:
    """Of the rows predicted positive, the share that are: TP / (TP + FP).

    The options are those of `precision_recall_fscore_support`.

    >>> precision_score([0, 1, 1, 0], [1, 1, 0, 0])
    0.5
    """


@_rate_score(_averages.RECALL)
def recall_score() -> None:
    """Of the positive rows, the share that were found: TP / (TP + FN).

    The options are those of `precision_recall_fscore_support`.

    >>> recall_score(["cat", "cat", "dog", "owl"], ["cat", "dog", "dog", "owl"], average=None)
    array([0.5, 1. , 1. ])
    """


@_rate_score(_averages.SPECIFICITY)
def specificity_score() -> None:
    """Of the negative rows, the share that were left alone: TN / (TN + FP).

    The options are those of `precision_recall_fscore_support`.

    >>> specificity_score([0, 0, 0, 0, 1], [0, 0, 0, 1, 1])
    0.75
    """


@_rate_score(_averages.NPV)
def npv_score() -> None:
    """Of the rows predicted negative, the share that are: TN / (TN + FN).

    The options are those of `precision_recall_fscore_support`.

    >>> npv_score(["well", "ill", "ill"], ["well", "well", "ill"], pos_label="ill")
    0.5
    """


@_rate_score(_averages.F1)
def f1_score() -> None:
    """The harmonic mean of precision and recall: 2 TP / (2 TP + FP + FN).

    The options are those of `precision_recall_fscore_support`.

    >>> f1_score([0, 1, 1, 1], [0, 1, 1, 0])
    0.8
    >>> f1_score([0, 1, 2, 2], [0, 2, 1, 2], average="macro")
    0.5
    """


@_rate_score(_averages.JACCARD)
def jaccard_score() -> None:
    """Of the rows that are positive on either side, the share on both: TP / (TP + FP + FN).

    The options are those of `precision_recall_fscore_support`, but `zero_division` is never nan.

    >>> jaccard_score([[1, 1, 0], [0, 1, 0]], [[1, 0, 0], [0, 1, 0]], average="samples")
    0.75
    """


@overload
def fbeta_score(
    y_true: object, y_pred: object, *, beta: float, average: str = ..., **options: Unpack[_Options]
) -> float: ...
@overload
def fbeta_score(
    y_true: object, y_pred: object, *, beta: float, average: None, **options: Unpack[_Options]
) -> NDArray[np.float64]: ...
def fbeta_score(
    y_true: object,
    y_pred: object,
    *,
    beta: float,
    labels: object = None,
    pos_label: object = 1,
    average: str | None = "binary",
    sample_weight: object = None,
    zero_division: ZeroDivision = "warn",
) -> float | NDArray[np.float64]:
    """Like F1, with recall counting `beta` times as much as precision.

    The options are those of `precision_recall_fscore_support`.

    >>> fbeta_score([1, 1, 1, 1, 1, 1], [1, 0, 0, 0, 0, 0], beta=0.5)
    0.5
    """
    f_score = _averages.f_score(beta)
    chosen = select(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    # scikit-learn does not warn at the two ends, where this is precision or recall.
    return rate(f_score, chosen, zero_division, quiet=beta in (0, math.inf))


@overload
def precision_recall_fscore_support(
    y_true: object, y_pred: object, *, average: None = None, **options: Unpack[_FOptions]
) -> tuple[
    NDArray[np.float64], NDArray[np.float64], NDArray[np.float64], NDArray[np.int64 | np.float64]
]: ...
@overload
def precision_recall_fscore_support(
    y_true: object, y_pred: object, *, average: str, **options: Unpack[_FOptions]
) -> tuple[float, float, float, None]: ...
def precision_recall_fscore_support(
    y_true: object,
    y_pred: object,
    *,
    beta: float = 1.0,
    labels: object = None,
    pos_label: object = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: object = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[object, object, object, object]:
    """Precision, recall, F-beta and the number of true rows, from one count.

    `average` is None for an array with one value a label; "binary" for `pos_label` alone;
    "micro" to add up the cells first; "macro" for the mean over the labels; "weighted" for that
    mean by true rows; or "samples" for the mean over the rows of two matrices. With an average
    the fourth value is None.

    `labels` picks and orders the labels, or the columns by index. Every row is still counted.

    `zero_division` is the value of 0/0: 0, 1, or nan, which a mean leaves out. "warn" gives 0, and
    an `UndefinedMetricWarning` for the metrics in `warn_for`.

    >>> precision_recall_fscore_support([0, 0, 1, 1], [0, 1, 0, 1])
    (array([0.5, 0.5]), array([0.5, 0.5]), array([0.5, 0.5]), array([2, 2]))
    """
    if not isinstance(warn_for, (list, tuple, set)):
        raise InvalidParameterError.of("warn_for", warn_for, "a list, tuple or set of names")
    wanted = _averages.PRECISION, _averages.RECALL, _averages.f_score(beta)
    chosen = select(y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    precision, recall, f_score = (
        rate(each, chosen, zero_division, quiet=each.name not in warn_for) for each in wanted
    )
    true_rows = chosen.cells[2] + chosen.cells[3] if average is None else None
    return precision, recall, f_score, true_rows
