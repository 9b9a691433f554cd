"""Turns each kind of container into something that the core reads in place."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from fourfold import _core
from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold._inputs import dense as _dense
from fourfold._inputs import time_columns as _time_columns
from fourfold._inputs.column import Column
from fourfold._inputs.dense import NUMBERS
from fourfold._inputs.faults import uncountable

_T = TypeVar("_T")
_OBJECT = np.dtype(object)
# DLPack's device numbers for memory that the CPU can read: its own, and pinned for CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)
_MOST_DIMENSIONS = 32


def labels_column(value: Any, argument: str) -> Column:
    if isinstance(value, Column):
        return value
    try:
        read = _from_array if type(value) is np.ndarray else _from_container
        column = read(value, argument)
    except _labels.NotALabelError as error:
        raise error.within(argument) from None
    column.original = value
    return column


def numbers_column(value: Any, argument: str) -> Column:
    """For scores and weights."""
    column = labels_column(value, argument)
    return column if column.dtype.kind in NUMBERS else as_array_of_numbers(column, argument)


def lists_column(value: Any) -> Column | None:
    """An Arrow or Polars column of equally long lists of floats, with their items as its data."""
    kind = _floats.declared(value)
    if not _floats.is_float(_floats.inner(kind)):
        return None
    export = getattr(value, "__arrow_c_stream__", None) or getattr(value, "__arrow_c_array__", None)
    arrow = export and _core.read_arrow(export(None), lists=True)
    if arrow is None or not arrow.width:
        return None
    return Column(arrow, (len(arrow) // arrow.width, arrow.width), np.dtype(arrow.dtype))


def repeated_column(label: Any, rows: int, argument: str) -> Column:
    entries = np.empty(1, object)
    entries[0] = label
    return _dictionary(np.broadcast_to(np.int8(0), (rows,)), entries, argument)


def counts_column(value: Any, argument: str) -> Column:
    """For frequencies, which must not lose a digit on their way through floats."""
    column = numbers_column(value, argument)
    given = column.unconverted
    if given and column.dtype.kind == "f" and _dense.has_large_integers(given, argument):
        raise ValueError(
            f"{argument} has integers past 2**53 among other types; pass an array of int64"
        )
    return column


def as_array_of_numbers(column: Column, argument: str) -> Column:
    array = _of_plain_numbers(column.data) if isinstance(column.data, list) else None
    rows = _dense.numbers(column, argument) if array is None else _dense.Dense(array)
    numbers = _from_dense(rows, argument)
    numbers.index, numbers.names, numbers.unconverted = column.index, column.names, column
    return numbers


def _of_plain_numbers(rows: list[Any]) -> Array | None:
    # NumPy raises many kinds of error for odd rows, and the slow way names the row.
    with suppress(Exception):
        array = np.asarray(rows)
        if array.ndim == 1 and array.dtype.kind in NUMBERS:
            # Python's NaN would widen the narrow floats beside it.
            is_wide = not rows or (isinstance(rows[0], int | float) and rows[0] == rows[0])
            return array if is_wide or array.dtype != np.float64 else None
    return None


def _from_container(value: Any, argument: str) -> Column:
    if isinstance(value, list | tuple):
        if value and _is_sequence(value[0]):
            return _from_nested(value, argument)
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
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(value, polars.Series):
        return _from_polars(value, argument, polars)
    # What wraps an array of pandas or NumPy, as xarray does, would copy it to export it as Arrow.
    dtype = getattr(value, "dtype", None)
    if (
        pandas
        and isinstance(dtype, pandas.api.extensions.ExtensionDtype)
        and hasattr(value, "data")
    ):
        return labels_column(value.data, argument)
    if isinstance(dtype, np.dtype) and hasattr(value, "__array__"):
        return _from_other(value, argument)
    return _from_arrow(value) or _from_other(value, argument)


def _from_other(value: Any, argument: str) -> Column:
    """What has no Arrow type that the core reads."""
    if times := _time_columns.of_library(value):
        column = _dictionary(*times, argument)
    else:
        column = _from_container(_viewed(value, argument), argument)
    if hasattr(value, "to_pylist") and getattr(_floats.declared(value), "ordered", False):
        chunks = getattr(value, "chunks", [value])
        parts = (_dense.of(labels_column(each.dictionary, argument), argument) for each in chunks)
        entries = chain.from_iterable(part.values for part in parts)
        column.order = list(dict.fromkeys(map(_labels.plain, entries)))
    return column


def _from_polars(series: Any, argument: str, polars: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, polars.Object):
        # Its Arrow export holds bare addresses, or aborts.
        return _from_array(np.fromiter(series.to_list(), object, len(series)), argument)
    if isinstance(dtype, polars.Categorical | polars.Enum) and not hasattr(polars, "Categories"):
        # Before Polars 1.32, the Arrow export of these types fails.
        series = series.cast(polars.String)
    # Early versions have no default for the schema that is asked for.
    column = _from_arrow(series, None)
    if column is None and _is_beyond_numpy(series, polars):
        column = _from_array(_dense.listed(series, argument), argument)
    column = column or _from_other(series, argument)
    # Some versions export an Enum as unordered.
    column.order = dtype.categories.to_list() if isinstance(dtype, polars.Enum) else None
    return column


def _is_beyond_numpy(series: Any, polars: Any) -> bool:
    """Whether it would lose its digits, its nulls, its fields' names or its second axis."""
    if any(name in str(series.dtype) for name in ("Int128", "Struct(", "List(")):
        return True
    if series.dtype.is_temporal() or series.dtype.is_float():
        return False
    is_nested = series.dtype == polars.Array
    return series.null_count() > 0 or (is_nested and _is_beyond_numpy(series.explode(), polars))


def _is_sequence(value: object) -> bool:
    if isinstance(value, (list, tuple, range)) or hasattr(value, "to_pylist"):
        return True
    return len(getattr(value, "shape", ())) > 0


def _from_nested(rows: Sequence[Any], argument: str) -> Column:
    """NumPy would drop masks, turn a NaN among text into "nan", and round ints among floats."""
    _check_depth(rows, argument)
    shape: tuple[int, ...] = (len(rows),)
    while rows and all(issubclass(kind, list | tuple) for kind in set(map(type, rows))):
        shape += (_the_one(set(map(len, rows)), argument),)
        rows = list(chain.from_iterable(rows))
    kinds = set(map(type, rows))
    if kinds == {np.ndarray} and len({(row.dtype, row.shape) for row in rows}) == 1:
        values, mask = np.array(rows), None
    elif rows and _is_sequence(rows[0]):
        _the_one(set(map(_is_sequence, rows)), argument)
        parts = [_dense.of(labels_column(row, argument), argument) for row in rows]
        inner = _the_one({part.values.shape for part in parts}, argument)
        values, mask = _dense.stacked(parts, (len(parts), *inner), axis=0)
    else:
        are_whole = all(issubclass(kind, int | np.integer | np.bool_) for kind in kinds)
        values, mask = np.array(rows if are_whole else []), None
        if values.dtype.kind not in "biu":
            values = np.fromiter(rows, object, len(rows))
    shape += values.shape[1:]
    whole = _dense.Dense(values.reshape(shape), None if mask is None else mask.reshape(shape))
    return _from_dense(whole, argument)


def _check_depth(rows: Any, argument: str) -> None:
    for _ in range(_MOST_DIMENSIONS):
        if not (isinstance(rows, list | tuple) and rows):
            return
        rows = rows[0]
    raise ValueError(f"{argument} is nested {_MOST_DIMENSIONS} deep or more; flatten it")


def _the_one(sizes: set[_T], argument: str) -> _T:
    if len(sizes) > 1:
        raise ValueError(
            f"{argument} has rows of different lengths; give each row one value, or each the same "
            "number of values"
        )
    return sizes.pop()


def _from_dense(rows: _dense.Dense, argument: str) -> Column:
    column = _from_array(rows.values, argument)
    column.mask = rows.mask
    return column


def _from_array(array: Array, argument: str) -> Column:
    dtype = array.dtype
    if dtype.kind in "mM":
        return _dictionary(*_time_columns.of_array(array), argument)
    if (
        dtype.kind == "V"
        and dtype.isnative
        and (dtype == _floats.BFLOAT16 or dtype.name == "bfloat16")
    ):
        return Column(array.view(_floats.BFLOAT16), array.shape, _floats.BFLOAT16)
    if dtype.char not in "?bBhHiIlLqQefdUSOT" or dtype.kind not in "biufUSOT":
        raise uncountable(argument, dtype)
    if dtype.itemsize == 0:
        return Column(np.zeros(array.shape, f"{dtype.kind}1"), array.shape, dtype)
    return Column(array, array.shape, dtype)


def _dictionary(indices: Array, labels: Any, argument: str) -> Column:
    entries = labels_column(labels, argument)
    column = Column(("dictionary", indices, entries.source()), indices.shape, _OBJECT)
    column.entries = entries
    return column


def _from_arrow(value: Any, *schema: None) -> Column | None:
    export = getattr(value, "__arrow_c_stream__", None) or getattr(value, "__arrow_c_array__", None)
    try:
        arrow = export and _core.read_arrow(export(*schema))
    except ImportError:
        # Many libraries export by way of PyArrow, which `__array__` does not need.
        if hasattr(value, "__array__"):
            return None
        raise
    if arrow is None:
        return None
    column = Column(arrow, (len(arrow),), np.dtype(arrow.dtype))
    column.order, column.arrow = arrow.declared_order(), value
    return column


def _from_pandas(value: Any, argument: str, pandas: Any) -> Column | None:
    if isinstance(value, pandas.DataFrame):
        parts = [series for _, series in value.items()]
        column = _frame(value.columns, parts, len(value), argument)
    elif isinstance(value, pandas.MultiIndex):
        # pandas' own tuples hold floats for the integers of a level that has a missing value.
        levels = zip(value.levels, value.codes, strict=True)
        keys = (np.append(level.to_numpy(object), np.array(None))[codes] for level, codes in levels)
        column = _from_array(np.fromiter(zip(*keys, strict=True), object, len(value)), argument)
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
        column = _dictionary(array.codes, array.categories, argument)
        column.order = list(map(_labels.plain, array.categories)) if array.ordered else None
        return column
    if isinstance(array, arrays.IntegerArray | arrays.FloatingArray | arrays.BooleanArray):
        # pandas has no public way to get these without a copy.
        column = _from_array(array._data, argument)
        column.mask = array._mask
        return column
    if isinstance(array, arrays.DatetimeArray | arrays.TimedeltaArray | arrays.PeriodArray):
        indices, distinct = array.factorize()
        return _dictionary(indices, list(map(_labels.plain, distinct)), argument)
    if isinstance(array, arrays.ArrowExtensionArray):
        return labels_column(array.__arrow_array__(), argument)
    if isinstance(array, arrays.SparseArray):
        # Left to itself, NumPy gets the common type of the values and of the one that fills in.
        dtype = array.dtype.subtype
        if dtype.kind == "f":
            return _from_array(array.to_dense(), argument)
        if dtype.kind in "iu" and pandas.isna(array.fill_value):
            return _from_array(np.asarray(array, object), argument)
    return _from_array(np.asarray(array), argument)


def _frame(names: Any, columns: Any, rows: int, argument: str) -> Column:
    parts = [labels_column(part, argument) for part in columns]
    if any(part.shape != (rows,) for part in parts):
        raise TypeError(f"{argument} has a column with several values in a row; unnest it")
    dtypes = {part.own_type if part.dtype.kind in NUMBERS else _OBJECT for part in parts}
    source = ("chain", *(part.source() for part in parts))
    column = Column(source, (rows, len(parts)), _floats.common(dtypes))
    column.names, column.parts = tuple(map(_labels.plain, names)), parts
    column.order = parts[0].order if len(parts) == 1 else None
    return column


def _viewed(value: Any, argument: str) -> Array | list[Any]:
    """Anything else, as an array that may have a mask, or as a list."""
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
    if type(value).__module__.partition(".")[0] in ("dask", "dask_expr"):
        raise TypeError(
            f"{argument} is a Dask {kind}; count it with fourfold.dask, or pass its compute()"
        )
    if hasattr(value, "to_pylist"):
        return _dense.listed(value, argument)
    if hasattr(value, "detach"):
        value = value.detach()
    if _is_on_device(value):
        raise TypeError(
            f"{argument} is on a GPU or another device; move it to the CPU first, for instance "
            "with .cpu()"
        )
    dtype = getattr(value, "dtype", None)
    if _floats.is_too_narrow(dtype):
        raise uncountable(argument, dtype)
    if str(dtype) == "torch.bfloat16" and value.ndim:
        return np.asarray(value.view(sys.modules["torch"].int16)).view(_floats.BFLOAT16)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    if isinstance(value, Sequence) and not isinstance(value, str | range):
        try:
            return np.asarray(memoryview(value))  # type: ignore[arg-type]
        except TypeError:
            return list(value)
    # NumPy cannot take every tensor of one value, even to find that it is one.
    array: Array = np.asanyarray(None if getattr(value, "ndim", None) == 0 else value)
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
