"""Checks that inputs line up: their shapes, and the names of their rows, columns and axes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from fourfold._base import floats as _floats
from fourfold._base import labels as _labels
from fourfold._base.types import Array
from fourfold._inputs import dense as _dense
from fourfold._inputs.column import Column

ONE_HOT = (
    "{} and {} are both one-hot, and their zeros and ones would be counted as two classes; pass "
    "the truth's argmax with class_axis=, count each label with axis=0, or ravel() both if they "
    "are masks"
)


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A single column has the shape of its rows."""
    return shape[:1] if shape[1:] == (1,) else shape


def long_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    """The shape without its axes of length 1, which have no bearing on the order of the rows."""
    return tuple(length for length in shape if length != 1)


def check_shapes(truth: Column, prediction: Column, names: tuple[str, str]) -> None:
    if squeezed(truth.shape) == squeezed(prediction.shape):
        return
    way = "give both one shape"
    if long_axes(truth.shape) == long_axes(prediction.shape):
        way = "take out the axes of length 1, with squeeze()"
    elif len(prediction.shape) == len(truth.shape) + 1:
        way += (
            " (with a score for each class, pass class_axis= to confusion, sweep or calibration, "
            f"or pick one column, as in {names[1]}[:, 1])"
        )
    raise ValueError(
        f"{names[0]} has the shape {truth.shape} and {names[1]} {prediction.shape}; rows pair "
        f"by position and nothing is broadcast, so {way}"
    )


def are_one_hot(truth: Column, prediction: Column) -> bool:
    """Whether both have one 1 among zeros along some axis after the first, as few masks have."""
    axes = [axis for axis in range(1, len(truth.shape)) if truth.shape[axis] > 1]
    for column in truth, prediction:
        if not axes or 0 in column.shape or column.dtype.kind not in "biufO":
            return False
        try:
            values = _dense.numbers(column, "").values
        except TypeError:
            return False
        axes = [axis for axis in axes if _is_one_hot(values, axis)]
    return bool(axes)


def _is_one_hot(values: Array, axis: int) -> bool:
    # The first line tells nearly every mask, which spares it a pass over all the others.
    first = values[(0,) * axis + (slice(None),) + (0,) * (values.ndim - axis - 1)]
    if np.count_nonzero(first) != 1 or np.count_nonzero(values) * len(first) != values.size:
        return False
    return bool((_floats.converted(values, _floats.holder(values.dtype)) == 1).any(axis).all())


def check_names(inputs: list[tuple[str, Column]]) -> None:
    """Refuses inputs whose shapes fit, but whose names say that they do not pair by position."""
    for (first, one), (second, other) in combinations(inputs, 2):
        if not (one.keys and other.keys):
            continue
        if len(one.keys) == len(other.keys) == 1 and not (one.dims and other.dims):
            check_keys(one.keys[0], other.keys[0], first, second)
            continue
        if one.names and other.names and min(len(one.names), len(other.names)) > 1:
            _check_columns(one.names, other.names, first, second)
        has_one_row = one.shape[0] == other.shape[0] == 1
        axes = list(zip(_paired(one, has_one_row), _paired(other, has_one_row), strict=False))
        if one.dims and other.dims:
            _check_dimensions(one, other, axes, first, second)
        for own, theirs in axes:
            check_keys(one.keys[own], other.keys[theirs], first, second)


def _paired(column: Column, has_one_row: bool) -> Iterator[int]:
    """The axes that pair with those of another input."""
    return (at for at, length in enumerate(column.shape) if length != 1 or (has_one_row and not at))


def _check_columns(
    expected: tuple[Hashable, ...], names: tuple[Hashable, ...], first: str, second: str
) -> None:
    if names != expected:
        raise ValueError(
            f"{first} has the columns {_labels.listed(expected)} and {second} "
            f"{_labels.listed(names)}; select the same columns in the same order"
        )


def _check_dimensions(
    one: Column, other: Column, axes: list[tuple[int, int]], first: str, second: str
) -> None:
    for own, theirs in ((one.dims[own], other.dims[theirs]) for own, theirs in axes):
        if own != theirs and not {own, theirs}.isdisjoint({*one.dims} & {*other.dims} - {None}):
            raise ValueError(
                f"{first} has the dimensions {one.dims} and {second} {other.dims}, so {own!r} "
                f"would pair with {theirs!r}; transpose them to one order"
            )
    for name in one.coordinates.keys() & other.coordinates.keys():
        if not one.coordinates[name].equals(other.coordinates[name]):
            raise ValueError(
                f"{first} and {second} differ in their coordinate {name!r}; put both in one "
                "order, or drop the coordinate to pair them by position"
            )


def check_keys(expected: Any, keys: Any, first: str, second: str) -> None:
    """A default index says nothing of the rows, so it pairs with any but a shuffle of itself."""
    if expected is keys or expected is None or keys is None:
        return
    is_index = type(expected) is not tuple
    if is_index and expected.is_(keys):
        return
    for default, other in (keys, expected), (expected, keys):
        if is_default(default) and not _is_shuffled_default(other):
            return
    if is_index and expected.equals(keys):
        return
    # pandas calls equal keys of different types unequal.
    pairs = zip(map(_labels.plain, expected), map(_labels.plain, keys), strict=True)
    for position, (own, theirs) in enumerate(pairs):
        if own != theirs:
            raise ValueError(
                f"the indexes of {first} and {second} differ: at position {position} they have "
                f"{_labels.shown(own)} and {_labels.shown(theirs)}; align them, as in "
                f"{second}.reindex({first}.index), or pass to_numpy() to pair them by position"
            )


def is_default(keys: Any) -> bool:
    """Whether there are no keys, or they count from 0 as the index that pandas makes up does."""
    if type(keys).__name__ == "RangeIndex":
        return bool(keys.start == 0 and keys.step == 1)
    positions = None if keys is None else _as_positions(keys)
    return keys is None or (positions is not None and _counts_up(positions))


def _is_shuffled_default(keys: Any) -> bool:
    """Whether they are the keys of a default index in another order."""
    if type(keys).__name__ == "RangeIndex" and keys.step > 0:
        return False
    positions = _as_positions(keys)
    return positions is not None and not _counts_up(positions) and _counts_up(np.sort(positions))


def _as_positions(keys: Any) -> Array | None:
    """The keys as numbers, unless the first one or the highest shows that they are no positions."""
    if not (len(keys) and isinstance(first := keys[0], Real) and 0 <= float(first) < len(keys)):
        return None
    array = np.asarray(keys, object if type(keys) is tuple else None)
    if array.dtype.kind == "O" and not all(isinstance(key, Real) for key in array):
        return None
    return array if array.max() == len(keys) - 1 else None


def _counts_up(positions: Array) -> bool:
    return bool((positions == np.arange(len(positions))).all())
