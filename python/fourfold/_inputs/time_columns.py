"""Reads a column of dates or times as indices into its distinct labels."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np

from fourfold._base import labels as _labels
from fourfold._base import times as _times
from fourfold._base.arrays import distinct
from fourfold._base.types import Array

Encoded: TypeAlias = tuple[Array, list[Hashable]]


def of_array(array: Array, convert: Callable[[Any], Hashable] = _times.plain) -> Encoded:
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    ticks = native.view(np.int64)
    # Searching a few distinct values is faster than the indirect sort of `np.unique`.
    rising = distinct(ticks)
    labels = [_labels.time(value, convert) for value in rising.view(native.dtype)]
    return np.asarray(np.searchsorted(rising, ticks)), labels


def of_library(value: object) -> Encoded | None:
    """For a Polars or PyArrow column. Both give NumPy the times in UTC, with NaT for a null."""
    polars, arrow = sys.modules.get("polars"), sys.modules.get("pyarrow")
    if polars is not None and isinstance(value, polars.Series):
        return _of_polars(value, polars)
    if arrow is not None and isinstance(value, arrow.Array | arrow.ChunkedArray):
        return _of_arrow(value, arrow)
    return None


def _of_polars(series: Any, polars: Any) -> Encoded | None:
    if not series.dtype.is_temporal():
        return None
    if series.dtype == polars.Time:
        return of_array(series.cast(polars.Duration("ns")).to_numpy(), _times.time_of_day)
    is_zoned = getattr(series.dtype, "time_zone", None)
    return of_array(series.to_numpy(), _times.zoned if is_zoned else _times.plain)


def _of_arrow(column: Any, arrow: Any) -> Encoded | None:
    kinds = arrow.types
    kind = column.type.value_type if kinds.is_dictionary(column.type) else column.type
    if not kinds.is_temporal(kind) or kinds.is_interval(kind):
        return None
    column = column.cast(kind)
    convert: Callable[[Any], Hashable] = _times.zoned if getattr(kind, "tz", None) else _times.plain
    if kinds.is_time(kind):
        column = column.cast(arrow.time64("ns")).cast(arrow.int64()).cast(arrow.duration("ns"))
        convert = _times.time_of_day
    array = column.to_numpy(zero_copy_only=False)
    return of_array(array.astype("M8[D]") if kinds.is_date(kind) else array, convert)
