"""Reads the times of events: one, or a column of them."""

from __future__ import annotations

import datetime as dt
import math
from typing import Any

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array, DType

EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
MICROSECOND = dt.timedelta(microseconds=1)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_A_TIME = "pass a datetime with a zone, seconds since 1970, or a timestamp"


def microseconds(time: object, argument: str) -> float:
    """The microseconds since 1970, or `nan` for a missing time."""
    if hasattr(time, "as_py"):
        # Arrow's timestamps are in UTC, whether or not they say so.
        time = time.as_py()
        time = time.replace(tzinfo=time.tzinfo or dt.UTC) if type(time) is dt.datetime else time
    # A timestamp of pandas gives itself in UTC.
    time = time[()] if type(time) is np.ndarray else getattr(time, "asm8", time)
    if isinstance(time, dt.datetime):
        if time.utcoffset() is None:
            raise ValueError(
                f"{argument}={time!r} has no time zone, so it could be in UTC or in local time; "
                "give it one, as datetime.now(UTC) does"
            )
        return (time - EPOCH) // MICROSECOND
    if isinstance(time, np.datetime64):
        return math.nan if np.isnat(time) else int(time.astype("M8[us]").view(np.int64))
    if isinstance(time, int | float | np.integer | np.floating) and not isinstance(
        time, bool | np.timedelta64
    ):
        _check_precision(np.asarray(time).dtype, argument)
        # An integer may be too large for a float.
        return math.inf if isinstance(time, int) and abs(time) > 1e300 else float(time) * 1e6
    if time is None or type(time).__name__ == "NAType":
        return math.nan
    raise TypeError(f"{argument} has {_labels.shown(time)}, which is not a time; {_A_TIME}")


def ticks(times: Any, argument: str) -> tuple[Array, int]:
    """A column of times as floats or integers since 1970, and the nanoseconds that each counts."""
    dtype = getattr(times, "dtype", None)
    if hasattr(dtype, "pyarrow_dtype"):
        times = getattr(times, "array", times).__arrow_array__()
    if hasattr(kind := getattr(times, "type", None), "index_type"):
        # NumPy would lose the nulls of Arrow's dictionaries.
        times = times.cast(_floats.inner(kind))
    # Left to itself, NumPy gets an object for each of pandas' times that has a zone.
    array = np.asanyarray(times, f"M8[{dtype.unit}]" if hasattr(dtype, "tz") else None)  # type: ignore[union-attr]
    if hasattr(array, "mask"):
        missing = np.array("NaT", array.dtype) if array.dtype.kind == "M" else np.nan
        array = np.where(array.mask, missing, np.asarray(array))
    if array.dtype.kind == "M":
        unit, count = np.datetime_data(array.dtype)
        unit = unit if unit in _NANOSECONDS and count == 1 else "us"
        return np.ascontiguousarray(array, f"M8[{unit}]").view(np.int64), _NANOSECONDS[unit]
    if array.dtype.kind in "fiu":
        # Polars gives a column of nulls alone as float32.
        if array.dtype.kind == "f" and array.itemsize < 8 and not np.isnan(array).all():
            _check_precision(array.dtype, argument)
        is_int64 = array.dtype == np.int64
        return np.ascontiguousarray(array, np.int64 if is_int64 else np.float64), 10**9
    each = [microseconds(time, argument) for time in array.flat]
    return np.array(each, np.float64).reshape(array.shape), 10**3


def _check_precision(dtype: DType, argument: str) -> None:
    if dtype.kind == "f" and dtype.itemsize < 8:
        raise TypeError(
            f"{argument} is {dtype}, which rounds seconds since 1970 to minutes; keep times as "
            "float64, integers or timestamps"
        )
