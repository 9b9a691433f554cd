"""Confusion matrices."""

from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base.types import Array, CellArray, Floats, Integers
from fourfold._base.warnings import warn
from fourfold._inputs.containers import numbers_column
from fourfold.metrics._averages import by_label, by_row
from fourfold.metrics._classes import Classes, Names, labels_of
from fourfold.metrics._inputs import as_numbers, read_column
from fourfold.metrics._options import check_choice, check_flag, label_list
from fourfold.metrics._targets import NAMES, read_classes, read_targets

_SUMMED_AXIS = {"true": 1, "pred": 0, "all": None}


def read_square(
    y_true: object, y_pred: object, labels: object, sample_weight: object, names: Names = NAMES
) -> Classes:
    """The rows whose truth and prediction are both in `labels`."""
    wanted = label_list(labels)
    classes = read_classes(y_true, y_pred, sample_weight, names)
    if wanted is not None:
        places = classes.places(wanted)
        has_counted_row = np.isin(classes.truth[classes.counts != 0], places).any()
        if not has_counted_row:
            _check_any_is_true(classes, wanted, y_true, names[0])
        classes = classes.among(wanted)
    classes.warn_if_alone()
    return classes


def _check_any_is_true(classes: Classes, wanted: Sequence[Any], y_true: object, name: str) -> None:
    true_labels = labels_of(read_column(y_true, name), name)
    if not np.isin(classes.places(true_labels), classes.places(wanted)).any():
        raise ValueError(
            f"none of labels=[{_labels.listed(wanted)}] is in {name}, which has "
            f"{_labels.listed(true_labels)}; list one of those, or leave labels out"
        )


@overload
def confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    sample_weight: None = None,
    normalize: None = None,
) -> Integers: ...
@overload
def confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    sample_weight: object = None,
    normalize: Literal["true", "pred", "all"],
) -> Floats: ...
@overload
def confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    sample_weight: object = None,
    normalize: str | None = None,
) -> CellArray: ...
def confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    sample_weight: object = None,
    normalize: str | None = None,
) -> Array:
    """How often each true class (a row) was predicted as each class (a column).

    `labels` picks and orders the classes, and rows with any other class are left out. `normalize`
    divides by the sum of each row ("true"), of each column ("pred") or of the matrix ("all").

    >>> confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    array([[1, 1],
           [0, 1]])
    """
    check_choice("normalize", normalize, (*_SUMMED_AXIS, None))
    matrix = read_square(y_true, y_pred, labels, sample_weight).matrix()
    if normalize is not None:
        sums = matrix.sum(axis=_SUMMED_AXIS[normalize], keepdims=True)
        if matrix.dtype.kind == "f" and ((sums == 0) & (matrix != 0)).any():
            raise ValueError(
                f"normalize={normalize!r} would divide by weights that add up to 0; leave it out"
            )
        shares: Array = matrix / np.where(sums == 0, 1, sums)
        return shares
    if sample_weight is None:
        return matrix
    weights = as_numbers(numbers_column(sample_weight, "sample_weight"), "sample_weight")
    if weights.dtype.kind == "f":
        return matrix
    if max(-float(weights.min()), float(weights.max())) * len(weights) < 2**53:
        return matrix.astype(np.int64)
    if np.abs(matrix).max() >= 2**63:
        warn("a cell is at or past the limit of int64, and may wrap around; pass float weights")
    return _in_integers(y_true, y_pred, labels, weights)


def _in_integers(y_true: object, y_pred: object, labels: object, weights: Array) -> Array:
    """The core sums in float64, which is exact for 16 bits of each weight at a time."""
    wanted, total = label_list(labels), np.zeros((), np.int64)
    for shift in range(0, 64, 16):
        if (bits := weights.astype(np.int64) >> shift & 0xFFFF).any():
            classes = read_classes(y_true, y_pred, bits)
            part = (classes if wanted is None else classes.among(wanted)).matrix()
            total = total + (part.astype(np.int64) << shift)
    return total


def multilabel_confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    sample_weight: object = None,
    labels: object = None,
    samplewise: bool = False,
) -> CellArray:
    """One `[[TN, FP], [FN, TP]]` for each label, or with `samplewise` for each row of two matrices.

    `labels` picks and orders the labels, or the columns by index. Every row is still counted.

    >>> multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 1], [0, 1]]).tolist()
    [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    check_flag("samplewise", samplewise)
    wanted = label_list(labels)
    targets = read_targets(y_true, y_pred, sample_weight)
    cells = by_row(targets, wanted).cells if samplewise else by_label(targets, wanted)
    return np.ascontiguousarray(cells.T).reshape(-1, 2, 2)
