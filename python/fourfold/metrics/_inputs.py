"""Reads the arguments that hold rows, and words the core's errors for this module's options."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold._base.warnings import warn
from fourfold._inputs.column import Column
from fourfold._inputs.containers import labels_column, numbers_column
from fourfold._inputs.faults import Fault, row_at
from fourfold.metrics._options import InvalidParameterError, check_sequence

_T = TypeVar("_T")

# The core's own advice names options that these functions do not have.
_ADVICE = {
    "missing": "; fill it in, or leave that row out of every argument",
    "score as label": (
        ", which looks like a score and not a class; compare the scores with a threshold, or "
        "pass them as y_score to a function such as roc_auc_score"
    ),
    "infinite score": "; clip the scores to finite numbers",
}


def reworded(read: Callable[..., _T], *arguments: Any, **options: Any) -> _T:
    """Calls the core. Where it raises `TypeError`, scikit-learn's callers expect `ValueError`."""
    try:
        return read(*arguments, **options)
    except (TypeError, ValueError) as error:
        fault: Fault | None = getattr(error, "fault", None)
        if fault is not None and fault.kind in _ADVICE:
            raise fault._replace(advice=_ADVICE[fault.kind]).error() from None
        if isinstance(error, ValueError):
            raise
        raise InvalidParameterError(*error.args) from None


def refuse_first(name: str, array: Array, is_bad: Array, advice: str) -> NoReturn:
    position = int(np.argmax(is_bad))
    value, row = array.flat[position].item(), row_at(position, array.shape)
    if value != value:
        raise Fault("missing", name, row, None, _ADVICE["missing"]).error()
    raise ValueError(f"{name} has {value!r} at row {row}{advice}")


def read_column(value: object, name: str, read: Callable[..., Column] = labels_column) -> Column:
    if type(value) is not np.ndarray:
        check_sequence(name, value)
        check_dense(value, name)
    column = reworded(read, value, name)
    if not column.shape:
        raise InvalidParameterError.of(name, value, "a list or an array of rows")
    if len(column.shape) > 2 or 0 in column.shape:
        raise ValueError(
            f"{name} has the shape {column.shape}; give it one row or more, each with one value "
            "or with one value a label"
        )
    # Labels are sorted here, whatever order a categorical declares.
    column.order = None
    # scikit-learn pairs by position, whatever the rows and the axes are named.
    column.keys = ()
    return column


def is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def check_dense(value: object, name: str) -> None:
    if is_sparse(value):
        raise InvalidParameterError(f"{name} is sparse, which it cannot be here; use toarray()")


def is_matrix(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[1] > 1


def check_same_rows(first: str, rows: int, second: str, other_rows: int) -> None:
    if rows != other_rows:
        raise ValueError(
            f"{first} has {rows:,} rows and {second} {other_rows:,}; rows pair by position, so "
            "give both the same number"
        )


def check_column_order(truth: Any, prediction: Any, names: tuple[str, str]) -> None:
    first, second = (getattr(side, "names", None) for side in (truth, prediction))
    if first and second and first != second and set(first) == set(second):
        raise ValueError(
            f"{names[0]} has the columns {_labels.listed(first)} and {names[1]} "
            f"{_labels.listed(second)}; columns pair by position, so put them in the same order"
        )


def warn_if_shuffled(truth: Column, prediction: Column, names: tuple[str, str]) -> None:
    first, second = (getattr(side.original, "index", None) for side in (truth, prediction))
    if _is_shuffled(first, second):
        warn(
            f"the indexes of {names[0]} and {names[1]} hold the same keys in a different order; "
            f"rows pair by position, so use {names[1]}.reindex({names[0]}.index) to pair by key"
        )


def _is_shuffled(first: Any, second: Any) -> bool:
    if not (hasattr(first, "nlevels") and hasattr(second, "nlevels")):
        return False
    if first.equals(second) or first.nlevels != second.nlevels:
        return False
    # A test split beside a fresh index is common, and this spares it the hashing.
    are_integers = first.dtype.kind in "iu" and second.dtype.kind in "iu"
    if are_integers and (first.min(), first.max()) != (second.min(), second.max()):
        return False
    return bool(first.isin(second).all() and second.isin(first).all())


def as_numbers(column: Column, name: str) -> Array:
    """The column as an array of numbers, with `nan` where one is missing."""
    if not (isinstance(column.data, np.ndarray) and column.dtype.kind in "biuf"):
        values = column.original
        if column.dtype.kind in "biuf":
            values = np.asarray(values)
        column = reworded(numbers_column, values, name)
    array: Array = column.data if isinstance(column.data, np.ndarray) else np.asarray(values)
    if array.dtype == _floats.BFLOAT16:
        array = _floats.converted(array, column.dtype)
    return array if column.mask is None else np.where(column.mask, np.nan, array)


class Weights(NamedTuple):
    values: Array
    is_signed: bool

    @property
    def unsigned(self) -> Array:
        return np.abs(self.values) if self.is_signed else self.values


def signed(count: Callable[[Array | None], Array], weights: Weights | None) -> Array:
    """The engine takes no negative weight, so with any the cells are the difference of two counts.

    A row with any weight has some in both, which therefore have the same cells and thresholds.
    """
    if weights is None or not weights.is_signed:
        return count(weights and weights.values)
    values = weights.values.astype(np.float64)
    return count(np.maximum(2 * values, -values)) - count(np.maximum(values, -2 * values))


def read_weights(sample_weight: object, rows: int, *, or_column: bool = False) -> Weights | None:
    if sample_weight is None:
        return None
    name = "sample_weight"
    values = as_numbers(read_column(sample_weight, name, numbers_column), name)
    if values.shape != (rows,) and not (or_column and values.shape == (rows, 1)):
        raise ValueError(
            f"{name} has the shape {values.shape}; give it one number a row, ({rows},)"
        )
    lowest, highest = float(values.min()), float(values.max())
    if not -np.inf < lowest <= highest < np.inf:
        refuse_first(name, values, ~np.isfinite(values), "; a weight must be finite")
    if lowest == highest == 0:
        raise ValueError(f"{name} is 0 in every row, which leaves nothing to count; leave it out")
    return Weights(values.reshape(rows), lowest < 0)
