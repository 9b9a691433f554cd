"""Turns each kind of container into something that the core reads in place."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from fourfold import _core, _labels
from fourfold._faults import not_a_number
from fourfold._types import Array

_NUMBERS = "biuf"
_OBJECT = np.dtype(object)
# DLPack's device numbers for memory that the CPU can read: its own, and pinned for CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)


class Column:
    """One input. `data` is an array, a flat list, an Arrow column or a source made of them."""

    __slots__ = ("data", "dtype", "index", "mask", "names", "order", "original", "shape")

    def __init__(self, data: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.data, self.shape, self.dtype = data, shape, dtype
        self.mask: Array | None = None
        # The declared order of the labels, the index in pandas, and a data frame's column names.
        self.order: Sequence[Hashable] | None = None
        self.index: Any = None
        self.names: tuple[Hashable, ...] | None = None
        self.original: Any = data

    def prefers_columns(self) -> bool:
        """Whether it lies in memory column by column."""
        if self.names is not None:
            return True
        strides = self.data.strides if isinstance(self.data, np.ndarray) else ()
        return len(strides) > 1 and abs(strides[0]) < abs(strides[-1])

    def source(self, *, by_columns: bool = False) -> Any:
        data, mask = self.data, self.mask
        if isinstance(data, np.ndarray):
            data = data.T if by_columns else data
            if data.dtype.kind in "OT":
                data = data.reshape(-1)
        return data if mask is None else ("masked", data, mask.T if by_columns else mask)


def labels_column(value: Any, argument: str) -> Column:
    if type(value) is np.ndarray:
        return _from_array(value, argument)
    if isinstance(value, Column):
        return value
    column = _from_container(value, argument)
    column.original = value
    return column


def numbers_column(value: Any, argument: str) -> Column:
    """For scores and weights."""
    if isinstance(value, list | tuple):
        array = _from_nested(value, argument)
        column = array if array.dtype.kind in _NUMBERS else labels_column(value, argument)
    else:
        column = labels_column(value, argument)
    if column.dtype.kind in _NUMBERS:
        return column
    numbers = _as_numbers(column, argument)
    numbers.index, numbers.names = column.index, None
    return numbers


def _as_numbers(column: Column, argument: str) -> Column:
    """Converts what is not stored as plain numbers: objects, decimals, categories."""
    rows = column.original
    if hasattr(rows, "to_pylist") and len(column.shape) == 1:
        # Through NumPy, the nulls of a chunked dictionary come out as values.
        rows = rows.to_pylist()
    array = np.array(rows, object) if isinstance(rows, list | tuple) else np.asarray(rows)
    if array.dtype.kind in _NUMBERS:
        return _from_array(array, argument)
    hidden = np.zeros(array.shape, bool) if column.mask is None else column.mask
    numbers = np.empty(array.size)
    for position, (value, is_hidden) in enumerate(zip(array.flat, hidden.flat, strict=True)):
        try:
            number: Any = None if is_hidden else _labels.plain(value)
            if not (number is None or isinstance(number, int | float)):
                raise TypeError
            numbers[position] = np.nan if number is None else number
        except (OverflowError, TypeError):
            raise not_a_number(argument, position, array.shape, value) from None
    return _from_array(numbers.reshape(array.shape), argument)


def _from_container(value: Any, argument: str) -> Column:
    if isinstance(value, list | tuple):
        if value and _is_sequence(value[0]):
            nested = _from_nested(value, argument)
            # NumPy would turn a NaN among text into "nan", and round large ints among floats.
            exact = nested.dtype.kind in "biu" or not isinstance(value[0], list | tuple)
            return nested if exact else _from_array(np.array(value, object), argument)
        return Column(value if type(value) is list else list(value), (len(value),), _OBJECT)
    if isinstance(value, np.ndarray):
        column = _from_array(np.asarray(value), argument)
        mask = getattr(value, "mask", None)
        column.mask = mask if isinstance(mask, np.ndarray) else None
        return column
    pandas = sys.modules.get("pandas")
    if pandas is not None and (column := _from_pandas(value, argument, pandas)):  # type: ignore[assignment]
        return column
    if hasattr(value, "column_names") and hasattr(value, "columns"):
        return _frame(value.column_names, value.columns, len(value), argument)
    if hasattr(value, "get_columns"):
        return _frame(value.columns, value.get_columns(), len(value), argument)
    return _from_arrow(value, argument) or _from_array(_viewed(value, argument), argument)


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0


def _from_nested(rows: Sequence[Any], argument: str) -> Column:
    has_masks = len(rows) and _is_sequence(rows[0]) and any(hasattr(row, "mask") for row in rows)
    try:
        array = np.ma.asarray(rows) if has_masks else np.asarray(rows)
    except ValueError:
        raise ValueError(
            f"{argument} has rows of different lengths; give each row one value, or each the same "
            "number of values"
        ) from None
    return _from_container(array, argument)


def _from_array(array: Array, argument: str) -> Column:
    dtype = array.dtype
    if dtype.kind in "mM":
        # The core knows no dates, so they go as objects.
        return Column(
            array.astype(object) if _fits_python(dtype) else _scalars(array), array.shape, _OBJECT
        )
    if dtype.char not in "?bBhHiIlLqQefdUSOT" or dtype.kind not in "biufUSOT":
        raise TypeError(
            f"{argument} holds {dtype}, which cannot be counted; convert it to bool, integers, "
            "float16, float32, float64 or text, for instance with astype()"
        )
    if dtype.itemsize == 0:
        return Column(np.zeros(array.shape, f"{dtype.kind}1"), array.shape, dtype)
    return Column(array, array.shape, dtype)


def _fits_python(dtype: np.dtype[Any]) -> bool:
    return np.datetime_data(dtype)[0] not in ("ns", "ps", "fs", "as")


def _scalars(array: Array) -> Array:
    return np.fromiter(array.flat, object, array.size).reshape(array.shape)


def _from_arrow(value: Any, argument: str) -> Column | None:
    export = getattr(value, "__arrow_c_stream__", None) or getattr(value, "__arrow_c_array__", None)
    arrow = export and _core.read_arrow(export())
    if arrow is None:
        return None
    column = Column(arrow, (len(arrow),), np.dtype(arrow.dtype))
    column.order = arrow.declared_order()
    return column


def _from_pandas(value: Any, argument: str, pandas: Any) -> Column | None:
    if isinstance(value, pandas.DataFrame):
        parts = [series for _, series in value.items()]
        column = _frame(value.columns, parts, len(value), argument)
    elif isinstance(value, pandas.MultiIndex):
        column = _from_array(value.to_numpy(), argument)
    elif isinstance(value, pandas.Series | pandas.Index):
        is_numpy = isinstance(value.dtype, np.dtype)
        column = labels_column(value.to_numpy() if is_numpy else value.array, argument)
    elif isinstance(value, pandas.api.extensions.ExtensionArray):
        return _from_pandas_array(value, argument, pandas)
    else:
        return None
    column.index = getattr(value, "index", None)
    return column


def _from_pandas_array(array: Any, argument: str, pandas: Any) -> Column:
    arrays = pandas.arrays
    if isinstance(array, pandas.Categorical):
        values = labels_column(array.categories, argument).source()
        column = Column(("dictionary", array.codes, values), array.shape, _OBJECT)
        column.order = list(map(_labels.plain, array.categories)) if array.ordered else None
        return column
    if isinstance(array, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
        # pandas has no public way to get these without a copy.
        column = _from_array(array._data, argument)
        column.mask = array._mask
        return column
    if isinstance(array, arrays.ArrowExtensionArray):
        return labels_column(array.__arrow_array__(), argument)
    return _from_array(np.asarray(array), argument)


def _frame(names: Any, columns: Any, rows: int, argument: str) -> Column:
    parts = [labels_column(part, argument) for part in columns]
    if any(part.shape != (rows,) for part in parts):
        raise TypeError(f"{argument} has a column with several values in a row; unnest it")
    dtypes = {part.dtype if part.dtype.kind in _NUMBERS else _OBJECT for part in parts}
    source = ("chain", *(part.source() for part in parts))
    column = Column(source, (rows, len(parts)), np.result_type(bool, *dtypes))
    column.names = tuple(map(_labels.plain, names))
    column.order = parts[0].order if len(parts) == 1 else None
    return column


def _viewed(value: Any, argument: str) -> Array:
    """Anything else that NumPy can view."""
    kind = type(value).__name__
    if isinstance(value, Mapping | Set) or hasattr(value, "__next__"):
        raise TypeError(
            f"{argument} is a {kind}, whose rows have no positions; pass a list or array"
        )
    if hasattr(value, "toarray"):
        raise TypeError(
            f"{argument} is sparse ({kind}); pass its toarray(), or use fourfold.metrics, which "
            "takes sparse multilabel input"
        )
    if hasattr(value, "to_pylist"):
        # Arrow types that are not read in place. Through NumPy their nulls could be lost.
        return np.array(value.to_pylist(), object)
    if hasattr(value, "detach"):
        value = value.detach()
    if _is_on_device(value):
        raise TypeError(
            f"{argument} is on a GPU or another device; move it to the CPU first, for instance "
            "with .cpu()"
        )
    if str(getattr(value, "dtype", "")) == "torch.bfloat16":
        value = value.float()
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    if isinstance(value, Sequence) and not isinstance(value, str | range):
        try:
            return np.asarray(memoryview(value))  # type: ignore[arg-type]
        except TypeError:
            return np.array(list(value), object)
    array = np.asarray(value)
    if array.ndim == 0:
        raise TypeError(
            f"{argument} is {_labels.shown(value)}, not a sequence of rows; pass an array, a list "
            "or a column"
        )
    return array


def _is_on_device(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__"):
        try:
            return value.__dlpack_device__()[0] not in _HOST_DEVICES
        except (BufferError, RuntimeError, ValueError):
            # Raised for devices that DLPack has no number for.
            return True
    return hasattr(value, "__cuda_array_interface__")
