"""Copies the rows of any column into one array, for what cannot be read in place."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold._inputs.column import Column
from fourfold._inputs.faults import not_a_number, uncountable
from fourfold._inputs.thresholds import LARGE_INTEGER

NUMBERS = "biuf"


class Dense(NamedTuple):
    values: Array
    mask: Array | None = None


def of(column: Column, argument: str) -> Dense:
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
    return Dense(listed(column.arrow, argument, data))


def listed(column: object, argument: str, arrow: _core.Arrow | None = None) -> Array:
    """An Arrow or Polars column by way of a list: through NumPy, its nulls could become values."""
    to_list = getattr(column, "to_pylist", None) or getattr(column, "to_list", None)
    if to_list is None:
        raise TypeError(
            f"{argument} is a {type(column).__name__} that cannot be read in place here; pass "
            "pyarrow.chunked_array() of it"
        )
    rows, kind = to_list(), _floats.declared(column)
    innermost = np.dtype(arrow.innermost) if arrow is not None and arrow.innermost else kind
    shape, narrow = [len(rows)], _floats.narrow(innermost)
    while (width := _width(rows, kind)) is not None:
        # A null row is missing in each of its places.
        rows = list(chain.from_iterable([None] * width if row is None else row for row in rows))
        shape, kind = [*shape, width], _floats.inner(kind)
    array = np.fromiter(rows, object, len(rows)).reshape(shape)
    if narrow is not None:
        # Rows of different lengths stay objects, which are refused with their row.
        with suppress(ValueError):
            return array.astype(narrow)
    return array


def _width(rows: list[object], kind: object) -> int | None:
    """The length of every row, if they are lists of one length."""
    widths = {len(row) if type(row) is list else None for row in rows if row is not None}
    if not widths:
        return getattr(kind, "list_size", getattr(kind, "size", None))
    return widths.pop() if len(widths) == 1 else None


def stacked(
    parts: Sequence[Dense], shape: tuple[int, ...], axis: int, *, as_numbers: bool = False
) -> Dense:
    """Labels of different types become objects: NumPy would round integers, and spell a NaN."""
    dtypes = {part.values.dtype for part in parts}
    kinds = {_floats.holder(each).kind for each in dtypes}
    has_common_type = as_numbers or len(dtypes) == 1 or kinds in ({"U"}, {"f"})
    values = np.empty(shape, _floats.common(dtypes) if has_common_type else object)
    mask = None if all(part.mask is None for part in parts) else np.zeros(shape, bool)
    for position, part in enumerate(parts):
        values.swapaxes(0, axis)[position] = _floats.converted(part.values, values.dtype)
        if mask is not None and part.mask is not None:
            mask.swapaxes(0, axis)[position] = part.mask
    return Dense(values, mask)


def numbers(column: Column, argument: str) -> Dense:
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
    if _floats.holder(rows.values.dtype).kind in NUMBERS:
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
            declared.add(_floats.declared(value))
    for kind in filter(_floats.is_too_narrow, declared):
        raise uncountable(argument, kind)
    dtypes = [_floats.narrow(kind) for kind in declared]
    dtype = _floats.common(floats.dtype if each is None else each for each in dtypes or [None])
    return Dense(_floats.converted(floats, dtype).reshape(values.shape))


def has_large_integers(column: Column, argument: str) -> bool:
    """Whether the input, as it was given, holds an integer past 2**53."""
    if (given := column.unconverted) is not None:
        # Such an integer became 2**53 or more, and arrays are quicker to search than objects.
        numbers = _floats.converted(column.data, column.dtype)
        is_large = np.abs(numbers, dtype=np.float64) >= LARGE_INTEGER
        return bool(is_large.any()) and has_large_integers(given, argument)
    if column.parts is not None:
        return any(has_large_integers(part, argument) for part in column.parts)
    if column.dtype.kind != "O" and (column.dtype.kind not in "iu" or column.dtype.itemsize < 8):
        return False
    if isinstance(column.data, _core.Arrow) and column.dtype.kind != "O":
        return column.data.has_large_integers()
    values, mask = of(column, argument)
    values = values if mask is None else values[~mask]
    if values.dtype.kind in "iu":
        return max(-int(values.min(initial=0)), int(values.max(initial=0))) > LARGE_INTEGER
    given_numbers = (_labels.number(value) for value in values.flat if type(value) is not float)
    return any(isinstance(number, int) and abs(number) > LARGE_INTEGER for number in given_numbers)
