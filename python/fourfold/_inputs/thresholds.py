"""The rules for a threshold, for a grid of them, and for the edges of bins."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sized
from typing import Any, cast

import numpy as np

from fourfold._base import arguments as _arguments
from fourfold._base import labels as _labels
from fourfold._base.types import Floats

_MOST_POINTS = 1_000_001
# The odds double from one "logit" edge to the next, and reach a million to one on either side.
_DOUBLINGS = 20
# Past this, float64 does not hold every integer.
LARGE_INTEGER = 2**53


def number(value: object, argument: str) -> float:
    """Reads a real number as a float, and refuses NaN."""
    if type(value) is not float:
        given = _arguments.number(value, argument, "pass one number", or_bool=True)
        try:
            value = float(given)
        except OverflowError:
            raise ValueError(f"{argument} is too large for a float; pass a smaller one") from None
        _check_held(given, argument)
    if math.isnan(value):
        raise ValueError(f"{argument} is nan, which nothing compares with; pass a number")
    return value


def _check_held(number: object, argument: str) -> None:
    if isinstance(number, int | np.integer) and float(number) != int(number):
        raise ValueError(
            f"{argument} has the integer {number}, which lies past 2**53 and which no float holds; "
            "shift the scores towards zero, or pass a float"
        )


def are_large(points: float | Floats | None) -> bool:
    """Says whether rounding an integer score to a float could cross one of these thresholds."""
    if isinstance(points, np.ndarray):
        sizes = np.abs(points)
        return bool(sizes.max(initial=0, where=sizes < math.inf) >= LARGE_INTEGER)
    return points is not None and LARGE_INTEGER <= abs(points) < math.inf


def by_position(threshold: object, *inputs: object, axis: int = 1) -> Any:
    """Puts thresholds that name the entries along an axis of an input in their order."""
    named = _named(threshold)
    for columns in (_names_along(axis, each) for each in inputs if named):
        if Counter(columns) == Counter(name for name, _ in named):
            return list(map(dict(named).get, columns))
    return threshold


def _named(threshold: Any) -> list[tuple[Hashable, Any]]:
    """Gives the names and values of a Series, a mapping, a named tuple or a `DataArray`."""
    if hasattr(threshold, "coords") and threshold.ndim == 1:
        threshold = threshold.to_series()
    elif hasattr(threshold, "_asdict"):
        threshold = threshold._asdict()
    return list(threshold.items()) if hasattr(threshold, "items") else []


def _names_along(axis: int, rows: Any) -> list[Hashable]:
    if hasattr(rows, "coords"):
        return list(rows.indexes.get(rows.dims[axis], ())) if axis < rows.ndim else []
    if axis != 1:
        return list(rows.index) if hasattr(rows, "iloc") and not axis else []
    return list(getattr(rows, "column_names", getattr(rows, "columns", ())))


def for_columns(value: object, argument: str) -> float | Floats:
    """Reads one threshold for all columns, or one for each."""
    if not isinstance(value, Sized) or isinstance(value, str) or getattr(value, "ndim", 1) == 0:
        return number(value, argument)
    named = _named(value)
    names = [name for name, _ in named]
    if names != list(range(len(names))):
        raise ValueError(
            f"{argument} has the index {_labels.listed(names)}, and no frame with just those "
            "columns to pair it with; pass its to_numpy() or a list, in the order of the columns"
        )
    value = [each for _, each in named] if isinstance(value, Mapping) else value
    return _in_a_row(value, argument, "pass one number, or one for each column")


def grid(thresholds: object) -> Floats:
    """Gives the distinct thresholds, descending. A whole number spreads that many from 0 to 1."""
    example = 'pass "auto", how many to spread from 0 to 1, such as 101, or the thresholds'
    # Adding zero makes -0.0 and 0.0 one threshold.
    descending: Floats = np.sort(_points(thresholds, "thresholds", example, 0) + 0.0)[::-1]
    return descending.compress(np.append(True, descending[1:] != descending[:-1]))


def log_odds(probabilities: Floats) -> Floats:
    """Turns a descending grid of probabilities into log odds, to compare with logits."""
    if probabilities[0] > 1 or probabilities[-1] < 0:
        raise ValueError(
            f"thresholds reach from {probabilities[-1]} to {probabilities[0]}, and with "
            "logits=True they are probabilities; pass some from 0 to 1, or leave logits out"
        )
    with np.errstate(divide="ignore"):
        odds: Floats = np.log(probabilities) - np.log1p(-probabilities)
    return odds


def edges(bins: object) -> Floats:
    """The edges rise from 0 to 1. A whole number is that many equal bins."""
    example = 'pass how many equal bins, "logit", or their edges, which rise from 0 to 1'
    if isinstance(bins, str):
        if bins != "logit":
            raise ValueError(f"bins={_labels.shown(bins)} is not an option; {example}")
        # Powers of two give the same edges on every machine, so that all their results add.
        odds = np.ldexp(1.0, np.arange(-_DOUBLINGS, _DOUBLINGS + 1))
        return np.concatenate([[0], odds / (1 + odds), [1]])
    points = _points(bins, "bins", example, 1) + 0.0
    if (points[0], points[-1]) != (0, 1) or not np.all(points[1:] > points[:-1]):
        raise ValueError(f"bins={_labels.shown(bins)} do not rise from 0 to 1; {example}")
    return points


def _points(given: object, argument: str, example: str, more: int) -> Floats:
    """Reads points. A whole number n stands for n + `more` points, evenly from 0 to 1."""
    if not _arguments.is_whole(given):
        return _in_a_row(given, argument, example)
    points = int(cast(int, given)) + more
    if not 2 <= points <= _MOST_POINTS:
        raise ValueError(
            f"{argument}={_labels.shown(points - more)} is not from {2 - more} to "
            f"{_MOST_POINTS - more:,}; {example}"
        )
    # One division gives the float that the decimal is read as, which linspace may miss.
    return np.arange(points) / (points - 1)


def _in_a_row(numbers: object, argument: str, example: str) -> Floats:
    given = np.asanyarray(numbers)
    values = np.asarray(given)
    if values.ndim == 0 or values.dtype.kind not in "biuf":
        raise TypeError(f"{argument}={_labels.shown(numbers)} are not numbers in a row; {example}")
    if values.ndim != 1 or not values.size:
        raise ValueError(f"{argument} has the shape {values.shape}; {example}")
    for name, absent in (
        ("a masked entry", getattr(given, "mask", False)),
        ("nan", np.isnan(values)),
    ):
        if np.any(absent):
            raise ValueError(f"{argument} has {name} at position {np.argmax(absent)}; leave it out")
    floats = values.astype(np.float64)
    if are_large(floats):
        for each in numbers if isinstance(numbers, list | tuple) else values:
            _check_held(each, argument)
    return floats
