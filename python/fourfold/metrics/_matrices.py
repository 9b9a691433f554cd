"""Confusion matrices."""

from typing import TypedDict, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from fourfold.metrics._options import check_choice, check_flag, label_list, warn
from fourfold.metrics._targets import Targets

_SUMMED_AXIS = {"true": 1, "pred": 0, "all": None}


class _Options(TypedDict, total=False):
    labels: object
    sample_weight: object


@overload
def confusion_matrix(
    y_true: object, y_pred: object, *, labels: object = ...
) -> NDArray[np.int64]: ...
@overload
def confusion_matrix(
    y_true: object, y_pred: object, *, normalize: str, **options: Unpack[_Options]
) -> NDArray[np.float64]: ...
@overload
def confusion_matrix(
    y_true: object, y_pred: object, *, normalize: str | None = ..., **options: Unpack[_Options]
) -> NDArray[np.int64 | np.float64]: ...
def confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    labels: object = None,
    sample_weight: object = None,
    normalize: str | None = None,
) -> np.ndarray:
    """How often each true class (a row) was predicted as each class (a column).

    `labels` picks and orders the classes, and rows with any other class are left out. `normalize`
    divides by the sum of each row ("true"), of each column ("pred") or of the matrix ("all").

    >>> confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    array([[1, 1],
           [0, 1]])
    """
    check_choice("normalize", normalize, (*_SUMMED_AXIS, None))
    targets = Targets(y_true, y_pred, sample_weight, may_be_matrices=False)
    matrix, weights = targets.matrix(labels), targets.weights
    if normalize is not None:
        sums = matrix.sum(axis=_SUMMED_AXIS[normalize], keepdims=True)
        if matrix.dtype.kind == "f" and ((sums == 0) & (matrix != 0)).any():
            raise ValueError(
                f"normalize={normalize!r} would divide by weights that add up to 0; leave it out"
            )
        shares: np.ndarray = matrix / np.where(sums == 0, 1, sums)
        return shares
    if weights is None or weights.dtype.kind == "f":
        return matrix
    if max(-float(weights.min()), float(weights.max())) * len(weights) < 2**53:
        return matrix.astype(np.int64)
    if np.abs(matrix).max() >= 2**63:
        warn("a cell is at or past the limit of int64, and may wrap around; pass float weights")
    # The core sums weights in float64, which is exact for 16 bits of each weight at a time.
    total = np.zeros(matrix.shape, np.int64)
    for shift in range(0, 64, 16):
        if (bits := weights.astype(np.int64) >> shift & 0xFFFF).any():
            total += Targets(y_true, y_pred, bits).matrix(labels).astype(np.int64) << shift
    return total


def multilabel_confusion_matrix(
    y_true: object,
    y_pred: object,
    *,
    sample_weight: object = None,
    labels: object = None,
    samplewise: bool = False,
) -> NDArray[np.int64 | np.float64]:
    """One `[[TN, FP], [FN, TP]]` for each label, or with `samplewise` for each row of two matrices.

    `labels` picks and orders the labels, or the columns by index. Every row is still counted.

    >>> multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 1], [0, 1]]).tolist()
    [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    check_flag("samplewise", samplewise)
    wanted = label_list(labels)
    targets = Targets(y_true, y_pred, sample_weight)
    cells = targets.by_row(wanted) if samplewise else targets.by_label(wanted, is_shown=True)
    return np.ascontiguousarray(cells.T).reshape(-1, 2, 2)
