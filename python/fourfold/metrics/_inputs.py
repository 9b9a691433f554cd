"""Reads the arguments that hold rows by scikit-learn's rules."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import sub
from reprlib import repr as shown
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np

from fourfold._base import floats
from fourfold._inputs import containers, dense
from fourfold.metrics._options import InvalidParameterError, check_sequence, warn

#: An input is an array, a column that the core reads in place, or a sparse matrix.
Side: TypeAlias = Any
Weights: TypeAlias = np.ndarray | None
_Sum = TypeVar("_Sum", float, np.ndarray)

# The core's own advice names options that these functions do not have.
_ADVICE = {
    "missing": "; fill it in, or leave that row out of every argument",
    "score as label": (
        ", which looks like a score and not a class; compare the scores with a threshold, or "
        "pass them as y_score to a function such as roc_auc_score"
    ),
}
_TWO_VALUES = (
    "; a matrix has a column a label and holds 0 and 1, so compare scores, or -1 and 1, with a "
    "threshold, and give many classes as one label a row"
)


def reworded(read: Callable[..., object], *arguments: object, **options: object) -> Any:
    """Calls the core. Where it raises `TypeError`, scikit-learn's callers expect `ValueError`."""
    try:
        return read(*arguments, **options)
    except (TypeError, ValueError) as error:
        fault = getattr(error, "fault", None)
        if fault is not None and fault.kind in _ADVICE:
            raise fault._replace(advice=_ADVICE[fault.kind]).error() from None
        if isinstance(error, ValueError):
            raise
        raise InvalidParameterError(*error.args) from None


def refuse_first(name: str, array: np.ndarray, is_bad: np.ndarray, advice: str) -> NoReturn:
    at = tuple(np.argwhere(is_bad)[0].tolist())
    value, row = array[at].item(), at if is_matrix(array) else at[0]
    if value != value:
        value, advice = "a missing value", _ADVICE["missing"]
    raise ValueError(f"{name} has {value} at row {row}{advice}")


def is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def is_matrix(side: Side) -> bool:
    return len(side.shape) == 2 and side.shape[1] > 1


def are_flat(first: object, second: object) -> bool:
    """Two flat arrays of one length are read as they are, which spares a small call every check."""
    return type(first) is type(second) is np.ndarray and first.shape == second.shape == (
        first.size or 1,
    )


def read(value: Side, name: str, *, or_sparse: bool = False) -> Side:
    if type(value) is not np.ndarray:
        if is_sparse(value) and not (or_sparse and is_matrix(value)):
            raise InvalidParameterError(f"{name} is sparse, which it cannot be here; use toarray()")
        if not is_sparse(value):
            check_sequence(name, value)
            value = reworded(containers.labels_column, value, name)
            # scikit-learn sorts the labels and pairs by position, whatever a container declares.
            value.order, value.keys = None, ()
    shape = value.shape
    if not 0 < len(shape) <= 2 or 0 in shape:
        raise InvalidParameterError(
            f"{name} has the shape {shape}; give it one row or more, each with one value or with "
            "one value a label"
        )
    return value


def as_numbers(side: Side, name: str) -> np.ndarray:
    """Gives an array of numbers, with `nan` where one is missing."""
    if type(side) is np.ndarray and side.dtype.kind in "biuf":
        return side
    values, mask = reworded(dense.numbers, reworded(containers.numbers_column, side, name), name)
    values = floats.converted(values, floats.holder(values.dtype))
    return values if mask is None or not mask.any() else np.where(mask, np.nan, values)


def as_flags(side: Side, name: str, *, or_minus_one: bool) -> Side:
    """Marks where a matrix says yes. It holds 0 and one whole number above, or perhaps -1 and 1."""
    if is_sparse(side):
        # This is a copy, because SciPy tidies a matrix in place.
        rows = side.tocsr(copy=True)
        rows.sum_duplicates()
        rows.data = as_flags(rows.data, f"{name}.data", or_minus_one=False)
        return rows.astype(np.int8)
    values = as_numbers(side, name)
    if values.dtype.kind == "b":
        return values
    lowest, highest = float(values.min(initial=0)), float(values.max(initial=0))
    no, yes = (-1, 1) if lowest < 0 and or_minus_one else (0, highest if highest % 1 == 0 else 1)
    if (lowest, highest) != (0, 1) or values.dtype.kind == "f":
        is_bad = (values != no) & (values != yes)
        if is_bad.any():
            refuse_first(name, values, is_bad, _TWO_VALUES)
    return values > 0


def check_pair(truth: Side, other: Side, names: tuple[str, str]) -> None:
    if truth.shape[0] != other.shape[0]:
        raise ValueError(
            f"{names[0]} has {truth.shape[0]:,} rows and {names[1]} {other.shape[0]:,}; rows pair "
            "by position, so give both the same number"
        )
    if not (hasattr(truth, "original") and hasattr(other, "original")):
        return
    if truth.names != other.names and set(truth.names or ()) == set(other.names or ()):
        raise ValueError(
            f"{names[0]} has the columns {shown(truth.names)} and {names[1]} {shown(other.names)}; "
            "columns pair by position, so put them in the same order"
        )
    if _is_shuffled(*(getattr(side.original, "index", None) for side in (truth, other))):
        warn(
            f"the indexes of {names[0]} and {names[1]} hold the same keys in a different order; "
            f"rows pair by position, so use {names[1]}.reindex({names[0]}.index) to pair by key"
        )


def _is_shuffled(first: Side, second: Side) -> bool:
    """Tells whether these are two pandas indexes with the same keys in different orders."""
    if getattr(first, "nlevels", 0) != getattr(second, "nlevels", None) or first.equals(second):
        return False
    # A test split beside a fresh index is common, and this spares it the hashing.
    if first.dtype.kind == second.dtype.kind == "i" and first.max() != second.max():
        return False
    return bool(first.isin(second).all() and second.isin(first).all())


def read_weights(sample_weight: object, rows: int, *, or_column: bool = False) -> Weights:
    if sample_weight is None:
        return None
    name = "sample_weight"
    values = as_numbers(read(sample_weight, name), name)
    if values.shape != (rows,) and not (or_column and values.shape == (rows, 1)):
        raise ValueError(f"{name} has the shape {values.shape}; give it the shape ({rows},)")
    lowest, highest = float(values.min()), float(values.max())
    if not -np.inf < lowest <= highest < np.inf:
        refuse_first(name, values, ~np.isfinite(values), "; a weight must be finite")
    if lowest == highest == 0:
        raise ValueError(f"{name} is 0 in every row, which leaves nothing to count; leave it out")
    return values.reshape(rows)


def is_signed(weights: Weights) -> bool:
    return weights is not None and bool(weights.min(initial=0) < 0)


def unsigned(weights: Weights) -> list[Weights]:
    """The core takes no negative weight, so such weights become two sets whose difference they are.

    A row with any weight has some in both, so both results have the same cells and thresholds.
    """
    if weights is None or not is_signed(weights):
        return [weights]
    signed = weights.astype(np.float64)
    return [np.maximum(2 * signed, -signed), np.maximum(signed, -2 * signed)]


def net(sums: Iterable[_Sum]) -> _Sum:
    """Takes a sum for each set of `unsigned` weights, and gives it for the weights as they were."""
    return reduce(sub, sums)
