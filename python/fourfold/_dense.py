"""Copies the rows of any column into one array, for what cannot be read in place."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fourfold import _labels
from fourfold._faults import not_a_number
from fourfold._types import Array

if TYPE_CHECKING:
    from fourfold._columns import Column

NUMBERS = "biuf"
# From here on, float64 does not hold every integer.
LARGE_INTEGER = 2**53
# By their names in NumPy, Polars and Arrow.
_NARROW_FLOATS: dict[str, type[np.floating[Any]]] = {
    **dict.fromkeys(("float16", "Float16", "halffloat"), np.float16),
    **dict.fromkeys(("float32", "Float32", "float"), np.float32),
}


class Dense(NamedTuple):
    values: Array
    mask: Array | None = None


def of(column: "Column", argument: str) -> Dense:
    data = column.data
    if isinstance(data, np.ndarray):
        return Dense(data, column.mask)
    if isinstance(data, list):
        return Dense(np.fromiter(data, object, len(data)))
    if column.parts is not None:
        return stacked([of(part, argument) for part in column.parts], column.shape, axis=1)
    if column.entries is not None:
        values, mask = of(column.entries, argument)
        # The index -1 is a missing row, and finds the entry added here.
        hidden = np.append(np.zeros(len(values), bool) if mask is None else mask, True)[data[1]]
        values = np.append(values, np.zeros(1, values.dtype))[data[1]]
        return Dense(values, hidden if column.mask is None else hidden | column.mask)
    if column.dtype.kind in NUMBERS and (array := np.asarray(column.arrow)).dtype == column.dtype:
        return Dense(array)
    return Dense(listed(column.arrow, argument))


def listed(column: Any, argument: str) -> Array:
    """An Arrow or Polars column by way of a list: through NumPy, its nulls could become values."""
    to_list = getattr(column, "to_pylist", None) or getattr(column, "to_list", None)
    if to_list is None:
        raise TypeError(
            f"{argument} is a {type(column).__name__} that cannot be read in place here; pass "
            "pyarrow.chunked_array() of it"
        )
    array = np.array(to_list(), object)
    if narrow := _narrow_float(_declared_type(column)):
        # Rows of different lengths stay objects, which are refused with their row.
        with suppress(ValueError):
            return array.astype(narrow)
    return array


def _declared_type(value: object) -> Any:
    """The type that a column or a scalar has in its own library, if any."""
    return value.dtype if hasattr(value, "dtype") else getattr(value, "type", None)


def _narrow_float(kind: Any) -> type[np.floating[Any]] | None:
    """float16 or float32, if that is what a declared type holds."""
    while (inner := getattr(kind, "value_type", getattr(kind, "inner", None))) is not None:
        kind = inner
    return _NARROW_FLOATS.get(str(kind))


def stacked(
    parts: Sequence[Dense], shape: tuple[int, ...], axis: int, *, as_numbers: bool = False
) -> Dense:
    """Labels of different types become objects: NumPy would round integers, and spell a NaN."""
    dtypes = {part.values.dtype for part in parts}
    has_common_type = as_numbers or len(dtypes) == 1 or all(each.kind == "U" for each in dtypes)
    values = np.empty(shape, np.result_type(*dtypes) if dtypes and has_common_type else object)
    mask = None if all(part.mask is None for part in parts) else np.zeros(shape, bool)
    for position, part in enumerate(parts):
        values.swapaxes(0, axis)[position] = part.values
        if mask is not None and part.mask is not None:
            mask.swapaxes(0, axis)[position] = part.mask
    return Dense(values, mask)


def numbers(column: "Column", argument: str) -> Dense:
    """Converts what is not stored as plain numbers: objects, decimals, categories."""
    if column.parts is None:
        return _numbers(of(column, argument), argument, column.shape, 0, 1)
    parts = [
        _numbers(of(part, argument), argument, column.shape, position, len(column.parts))
        for position, part in enumerate(column.parts)
    ]
    return stacked(parts, column.shape, axis=1, as_numbers=True)


def _numbers(rows: Dense, argument: str, shape: tuple[int, ...], first: int, step: int) -> Dense:
    """The rows stand in the whole input at `first`, and then at every `step`."""
    if rows.values.dtype.kind in NUMBERS:
        return rows
    values = rows.values.astype(object, copy=False)
    if rows.mask is not None:
        values = np.where(rows.mask, np.array(None), values)
    if set(map(type, values.flat)) <= {float, int, bool, type(None)}:
        with suppress(OverflowError):
            return Dense(values.astype(np.float64))
    floats = np.empty(values.size)
    declared = set()
    for position, value in enumerate(values.flat):
        try:
            number = _labels.number(value)
            floats[position] = np.nan if number is None else number
        except (OverflowError, TypeError):
            raise not_a_number(argument, first + position * step, shape, value) from None
        if number is not None:
            declared.add(_declared_type(value))
    # A threshold is rounded to the scores' own float type, so they must keep it.
    dtypes = [_narrow_float(kind) or np.float64 for kind in declared]
    dtype = np.result_type(*dtypes) if dtypes else np.float64
    return Dense(floats.astype(dtype, copy=False).reshape(values.shape))


def has_large_integers(column: "Column", argument: str) -> bool:
    if column.parts is not None:
        return any(has_large_integers(part, argument) for part in column.parts)
    if column.dtype.kind in "bf":
        return False
    values, mask = of(column, argument)
    values = values.ravel() if mask is None else values[~mask]
    if values.dtype.kind in "iu":
        return bool(np.any(np.abs(values.astype(np.float64)) >= LARGE_INTEGER))
    given = (_labels.number(value) for value in values.tolist() if type(value) is not float)
    return any(isinstance(number, int) and abs(number) >= LARGE_INTEGER for number in given)
