"""The areas under the curves, for two classes, many classes and several labels a row."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, overload

import numpy as np

from fourfold._api.verbs import sweep as count_at_thresholds
from fourfold._base import labels as _labels
from fourfold._base.types import Array, Floats
from fourfold._inputs.containers import numbers_column
from fourfold._results.result import counted_of
from fourfold._results.sweep import Sweep
from fourfold.metrics._curves import roc_points, warn_of_no_positives
from fourfold.metrics._indicators import read_flags
from fourfold.metrics._inputs import (
    Weights,
    as_numbers,
    check_same_rows,
    is_matrix,
    read_column,
    refuse_first,
)
from fourfold.metrics._options import (
    InvalidParameterError,
    check_choice,
    check_pos_label,
    is_number,
    label_list,
)
from fourfold.metrics._scores import Scored, classes_of_columns, is_finite, swept
from fourfold.metrics._warnings import warn_undefined

_AVERAGES = "macro", "micro", "weighted", "samples", None

# The area of one sweep, given whether some of its weights are negative.
_Area = Callable[[Sweep, bool], float]


def auc(x: object, y: object) -> float:
    """The area under the straight lines through these points; `x` only rises, or only falls.

    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    across, up = _coordinates(x, "x"), _coordinates(y, "y")
    check_same_rows("x", len(across), "y", len(up))
    steps = across[1:] - across[:-1]
    falls = (steps < 0).any()
    if falls and not (steps <= 0).all():
        raise ValueError("x both rises and falls; sort the points by x")
    area = float((steps * (up[1:] + up[:-1])).sum()) / 2
    return -area if falls else area


def _coordinates(values: object, name: str) -> Floats:
    array = as_numbers(read_column(values, name, numbers_column), name)
    if is_matrix(array.shape) or len(array) < 2:
        raise ValueError(f"{name} has the shape {array.shape}; give it two numbers or more, flat")
    return array.reshape(-1).astype(np.float64, copy=False)


def _plain_sweep(y_true: object, y_score: object) -> Sweep | None:
    """The short cut for flat arrays with a truth of 0 and 1. The long way words any error."""
    if type(y_true) is type(y_score) is np.ndarray and y_true.ndim == y_score.ndim == 1:
        try:
            sweep = count_at_thresholds(y_true, y_score)
        except (TypeError, ValueError):
            return None
        return sweep if y_score.dtype.kind in "biuf" and is_finite(y_score) else None
    return None


def _roc_area(sweep: Sweep, is_signed: bool, max_fpr: float | None = None) -> float:
    if not (counted_of(sweep).cells.totals() > 0).all():
        warn_undefined("ROC AUC is nan, as y_true lacks positive rows or negative ones")
        return math.nan
    if max_fpr is None and not is_signed:
        return sweep.roc_auc
    fpr, tpr, _ = roc_points(sweep, drop_intermediate=False)
    if is_signed and (fpr[1:] < fpr[:-1]).any():
        raise ValueError(
            "sample_weight is negative on rows of the negative class, so the ROC curve turns back "
            "and has no area; clip those weights to 0"
        )
    if max_fpr is None:
        return auc(fpr, tpr)
    # Each step of the curve counts as far as it lies left of max_fpr, at its height halfway there.
    steps, widths = np.diff(fpr), np.diff(np.minimum(fpr, max_fpr))
    covered = np.divide(widths, steps, out=np.zeros(len(steps)), where=steps > 0)
    area = float((widths * (tpr[:-1] + np.diff(tpr) * covered / 2)).sum())
    # McClish's scale, on which chance is 1/2 and a perfect ranking 1.
    chance = max_fpr * max_fpr / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2


def _precision_area(sweep: Sweep, is_signed: bool) -> float:
    if is_signed:
        precision = np.nan_to_num(sweep.precision, posinf=0, neginf=0)
        if sweep.tp[-1]:
            return max(float(np.diff(sweep.tp, prepend=0) @ precision / sweep.tp[-1]), 0.0)
    elif counted_of(sweep).cells.totals()[0, 1]:
        return sweep.average_precision
    warn_of_no_positives()
    return 0.0


def _averaged(
    area: _Area,
    truth: Any,
    scores: Array,
    weights: Weights | None,
    average: str | None,
    **options: Any,
) -> float | Floats:
    """Over the columns of scores, over their rows, or with all entries pooled."""
    is_signed = weights is not None and weights.is_signed
    if average == "micro":
        each = weights and weights._replace(values=np.repeat(weights.values, truth.shape[1]))
        return area(swept(truth.ravel(), scores.ravel(), each), is_signed)
    by_row = weights
    if average == "samples":
        truth, scores, weights, is_signed = truth.T, scores.T, None, False
    if is_signed or area not in _SUMMARIES:
        sweeps = [swept(*column, weights) for column in zip(truth.T, scores.T, strict=True)]
        areas = np.array([area(sweep, is_signed) for sweep in sweeps])
        positives = np.array([counted_of(sweep).cells.totals()[0, 1] for sweep in sweeps])
    else:
        amounts = weights and weights.values
        table: Any = count_at_thresholds(
            truth, scores, sample_weight=amounts, **options or {"axis": 0}
        )
        areas, positives = getattr(table, _SUMMARIES[area]), table.positives
        if (undefined := np.isnan(areas)).any():
            areas[undefined] = area(table[table.labels[undefined.argmax()]], False)
    if average == "samples":
        return _mean(areas, by_row and by_row.values)
    return areas if average is None else _mean(areas, positives if average == "weighted" else None)


_SUMMARIES: dict[_Area, str] = {_roc_area: "roc_auc", _precision_area: "average_precision"}


def _mean(areas: Floats, weights: Array | None) -> float:
    """An area of no weight is left out, even if it is `nan`."""
    if weights is None or not weights.any():
        return float(areas.mean())
    kept = weights != 0
    return float(np.average(areas[kept], weights=weights[kept]))


def _of_indicators(area: _Area, scored: Scored, average: str | None) -> float | Floats:
    truth = as_numbers(scored.truth, "y_true")
    flags = read_flags(truth, "y_true", or_minus_one=average != "weighted")
    if truth.max() > 1:
        refuse_first("y_true", truth, truth > 1, "; a matrix of truths holds 0 and 1")
    return _averaged(area, flags, scored.score_matrix(flags.shape[1]), scored.weights, average)


def _one_vs_rest(
    area: _Area, scored: Scored, classes: Sequence[Any], scores: Array, average: str | None
) -> float | Floats:
    if scored.is_signed or average in ("micro", "samples"):
        return _averaged(area, scored.one_hot(classes), scores, scored.weights, average)
    return _averaged(
        area,
        scored.truth,
        scores,
        scored.weights,
        average,
        class_axis=1,
        labels=classes,
        logits=False,
    )


@overload
def average_precision_score(
    y_true: object,
    y_score: object,
    *,
    average: str = "macro",
    pos_label: object = 1,
    sample_weight: object = None,
) -> float: ...
@overload
def average_precision_score(
    y_true: object,
    y_score: object,
    *,
    average: None,
    pos_label: object = 1,
    sample_weight: object = None,
) -> Floats: ...
def average_precision_score(
    y_true: object,
    y_score: object,
    *,
    average: str | None = "macro",
    pos_label: object = 1,
    sample_weight: object = None,
) -> float | Floats:
    """The mean precision at which the positive rows are found, with no interpolation.

    Two classes take one score a row, and `pos_label`. More classes, or a matrix of 0 and 1, take a
    column of scores for each label, and the `average` of `roc_auc_score`.

    >>> average_precision_score([1, 0, 0, 1], [0.9, 0.7, 0.4, 0.2])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_pos_label(pos_label)
    if pos_label is None:
        raise InvalidParameterError.of("pos_label", pos_label, "the positive class")
    if sample_weight is None and pos_label == 1 and (sweep := _plain_sweep(y_true, y_score)):
        return _precision_area(sweep, False)
    scored = Scored(y_true, y_score, sample_weight)
    has_indicators = is_matrix(scored.truth.shape)
    if not has_indicators and len(labels := scored.labels) <= 2:
        if len(labels) == 2 and pos_label not in labels:
            expected = f"one of the labels {_labels.listed(labels)}"
            raise InvalidParameterError.of("pos_label", pos_label, expected)
        return _precision_area(scored.against_the_rest(pos_label), scored.is_signed)
    if pos_label != 1:
        raise InvalidParameterError.of("pos_label", pos_label, "left out past two classes")
    if has_indicators:
        return _of_indicators(_precision_area, scored, average)
    scores = scored.score_matrix(len(labels))
    return _one_vs_rest(_precision_area, scored, labels, scores, average)


@overload
def roc_auc_score(
    y_true: object,
    y_score: object,
    *,
    average: str = "macro",
    sample_weight: object = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: object = None,
) -> float: ...
@overload
def roc_auc_score(
    y_true: object,
    y_score: object,
    *,
    average: None,
    sample_weight: object = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: object = None,
) -> Floats: ...
def roc_auc_score(
    y_true: object,
    y_score: object,
    *,
    average: str | None = "macro",
    sample_weight: object = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: object = None,
) -> float | Floats:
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
    if max_fpr is not None:
        if not is_number(max_fpr, 0, 1) or max_fpr == 0:
            raise InvalidParameterError.of("max_fpr", max_fpr, "above 0 and at most 1")
        max_fpr = None if max_fpr == 1 else float(max_fpr)
    wanted = label_list(labels)
    if sample_weight is None and (sweep := _plain_sweep(y_true, y_score)):
        return _roc_area(sweep, False, max_fpr)
    scored = Scored(y_true, y_score, sample_weight)
    if is_matrix(scored.truth.shape):
        area = _roc_area if max_fpr is None else partial(_roc_area, max_fpr=max_fpr)
        return _of_indicators(area, scored, average)
    if len(scored.labels) <= 2 and scored.scores.shape[1:] <= (2,):
        return _roc_area(scored.against_the_rest(scored.labels[-1]), scored.is_signed, max_fpr)
    if multi_class == "raise" or max_fpr is not None:
        raise ValueError(
            f"y_true has the labels {_labels.listed(scored.labels)} and y_score the shape "
            f"{scored.scores.shape}; for more than two classes pass multi_class='ovr' or 'ovo', "
            "and no max_fpr"
        )
    classes = classes_of_columns(scored.labels, wanted)
    scores = _probabilities(scored, len(classes))
    if multi_class == "ovo":
        return _one_against_one(scored, classes, scores, average)
    check_choice("average", average, ("macro", "micro", "weighted", None))
    return _one_vs_rest(_roc_area, scored, classes, scores, average)


def _probabilities(scored: Scored, classes: int) -> Array:
    scores = scored.score_matrix(classes)
    sums = scores.sum(axis=1)
    if not (is_one := np.isclose(1, sums)).all():
        advice = "; pass probabilities that add up to 1, as predict_proba gives"
        refuse_first("the sum of y_score", sums, ~is_one, advice)
    return scores


def _one_against_one(
    scored: Scored, classes: Sequence[Any], scores: Array, average: str | None
) -> float:
    """Hand and Till's measure: each pair of classes is ranked by the scores of either."""
    check_choice("average", average, ("macro", "weighted", None))
    if average is None:
        raise NotImplementedError("multi_class='ovo' has no area for each class; use 'ovr'")
    if scored.weights is not None:
        raise ValueError("multi_class='ovo' takes no sample_weight; leave it out, or use 'ovr'")
    found = set(scored.labels)
    if len(found) == 1:
        warn_undefined("ROC AUC is nan, as y_true has one class only")
        return math.nan
    # The scores of each class's rows, with one contiguous row for each column.
    blocks = {
        column: np.ascontiguousarray(scores[scored.rows_of(label)].T)
        for column, label in enumerate(classes)
        if label in found
    }

    def area(own: int, other: int) -> float:
        both = np.concatenate([blocks[own][own], blocks[other][own]])
        return swept(np.arange(len(both)) < blocks[own].shape[1], both, None).roc_auc

    pairs = list(combinations(blocks, 2))
    areas = np.array([(area(one, other) + area(other, one)) / 2 for one, other in pairs])
    rows = np.array([blocks[one].shape[1] + blocks[other].shape[1] for one, other in pairs])
    return _mean(areas, rows if average == "weighted" else None)
