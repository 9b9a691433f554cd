"""The rules for a threshold and for a grid of them."""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from fourfold._base import arguments as _arguments
from fourfold._base import labels as _labels
from fourfold._base.types import Floats

_MOST_POINTS = 1_000_001


def number(value: object, argument: str) -> float:
    """Any real number but NaN, as a float."""
    if type(value) is not float:
        try:
            value = float(_arguments.number(value, argument, "pass one number", or_bool=True))
        except OverflowError:
            raise ValueError(f"{argument} is too large for a float; pass a smaller one") from None
    if math.isnan(value):
        raise ValueError(f"{argument} is nan, which nothing compares with; pass a number")
    return value


def grid(thresholds: object) -> Floats:
    """The distinct thresholds, descending. A whole number is that many, evenly from 0 to 1."""
    example = "pass how many to spread from 0 to 1, such as 101, or the thresholds themselves"
    if _arguments.is_whole(thresholds):
        points = int(cast(int, thresholds))
        if not 2 <= points <= _MOST_POINTS:
            raise ValueError(
                f"thresholds={_labels.shown(points)} is not from 2 to {_MOST_POINTS:,}; {example}"
            )
        # One division gives the float that the decimal is read as, which linspace may miss.
        thresholds = np.arange(points) / (points - 1)
    given = np.asanyarray(thresholds)
    values = np.asarray(given)
    if values.ndim == 0 or values.dtype.kind not in "biuf":
        raise TypeError(
            f"thresholds={_labels.shown(thresholds)} are not numbers in a row; {example}"
        )
    if values.ndim != 1 or not values.size:
        raise ValueError(f"thresholds has the shape {values.shape}; {example}")
    for name, absent in (
        ("a masked entry", getattr(given, "mask", False)),
        ("nan", np.isnan(values)),
    ):
        if np.any(absent):
            raise ValueError(f"thresholds has {name} at position {np.argmax(absent)}; leave it out")
    # Adding zero makes -0.0 and 0.0 one threshold.
    descending: Floats = np.sort(values.astype(np.float64) + 0.0)[::-1]
    return descending.compress(np.append(True, descending[1:] != descending[:-1]))
