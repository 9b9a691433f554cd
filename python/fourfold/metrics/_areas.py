"""The areas under the curves, for two classes, many classes and several labels a row."""

import math
from itertools import combinations
from reprlib import repr as shown
from typing import NamedTuple, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from fourfold import Sweep, SweepTable, sweep
from fourfold.metrics._curves import warn_of_no_positives
from fourfold.metrics._inputs import (
    Weights,
    as_flags,
    as_numbers,
    check_pair,
    is_matrix,
    is_signed,
    read,
    refuse_first,
    reworded,
)
from fourfold.metrics._options import (
    InvalidParameterError,
    Labels,
    UndefinedMetricWarning,
    check_choice,
    check_pos_label,
    classes_of_columns,
    is_number,
    label_list,
    warn,
)
from fourfold.metrics._scores import Scored, swept

_AVERAGES = "macro", "micro", "weighted", "samples", None


def auc(x: object, y: object) -> float:
    """The area under the straight lines through these points; `x` only rises, or only falls.

    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    across, up = _coordinates(x, "x"), _coordinates(y, "y")
    check_pair(across, up, ("x", "y"))
    steps = across[1:] - across[:-1]
    falls = (steps < 0).any()
    if falls and not (steps <= 0).all():
        raise ValueError("x both rises and falls; sort the points by x")
    area = float((steps * (up[1:] + up[:-1])).sum()) / 2
    return -area if falls else area


def _coordinates(values: object, name: str) -> NDArray[np.float64]:
    array = as_numbers(read(values, name), name)
    if is_matrix(array) or len(array) < 2:
        raise ValueError(f"{name} has the shape {array.shape}; give it two numbers or more, flat")
    return array.reshape(-1).astype(np.float64, copy=False)


class _Area(NamedTuple):
    """This is average precision, or else the area under the ROC curve up to `max_fpr`."""

    is_precision: bool
    max_fpr: float = 1

    def of(self, curves: Sweep | SweepTable, weights: Weights) -> float | NDArray[np.float64]:
        if isinstance(curves, Sweep) and is_signed(weights):
            areas: float | NDArray[np.float64] = self._of_signed(curves)
        elif self.is_precision:
            areas = curves.average_precision
        else:
            areas = curves.roc_auc if self.max_fpr == 1 else curves.partial_auc(self.max_fpr)
        if not math.isnan(areas if isinstance(areas, float) else areas.sum()):
            return areas
        if self.is_precision:
            warn_of_no_positives()
            return 0.0 if isinstance(areas, float) else np.nan_to_num(areas)
        warn("ROC AUC is nan, as y_true lacks positive or negative rows", UndefinedMetricWarning)
        return areas

    def _of_signed(self, curve: Sweep) -> float:
        """The core's areas rely on counts that only rise, which negative weights undo."""
        fp, tp = np.append(0, curve.fp), np.append(0, curve.tp)
        if self.is_precision:
            precision = np.nan_to_num(curve.precision, posinf=0, neginf=0)
            return max(float(np.diff(tp) @ precision / tp[-1]), 0.0) if tp[-1] else math.nan
        if min(fp[-1], tp[-1]) <= 0:
            return math.nan
        if (np.diff(fp) < 0).any():
            raise ValueError(
                "sample_weight is negative on rows of the negative class, so the ROC curve turns "
                "back and has no area; clip those weights to 0"
            )
        return (
            auc(fp / fp[-1], tp / tp[-1]) if self.max_fpr == 1 else curve.partial_auc(self.max_fpr)
        )


def _of_columns(
    area: _Area, scored: Scored, classes: Labels, average: str | None
) -> float | NDArray[np.float64]:
    """Averages over the columns of scores or over their rows, or pools all entries."""
    scored.check_columns(scored.truth.shape[1] if scored.is_multilabel else len(classes))
    truth, scores, weights = scored.truth, scored.scores, scored.weights
    if scored.is_multilabel:
        values = as_numbers(truth, "y_true")
        truth = as_flags(values, "y_true", or_minus_one=average != "weighted")
        if values.max() > 1:
            refuse_first("y_true", values, values > 1, "; a matrix of truths holds 0 and 1")
    elif is_signed(weights) or average in ("micro", "samples"):
        truth = scored.one_hot(classes)
    if average == "micro":
        each = None if weights is None else np.repeat(weights, truth.shape[1])
        return area.of(swept(truth.ravel(), scores.ravel(), each), weights)
    if average == "samples":
        return _mean(area.of(reworded(sweep, truth.T, scores.T, axis=0), None), weights)
    if is_signed(weights):
        curves = [swept(*column, weights) for column in zip(truth.T, scores.T, strict=True)]
        areas: float | NDArray[np.float64] = np.array([area.of(each, weights) for each in curves])
        positives = np.array([each.tp[-1] for each in curves])
    else:
        axes = {"class_axis": 1, "labels": classes, "logits": False} if classes else {"axis": 0}
        table = reworded(sweep, truth, scores, sample_weight=weights, **axes)
        areas, positives = area.of(table, None), table.positives
    return areas if average is None else _mean(areas, positives if average == "weighted" else None)


def _mean(areas: float | NDArray[np.float64], weights: Weights) -> float:
    """An area of no weight is left out, even if it is `nan`."""
    if weights is None or not weights.any():
        return float(np.mean(areas))
    return float(np.average(np.where(weights, areas, 0), weights=weights))


class _PrecisionOptions(TypedDict, total=False):
    pos_label: object
    sample_weight: object


@overload
def average_precision_score(
    y_true: object, y_score: object, *, average: str = ..., **options: Unpack[_PrecisionOptions]
) -> float: ...
@overload
def average_precision_score(
    y_true: object, y_score: object, *, average: None, **options: Unpack[_PrecisionOptions]
) -> NDArray[np.float64]: ...
def average_precision_score(
    y_true: object,
    y_score: object,
    *,
    average: str | None = "macro",
    pos_label: object = 1,
    sample_weight: object = None,
) -> float | NDArray[np.float64]:
    """The mean precision at which the positive rows are found, with no interpolation.

    Two classes take one score a row, and `pos_label`. More classes, or a matrix of 0 and 1, take a
    column of scores for each label, and the `average` of `roc_auc_score`.

    >>> average_precision_score([1, 0, 0, 1], [0.9, 0.7, 0.4, 0.2])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_pos_label(pos_label)
    area, scored = _Area(is_precision=True), Scored(y_true, y_score, sample_weight)
    if pos_label is not None and (usual := scored.of_zeros_and_ones(pos_label)):
        return area.of(usual, scored.weights)
    labels = scored.labels
    if scored.is_multilabel or len(labels) > 2:
        if pos_label != 1:
            raise InvalidParameterError.of("pos_label", pos_label, "left out past two classes")
        return _of_columns(area, scored, labels, average)
    if pos_label is None or (len(labels) == 2 and pos_label not in labels):
        raise InvalidParameterError.of("pos_label", pos_label, f"one of the labels {shown(labels)}")
    return area.of(scored.against_the_rest(pos_label), scored.weights)


class _RocOptions(TypedDict, total=False):
    sample_weight: object
    max_fpr: float | None
    multi_class: str
    labels: object


@overload
def roc_auc_score(
    y_true: object, y_score: object, *, average: str = ..., **options: Unpack[_RocOptions]
) -> float: ...
@overload
def roc_auc_score(
    y_true: object, y_score: object, *, average: None, **options: Unpack[_RocOptions]
) -> NDArray[np.float64]: ...
def roc_auc_score(
    y_true: object,
    y_score: object,
    *,
    average: str | None = "macro",
    sample_weight: object = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: object = None,
) -> float | NDArray[np.float64]:
    """The chance that a positive row scores above a negative one, a tie counting half.

    Two classes take one score a row, and the greater label is positive. `max_fpr` keeps the part
    of the curve up to that false positive rate, rescaled so that chance is still 0.5.

    A matrix of 0 and 1 takes scores of its shape. `average` is None for an area a label; "macro"
    for their mean; "weighted" for that mean by true rows; "micro" to pool all entries; or "samples"
    for the mean over the rows.

    More classes take a column of probabilities for each, in sorted order; `labels` lists them if
    the truth lacks some. `multi_class` sets each class against the rest ("ovr") or each pair
    against each other ("ovo").

    >>> roc_auc_score(["ill", "well", "ill", "well"], [0.1, 0.5, 0.6, 0.9])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    if max_fpr is not None and not (is_number(max_fpr, 0, 1) and max_fpr > 0):
        raise InvalidParameterError.of("max_fpr", max_fpr, "above 0 and at most 1")
    area, wanted = _Area(False, max_fpr or 1), label_list(labels)
    scored = Scored(y_true, y_score, sample_weight)
    if usual := scored.of_zeros_and_ones():
        return area.of(usual, scored.weights)
    if scored.is_multilabel:
        return _of_columns(area, scored, (), average)
    if len(scored.labels) <= 2 and scored.scores.shape[1:] <= (2,):
        return area.of(scored.against_the_rest(scored.labels[-1]), scored.weights)
    if multi_class == "raise" or area.max_fpr != 1:
        raise ValueError(
            f"y_true has the labels {shown(scored.labels)} and y_score the shape "
            f"{scored.scores.shape}; for more than two classes pass multi_class='ovr' or 'ovo', "
            "and no max_fpr"
        )
    classes = classes_of_columns(scored.labels, wanted)
    scored.check_columns(len(classes))
    sums = scored.scores.sum(axis=1)
    if not (is_one := np.isclose(1, sums)).all():
        advice = "; pass probabilities that add up to 1, as predict_proba gives"
        refuse_first("the sum of y_score", sums, ~is_one, advice)
    if multi_class == "ovo":
        return _one_against_one(scored, classes, average)
    check_choice("average", average, ("macro", "micro", "weighted", None))
    return _of_columns(area, scored, classes, average)


def _one_against_one(scored: Scored, classes: Labels, average: str | None) -> float:
    """In Hand and Till's measure, each pair of classes is ranked by the scores of either."""
    check_choice("average", average, ("macro", "weighted", None))
    if average is None:
        raise NotImplementedError("multi_class='ovo' has no area for each class; use 'ovr'")
    if scored.weights is not None:
        raise ValueError("multi_class='ovo' takes no sample_weight; leave it out, or use 'ovr'")
    if len(scored.labels) == 1:
        warn("ROC AUC is nan, as y_true has one class only", UndefinedMetricWarning)
        return math.nan
    # Each class that occurs gets the scores of its rows, with one contiguous row for each column.
    blocks = {
        column: np.ascontiguousarray(scored.scores[rows].T)
        for column, rows in enumerate(scored.one_hot(classes).T)
        if rows.any()
    }

    def area(own: int, other: int) -> float:
        both = np.concatenate([blocks[own][own], blocks[other][own]])
        return sweep(np.arange(len(both)) < blocks[own].shape[1], both).roc_auc

    pairs = list(combinations(blocks, 2))
    areas = np.array([(area(one, other) + area(other, one)) / 2 for one, other in pairs])
    rows = np.array([blocks[one].shape[1] + blocks[other].shape[1] for one, other in pairs])
    return _mean(areas, rows if average == "weighted" else None)
