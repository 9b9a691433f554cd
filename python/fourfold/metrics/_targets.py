"""Tells one label a row from several, and reads the truth and the prediction as either."""

from typing import Any

import numpy as np

from fourfold._base.types import FourCells
from fourfold._core import Fault
from fourfold._inputs.column import Column
from fourfold._inputs.spec import Spec
from fourfold.metrics._classes import Classes, Names, count_classes
from fourfold.metrics._indicators import Indicators, read_flags, read_sparse_flags
from fourfold.metrics._inputs import (
    as_numbers,
    check_column_order,
    check_dense,
    check_same_rows,
    is_matrix,
    is_sparse,
    read_column,
    read_weights,
    warn_if_shuffled,
)
from fourfold.metrics._options import InvalidParameterError

_COUNT = Spec("count")
NAMES = "y_true", "y_pred"


def plain(verb: Spec, y_true: object, y_pred: object) -> Any:
    """The table of two flat arrays of integers, which need none of scikit-learn's rules."""
    if not (type(y_true) is type(y_pred) is np.ndarray and y_true.size):
        return None
    are_whole = y_true.dtype.kind in "biu" and y_pred.dtype.kind in "biu"
    try:
        counted = verb.core.count_plain(y_true, y_pred, None, None, None) if are_whole else None
    except Fault:
        return None
    return counted and counted.cells


def plain_cells(y_true: object, y_pred: object) -> FourCells | None:
    """The four cells, if both are flat arrays of 0 and 1."""
    table = plain(_COUNT, y_true, y_pred)
    return None if table is None else table.four()


def read_targets(
    y_true: object,
    y_pred: object,
    sample_weight: object,
    names: Names = NAMES,
    *,
    symmetric: bool = False,
) -> Classes | Indicators:
    """`symmetric` is for metrics that ask only whether two entries agree."""
    if sample_weight is None and (cells := plain_cells(y_true, y_pred)) is not None:
        return Classes.of_zeros_and_ones(cells)
    truth, prediction = _side(y_true, names[0]), _side(y_pred, names[1])
    check_same_rows(names[0], truth.shape[0], names[1], prediction.shape[0])
    weights = read_weights(sample_weight, truth.shape[0])
    if not (is_matrix(truth.shape) or is_matrix(prediction.shape)):
        warn_if_shuffled(truth, prediction, names)
        return count_classes(truth, prediction, weights, names)
    if truth.shape != prediction.shape:
        raise ValueError(
            f"{names[0]} has the shape {truth.shape} and {names[1]} {prediction.shape}; give both "
            "one label a row (take the argmax of scores), or both a column a label"
        )
    check_column_order(truth, prediction, names)
    first, second = _flags(truth, names[0], symmetric), _flags(prediction, names[1], symmetric)
    if type(first) is not type(second):
        sparse = type(first if is_sparse(first) else second)
        first, second = sparse(first, dtype=np.int8), sparse(second, dtype=np.int8)
    return Indicators(first, second, weights)


def read_classes(
    y_true: object, y_pred: object, sample_weight: object, names: Names = NAMES
) -> Classes:
    check_dense(y_true, names[0])
    check_dense(y_pred, names[1])
    targets = read_targets(y_true, y_pred, sample_weight, names)
    if not isinstance(targets, Classes):
        raise ValueError(
            f"{names[0]} has the shape {targets.truth.shape}, and this metric takes one label a "
            "row; take the argmax of one-hot rows, or use multilabel_confusion_matrix"
        )
    return targets


def _side(value: Any, name: str) -> Any:
    """A `Column`, or a sparse matrix."""
    if not is_sparse(value):
        return read_column(value, name)
    if not is_matrix(value.shape) or not value.shape[0]:
        raise InvalidParameterError(
            f"{name} is sparse with the shape {value.shape}; only rows of two labels or more may "
            "be sparse, so use toarray()"
        )
    return value


def _flags(side: Any, name: str, symmetric: bool) -> Any:
    if not isinstance(side, Column):
        return read_sparse_flags(side, name)
    return read_flags(as_numbers(side, name), name, or_minus_one=symmetric)
