"""The one form of each date, time and duration, whichever library it came from."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable
from typing import Any

import numpy as np

TYPES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_TOO_FINE = "round it to microseconds"
_OUT_OF_RANGE = "Python's datetime has no such value, so convert it to integers or text"


def plain(value: Any) -> Hashable:
    """Python's own type, in UTC if it has a zone; NumPy's only for nanoseconds; None for NaT.

    A `ValueError` holds the way out for a value that has no such form.
    """
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _of_numpy(value)
    if hasattr(value, "asm8"):
        # A pandas scalar, which this gives in UTC and with its nanoseconds.
        is_zoned = getattr(value, "tzinfo", None) is not None
        return zoned(value.asm8) if is_zoned else _of_numpy(value.asm8)
    if isinstance(value, dt.datetime) and value.utcoffset() is not None:
        # In a zone of its own, `==` takes the hour that the clocks repeat for one.
        try:
            return value.astimezone(dt.UTC)
        except OverflowError:
            raise ValueError(_OUT_OF_RANGE) from None
    return value  # type: ignore[no-any-return]


def _of_numpy(value: Any) -> Hashable:
    if np.isnat(value):
        return None
    if np.datetime_data(value.dtype)[0] in ("ns", "ps", "fs", "as"):
        fine = value.astype(f"{value.dtype.char}8[ns]")
        if fine != value:
            raise ValueError(_TOO_FINE)
        if int(fine.view(np.int64)) % 1000:
            return fine  # type: ignore[no-any-return]
        value = fine.astype(f"{value.dtype.char}8[us]")
    item = value.item()
    if isinstance(item, int):
        raise ValueError(_OUT_OF_RANGE)
    return item  # type: ignore[no-any-return]


def zoned(utc: np.datetime64) -> Hashable:
    moment = _of_numpy(utc)
    if isinstance(moment, np.datetime64):
        raise ValueError(_TOO_FINE)
    return moment.replace(tzinfo=dt.UTC) if isinstance(moment, dt.datetime) else None


def time_of_day(since_midnight: np.timedelta64) -> Hashable:
    duration = _of_numpy(since_midnight)
    if isinstance(duration, np.timedelta64):
        raise ValueError(_TOO_FINE)
    return (_EPOCH + duration).time() if isinstance(duration, dt.timedelta) else None


def described(label: object) -> str:
    """Values that are described differently never equal each other."""
    if isinstance(label, dt.timedelta | np.timedelta64):
        return "a duration"
    zone = "without" if getattr(label, "tzinfo", None) is None else "with"
    if isinstance(label, dt.datetime | np.datetime64):
        return f"a timestamp {zone} a time zone"
    return f"a time of day {zone} a time zone" if isinstance(label, dt.time) else "a date"


def rank(label: object) -> Any:
    """Sorts NumPy's nanoseconds among Python's values, with which they do not compare."""
    if isinstance(label, np.datetime64 | np.timedelta64):
        return int(label.view(np.int64))
    if isinstance(label, dt.datetime) and label.tzinfo is None:
        label -= _EPOCH
    return label // _MICROSECOND * 1000 if isinstance(label, dt.timedelta) else label
