"""Turns each kind of container into something that the core reads in place."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, filterfalse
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
from fourfold._inputs.pairing import check_names, is_default

_T = TypeVar("_T")
_OBJECT = np.dtype(object)
# DLPack's device numbers for memory that the CPU can read: its own, and pinned for CUDA or ROCm.
_HOST_DEVICES = (1, 3, 11)
_MOST_DIMENSIONS = 32
_TENSOR = "arrow.fixed_shape_tensor"
_SCALARS = frozenset({str, int, float, bool})


def labels_column(value: object, argument: str) -> Column:
    """Reads any container. `argument` is its name in errors."""
    if isinstance(value, Column):
        return value
    kind: type = type(value)
    try:
        column = _reader(kind)(value, argument)
    except _labels.NotALabelError as error:
        raise error.within(argument) from None
    column.original = value
    return column


def numbers_column(value: object, argument: str) -> Column:
    """Reads scores or weights."""
    column = labels_column(value, argument)
    return column if column.dtype.kind in NUMBERS else as_array_of_numbers(column, argument)


def matrix_column(value: object, argument: str) -> Column:
    """Reads a score for each class, which may also be a column with a list in each row."""
    if type(value) is np.ndarray:
        if value.dtype.kind == "O" and value.ndim == 1:
            value = _from_objects(value, argument)
    elif _floats.is_float(_floats.inner(_floats.declared(value))):
        arrow = _exported(_as_polars_list(value), argument, None, lists=True)
        if arrow is not None and arrow.width:
            return Column(arrow, (len(arrow) // arrow.width, arrow.width), np.dtype(arrow.dtype))
    return numbers_column(value, argument)


def _as_polars_list(value: Any) -> Any:
    """Up to 1.42, Polars exports a slice of an `Array` that has nulls from the wrong row on."""
    polars = sys.modules.get("polars")
    is_array = polars and isinstance(value, polars.Series) and value.dtype == polars.Array
    return value.arr.to_list() if is_array else value


def repeated_column(label: object, shape: tuple[int, ...], argument: str) -> Column:
    """A column with the same label in every row."""
    entries = np.empty(1, object)
    entries[0] = label
    return _dictionary(np.broadcast_to(np.int8(0), shape), entries, argument)


def counts_column(value: object, argument: str) -> Column:
    """Reads frequencies, which must not lose a digit on their way through floats."""
    column = numbers_column(value, argument)
    if column.dtype.kind == "f" and _dense.has_large_integers(column, argument):
        raise ValueError(
            f"{argument} has integers past 2**53 among other types; pass an array of int64"
        )
    return column


def check_exact(scores: Column, argument: str) -> None:
    """Scores are compared as floats, which must tell them apart."""
    if _dense.has_large_integers(scores, argument):
        raise ValueError(
            f"{argument} has integers past 2**53, where floats cannot tell neighbours apart; "
            "subtract the lowest score, rank them, or convert them to floats and accept the ties"
        )


def as_array_of_numbers(column: Column, argument: str) -> Column:
    array = _of_plain_numbers(column.data) if isinstance(column.data, list) else None
    rows = _dense.numbers(column, argument) if array is None else _dense.Dense(array)
    numbers = _from_dense(rows, argument)
    numbers.copy_names(column)
    numbers.unconverted = column
    return numbers


def _of_plain_numbers(rows: list[object]) -> Array | None:
    # NumPy raises many kinds of error for odd rows, and the slow way names the row.
    with suppress(Exception):
        array = np.asarray(rows)
        if array.ndim == 1 and array.dtype.kind in NUMBERS:
            # Python's NaN would widen the narrow floats beside it.
            is_wide = not rows or (isinstance(rows[0], int | float) and rows[0] == rows[0])
            return array if is_wide or array.dtype != np.float64 else None
    return None


@lru_cache(maxsize=256)
def _reader(kind: type) -> Callable[[Any, str], Column]:
    """The function that reads this type. A library's types exist only once it is imported."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if issubclass(kind, np.ndarray):
        return _from_array if kind is np.ndarray else _from_masked
    if issubclass(kind, list | tuple):
        return _from_list
    if pandas is not None:
        if issubclass(kind, pandas.Series):
            return _from_pandas_series
        if issubclass(kind, pandas.DataFrame | pandas.Index | pandas.api.extensions.ExtensionArray):
            return partial(_from_pandas, pandas)
    if polars is not None and issubclass(kind, polars.Series):
        return partial(_from_polars, polars)
    return _from_any


def _from_list(rows: Sequence[object], argument: str) -> Column:
    if rows and type(rows[0]) not in _SCALARS:
        if all(isinstance(row, Mapping) or hasattr(row, "_asdict") for row in rows) and rows[0]:
            return _from_records(rows, argument)
        if _is_sequence(rows[0]):
            return _from_nested(rows, argument)
    return Column(rows if type(rows) is list else list(rows), (len(rows),), _OBJECT)


def _from_records(rows: Sequence[Any], argument: str) -> Column:
    """Mappings and named tuples are the rows of a frame, whichever order their names have."""
    records = [row if isinstance(row, Mapping) else row._asdict() for row in rows]
    names = records[0].keys()
    for row, record in enumerate(records):
        if record.keys() != names:
            raise ValueError(
                f"{argument} has the names {_labels.listed(list(record))} at row {row}, and "
                f"{_labels.listed(list(names))} at row 0; give every row the same names"
            )
    columns = ([record[name] for record in records] for name in names)
    return _frame(names, columns, len(rows), argument)


def _from_objects(rows: Array, argument: str) -> Column:
    """A list or an array in each row is a second axis, as Parquet's lists reach pandas."""
    first = next(filterfalse(_is_absent, rows), None)
    if isinstance(first, tuple) or type(first) in _SCALARS or not _is_sequence(first):
        return _from_array(rows, argument)
    is_absent = np.fromiter(map(_is_absent, rows), bool, len(rows))
    # A missing row holds a copy of the first under its mask, so that the type stays the same.
    filled = [first if absent else row for row, absent in zip(rows, is_absent, strict=True)]
    column = _from_nested(filled, argument)
    if is_absent.any():
        column.mask = np.zeros(column.shape, bool) if column.mask is None else column.mask
        column.mask[is_absent] = True
    return column


def _is_absent(row: object) -> bool:
    return _labels.is_missing(row) or type(row).__name__ == "NAType"


def _from_masked(array: Array, argument: str) -> Column:
    column = _from_array(np.asarray(array), argument)
    mask = getattr(array, "mask", None)
    column.mask = mask if isinstance(mask, np.ndarray) else None
    return column


def _from_any(value: Any, argument: str) -> Column:
    """Reads the containers that are known by their attributes."""
    if hasattr(value, "read_next_batch"):
        value = value.read_all()
    if type(value).__name__ in ("LazyFrame", "DuckDBPyRelation"):
        raise TypeError(
            f"{argument} is a {type(value).__name__}; pass it as data=, with the names of its "
            "columns as the inputs"
        )
    if hasattr(value, "column_names") and hasattr(value, "columns"):
        return _frame(value.column_names, value.columns, len(value), argument)
    if hasattr(value, "get_columns"):
        return _frame(value.columns, value.get_columns(), len(value), argument)
    # What wraps an array of pandas or NumPy, as xarray does, would copy it to export it as Arrow.
    pandas, dtype = sys.modules.get("pandas"), getattr(value, "dtype", None)
    if (
        pandas
        and isinstance(dtype, pandas.api.extensions.ExtensionDtype)
        and hasattr(value, "data")
    ):
        column = labels_column(value.data, argument)
    elif isinstance(dtype, np.dtype) and hasattr(value, "__array__"):
        column = _from_other(value, argument)
    else:
        arrow = _exported(value, argument)
        column = _from_arrow(value, arrow) or _from_other(value, argument, arrow)
    name_axes(column, value)
    return column


def name_axes(column: Column, value: object) -> None:
    """xarray calls the names of its axes `dims`, and a named tensor calls them `names`."""
    dims = getattr(value, "dims", None) or getattr(value, "names", None)
    if isinstance(dims, tuple) and len(dims) == len(column.shape) > dims.count(None):
        indexes, coordinates = getattr(value, "indexes", {}), getattr(value, "coords", {})
        column.dims, column.keys = dims, tuple(map(indexes.get, dims))
        others = {name: coordinates[name].variable for name in coordinates if name not in indexes}
        column.coordinates = {name: each for name, each in others.items() if each.ndim}


def _from_other(value: object, argument: str, arrow: _core.Arrow | None = None) -> Column:
    """Reads what has no Arrow type that the core reads in place."""
    if times := _time_columns.of_library(value):
        column = _dictionary(*times, argument)
    elif hasattr(value, "to_pylist"):
        column = _from_array(_dense.listed(value, argument, arrow), argument)
    else:
        column = labels_column(_as_array_or_list(value, argument), argument)
    if hasattr(value, "to_pylist") and getattr(_floats.declared(value), "ordered", False):
        chunks = getattr(value, "chunks", [value])
        parts = (_dense.of(labels_column(each.dictionary, argument), argument) for each in chunks)
        entries = chain.from_iterable(part.values for part in parts)
        column.order = list(dict.fromkeys(map(_labels.plain, entries)))
    return column


def _from_polars(polars: Any, series: Any, argument: str) -> Column:
    dtype = series.dtype
    kind = type(dtype)
    if kind is polars.Object:
        # Its Arrow export holds bare addresses, or aborts.
        return _from_array(np.fromiter(series.to_list(), object, len(series)), argument)
    is_encoded = kind is polars.Categorical or kind is polars.Enum
    if is_encoded and not hasattr(polars, "Categories"):
        # Before Polars 1.32, the Arrow export of these types fails.
        series = series.cast(polars.String)
    # Early versions have no default for the schema that is asked for.
    column = _from_arrow(series, _exported(series, argument, None))
    if column is None and _is_beyond_numpy(series, polars):
        column = _from_array(_dense.listed(series, argument), argument)
    column = column or _from_other(series, argument)
    # Some versions export an Enum as unordered.
    column.order = dtype.categories.to_list() if kind is polars.Enum else None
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
        shape += (_common_size(set(map(len, rows)), argument),)
        rows = list(chain.from_iterable(rows))
    kinds, named = set(map(type, rows)), None
    if kinds == {np.ndarray} and len({(row.dtype, row.shape) for row in rows}) == 1:
        values, mask = np.array(rows), None
    elif rows and _is_sequence(rows[0]):
        _common_size(set(map(_is_sequence, rows)), argument)
        columns = [labels_column(row, argument) for row in rows]
        inner = _common_size({column.shape for column in columns}, argument)
        named = _most_named(columns, argument)
        parts = [_dense.of(column, argument) for column in columns]
        values, mask = _dense.stacked(parts, (len(parts), *inner), axis=0)
    else:
        are_whole = all(issubclass(kind, int | np.integer | np.bool_) for kind in kinds)
        values, mask = np.array(rows if are_whole else []), None
        if values.dtype.kind not in "biu":
            values = np.fromiter(rows, object, len(rows))
    shape += values.shape[1:]
    whole = _dense.Dense(values.reshape(shape), None if mask is None else mask.reshape(shape))
    column = _from_dense(whole, argument)
    if named is not None:
        outer = (None,) * (len(shape) - len(named.shape))
        column.keys, column.dims = outer + named.keys, named.dims and outer + named.dims
    return column


def _most_named(columns: list[Column], argument: str) -> Column | None:
    """The one of a list's items whose names stand for all, once the others agree with it."""
    named = [(f"{argument}[{at}]", each) for at, each in enumerate(columns) if each.keys]
    if not named:
        return None
    best = next((each for each in named if not is_default(each[1].keys[0])), named[0])
    for other in named:
        check_names([best, other])
    return best[1]


def _check_depth(rows: object, argument: str) -> None:
    for _ in range(_MOST_DIMENSIONS):
        if not (isinstance(rows, list | tuple) and rows):
            return
        rows = rows[0]
    raise ValueError(f"{argument} is nested {_MOST_DIMENSIONS} deep or more; flatten it")


def _common_size(sizes: set[_T], argument: str) -> _T:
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
    if dtype.char in "?bBhHiIlLqQefdO" and dtype.kind != "V":
        return Column(array, array.shape, dtype)
    if dtype.kind in "mM":
        return _dictionary(*_time_columns.of_array(array), argument)
    if (
        dtype.kind == "V"
        and dtype.isnative
        and (dtype == _floats.BFLOAT16 or dtype.name == "bfloat16")
    ):
        return Column(array.view(_floats.BFLOAT16), array.shape, _floats.BFLOAT16)
    if dtype.kind not in "UST":
        raise uncountable(argument, dtype)
    if dtype.itemsize == 0:
        return Column(np.zeros(array.shape, f"{dtype.kind}1"), array.shape, dtype)
    return Column(array, array.shape, dtype)


def _dictionary(indices: Array, labels: object, argument: str) -> Column:
    entries = labels_column(labels, argument)
    column = Column(("dictionary", indices, entries.source()), indices.shape, _OBJECT)
    column.entries = entries
    return column


def _exported(
    value: object, argument: str, *schema: None, lists: bool = False
) -> _core.Arrow | None:
    """What the value hands over through the Arrow C interface, if it has that."""
    export = getattr(value, "__arrow_c_stream__", None) or getattr(value, "__arrow_c_array__", None)
    if export is None:
        # Before PyArrow 16, a chunked array has no export.
        kind = _floats.declared(value)
        _check_extension(getattr(kind, "extension_name", ""), getattr(kind, "shape", ()), argument)
        return None
    try:
        arrow = _core.read_arrow(export(*schema), lists)
    except ImportError:
        # Many libraries export by way of PyArrow, which `__array__` does not need.
        if hasattr(value, "__array__"):
            return None
        raise
    for name, metadata in arrow.extensions:
        shape = json.loads(metadata)["shape"] if name == _TENSOR else ()
        _check_extension(name, shape, argument)
    return arrow


def _check_extension(name: str, shape: Sequence[int], argument: str) -> None:
    """Refuses the Arrow extension types whose stored numbers are not what they stand for."""
    if name == "pandas.period":
        raise TypeError(
            f"{argument} holds pandas' periods, which Arrow stores as bare numbers; pass the "
            "pandas column of periods, or convert it to dates or text"
        )
    if name == _TENSOR and len(shape) > 1:
        raise TypeError(
            f"{argument} holds tensors of the shape {tuple(shape)}, which Arrow stores flat; pass "
            "them as one array, for instance with to_numpy_ndarray()"
        )


def _from_arrow(value: object, arrow: _core.Arrow | None) -> Column | None:
    if arrow is None or arrow.dtype is None:
        return None
    column = Column(arrow, (len(arrow),), np.dtype(arrow.dtype))
    column.order, column.arrow = arrow.declared_order(), value
    return column


def _from_pandas_series(series: Any, argument: str) -> Column:
    column = _from_pandas_values(series, argument)
    inner = column.keys[1:]
    column.keys = (series.index,)
    if len(column.shape) > 1:
        column.keys += inner or (None,) * (len(column.shape) - 1)
    return column


def _from_pandas_values(series: Any, argument: str) -> Column:
    # The public ways to the array take longer than counting a small batch does.
    values = series._values
    if type(values) is np.ndarray:
        return (_from_objects if values.dtype.kind == "O" else _from_array)(values, argument)
    is_numpy = isinstance(series.dtype, np.dtype)
    return labels_column(series.to_numpy() if is_numpy else values, argument)


def _from_pandas(pandas: Any, value: Any, argument: str) -> Column:
    if isinstance(value, pandas.DataFrame):
        column = _frame(value.columns, (each for _, each in value.items()), len(value), argument)
        column.keys = value.index, value.columns
        return column
    if isinstance(value, pandas.MultiIndex):
        # pandas' own tuples hold floats for the integers of a level that has a missing value.
        levels = zip(value.levels, value.codes, strict=True)
        keys = (np.append(level.to_numpy(object), np.array(None))[codes] for level, codes in levels)
        return _from_array(np.fromiter(zip(*keys, strict=True), object, len(value)), argument)
    if isinstance(value, pandas.Index):
        return _from_pandas_values(value, argument)
    return _from_pandas_array(value, argument, pandas)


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
    column.keys = None, column.names
    column.order = parts[0].order if len(parts) == 1 else None
    return column


def _as_array_or_list(value: Any, argument: str) -> Array | list[Any]:
    """Reads any other container through NumPy, or says what to pass instead."""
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
        return _floats.of_bfloat16_tensor(value)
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
            "or a column" + (", or the frame that it names as data=" if type(value) is str else "")
        )
    return array


def _is_on_device(value: Any) -> bool:
    if hasattr(value, "addressable_shards"):
        # A JAX array may lie on several devices, and DLPack can name only one.
        return any(device.platform != "cpu" for device in value.devices())
    if hasattr(value, "__dlpack_device__"):
        try:
            return value.__dlpack_device__()[0] not in _HOST_DEVICES
        except (BufferError, RuntimeError, ValueError):
            # Raised for devices that DLPack has no number for.
            return True
    return hasattr(value, "__cuda_array_interface__")
