"""What counts as a number, where an argument is one."""

from __future__ import annotations

import math
from numbers import Integral
from typing import cast

import numpy as np

from fourfold._base import labels as _labels


def number(value: object, argument: str, advice: str, *, or_bool: bool = False) -> float:
    """An int or a float, which is NaN for a missing value."""
    if type(value) is int or type(value) is float:
        return value
    try:
        plain = _labels.number(value)
        if value is None or (isinstance(plain, bool) and not or_bool):
            raise TypeError
    except TypeError:
        raise TypeError(f"{argument}={_labels.shown(value)} is not a number; {advice}") from None
    return math.nan if plain is None else plain


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool | np.timedelta64)


def whole(value: object, argument: str, advice: str, *, least: float = -math.inf) -> int:
    if not is_whole(value):
        raise TypeError(f"{argument}={_labels.shown(value)} is not a whole number; {advice}")
    if (number := int(cast(int, value))) < least:
        raise ValueError(f"{argument}={number} is less than {least}; {advice}")
    return number


def flag(value: object, argument: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{argument}={_labels.shown(value)} is not a flag; pass True or False")
    return bool(value)
